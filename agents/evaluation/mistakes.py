"""Moves that the solver has proved worse than others."""

from dataclasses import dataclass

import numpy as np

from agents.arena import Comparison
from agents.arena.datasets import dataset
from agents.solver.judging import ActionValues
from agents.solver.solvable import cards_in_play
from fool_env import Game, Record
from fool_env.arrays import Floats
from fool_env.compiled import state_of

_NODES = 5000


@dataclass(frozen=True, repr=False)
class Mistake:
    """A move that gave value away.

    Attributes:
        game: The real game, in which the player is about to make the move.
        action: The move, by name.
        best: The moves that are proven to keep the value.
        value: That of `game`, as `agents.solve` gives it: 1 or 0.
        loss: How much of it the move gave away: 1 or 2.
        puzzle: Its place among the puzzles, if it is one.
    """

    game: Game
    action: str
    best: tuple[str, ...]
    value: float
    loss: float
    puzzle: int | None = None

    def _bout(self) -> tuple[str, tuple[str, ...]]:
        game, moves = self.game.clone(), list[str]()
        while game.phase != "lead" or game.lead:
            moves.insert(0, game.action_name(game.history[-1]))
            game.undo()
        return game.position(), tuple(moves)

    @property
    def position(self) -> str:
        """The start of the bout, as `Game.parse_position` and the environments read it."""
        return self._bout()[0]

    @property
    def before(self) -> tuple[str, ...]:
        """The moves from `position` to the mistake."""
        return self._bout()[1]

    @property
    def record(self) -> Record:
        """The bout, with the mistake as its last move, for `fool replay` and `fool analyse`."""
        bout = Game.parse_position(self.position)
        for move in (*self.before, self.action):
            bout.step(move)
        return Record(bout)

    def __repr__(self) -> str:
        game = self.game
        if game.phase == "defence":
            doing, passing = f"answering {game.to_answer} of {' '.join(game.lead)}", "to take it"
        else:
            doing, passing = " ".join(["leading", *game.lead]), "to close the lead"
        chosen, *best = (passing if move == "pass" else move for move in (self.action, *self.best))
        source = "" if self.puzzle is None else f" (puzzle {self.puzzle})"
        return (
            f"Seat {game.current_player}, {doing} with {_size(game)} cards in play, "
            f"chose {chosen} and not {' or '.join(best)}: "
            f"{_outcome(self.value)} became {_outcome(self.value - self.loss)}{source}."
        )


def _outcome(value: float) -> str:
    if value == 0:
        return "a draw"
    return "a win" if value > 0 else "a loss"


def mistake_in(game: Game, action: int, values: Floats, puzzle: int | None = None) -> Mistake:
    """`values` are by action, with NaN where they are unknown."""
    solved = ActionValues(values[None], len(game.legal_actions()))
    best = tuple(map(game.action_name, solved.best_actions(0)))
    value, loss = solved.value.item(), solved.losses([action]).item()
    return Mistake(game, game.action_name(action), best, value, loss, puzzle)


def _size(game: Game) -> int:
    return int(cards_in_play(state_of(game)))


def _before(record: Record, step: int) -> Game:
    game = record.game.clone()
    while len(game.history) > step:
        game.undo()
    return game


def worst_mistakes(games: Comparison, entrant: str, most: int) -> list[Mistake]:
    """The largest losses, and of equal ones, those with the fewest cards. One for each game."""
    data = dataset(games, values=False, action_values=True, nodes=_NODES)
    values, actions = np.sign(data["action_values"]), data["actions"]  # as the solver gives them
    losses = ActionValues(values, data["masks"].sum(axis=1)).losses(actions)
    rows = np.flatnonzero((losses > 0) & (data["entrant"] == entrant))
    worst_last = rows[np.argsort(losses[rows], kind="stable")]
    worst_of_each_game = {data["game"].item(row): row for row in worst_last}
    found = [
        mistake_in(_before(games.record(game), data["step"][row]), actions.item(row), values[row])
        for game, row in worst_of_each_game.items()
    ]
    return sorted(found, key=lambda one: (-one.loss, _size(one.game)))[:most]
