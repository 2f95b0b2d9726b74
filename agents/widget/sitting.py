"""A person's games against a player. Only what that person's seat has seen comes out of it."""

import os
from typing import Any, NamedTuple

from agents.widget.words import latest
from fool_env import Game, InputError, Record, Rules, Series, View
from fool_env.compiled import state_of
from fool_env.drawing.snapshot import Snapshot, end_of_bout, snapshot
from fool_env.errors import shown, whole_number
from fool_env.roster import Roster
from fool_env.seeds import seed_word, streams
from fool_env.specs import make_player

_OPPONENT, _ADVISER = 0, 1


class Moment(NamedTuple):
    shot: Snapshot
    log: list[str]


class Sitting:
    """Opponents' moves and forced ones play themselves, up to the person's next choice."""

    def __init__(self, start: Any, opponents: Any, seat: int, adviser: Any, seed: int | None):
        start = start.game if isinstance(start, Record) else start
        if not isinstance(start, Rules | Game | None):
            raise InputError(f"start must be Rules, a Game or a Record, not {shown(start)}")
        self.series = Series(start.rules if isinstance(start, Game) else start, seed)
        rules = self.series.rules
        self.seat = whole_number("seat", seat, 0, rules.players - 1)
        self._roster = Roster([make_player(opponents), make_player(adviser)], rules)
        # The first stream shuffles. Hints have their own, so that asking changes no game.
        self._rngs = streams([seed_word(seed)], 3)[0, 1:].reshape(2, 1)
        is_named = isinstance(opponents, str | os.PathLike)
        name = os.fsdecode(opponents) if is_named else type(opponents).__name__
        self.names = ["You" if other == self.seat else name for other in range(rules.players)]
        self._choices: list[int] = []  # The steps before each of the person's choices.
        self._moments: list[Moment] = []
        if isinstance(start, Game):
            self.series.games.append(start.clone())
            self._move_on()
        else:
            self.deal()

    @property
    def game(self) -> Game:
        return self.series.games[-1]

    @property
    def view(self) -> View:
        return self.game.view(self.seat)

    @property
    def can_undo(self) -> bool:
        return bool(self._choices)

    def moments(self) -> list[Moment]:
        """What has happened since the last call. It ends with the present."""
        moments, self._moments = self._moments, []
        return [*moments, self._moment(snapshot(self.view, self.names))]

    def deal(self) -> None:
        self.series.next_game()
        self._choices = []
        self._move_on()

    def play(self, action: Any) -> None:
        self._check_turn()
        steps = len(self.game.history)
        self._step(action)
        self._choices.append(steps)
        del self._moments[0]  # The person has been looking at it.
        self._move_on()

    def undo(self) -> None:
        """Go back to the person's last choice."""
        if not self._choices:
            raise InputError("there is no move of yours to undo")
        steps = self._choices.pop()
        while len(self.game.history) > steps:
            self.game.undo()

    def hint(self) -> str:
        self._check_turn()
        return self.game.action_name(self._ask(_ADVISER))

    def _check_turn(self) -> None:
        if self.game.current_player != self.seat:
            raise InputError("it is not your turn")

    def _ask(self, player: int) -> int:
        return self._roster.choose(player, state_of(self.game), self._rngs[player])

    def _moment(self, shot: Snapshot) -> Moment:
        return Moment(shot, latest(self.game, self.seat))

    def _step(self, action: Any) -> None:
        before = self._moment(snapshot(self.view, self.names))
        self.game.step(action)
        name = self.game.action_name(self.game.history[-1])
        self._moments.append(before)
        if last_answer := end_of_bout(before.shot, name):
            self._moments.append(self._moment(last_answer))

    def _move_on(self) -> None:
        while not self.game.is_over:
            if self.game.current_player != self.seat:
                self._step(self._ask(_OPPONENT))
            elif len(legal := self.game.legal_actions()) == 1:
                self._step(legal[0])
            else:
                return
