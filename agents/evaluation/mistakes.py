"""A player's plainest proven mistakes in an arena run."""

import numpy as np

from agents.arena import Comparison
from agents.arena.datasets import dataset
from agents.solver import cards_in_play
from agents.solver.mistakes import Mistake, mistake_in
from fool_env import Game, Record

_NODES = 5000


def _before(record: Record, step: int) -> Game:
    game = record.game.clone()
    while len(game.history) > step:
        game.undo()
    return game


def worst_mistakes(games: Comparison, entrant: str, most: int) -> list[Mistake]:
    """The largest losses, and of equal ones, those with the fewest cards. One for each game."""
    data = dataset(games, values=False, action_values=True, nodes=_NODES)
    values, actions = np.sign(data["action_values"]), data["actions"]  # as the solver gives them
    best = np.fmax.reduce(values, axis=1)
    losses = best - values[np.arange(len(actions)), actions]
    # Beside a draw, an action that was not solved might have won.
    is_proven = (best > 0) | (np.isfinite(values) == data["masks"]).all(axis=1)
    rows = np.flatnonzero((losses > 0) & is_proven & (data["entrant"] == entrant))
    worst_last = rows[np.argsort(losses[rows], kind="stable")]
    worst_of_each_game = {data["game"].item(row): row for row in worst_last}
    found = [
        mistake_in(_before(games.record(game), data["step"][row]), actions.item(row), values[row])
        for game, row in worst_of_each_game.items()
    ]
    return sorted(found, key=lambda one: (-one.loss, cards_in_play(one.game)))[:most]
