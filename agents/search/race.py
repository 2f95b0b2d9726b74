"""Compare a decision's actions by simulation, and drop each as soon as it is clearly behind."""

import math
import time
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

_FIRST_ROUND = 8
_CONFIDENCE = 2.0  # standard errors
_NEGLIGIBLE = 0.005
_PRIOR_WEIGHT = 0.15
_MOST_ACTIONS = 8


class Simulations(Protocol):
    noise: float
    """The spread of one result, relative to that of a final return."""

    def __call__(
        self, actions: NDArray[np.int64], worlds: NDArray[np.uint64]
    ) -> NDArray[np.float64]:
        """The mover's return after each action in each world, which is a seed."""


class Race:
    """`results` has a row for each action still in the race, and a column for each world."""

    def __init__(
        self,
        actions: list[int],
        simulate: Simulations,
        rng: np.random.Generator,
        seconds: float = math.inf,
        simulations: float = math.inf,
        first_round: int = _FIRST_ROUND,
    ) -> None:
        self._simulate, self._rng, self._first_round = simulate, rng, first_round
        self._seconds_a_simulation = 0.0
        self.actions = np.array(actions)
        self.results = simulate(self.actions, np.zeros(0, np.uint64))  # Compiling is off the clock.
        self._deadline, self._simulations_left = time.perf_counter() + seconds, simulations

    def run_round(self) -> bool:
        """Simulate in some more worlds. False if the budget has no room for one."""
        started, done = time.perf_counter(), self.results.shape[1]
        affordable = self._simulations_left
        if done:
            affordable = min(affordable, (self._deadline - started) / self._seconds_a_simulation)
        wanted = max(self._first_round, min(done // 2, 256))
        if not done and self._deadline < math.inf:
            wanted = 1  # Nobody knows yet how long a simulation takes.
        worlds = int(min(affordable / len(self.actions), wanted))
        if worlds < 1 and done:
            return False
        seeds = self._rng.integers(2**64, size=max(1, worlds), dtype=np.uint64)
        results = self._simulate(self.actions, seeds)
        self.results = np.hstack([self.results, results])
        self._simulations_left -= results.size
        self._seconds_a_simulation = max(1e-7, (time.perf_counter() - started) / results.size)
        return True

    def _keep(self, rows: NDArray[np.bool_]) -> None:
        self.actions, self.results = self.actions[rows], self.results[rows]

    def winner(self, probabilities: NDArray[np.float64], least: float = -math.inf) -> int:
        """The best action. The network's prior counts for less as the evidence grows.

        Actions with a log-probability of `least` or less are not tried.
        """
        prior = np.log(probabilities + 1e-6)
        likely = np.argsort(-prior[self.actions], kind="stable")[:_MOST_ACTIONS]
        self._keep(np.isin(np.arange(len(self.actions)), likely) & (prior[self.actions] > least))
        noise = self._simulate.noise
        best = self.actions[prior[self.actions].argmax()]
        while len(self.actions) > 1 and time.perf_counter() < self._deadline and self.run_round():
            root_n = math.sqrt(self.results.shape[1])
            scores = self.results.mean(1) + noise * _PRIOR_WEIGHT * prior[self.actions] / root_n
            leader = scores.argmax()
            best = self.actions[leader]
            # A few equal results do not show that two actions are equal, hence the last term.
            error = (self.results - self.results[leader]).std(1) / root_n + 0.5 * noise / root_n**2
            self._keep(
                (scores + _CONFIDENCE * error > scores[leader] + _NEGLIGIBLE)
                | (self.actions == best)
            )
        return int(best)
