"""The widget in which a person plays by clicking cards."""

from functools import partial
from typing import Any, NamedTuple

from traitlets import Dict, Int, observe

from agents.play.board import Board, script
from agents.play.replay import Study, chart, page
from agents.play.session import Hint, Session, seated
from agents.report import words
from fool_env import Game, IllegalAction, InputError, Record, Rules, View
from fool_env.cards import card_label
from fool_env.drawing.animation import checked_pause
from fool_env.drawing.pictures import ADVICE, CHOICE, Mark, pictures
from fool_env.drawing.snapshot import Snapshot, end_of_bout, snapshot
from fool_env.errors import shown, whole_number


class Frame(NamedTuple):
    shot: Snapshot
    lines: int
    """How many lines the log had by then."""


class Frames:
    """Plays a session's moves, and keeps the table after each for the browser to animate."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._unshown: list[Frame] = []

    def play(self, action: int | str) -> None:
        """The person's step, and the steps that follow it."""
        before = self._now()
        self._session.play([action])
        self._keep_last_answer(before)
        self.play_on()

    def play_on(self) -> None:
        before = self._now()
        for _ in self._session.play_on():
            self._unshown.append(before)
            self._keep_last_answer(before)
            before = self._now()

    def take(self) -> list[Frame]:
        """What has happened since the last call. It ends with the present."""
        frames, self._unshown = self._unshown, []
        return [*frames, self._now()]

    def _now(self) -> Frame:
        session = self._session
        return Frame(snapshot(session.view, session.players), sum(map(len, session.log)))

    def _keep_last_answer(self, before: Frame) -> None:
        game = self._session.game
        if shot := end_of_bout(before.shot, game.action_name(game.history[-1])):
            self._unshown.append(self._now()._replace(shot=shot))


def new_session(start: Any, opponents: Any, seat: int, adviser: Any, seed: int | None) -> Session:
    """A session with its first game, from the arguments of `play_widget`."""
    if isinstance(start, Game | Record):
        earlier, rules = [start], (start.game if isinstance(start, Record) else start).rules
    elif isinstance(start, Rules | None):
        earlier, rules = [], start or Rules()
    else:
        raise InputError(f"start must be Rules, a Game or a Record, not {shown(start)}")
    seat = whole_number("seat", seat, 0, rules.players - 1)
    listed = opponents if isinstance(opponents, list | tuple) else [opponents]
    players = seated(listed, rules.players, seat, "opponents")
    session = Session(rules, players, earlier=earlier, seed=seed, adviser=adviser)
    if not earlier:
        session.deal()
    return session


def _prompt(view: View) -> str:
    """What this seat is asked to do, or how the game ended for it."""
    if view.is_over:
        return words.outcome(view)
    if view.current_player != view.seat:
        return "Another player has yet to move."
    if view.phase == "ring":
        return f"You drew {card_label(view.drawn)}. Capture a card that it beats."
    if view.phase == "defence":
        return f"Beat {card_label(view.to_answer)}, or take it."
    if not view.lead:
        return words.lead_prompt(view)
    if view.action_id("pass") in view.legal_actions():
        return "Close the lead, or build it up with a pair."
    return "Add a card to complete the lead."


def _advice(view: View, hint: Hint) -> str:
    steps = words.move(view, hint.actions)
    if view.phase == "lead" and "pass" in hint.actions[1:]:
        steps += ", then close the lead"
    return f"Hint: {steps} ({hint.reason})."


def _problem(view: View, error: InputError) -> str:
    text = words.with_full_stop(words.capitalised(words.refusal(error)))
    if isinstance(error, IllegalAction) and error.legal and view.phase == "defence":
        cards = " or ".join(name for name in error.legal if name != "pass")
        text += f" Beat it with {cards}, or take it."
    return words.with_cards(text)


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

    def __init__(self, session: Session, pause: float) -> None:
        self._session, self._pause = session, checked_pause(pause)
        self._frames = Frames(session)
        self._frames.play_on()
        self._studies: dict[tuple[int, tuple[int, ...]], Study] = {}  # Undo can change a game.
        self._study: Study | None = None
        super().__init__()
        self._show()
        self.on_msg(self._receive)

    @property
    def record(self) -> Record:
        """A copy of the present game, with every hand."""
        return self._session.record()

    @property
    def records(self) -> list[Record]:
        """Copies of all the games, in order. The last is the present one, finished or not."""
        return [self._session.record(index) for index in range(len(self._session.games))]

    def _picture(self) -> str:
        return self._shown["frames"][-1]["svg"]

    def _receive(self, _widget: Any, message: dict[str, Any], _buffers: Any) -> None:
        self._attempt(partial(self._answer, message))

    def _recover(self, problem: str) -> None:
        self._chart = {}
        self._show(problem=problem)

    def _answer(self, message: dict[str, Any]) -> None:
        self.send("")  # So the browser can tell a slow answer from a dead kernel.
        # A click on an earlier position is dropped, but every press of Undo counts.
        if message.get("turn") != self._shown["turn"] and message.get("do") != "undo":
            return
        hint, problem = None, ""
        try:
            match message.get("do"):
                case "play":
                    self._frames.play(message.get("action", ""))
                case "resume":
                    self._frames.play_on()
                case "hint":
                    hint = self._session.hint()
                case "undo":
                    self._session.undo()
                case "deal":
                    self._session.deal()
                    self._frames.play_on()
                case "replay":
                    self._open_replay(message.get("game"))
                case "leave":
                    self._chart = {}
        except InputError as error:
            problem = _problem(self._session.view, error)
        self._show(hint, problem)

    def _open_replay(self, number: Any) -> None:
        session = self._session
        number = whole_number("game", number, 1, len(session.games))
        game = session.games[number - 1]
        if not game.is_over:  # A replay shows every hand.
            raise InputError("a game can be replayed once it is over")
        key = number, game.history
        if key not in self._studies:
            self._studies[key] = Study(game, session.players, seat=session.seat)
        self._study = self._studies[key]
        with self.hold_sync():
            self._step, self._chart = 0, chart(self._study) | {"game": number}
            self._turn_page()

    @observe("_step")
    def _turn_page(self, _change: Any = None) -> None:
        if self._study:
            self._page = page(self._study, self._step)

    def _show(self, hint: Hint | None = None, problem: str = "") -> None:
        session, view = self._session, self._session.view
        legal = [view.action_name(action) for action in view.legal_actions()]
        marks = dict.fromkeys(legal, Mark(CHOICE))
        if hint:
            marks |= _hint_marks(view, hint)
        within_reach = [*view.ring, view.centre] if view.phase == "ring" else view.hand
        *past, now = self._frames.take()
        frames = [pictures(shot, {}) | {"lines": lines} for shot, lines in past]
        finished = [_result(game, session.seat) for game in session.games if game.is_over]
        self._shown = {
            "turn": self._shown.get("turn", 0) + 1,
            "frames": [*frames, pictures(now.shot, marks) | {"lines": now.lines}],
            "log": [line for lines in session.log for line in lines],
            "pause": self._pause,
            "legal": legal,
            "dimmed": [card for card in within_reach if legal and card not in legal],
            "pass": words.action_label(view, "pass") if "pass" in legal else "",
            "hint": hint.actions[0] if hint else None,
            "advice": _advice(view, hint) if hint else "",
            "prompt": _prompt(view),
            "problem": problem,
            "undo": session.can_undo,
            "over": view.is_over,
            "finished": finished,
            "score": session.score() if finished else "",
            "lessons": [
                (lesson.title, words.with_cards(lesson.text), view.phase in lesson.phases)
                for lesson in words.lessons(view.rules)
            ],
        }
