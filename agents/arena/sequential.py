"""A generalised sequential probability ratio test, looked at after every deal."""

import math

import numpy as np

from agents.arena.games import Floats
from agents.arena.intervals import PRIOR_DEALS
from agents.arena.ratings import ELO
from agents.arena.settings import Sprt

_FEWEST_DEALS = 20  # Before that, the normal approximation is too rough.


class SequentialTest:
    """Weighs "stronger by the margin" against "equal", by the first entrant's score."""

    def __init__(self, sprt: Sprt) -> None:
        self.lower = math.log(sprt.beta / (1 - sprt.alpha))
        self.upper = math.log((1 - sprt.beta) / sprt.alpha)
        self.verdict, self.llr, self.deals = "undecided", 0.0, 0
        self._claimed = 1 / (1 + math.exp(-sprt.margin / ELO))
        self._sums = np.zeros(6)

    def add(self, by_deal: Floats) -> None:
        """Take the points of more deals, up to the one that decides."""
        won, at_stake = by_deal[:, 0, 1], by_deal[:, 0, 1] + by_deal[:, 1, 0]
        terms = np.ones_like(won), won, at_stake, won**2, won * at_stake, at_stake**2
        sums = np.vstack([self._sums, np.column_stack(terms)]).cumsum(axis=0)[1:]
        deals, won, at_stake, won_won, won_stake, stake_stake = sums.T
        score = won / at_stake
        squares = won_won - 2 * score * won_stake + score**2 * stake_stake
        variance = (squares + PRIOR_DEALS * stake_stake / deals / 4) / at_stake**2
        llr = ((score - 0.5) ** 2 - (score - self._claimed) ** 2) / (2 * variance)
        decided = (deals >= _FEWEST_DEALS) & ((llr <= self.lower) | (llr >= self.upper))
        last = decided.argmax() if decided.any() else -1
        self._sums, self.llr, self.deals = sums[last], float(llr[last]), int(deals[last])
        if decided.any():
            self.verdict = "accepted" if self.llr > 0 else "rejected"
