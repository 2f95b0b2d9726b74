"""The two kinds of plot: estimates side by side, and estimates along an axis.

Colours come from Matplotlib's current style, so a dark style works too.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.report.intervals import Estimate
from fool_env.errors import InputError, require_extra, shown

WIDTH, CURVE_HEIGHT = 7, 4  # In inches, as are the next two.
_MARGINS, _DOT_HEIGHT = 1.2, 0.2
_LONGEST_LABEL, _LONGEST_TITLE = 40, 60
_MARKERS = "osD^v"  # Series differ in shape too, for colour-blind readers.
FOOL_RATE = "fool rate (lower is better)"


def _axes(ax: Any, height: float) -> Any:
    require_extra("plot", "a plot", "matplotlib")
    from matplotlib.axes import Axes

    if isinstance(ax, Axes):
        return ax
    if ax is not None:
        raise InputError(f"ax must be Matplotlib axes, as from plt.subplots(), not {shown(ax)}")
    import matplotlib.pyplot as plt

    ax = plt.subplots(figsize=(WIDTH, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _label(name: str, longest: int = _LONGEST_LABEL) -> str:
    """Matplotlib reads dollar signs as a formula, and a long path would leave no room to plot."""
    if len(name) > longest:
        kept = longest // 2
        name = f"{name[:kept]}…{name[-kept:]}"
    return name.replace("$", r"\$")


def _numbers(estimates: Mapping[Any, Estimate]) -> Any:
    """Three arrays: the values, the low ends and the high ends."""
    return np.array([(one.value, one.low, one.high) for one in estimates.values()]).T


def _in_percent(axis: Any) -> None:
    from matplotlib.ticker import PercentFormatter

    axis.set_major_formatter(PercentFormatter(1))


def _legend(ax: Any, lines: list[Any], title: str | None = None) -> None:
    """The lines are passed, or Matplotlib would drop a name that starts with an underscore."""
    if lines:
        ax.legend(lines, [line.get_label() for line in lines], title=title)


def dot_plot(
    ax: Any,
    series: Mapping[str, Mapping[str, Estimate]],
    title: str,
    xlabel: str,
    *,
    percent: bool = True,
    even: float | None = None,
) -> Any:
    """A row for each name, with a dot and its interval for each series. Returns the axes.

    `even` is the fool rate of equal players, which gets a dotted line.
    """
    names = list(next(iter(series.values())))
    ax = _axes(ax, _MARGINS + _DOT_HEIGHT * len(names) * (1 + len(series) / 2))
    in_legend = []
    for index, (label, estimates) in enumerate(series.items()):
        values, lows, highs = _numbers(estimates)
        shift = 0.7 * (index - (len(series) - 1) / 2) / len(series)
        places, marker = np.arange(len(names)) + shift, _MARKERS[index % len(_MARKERS)]
        (dots,) = ax.plot(values, places, marker, markersize=5, label=_label(label))
        ax.hlines(places, lows, highs, color=dots.get_color())
        if len(series) > 1:
            in_legend.append(dots)
    if even is not None:
        in_legend.append(ax.axvline(even, color="grey", linestyle=":", label="equal players"))
    if percent:
        _in_percent(ax.xaxis)
    ax.set_yticks(range(len(names)), [_label(name) for name in names])
    ax.set(title=_label(title, _LONGEST_TITLE), xlabel=xlabel, ylim=(len(names) - 0.5, -0.5))
    ax.grid(axis="x", alpha=0.3)
    _legend(ax, in_legend)
    return ax


def curve_plot(
    ax: Any, series: Mapping[str, Mapping[int, Estimate]], title: str, even: float
) -> Any:
    """Fool rates by samples: a line for each opponent, in a band for its interval."""
    ax, in_legend = _axes(ax, CURVE_HEIGHT), []
    from matplotlib.ticker import EngFormatter

    for label, estimates in series.items():
        values, lows, highs = _numbers(estimates)
        (line,) = ax.plot(list(estimates), values, marker=".", label=_label(label))
        ax.fill_between(list(estimates), lows, highs, color=line.get_color(), alpha=0.2, lw=0)
        in_legend.append(line)
    in_legend.append(ax.axhline(even, color="grey", linestyle=":", label="equal players"))
    ax.set(title=title, xlabel="samples", ylabel=FOOL_RATE, ylim=(0, None))
    ax.xaxis.set_major_formatter(EngFormatter())
    _in_percent(ax.yaxis)
    _legend(ax, in_legend, "against")
    return ax
