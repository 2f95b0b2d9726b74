"""The learning curve as rows, as CSV and as a plot, of one run or over several seeds."""

import csv
import io
import math
from typing import Any

import numpy as np

from agents.arena.intervals import quantile
from agents.training.checkpoint import CurvePoint

Row = dict[str, Any]

_COLUMNS = ("steps", "opponent", "fool_rate", "fool_rate_low", "fool_rate_high")


def curve_rows(points: list[CurvePoint]) -> list[Row]:
    return [dict(zip(_COLUMNS, vars(point).values(), strict=True)) for point in points]


def _by_opponent(points: list[CurvePoint]) -> dict[str, list[CurvePoint]]:
    groups: dict[str, list[CurvePoint]] = {}
    for point in points:
        groups.setdefault(point.opponent, []).append(point)
    return groups


def _at_common_steps(curves: list[list[CurvePoint]]) -> list[list[tuple[float, float]]]:
    common = set.intersection(*({point.steps for point in curve} for curve in curves))
    return [[(p.steps, p.fool_rate) for p in curve if p.steps in common] for curve in curves]


def _at_common_shares(curves: list[list[CurvePoint]]) -> list[list[tuple[float, float]]]:
    """Each curve is read at the same shares of its last step as the first has points."""
    shares = np.array([point.steps / max(1, curves[0][-1].steps) for point in curves[0]])
    aligned = []
    for curve in curves:
        steps = shares * curve[-1].steps
        rates = np.interp(steps, [p.steps for p in curve], [p.fool_rate for p in curve])
        aligned.append(list(zip(steps, rates, strict=True)))
    return aligned


def _mean(opponent: str, points: Any) -> CurvePoint:
    steps, rates = np.array(points).T
    spread = rates.std(ddof=1) / math.sqrt(len(rates)) if len(rates) > 1 else 1.0
    mean, half = float(rates.mean()), float(quantile(len(rates)) * spread)
    return CurvePoint(
        round(steps.mean()), opponent, mean, max(0.0, mean - half), min(1.0, mean + half)
    )


def mean_over_seeds(curves: list[list[CurvePoint]], timed: bool) -> list[CurvePoint]:
    """With Student's 95% interval. `timed` runs had a budget in minutes, so their steps differ."""
    runs, means = [_by_opponent(curve) for curve in curves], []
    align = _at_common_shares if timed else _at_common_steps
    for opponent in [name for name in runs[0] if all(name in run for run in runs)]:
        aligned = align([run[opponent] for run in runs])
        means += [_mean(opponent, points) for points in zip(*aligned, strict=True)]
    return sorted(means, key=lambda point: point.steps)


def curve_csv(rows: list[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")


def draw_curve(axes: Any, curve: list[CurvePoint], players: int, intervals: str) -> None:
    from matplotlib.ticker import EngFormatter, PercentFormatter

    for opponent, points in _by_opponent(curve).items():
        steps, label = [point.steps for point in points], opponent.replace("$", r"\$")
        axes.plot(steps, [point.fool_rate for point in points], marker=".", label=label)
        axes.fill_between(steps, [p.low for p in points], [p.high for p in points], alpha=0.2)
    axes.axhline(1 / players, color="grey", linestyle=":", label="equal players")
    axes.set(xlabel="samples", ylabel="fool rate (lower is better)", ylim=(0, None))
    axes.set_title(f"{players} players, with 95% intervals {intervals}")
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(title="against")
