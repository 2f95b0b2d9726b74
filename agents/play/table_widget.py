"""The widget in which a person plays by clicking cards."""

from typing import Any, NamedTuple

from traitlets import Dict, Int, observe

from agents.play import labels
from agents.play.board import ADVICE, CHOICE, Board, Mark, pictures, script
from agents.play.lessons import lessons
from agents.play.names import seated
from agents.play.replay import Study, chart, page
from agents.play.session import Hint, Sitting
from agents.play.words import dressed
from fool_env import Game, InputError, Record, Rules, View
from fool_env.drawing.animation import checked_pause
from fool_env.drawing.snapshot import Snapshot, end_of_bout, snapshot
from fool_env.errors import shown, whole_number


class Moment(NamedTuple):
    shot: Snapshot
    lines: int
    """How many lines the log had by then."""


class Moments:
    """Moves go through this, so that the table after each of them is kept."""

    def __init__(self, sitting: Sitting) -> None:
        self._sitting = sitting
        self._unshown: list[Moment] = []

    def play(self, action: int | str) -> None:
        """The person's step, and the steps that follow it."""
        before = self._now()
        self._sitting.play([action])
        self._keep_last_answer(before)
        self.play_on()

    def play_on(self) -> None:
        before = self._now()
        for _ in self._sitting.play_on():
            self._unshown.append(before)
            self._keep_last_answer(before)
            before = self._now()

    def take(self) -> list[Moment]:
        """What has happened since the last call. It ends with the present."""
        moments, self._unshown = self._unshown, []
        return [*moments, self._now()]

    def _now(self) -> Moment:
        sitting = self._sitting
        return Moment(snapshot(sitting.view, sitting.players), sum(map(len, sitting.log)))

    def _keep_last_answer(self, before: Moment) -> None:
        game = self._sitting.game
        if shot := end_of_bout(before.shot, game.action_name(game.history[-1])):
            self._unshown.append(self._now()._replace(shot=shot))


def new_sitting(start: Any, opponents: Any, seat: int, adviser: Any, seed: int | None) -> Sitting:
    """From the arguments of `play_widget`."""
    start = start.game if isinstance(start, Record) else start
    if not isinstance(start, Rules | Game | None):
        raise InputError(f"start must be Rules, a Game or a Record, not {shown(start)}")
    earlier = [start.clone()] if isinstance(start, Game) else []
    rules = start.rules if isinstance(start, Game) else start or Rules()
    seat = whole_number("seat", seat, 0, rules.players - 1)
    listed = opponents if isinstance(opponents, list | tuple) else [opponents]
    players = seated(listed, rules.players, seat, "opponents")
    sitting = Sitting(rules, players, labels.spoken, earlier=earlier, seed=seed, adviser=adviser)
    if not earlier:
        sitting.deal()
    return sitting


def _hint_marks(view: View, hint: Hint) -> dict[str, Mark]:
    """A lead's cards go in any order, so all are marked. Of a defence, only the next one is."""
    cards = hint.actions if view.phase == "lead" else hint.actions[:1]
    return dict.fromkeys(cards, Mark(ADVICE, "hint"))


def _result(game: Game, seat: int) -> str:
    if game.ending != "decided":
        return str(game.ending)
    return "lost" if game.returns[seat] < 0 else "won"


class PlayWidget(Board):
    """Made by `play_widget`."""

    _esm = script("play.js")
    _shown: Any = Dict().tag(sync=True)
    # The replay of a finished game. While there is none, the chart is empty.
    _chart: Any = Dict().tag(sync=True)
    _page: Any = Dict().tag(sync=True)
    _step: Any = Int(0).tag(sync=True)

    def __init__(self, sitting: Sitting, pause: float) -> None:
        self._sitting, self._pause = sitting, checked_pause(pause)
        self._moments = Moments(sitting)
        self._moments.play_on()
        self._studies: dict[tuple[int, tuple[int, ...]], Study] = {}  # Undo can change a game.
        self._study: Study | None = None
        super().__init__()
        self._show()
        self.on_msg(self._receive)

    @property
    def record(self) -> Record:
        """A copy of the present game, with every hand."""
        return self._sitting.record(self._sitting.game.clone())

    @property
    def records(self) -> list[Record]:
        """Copies of all the games, in order. The last is the present one, finished or not."""
        return [self._sitting.record(game.clone()) for game in self._sitting.games]

    def _picture(self) -> str:
        return self._shown["frames"][-1]["svg"]

    def _receive(self, _widget: Any, message: dict[str, Any], _buffers: Any) -> None:
        self.send("heard")  # So the browser can tell a slow answer from a dead kernel.
        if message.get("turn") != self._shown["turn"]:  # It was meant for a table that is gone.
            return
        hint, problem = None, ""
        try:
            match message.get("do"):
                case "play":
                    self._moments.play(message.get("action", ""))
                case "hint":
                    hint = self._sitting.hint()
                case "undo":
                    self._sitting.undo()
                case "deal":
                    self._sitting.deal()
                    self._moments.play_on()
                case "replay":
                    self._open_replay(message.get("game"))
                case "leave":
                    self._chart = {}
        except InputError as error:
            problem = labels.problem(self._sitting.view, error)
        except Exception as error:  # A user's player may raise anything, and no cell would show it.
            problem = f"{type(error).__name__}: {error}"
        self._show(hint, problem)

    def _open_replay(self, number: Any) -> None:
        sitting = self._sitting
        number = whole_number("game", number, 1, len(sitting.games))
        game = sitting.games[number - 1]
        if not game.is_over:  # A replay shows every hand.
            raise InputError("a game can be replayed once it is over")
        key = number, game.history
        if key not in self._studies:
            self._studies[key] = Study(game, sitting.players, seat=sitting.seat)
        self._study = self._studies[key]
        with self.hold_sync():
            self._step, self._chart = 0, chart(self._study) | {"game": number}
            self._turn_page()

    @observe("_step")
    def _turn_page(self, _change: Any = None) -> None:
        if self._study:
            self._page = page(self._study, self._step)

    def _show(self, hint: Hint | None = None, problem: str = "") -> None:
        sitting, view = self._sitting, self._sitting.view
        legal = [view.action_name(action) for action in view.legal_actions()]
        marks = dict.fromkeys(legal, Mark(CHOICE))
        if hint:
            marks |= _hint_marks(view, hint)
        within_reach = [*view.ring, view.centre] if view.phase == "ring" else view.hand
        *past, now = self._moments.take()
        frames = [pictures(shot, {}) | {"lines": lines} for shot, lines in past]
        finished = [_result(game, sitting.seat) for game in sitting.games if game.is_over]
        self._shown = {
            "turn": self._shown.get("turn", 0) + 1,
            "frames": [*frames, pictures(now.shot, marks) | {"lines": now.lines}],
            "log": [line for lines in sitting.log for line in lines],
            "pause": self._pause,
            "legal": legal,
            "dimmed": [card for card in within_reach if legal and card not in legal],
            "pass": labels.label(view, "pass") if "pass" in legal else "",
            "hint": hint.actions[0] if hint else None,
            "advice": labels.advice(view, hint) if hint else "",
            "prompt": labels.prompt(view),
            "problem": problem,
            "undo": sitting.can_undo,
            "over": view.is_over,
            "finished": finished,
            "score": sitting.score() if finished else "",
            "lessons": [
                (lesson.title, dressed(lesson.text, labels.spoken), view.phase in lesson.phases)
                for lesson in lessons(view.rules)
            ],
        }
