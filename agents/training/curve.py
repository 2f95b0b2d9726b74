"""The learning curve as rows, as CSV and as lines to plot, of one run or over several seeds."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.report.intervals import UNKNOWN, Estimate, quantile
from agents.report.rows import Row, csv_text, row_of
from agents.training.checkpoint import CurvePoint
from agents.training.measures import EXPLOITABILITY

Numbers = NDArray[np.float64]
"""A row for each point of a curve: its steps, its fool rate, and each measure or NaN."""

_COLUMNS = ("steps", "opponent", "fool_rate", "fool_rate_low", "fool_rate_high")
_BEST_RESPONSE = "its best response (exploitability)"


def _row(point: CurvePoint) -> Row:
    return row_of(
        steps=point.steps, opponent=point.opponent, fool_rate=point.estimate, **point.measures
    )


def curve_rows(points: list[CurvePoint]) -> list[Row]:
    return [_row(point) for point in points]


def _by_opponent(points: list[CurvePoint]) -> dict[str, list[CurvePoint]]:
    groups: dict[str, list[CurvePoint]] = {}
    for point in points:
        groups.setdefault(point.opponent, []).append(point)
    return groups


def _numbers(curve: list[CurvePoint], measures: list[str]) -> Numbers:
    rows = [
        [point.steps, point.fool_rate, *(point.measures.get(m, UNKNOWN).value for m in measures)]
        for point in curve
    ]
    return np.array(rows)


def _at_common_steps(curves: list[Numbers]) -> list[Numbers]:
    common = list(set.intersection(*(set(curve[:, 0]) for curve in curves)))
    return [curve[np.isin(curve[:, 0], common)] for curve in curves]


def _at_common_shares(curves: list[Numbers]) -> list[Numbers]:
    """Each curve is read at the same shares of its last step as the first has points."""
    shares, aligned = curves[0][:, 0] / max(1, curves[0][-1, 0]), []
    for curve in curves:
        steps, *others = curve.T
        at = shares * steps[-1]
        aligned.append(np.column_stack([at, *(np.interp(at, steps, other) for other in others)]))
    return aligned


def _mean_share(shares: NDArray[np.float64]) -> Estimate:
    spread = shares.std(ddof=1) / math.sqrt(len(shares)) if len(shares) > 1 else 1.0
    mean, half = float(shares.mean()), float(quantile(len(shares)) * spread)
    return Estimate(mean, max(0.0, mean - half), min(1.0, mean + half))


def _mean(opponent: str, measures: list[str], points: Any) -> CurvePoint:
    steps, rates, *others = np.array(points).T
    by_name, rate = zip(measures, others, strict=True), _mean_share(rates)
    means = {name: _mean_share(shares) for name, shares in by_name if np.isfinite(shares).all()}
    return CurvePoint(round(steps.mean()), opponent, rate.value, rate.low, rate.high, means)


def mean_over_seeds(curves: list[list[CurvePoint]], timed: bool) -> list[CurvePoint]:
    """With Student's 95% interval. `timed` runs had a budget in minutes, so their steps differ."""
    runs, means = [_by_opponent(curve) for curve in curves], []
    align = _at_common_shares if timed else _at_common_steps
    measures = list(dict.fromkeys(name for point in curves[0] for name in point.measures))
    for opponent in [name for name in runs[0] if all(name in run for run in runs)]:
        aligned = align([_numbers(run[opponent], measures) for run in runs])
        means += [_mean(opponent, measures, points) for points in zip(*aligned, strict=True)]
    return sorted(means, key=lambda point: point.steps)


def curve_csv(rows: list[Row]) -> bytes:
    return csv_text(rows, first=_COLUMNS).encode(errors="backslashreplace")


def lines_of(curve: list[CurvePoint]) -> dict[str, dict[int, Estimate]]:
    """Fool rates by opponent and steps. Exploitability is a fool rate too, and so is among them."""
    lines: dict[str, dict[int, Estimate]] = {}
    for point in curve:
        lines.setdefault(point.opponent, {})[point.steps] = point.estimate
    measured = [point for point in curve if EXPLOITABILITY in point.measures]
    if measured:
        lines[_BEST_RESPONSE] = {point.steps: point.measures[EXPLOITABILITY] for point in measured}
    return lines
