"""A player's plainest proven mistakes, as positions to open."""

from dataclasses import dataclass

import numpy as np

from agents.arena import Comparison
from agents.arena.datasets import dataset
from agents.arena.rows import Row
from agents.solver import cards_in_play
from fool_env import Game, Record

_NODES = 5000


@dataclass(frozen=True, repr=False)
class Mistake:
    """A move that the solver proves worse than another.

    Attributes:
        record: The game from the start of that bout, up to and with the mistake.
        position: The start of that bout, as `Game.parse_position` reads it.
        before: The moves of the bout before the mistake.
        action: The move that was made.
        better: The moves that are proven to keep the value.
        value: The return of best play, before the mistake.
        loss: How much of `value` it gave away.
    """

    record: Record
    position: str
    before: tuple[str, ...]
    action: str
    better: tuple[str, ...]
    value: float
    loss: float

    @property
    def game(self) -> Game:
        """A new game, in which the player is about to make the mistake."""
        game = self.record.game.clone()
        game.undo()
        return game

    def __repr__(self) -> str:
        game = self.game
        moves = f" after {' '.join(self.before)}" if self.before else ""
        doing = f"answering {game.to_answer}" if game.phase == "defence" else "leading"
        return (
            f"Seat {game.current_player}, {doing}{moves}, played {self.action} and not "
            f"{' or '.join(self.better)}: {_outcome(self.value)} became "
            f"{_outcome(self.value - self.loss)}."
        )


def _outcome(value: float) -> str:
    if value == 0:
        return "a draw"
    return "a win" if value > 0 else "a loss"


def row_of_mistake(mistake: Mistake) -> Row:
    return vars(mistake) | {"record": str(mistake.record)}


def _mistake(played: Record, step: int, values: np.ndarray) -> Mistake:
    game = played.game.clone()
    actions = game.history[: step + 1]
    while len(game.history) > step or game.phase != "lead" or game.lead:
        game.undo()
    position, moves = game.position(), actions[len(game.history) :]
    bout = Game.parse_position(position)
    for move in moves:
        bout.step(move)
    *before, action = map(bout.action_name, moves)
    value = float(np.nanmax(values))
    better = tuple(map(bout.action_name, np.flatnonzero(values == np.nanmax(values))))
    loss = value - float(values[moves[-1]])
    return Mistake(
        Record(bout, played.players), position, tuple(before), action, better, value, loss
    )


def worst_mistakes(games: Comparison, entrant: str, most: int) -> list[Mistake]:
    """The largest losses, and of equal ones, those with the fewest cards. One for each game."""
    data = dataset(games, values=False, action_values=True, nodes=_NODES)
    values, actions = data["action_values"], data["actions"]
    best = np.fmax.reduce(values, axis=1)
    losses = best - values[np.arange(len(actions)), actions]
    # Beside a draw, an action that was not solved might have won.
    is_proven = (best > 0) | (np.isfinite(values) == data["masks"]).all(axis=1)
    last_of_each_game = {
        data["game"].item(row): row
        for row in np.flatnonzero((losses > 0) & is_proven & (data["entrant"] == entrant))
    }
    found = [
        _mistake(games.record(game), data["step"].item(row), values[row])
        for game, row in last_of_each_game.items()
    ]
    return sorted(found, key=lambda one: (-one.loss, cards_in_play(one.game)))[:most]
