"""Compare a decision's actions by simulation, and drop each as soon as it is clearly behind."""

import math
import time

import numpy as np
from numpy.typing import NDArray

from agents.network.shipped import shipped_weights
from agents.search.tree import NODE_SHAPE, try_actions
from fool_env.compiled import state_of
from fool_env.game import View
from fool_env.roster import Roster

_TREE_SIZE = 1 << 14
_FIRST_ROUND = 8
_CONFIDENCE = 2.0  # standard errors
_NEGLIGIBLE = 0.005
_PRIOR_WEIGHT = 0.15
_MOST_ACTIONS, _LEAST_LOG_PROBABILITY = 8, -8


class Race:
    """`results` has a row for each action still in the race, and a column for each world."""

    def __init__(
        self,
        view: View,
        opponents: Roster,
        rng: np.random.Generator,
        seconds: float = math.inf,
        simulations: float = math.inf,
    ) -> None:
        self._view, self._opponents, self._rng = view, opponents, rng
        self._root, self._seconds_a_simulation = state_of(view), 0.0
        self._tree = np.zeros(_TREE_SIZE, np.uint64), np.empty((_TREE_SIZE, *NODE_SHAPE), "f4")
        self.actions = np.array(view.legal_actions())
        self.results = self._simulate(np.zeros(0, np.uint64))  # Compiling is not on the clock.
        self._deadline, self._simulations_left = time.perf_counter() + seconds, simulations

    def _simulate(self, worlds: NDArray[np.uint64]) -> NDArray[np.float64]:
        results = np.empty((len(self.actions), len(worlds)))
        weights, opponents = shipped_weights(self._view.rules), self._opponents.handles
        try_actions(self._root, self.actions, worlds, self._tree, weights, opponents, results)
        return results

    def run_round(self) -> bool:
        """Simulate in some more worlds. False if the budget has no room for one."""
        started, done = time.perf_counter(), self.results.shape[1]
        affordable = self._simulations_left
        if done:
            affordable = min(affordable, (self._deadline - started) / self._seconds_a_simulation)
        worlds = int(min(affordable / len(self.actions), max(_FIRST_ROUND, min(done // 2, 256))))
        if worlds < 1 and done:
            return False
        # Whole turns of the opponents' models, where the budget allows.
        worlds = max(1, worlds // len(self._opponents.players) * len(self._opponents.players))
        results = self._simulate(self._rng.integers(2**64, size=worlds, dtype=np.uint64))
        self.results = np.hstack([self.results, results])
        self._simulations_left -= results.size
        self._seconds_a_simulation = max(1e-7, (time.perf_counter() - started) / results.size)
        return True

    def _keep(self, rows: NDArray[np.bool_]) -> None:
        self.actions, self.results = self.actions[rows], self.results[rows]

    def winner(self, probabilities: NDArray[np.float64]) -> int:
        """The best action. The network's opinion counts for less as the evidence grows."""
        opinion = np.log(probabilities + 1e-6)
        likely = np.argsort(-opinion[self.actions], kind="stable")[:_MOST_ACTIONS]
        self._keep(
            np.isin(np.arange(len(self.actions)), likely)
            & (opinion[self.actions] > _LEAST_LOG_PROBABILITY)
        )
        best = self.actions[opinion[self.actions].argmax()]
        while len(self.actions) > 1 and self.run_round():
            root_n = math.sqrt(self.results.shape[1])
            scores = self.results.mean(1) + _PRIOR_WEIGHT * opinion[self.actions] / root_n
            leader = scores.argmax()
            best = self.actions[leader]
            # A few equal results do not show that two actions are equal, hence the last term.
            doubt = (self.results - self.results[leader]).std(1) / root_n + 0.5 / root_n**2
            self._keep(
                (scores + _CONFIDENCE * doubt > scores[leader] + _NEGLIGIBLE)
                | (self.actions == best)
            )
        return int(best)
