"""Judge actions by rollouts in determinisations: for the ring, hidden cards, and chance."""

import numpy as np
from numpy.typing import NDArray

from agents.response.simulator import Ints, Simulator, play_each
from fool_env.engine.state import IN_RING, NOBODY, PHASE, PLAYER, State
from fool_env.envs.stepping import redeal_all

# Each of our decisions gives this share of the remaining weight to the outlook. That damps the
# noise of final returns, and lets a rollout stop early.
_RING_SHARE, _BOUT_SHARE, _LEAST_WEIGHT = 0.1, 0.15, 0.2


class Rollouts:
    """We follow the guide, and the target is asked. All actions meet the same worlds."""

    kinds_of_world = 1

    def __init__(self, simulator: Simulator, root: State) -> None:
        self._simulator, self._root = simulator, root

    def __call__(self, actions: Ints, worlds: NDArray[np.uint64]) -> NDArray[np.float64]:
        simulator = self._simulator
        states, rngs = np.tile(self._root, (len(worlds), 1)), worlds[:, None].copy()
        redeal_all(0, len(states), states, rngs)
        states, rngs = np.tile(states, (len(actions), 1)), np.tile(rngs, (len(actions), 1))
        rows, chosen = np.arange(len(states)), actions.repeat(len(worlds))
        outlooks = np.zeros(len(states), np.float32)
        results, weights = np.zeros(len(states)), np.ones(len(states))
        while len(rows):
            play_each(states, rows, chosen)
            simulator.answer(states, rngs, outlooks)
            rows = np.flatnonzero((states[:, PLAYER] != NOBODY) & (weights > _LEAST_WEIGHT))
            chosen = simulator.consult(states, rows, outlooks).argmax(axis=1)
            in_ring = states[rows, PHASE] == IN_RING
            shares = weights[rows] * np.where(in_ring, _RING_SHARE, _BOUT_SHARE)
            results[rows] += shares * outlooks[rows]
            weights[rows] -= shares
        ended = states[:, PLAYER] == NOBODY
        outlooks[ended] = simulator.final_outlooks(states[ended])
        return (results + weights * outlooks).reshape(len(actions), len(worlds))
