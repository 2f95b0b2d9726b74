"""The games of a training run: some against opponents, and some with the learner in every seat."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.training.vec_env import SB3VecEnv
from fool_env.envs.batch import Batch, BatchStep
from fool_env.players.protocol import Player
from fool_env.rules import Rules


class Games:
    """`observations`, `masks` and `seats` are about the decision that each game waits for.

    Against opponents, the learner's seat counts as seat 0.
    """

    def __init__(
        self,
        rules: Rules,
        opponents: list[Player],
        opposed: int,
        own: int,
        seed: int,
        threads: int,
        starts: Any = None,
    ) -> None:
        options: dict[str, Any] = {"skip_forced": True, "threads": threads, "starts": starts}
        self.envs = SB3VecEnv(opposed, opponents=opponents, strict=True, **options, **vars(rules))
        self._batch = Batch(rules, own, seed, **options) if own else None
        self._players = rules.players
        self.envs.seed(seed)
        self._wait_for(self.envs.reset(), self._batch.reset() if self._batch else None)

    def _wait_for(self, observations: NDArray[np.int8], own: BatchStep | None) -> None:
        self.observations, self.masks = observations, self.envs.action_masks()
        self.seats = np.zeros(len(observations), np.int64)
        if own:
            self.observations = np.concatenate([observations, own.observation])
            self.masks = np.concatenate([self.masks, own.action_mask])
            self.seats = np.concatenate([self.seats, own.player])

    def step(self, actions: NDArray[np.int64]) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
        """Which games ended, and their returns by seat."""
        opposed = self.envs.num_envs
        done = np.empty(len(actions), np.bool_)
        returns = np.zeros((len(actions), self._players), np.float32)
        observations, returns[:opposed, 0], done[:opposed], _ = self.envs.step(actions[:opposed])
        own = self._batch.step(actions[opposed:]) if self._batch else None
        if own:
            done[opposed:], returns[opposed:] = own.done, own.returns
        self._wait_for(observations, own)  # type: ignore[arg-type]
        return done, returns
