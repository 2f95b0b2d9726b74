"""A generalised sequential probability ratio test, looked at after every deal."""

import math

import numpy as np

from agents.arena.playing.games import Floats
from agents.arena.settings import Sprt
from agents.arena.statistics.intervals import PRIOR_DEALS
from agents.arena.statistics.ratings import ELO

_FEWEST_DEALS = 20  # Before that, the normal approximation is too rough.


class SequentialTest:
    """Weighs "stronger by the margin" against "equal", by the first entrant's score."""

    def __init__(self, sprt: Sprt) -> None:
        self.lower = math.log(sprt.beta / (1 - sprt.alpha))
        self.upper = math.log((1 - sprt.beta) / sprt.alpha)
        self.verdict, self.llr, self.deals = "undecided", 0.0, 0
        self._margin = sprt.margin / ELO  # In log odds.
        self._sums: Floats | None = None

    def _terms(self, by_deal: Floats) -> Floats:
        """A row for each deal, whose running sums are all that the test needs."""
        won, at_stake = by_deal[:, 0, 1], by_deal[:, 0, 1] + by_deal[:, 1, 0]
        return np.column_stack([won, at_stake, won**2, won * at_stake, at_stake**2])

    def _llr(self, deals: Floats, sums: Floats) -> Floats:
        won, at_stake, won_won, won_stake, stake_stake = sums.T
        score, claimed = won / at_stake, 1 / (1 + math.exp(-self._margin))
        squares = won_won - 2 * score * won_stake + score**2 * stake_stake
        variance = (squares + PRIOR_DEALS * stake_stake / deals / 4) / at_stake**2
        return ((score - 0.5) ** 2 - (score - claimed) ** 2) / (2 * variance)

    def add(self, by_deal: Floats) -> None:
        """Take the points of more deals, up to the one that decides."""
        terms = self._terms(by_deal)
        if self._sums is not None:
            terms[0] += self._sums
        sums, deals = terms.cumsum(axis=0), self.deals + np.ones(len(terms)).cumsum()
        llr = self._llr(deals, sums)
        decided = (deals >= _FEWEST_DEALS) & ((llr <= self.lower) | (llr >= self.upper))
        last = decided.argmax() if decided.any() else -1
        self._sums, self.llr, self.deals = sums[last], float(llr[last]), int(deals[last])
        if decided.any():
            self.verdict = "accepted" if self.llr > 0 else "rejected"


class PairedTest(SequentialTest):
    """The same for two entrants that each play a third, by the log odds of their scores."""

    _SIGNS = np.array([1, -1, -1, 1])

    def _terms(self, by_deal: Floats) -> Floats:
        """What the first won and lost, what the second did, and all products of those."""
        points = by_deal[:, [0, 2, 1, 2], [2, 0, 2, 1]]
        products = points[:, :, None] * points[:, None, :]
        return np.hstack([points, products.reshape(len(points), -1)])

    def _llr(self, deals: Floats, sums: Floats) -> Floats:
        points = sums[:, :4] + 0.5  # An imagined draw, as in the ratings.
        gap, slopes = np.log(points) @ self._SIGNS, self._SIGNS / points
        seen = np.einsum("di,dij,dj->d", slopes, sums[:, 4:].reshape(-1, 4, 4), slopes)
        variance = seen + PRIOR_DEALS * np.square(slopes).sum(axis=1)
        return (gap**2 - (gap - self._margin) ** 2) / (2 * variance)


def sequential_test(sprt: Sprt, entrants: int) -> SequentialTest:
    """Of three entrants, the last is the opponent of both others."""
    return SequentialTest(sprt) if entrants == 2 else PairedTest(sprt)
