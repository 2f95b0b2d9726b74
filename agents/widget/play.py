"""The widget in which a person plays by clicking cards."""

from typing import Any

from traitlets import Dict

from agents.widget.board import ADVICE, CHOICE, Board, Mark, marked_svg, script
from agents.widget.sitting import Sitting
from agents.widget.words import passing, prompt, spoken
from fool_env import InputError, Record
from fool_env.drawing.animation import checked_pause


class PlayWidget(Board):
    """Made by `play_widget`."""

    _esm = script("play.js")
    _shown: Any = Dict().tag(sync=True)

    def __init__(self, sitting: Sitting, pause: float) -> None:
        self._sitting, self._pause = sitting, checked_pause(pause)
        super().__init__()
        self._show()
        self.on_msg(self._receive)

    @property
    def record(self) -> Record:
        """A copy of the present game, with every hand."""
        return Record(self._sitting.game.clone(), self._sitting.names)

    def _picture(self) -> str:
        return self._shown["frames"][-1]["svg"]

    def _receive(self, _widget: Any, message: dict[str, Any], _buffers: Any) -> None:
        if message.get("turn") != self._shown["turn"]:  # A second click, on a table that is gone.
            return
        hint, problem = None, ""
        try:
            match message.get("do"):
                case "play":
                    self._sitting.play(message.get("action"))
                case "hint":
                    hint = self._sitting.hint()
                case "undo":
                    self._sitting.undo()
                case "deal":
                    self._sitting.deal()
        except InputError as error:
            problem = str(error)
        except Exception as error:  # A user's player may raise anything, and no cell would show it.
            problem = f"{type(error).__name__}: {error}"
        self._show(hint, problem)

    def _show(self, hint: str | None = None, problem: str = "") -> None:
        sitting, view = self._sitting, self._sitting.view
        legal = [view.action_name(action) for action in view.legal_actions()]
        marks = dict.fromkeys(legal, Mark(CHOICE))
        within_reach = [*view.ring, view.centre] if view.phase == "ring" else view.hand
        asked = prompt(view)
        if hint:
            marks[hint] = Mark(ADVICE, "hint")
            asked += f" Hint: {passing(view) if hint == 'pass' else spoken(hint)}."
        *past, now = sitting.moments()
        frames = [{"svg": marked_svg(shot, {}), "log": log} for shot, log in past]
        finished = sum(game.is_over for game in sitting.series.games)
        lost = sitting.series.losses[sitting.seat]
        self._shown = {
            "turn": self._shown.get("turn", 0) + 1,
            "frames": [*frames, {"svg": marked_svg(now.shot, marks), "log": now.log}],
            "pause": self._pause,
            "legal": legal,
            "dimmed": [card for card in within_reach if legal and card not in legal],
            "pass": passing(view) if "pass" in legal else "",
            "hint": hint,
            "prompt": asked,
            "problem": problem,
            "undo": sitting.can_undo,
            "over": view.is_over,
            "score": f"You were the fool in {lost} of {finished}" if finished else "",
        }
