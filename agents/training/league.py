"""What self-play meets besides itself: the learner as it is and as it was, and fixed players."""

from agents.network.tensors import Tensors
from agents.players.module import tensors_of
from agents.training.checkpoint import group_of, grouped
from agents.training.networks import Network
from fool_env.players.names import make_player
from fool_env.players.protocol import Player

_UPDATES_BETWEEN_SNAPSHOTS = (1, 50, 200, 800)


class League:
    """Snapshots are overwritten in place, so the games under way see them at once."""

    def __init__(self, network: Network) -> None:
        self._snapshots = [network.player(sample=True) for _ in _UPDATES_BETWEEN_SNAPSHOTS]
        self._weights = [tensors_of(network.layers)] * len(self._snapshots)

    def players(self) -> list[Player]:
        """One is drawn for each game, so a player that is listed twice has twice the games."""
        fixed = [make_player(name) for name in ("greedy", "heuristic")]
        return [*self._snapshots, *fixed, *fixed]

    def _renew(self, age: int, weights: Tensors) -> None:
        self._snapshots[age].load(weights)
        self._weights[age] = weights

    def follow(self, weights: Tensors, update: int) -> None:
        for age, period in enumerate(_UPDATES_BETWEEN_SNAPSHOTS):
            # Early on, all are renewed at each power of two, so that none stays untrained.
            if update % period == 0 or (update < period and update.bit_count() == 1):
                self._renew(age, weights)

    def tensors(self) -> Tensors:
        groups = [grouped(str(age), weights) for age, weights in enumerate(self._weights)]
        return {name: tensor for group in groups for name, tensor in group.items()}

    def restore(self, tensors: Tensors) -> None:
        for age in range(len(self._snapshots)):
            self._renew(age, group_of(tensors, str(age)))
