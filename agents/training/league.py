"""The opponents of self-play: the learner as it is, as it was, and the fixed players."""

import numpy as np

from agents.network.model import blank_weights, flat_weights
from agents.network.player import Snapshot
from agents.network.tensors import Tensors
from fool_env.players import Player, make_player

_PAST_SNAPSHOTS = 3
_UPDATES_BETWEEN_SNAPSHOTS = 50


class League:
    """Snapshots are overwritten in place, so the games under way see them at once."""

    def __init__(self) -> None:
        self.snapshots = [
            Snapshot(blank_weights(), sample=True) for _ in range(1 + _PAST_SNAPSHOTS)
        ]

    def players(self) -> list[Player]:
        """One is drawn for each game, so a player that is listed twice has twice the games."""
        fixed = [make_player(name) for name in ("greedy", "heuristic")]
        return [*self.snapshots, *fixed, *fixed]

    def follow(self, learner: Tensors, update: int) -> None:
        """The first snapshot is the newest. Each of the others is renewed 4 times more rarely."""
        weights = flat_weights(learner)
        periods = [1, *(_UPDATES_BETWEEN_SNAPSHOTS * 4**age for age in range(_PAST_SNAPSHOTS))]
        for snapshot, period in zip(self.snapshots, periods, strict=True):
            # Early on, all are renewed at each power of two, so that none stays untrained.
            if update % period == 0 or (update < period and update.bit_count() == 1):
                snapshot.weights[:] = weights

    def weights(self) -> np.ndarray:
        return np.stack([snapshot.weights for snapshot in self.snapshots])

    def restore(self, weights: np.ndarray) -> None:
        for snapshot, stored in zip(self.snapshots, weights, strict=True):
            snapshot.weights[:] = stored
