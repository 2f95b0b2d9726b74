"""Judge actions by rollouts in determinisations: for the ring, hidden cards, and chance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.response.simulator import Floats, Ints, Simulator, play_each
from agents.search.tree import BOUT_SHARE, LEAST_WEIGHT, RING_SHARE
from fool_env.engine.state import IN_RING, NOBODY, PHASE, PLAYER, State
from fool_env.envs.stepping import redeal_all


class Weighing(NamedTuple):
    """Each of our decisions gives a share of the remaining weight to the outlook."""

    ring_share: float
    bout_share: float
    odds: float  # How much better the odds of our winning are than the guide thinks.

    def lifted(self, outlooks: Floats) -> NDArray[np.floating]:
        if self.odds == 1:
            return outlooks
        chances = np.clip((outlooks + 1) / 2, 0, 1)
        return 2 * self.odds * chances / (self.odds * chances + 1 - chances) - 1


DAMPED = Weighing(RING_SHARE, BOUT_SHARE, 1)
"""It damps the noise of final returns."""

BEFORE_PLANNED_BOUTS = Weighing(0, 1, 10)
"""A planned line wins nearly all but hopeless bouts, so the ring should avoid those."""


class Rollouts:
    """We follow the guide, and the target is asked. All actions meet the same worlds."""

    kinds_of_world = 1
    noise = 1.0

    def __init__(self, simulator: Simulator, root: State, weighing: Weighing) -> None:
        self._simulator, self._root, self._weighing = simulator, root, weighing

    def __call__(self, actions: Ints, worlds: NDArray[np.uint64]) -> NDArray[np.float64]:
        simulator, weighing = self._simulator, self._weighing
        states, rngs = np.tile(self._root, (len(worlds), 1)), worlds[:, None].copy()
        redeal_all(0, len(states), states, rngs)
        states, rngs = np.tile(states, (len(actions), 1)), np.tile(rngs, (len(actions), 1))
        rows, chosen = np.arange(len(states)), actions.repeat(len(worlds))
        outlooks = np.zeros(len(states), np.float32)
        results, weights = np.zeros(len(states)), np.ones(len(states))
        while len(rows):
            play_each(states, rows, chosen)
            simulator.answer(states, rngs, outlooks)
            rows = np.flatnonzero((states[:, PLAYER] != NOBODY) & (weights > LEAST_WEIGHT))
            chosen = simulator.consult(states, rows, outlooks).argmax(axis=1)
            in_ring = states[rows, PHASE] == IN_RING
            shares = weights[rows] * np.where(in_ring, weighing.ring_share, weighing.bout_share)
            results[rows] += shares * weighing.lifted(outlooks[rows])
            weights[rows] -= shares
        ended = states[:, PLAYER] == NOBODY
        outlooks[ended] = simulator.final_outlooks(states[ended])
        return (results + weights * outlooks).reshape(len(actions), len(worlds))
