"""Estimates with 95% intervals: how they are computed, and how they are written.

The data are sums by deal, because deals are independent and the games of one deal are not.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

PRIOR_DEALS = 2
"""A prior worth this many noisy deals keeps an interval wide when a few deals happen to agree."""

_EVENTS_THAT_SHOW_CLUSTERS = 6  # With fewer, the correlation within a deal cannot be estimated.
_NOISY_DEALS_VARIANCE = 0.25  # Of a difference of rates, if every other game is a coin toss.
_DEVIATIONS_TO_DETECT = 1.96 + 0.8416  # A two-sided test at 5%, with a power of 80%.
_UNITS = ((1, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns"))


@dataclass(frozen=True)
class Estimate:
    """A measured value and its 95% confidence interval.

    `float(estimate)` is the value. A format applies to all three numbers, so `f"{estimate:.1%}"`
    gives "11.2% [9.9%, 12.6%]". All three are NaN if there is nothing to measure.

    Attributes:
        value: The best guess.
        low: The lower end of the interval.
        high: Its upper end.
    """

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".3g"
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"

    def __str__(self) -> str:
        return format(self)

    def __float__(self) -> float:
        return float(self.value)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """For IPython, also inside a list or a dict."""
        printer.text(str(self))


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def quantile(deals: int) -> float:
    """Student's t for a two-sided 95% interval."""
    from scipy.special import stdtrit

    return float(stdtrit(deals - 1, 0.975)) if deals > 1 else math.inf


def _ratio_and_variance(sums: NDArray, counts: NDArray) -> tuple[float, float, int]:
    total, deals = float(counts.sum()), int(np.count_nonzero(counts))
    value = float(sums.sum()) / total
    squares = float(np.square(sums - value * counts).sum())
    return value, squares / total**2 * deals / max(1, deals - 1), deals


def ratio(sums: NDArray, counts: NDArray) -> Estimate:
    """The ratio of two totals that are not negative, with an interval by the delta method."""
    if not counts.any():
        return UNKNOWN
    value, variance, deals = _ratio_and_variance(sums, counts)
    half = quantile(deals) * math.sqrt(variance) if deals > 1 else math.inf
    return Estimate(value, max(0.0, value - half), value + half)


def share(sums: NDArray, counts: NDArray) -> Estimate:
    """A ratio from 0 to 1: Wilson's interval, with the effective sample size of the deals."""
    if not counts.any():
        return UNKNOWN
    value, variance, deals = _ratio_and_variance(sums, counts)
    value = min(1.0, max(0.0, value))
    if deals == 1:
        return Estimate(value, 0.0, 1.0)
    # At worst, the games of a deal all go one way, and it is worth a single trial.
    worst = float(np.square(counts / counts.sum()).sum())
    spread = value * (1 - value)
    observed = variance / spread if spread > 1e-12 else 0.0
    prior = min(worst, 2 / float(counts.sum()))  # As if trials came in identical pairs.
    rare_events = min(value, 1 - value) * float(counts.sum())
    prior_weight = max(PRIOR_DEALS / deals, 1 - rare_events / _EVENTS_THAT_SHOW_CLUSTERS)
    return _wilson(value, max(observed, prior_weight * prior), deals)


def mean_share(shares: NDArray) -> Estimate:
    """The mean of exact rates, one for each deal. They vary less than wins and losses do."""
    value, deals = float(shares.mean()), len(shares)
    if deals == 1:
        return Estimate(value, 0.0, 1.0)
    spread = value * (1 - value)
    observed = float(shares.var(ddof=1)) / spread if spread > 1e-12 else 0.0
    return _wilson(value, max(observed, PRIOR_DEALS / deals) / deals, deals)


def _wilson(value: float, per_trial: float, deals: int) -> Estimate:
    """`per_trial` is one over the number of independent trials."""
    shrinkage = quantile(deals) ** 2 * per_trial
    centre = (value + shrinkage / 2) / (1 + shrinkage)
    half = math.sqrt(shrinkage * value * (1 - value) + shrinkage**2 / 4) / (1 + shrinkage)
    return Estimate(value, max(0.0, min(value, centre - half)), min(1.0, max(value, centre + half)))


def _variance_of_a_deal(differences: NDArray) -> float:
    observed = float(differences.var(ddof=1)) if len(differences) > 1 else 0.0
    return max(observed, PRIOR_DEALS * _NOISY_DEALS_VARIANCE / len(differences))


def paired_difference(differences: NDArray) -> Estimate:
    """The difference of two rates, from their difference in each deal."""
    value, deals = float(differences.mean()), len(differences)
    half = quantile(deals) * math.sqrt(_variance_of_a_deal(differences) / deals)
    return Estimate(value, max(-1.0, value - half), min(1.0, value + half))


def deals_needed(differences: NDArray, gap: float, games_a_deal: int) -> int:
    """How many deals like these it takes to detect a true difference of `gap` in two rates."""
    least = gap / games_a_deal  # A true gap means games that end differently, and so variance.
    variance = max(_variance_of_a_deal(differences), least)
    return math.ceil(variance * (_DEVIATIONS_TO_DETECT / gap) ** 2)


def figure(estimate: Estimate, spec: str, scale: float = 1, unit: str = "") -> str:
    """Such as "11.2% [9.9, 12.6]"."""
    if math.isnan(estimate.value):
        return "-"
    value, low, high = estimate.value * scale, estimate.low * scale, estimate.high * scale
    return f"{value:{spec}}{unit} [{low:{spec}}, {high:{spec}}]"


def percent(share: Estimate) -> str:
    """As a percentage. An exact figure is written without an interval."""
    if share.low == share.high:
        return f"{share.value:.2%}"
    is_narrow = share.high - share.low < 0.005
    return figure(share, "z.2f" if is_narrow else "z.1f", 100, "%")


def duration(seconds: Estimate) -> str:
    """Such as "3.1 ms [2.9, 3.3]"."""
    size, unit = next((pair for pair in _UNITS if seconds.value >= pair[0]), _UNITS[-1])
    spec = ".1f" if seconds.value < 100 * size else ".0f"
    return figure(seconds, spec, 1 / size, f" {unit}")


def conditions(rules: Mapping[str, Any], intervals: str = "by deal") -> list[str]:
    """The rules, and how to read fool rates under them."""
    even = 1 / rules["players"]
    return [
        "Rules: " + ", ".join(f"{key}={value}" for key, value in rules.items()) + ".",
        f"Brackets are 95% intervals, {intervals}. Equal players have a fool rate of {even:.1%}.",
    ]
