"""The learning curve as rows, as CSV and as a plot, of one run or over several seeds."""

import csv
import io
import math
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.arena.statistics.intervals import UNKNOWN, Estimate, quantile
from agents.training.checkpoint import CurvePoint
from agents.training.measures import EXPLOITABILITY

Row = dict[str, Any]
Numbers = NDArray[np.float64]
"""A row for each point of a curve: its steps, its fool rate, and each measure or NaN."""

_COLUMNS = ("steps", "opponent", "fool_rate", "fool_rate_low", "fool_rate_high")


def _row(point: CurvePoint) -> Row:
    cells = point.steps, point.opponent, point.fool_rate, point.low, point.high
    row: Row = dict(zip(_COLUMNS, cells, strict=True))
    for name, found in point.measures.items():
        row |= {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
    return row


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
    text, columns = io.StringIO(), dict.fromkeys(chain(_COLUMNS, *rows))
    writer = csv.DictWriter(text, list(columns), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")


def _against_best_response(curve: list[CurvePoint]) -> list[CurvePoint]:
    """Exploitability is a fool rate too, and so is drawn like the others."""
    rates = {p.steps: p.measures[EXPLOITABILITY] for p in curve if EXPLOITABILITY in p.measures}
    label = "its best response (exploitability)"
    return [CurvePoint(steps, label, r.value, r.low, r.high) for steps, r in rates.items()]


def draw_curve(axes: Any, curve: list[CurvePoint], players: int, intervals: str) -> None:
    from matplotlib.ticker import EngFormatter, PercentFormatter

    for opponent, points in _by_opponent(curve + _against_best_response(curve)).items():
        steps, label = [point.steps for point in points], opponent.replace("$", r"\$")
        axes.plot(steps, [point.fool_rate for point in points], marker=".", label=label)
        axes.fill_between(steps, [p.low for p in points], [p.high for p in points], alpha=0.2)
    axes.axhline(1 / players, color="grey", linestyle=":", label="equal players")
    axes.set(xlabel="samples", ylabel="fool rate (lower is better)", ylim=(0, None))
    axes.set_title(f"{players} players, with 95% intervals {intervals}")
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(title="against")
