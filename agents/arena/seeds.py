"""Intervals that cover the luck of training too, for entrants that have several seeds.

A figure's error is a sum over deals. Summing it by an entrant's seeds first gives a variance that
holds the spread of those seeds and the noise of the deals. Those of several entrants add up, with
the noise of the deals counted once. That is two-way cluster-robust variance (Cameron, Gelbach and
Miller, 2011), here with the Welch-Satterthwaite degrees of freedom.
"""

import math

import numpy as np
from numpy.typing import NDArray

from agents.report import intervals
from agents.report.intervals import Estimate
from fool_env.arrays import Ints


def _variance(errors: NDArray) -> float:
    """The variance of a sum of independent errors, each measured from their mean."""
    return float(np.square(errors).sum()) * len(errors) / (len(errors) - 1)


class Seeds:
    """Who played each deal: a column for each entrant that a figure depends on.

    Without an entrant of several seeds, its intervals are those of `intervals`, by deal.
    """

    def __init__(self, players: Ints) -> None:
        varying = [column for column in players.T if np.ptp(column)]
        self._columns = [np.unique(column, return_inverse=True)[1] for column in varying]

    def __bool__(self) -> bool:
        return bool(self._columns)

    def _half_width(self, errors: NDArray) -> float:
        from scipy.special import stdtrit

        by_seed = [np.bincount(column, errors) for column in self._columns]
        variances = np.array([_variance(sums) for sums in by_seed])
        total = variances.sum() - (len(variances) - 1) * _variance(errors)
        if total <= 0:
            return 0.0
        each = np.array([len(sums) - 1 for sums in by_seed])
        freedom = max(each.min(), total**2 / np.sum(variances**2 / each))
        return float(stdtrit(freedom, 0.975)) * math.sqrt(total)

    def widened(
        self, by_deal: Estimate, errors: NDArray, least: float = -math.inf, most: float = math.inf
    ) -> Estimate:
        """Never narrower than `by_deal`, since a few seeds may agree by luck.

        `errors` has what each deal adds to the figure's error, and sums to 0.
        """
        if not self:
            return by_deal
        value, half = by_deal.value, self._half_width(errors)
        low, high = min(by_deal.low, value - half), max(by_deal.high, value + half)
        return Estimate(value, max(least, low), min(most, high))

    def _of_ratio(self, by_deal: Estimate, sums: NDArray, counts: NDArray, most: float) -> Estimate:
        if not (self and counts.any()):
            return by_deal
        return self.widened(by_deal, (sums - by_deal.value * counts) / counts.sum(), 0.0, most)

    def share(self, sums: NDArray, counts: NDArray) -> Estimate:
        return self._of_ratio(intervals.share(sums, counts), sums, counts, 1.0)

    def ratio(self, sums: NDArray, counts: NDArray) -> Estimate:
        return self._of_ratio(intervals.ratio(sums, counts), sums, counts, math.inf)

    def paired_difference(self, differences: NDArray) -> Estimate:
        by_deal = intervals.paired_difference(differences)
        return self.widened(by_deal, (differences - by_deal.value) / len(differences), -1.0, 1.0)
