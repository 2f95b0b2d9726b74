"""The plot of a learning curve."""

import io
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from agents.training.checkpoint import RunState
from fool_env.files import write_atomically


def plot_curve(path: Path, state: RunState) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for opponent in dict.fromkeys(point.opponent for point in state.curve):
        points = [point for point in state.curve if point.opponent == opponent]
        steps = [point.steps for point in points]
        axes.plot(steps, [point.fool_rate for point in points], marker=".", label=opponent)
        axes.fill_between(steps, [p.low for p in points], [p.high for p in points], alpha=0.2)
    axes.axhline(1 / state.rules.players, color="grey", linestyle=":", label="equal players")
    axes.set(xlabel="samples", ylabel="fool rate (lower is better)", ylim=(0, None))
    axes.set_title(f"{state.rules.players} players, with 95% intervals")
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(title="against")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    write_atomically(path, picture.getvalue())
