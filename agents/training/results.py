"""What `train` returns: `Run`, and `Runs` with its means over seeds. Both read the folder."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.network.blueprint import Custom, stored_blueprint
from agents.network.model import load_model
from agents.players.model import saved_model
from agents.report.intervals import UNKNOWN, Estimate, conditions, percent, quantile
from agents.report.plots import CURVE_HEIGHT, WIDTH, curve_plot
from agents.report.rows import Row, csv_text, row_of
from agents.training.checkpoint import CHECKPOINT_FILE, CurvePoint, load_checkpoint
from agents.training.folder import (
    CURVE_CSV,
    CURVE_PICTURE,
    LOGS,
    RESULTS_CSV,
    kept_models,
    seed_folders,
    write_files,
)
from agents.training.parts import network_label
from fool_env.display import Displayed, Grid, Section
from fool_env.errors import InputError, require_extra, shown
from fool_env.files import StrPath, explained
from fool_env.players.protocol import Player
from fool_env.rules import Rules

PUZZLES_SOLVED, EXPLOITABILITY = "puzzles_solved", "exploitability"
"""The measures of a point on the curve. Checkpoints store these names."""

_COLUMNS = ("steps", "opponent", "fool_rate", "fool_rate_low", "fool_rate_high")
_BEST_RESPONSE = "its best response (exploitability)"

_Numbers = NDArray[np.float64]
"""A row for each point: its steps, then value, low and high of the fool rate and each measure."""


def rows_of(points: list[CurvePoint]) -> list[Row]:
    return [
        row_of(
            steps=point.steps, opponent=point.opponent, fool_rate=point.estimate, **point.measures
        )
        for point in points
    ]


def table_files(curve: list[CurvePoint], results: list[CurvePoint]) -> dict[str, bytes]:
    return {
        name: csv_text(rows_of(points), first=_COLUMNS).encode(errors="backslashreplace")
        for name, points in ((CURVE_CSV, curve), (RESULTS_CSV, results))
    }


def _numbers(points: list[CurvePoint], opponent: str, measures: list[str]) -> _Numbers:
    rows = []
    for point in points:
        if point.opponent == opponent:
            estimates = [point.estimate, *(point.measures.get(name, UNKNOWN) for name in measures)]
            rows.append([point.steps, *(x for e in estimates for x in (e.value, e.low, e.high))])
    return np.array(rows)


def _at_common_steps(curves: list[_Numbers]) -> list[_Numbers]:
    common = list(set.intersection(*(set(curve[:, 0]) for curve in curves)))
    return [curve[np.isin(curve[:, 0], common)] for curve in curves]


def _at_common_shares(curves: list[_Numbers]) -> list[_Numbers]:
    """Read each curve at the shares of its length at which the first has its points."""
    shares, aligned = curves[0][:, 0] / max(1, curves[0][-1, 0]), []
    for curve in curves:
        steps, *others = curve.T
        at = shares * steps[-1]
        aligned.append(np.column_stack([at, *(np.interp(at, steps, other) for other in others)]))
    return aligned


def _mean(values: _Numbers, lows: _Numbers, highs: _Numbers) -> Estimate:
    mean, seeds = float(values.mean()), len(values)
    if seeds == 1:
        return Estimate(mean, 0.0, 1.0)
    if np.ptp(values) == 0:  # Seeds that agree by luck must not narrow the interval.
        return Estimate(mean, float(lows.mean()), float(highs.mean()))
    half = float(quantile(seeds) * values.std(ddof=1) / math.sqrt(seeds))
    return Estimate(mean, max(0.0, mean - half), min(1.0, mean + half))


def mean_over_seeds(curves: list[list[CurvePoint]], by_share: bool) -> list[CurvePoint]:
    """With Student's 95% interval. `by_share` is for runs whose points are at different steps."""
    align = _at_common_shares if by_share else _at_common_steps
    measures = list(dict.fromkeys(name for point in curves[0] for name in point.measures))
    means = []
    for opponent in dict.fromkeys(point.opponent for point in curves[0]):
        numbers = [_numbers(curve, opponent, measures) for curve in curves]
        if not all(map(len, numbers)):
            continue
        for seeds in np.stack(align(numbers), axis=2):
            rate, *others = (_mean(*triple) for triple in seeds[1:].reshape(-1, 3, len(curves)))
            known = {k: e for k, e in zip(measures, others, strict=True) if math.isfinite(e.value)}
            steps = round(seeds[0].mean())
            means.append(CurvePoint(steps, opponent, rate.value, rate.low, rate.high, known))
    return sorted(means, key=lambda point: point.steps)


def _lines(curve: list[CurvePoint]) -> dict[str, dict[int, Estimate]]:
    """Fool rates by opponent and steps. Exploitability is a fool rate too, so it is among them."""
    lines: dict[str, dict[int, Estimate]] = {}
    for point in curve:
        lines.setdefault(point.opponent, {})[point.steps] = point.estimate
    if measured := [point for point in curve if EXPLOITABILITY in point.measures]:
        lines[_BEST_RESPONSE] = {point.steps: point.measures[EXPLOITABILITY] for point in measured}
    return lines


def _folder(path: StrPath) -> Path:
    with explained("open", path):
        return Path(path)


class _Results(Displayed):
    """What one run and several have in common."""

    folder: Path
    rules: Rules
    _curve: list[CurvePoint]
    _results: list[CurvePoint]
    _intervals: str
    _label: str

    def curve(self) -> list[Row]:
        """A row for each evaluation and opponent, with the fool rate and its 95% interval.

        Measures that fit the run's rules are further columns, alike for every opponent.
        """
        return rows_of(self._curve)

    def results(self) -> list[Row]:
        """The final table, in the same columns, on other deals. Empty until training is done."""
        return rows_of(self._results)

    def plot(self, ax: Any = None) -> Any:
        """Draw the learning curve: the fool rate against each opponent, by samples.

        Args:
            ax: The Matplotlib axes to draw on; by default, new ones.

        Returns:
            The axes.
        """
        players = self.rules.players
        title = f"{self._label}, {players} players, with 95% intervals {self._intervals}"
        return curve_plot(ax, _lines(self._curve), title, even=1 / players)

    def _table(self, games: int) -> list[Section]:
        rows = [[point.opponent, percent(point.estimate)] for point in self._results]
        title = f"From all seats, {games:,} games each; a lower fool rate is better"
        measures = [
            f"{name.replace('_', ' ').capitalize()}: {percent(found)}."
            for name, found in self._results[0].measures.items()
        ]
        notes = [*measures, *conditions(vars(self.rules), self._intervals)]
        return [Grid(title, [["against", "fool rate"], *rows]), notes]


class Run(_Results):
    """What `train` returns: one training run, as its last checkpoint has it.

    Printing it gives the final table. It can stand wherever a saved model's path can.

    Attributes:
        folder: Where its model, checkpoint, curve and logs are.
        rules: Those that it trains under.
        seed: That of the run.
        steps: The samples that it has learnt from.
        seconds: The time spent on learning, without evaluation.
    """

    _intervals = "by deal"
    steps: int
    seconds: float
    seed: int

    def __init__(self, folder: Path, network: Any) -> None:
        state = load_checkpoint(folder)[0]
        self.folder, self.rules, self.seed = folder, state.rules, state.settings.seed
        self.steps, self.seconds, self._network = state.steps, state.seconds, network
        self._curve, self._results = state.curve, state.results
        self._games, self._is_timed = state.settings.evaluation_games, bool(state.settings.minutes)
        self._label = network_label(state.architecture) if state.architecture else "a network"

    @classmethod
    def load(cls, folder: StrPath, network: Any = None) -> Run:
        """Open a run, also one that is under way. This needs no PyTorch.

        Args:
            folder: The run's folder.
            network: The class of your own that it was trained with, which `player` and `module`
                need.
        """
        folder = _folder(folder)
        if not (folder / CHECKPOINT_FILE).exists():
            several = ": it has several seeds, for Runs.load" if seed_folders(folder) else ""
            raise InputError(f"there is no run at {folder}{several}")
        return cls(folder, network)

    def __fspath__(self) -> str:
        """So that a run can stand wherever a model's path can."""
        return str(self.folder)

    def checkpoints(self) -> dict[int, Path]:
        """By steps, the folder of each model that `keep_checkpoints` kept."""
        on_curve = {point.steps for point in self._curve}
        return {
            steps: path for steps, path in kept_models(self.folder).items() if steps in on_curve
        }

    def _model_folder(self, steps: int | None) -> Path:
        if steps is None:
            return self.folder
        kept = self.checkpoints()
        if steps not in kept:
            choice = f"choose from {list(kept)}" if kept else "train with keep_checkpoints=True"
            raise InputError(f"{self.folder} kept no model of {shown(steps)} steps; {choice}")
        return kept[steps]

    def player(
        self, steps: int | None = None, *, network: Any = None, sample: bool = False
    ) -> Player:
        """The trained network, as a player.

        Args:
            steps: Take the model of so many samples from `checkpoints()`, and not the latest.
            network: The class of your own that it was trained with, if `load` was not given it.
            sample: Draw each move by its probability, and do not play the likeliest.
        """
        network = self._network if network is None else network
        player: Any = saved_model(self._model_folder(steps), sample=sample, network=network)
        player._entrant_name = str(self.folder if steps is None else steps)
        return player

    def module(self, steps: int | None = None, *, network: Any = None) -> Any:
        """The trained network, as a new `torch.nn.Module` on the CPU and in eval mode.

        Its `forward(observations, masks)` gives logits and values, also for a built-in network.

        Args:
            steps: Take the model of so many samples from `checkpoints()`, and not the latest.
            network: The class of your own that it was trained with, if `load` was not given it.
        """
        require_extra("train", "a module", "torch")
        from agents.network.pytorch import load_into, load_module, seeded
        from agents.training.networks import new_network

        path = self._model_folder(steps)
        model = load_model(path)
        if not isinstance(stored := model.architecture, Custom):
            with seeded(0):  # The caller's generators stay as they were.
                module = new_network(stored, model.rules).layers
            load_into(module, model.tensors)
            return module.eval()
        network = self._network if network is None else network
        return load_module(model, stored_blueprint(stored, network, "give network=CLASS"), path)

    def _sections(self) -> list[Section]:
        heading = f"Trained {self._label} on {self.steps:,} samples in {self.seconds:.0f} s."
        curve, logs = self.folder / CURVE_PICTURE, self.folder / LOGS
        paths = f"Model: {self.folder}   Curve: {curve}   Logs: {logs}"
        table = self._table(self._games) if self._results else [["It has not finished."]]
        return [[heading], *table, [paths]]


class Runs(_Results, Sequence[Run]):
    """What `train` returns with `seeds`: a sequence of `Run`, one for each seed.

    Its curve, table and plot are means over the seeds, with Student's 95% interval. In
    `agents.compare` and `agents.match` it is one entrant, whose intervals cover seeds and deals.

    Attributes:
        folder: It holds a folder for each seed, and the files of the mean.
        rules: Those that the runs train under.
    """

    _intervals = "over seeds"

    def __init__(self, folder: Path, network: Any) -> None:
        self.folder = folder
        self._runs = [Run(path, network) for path in seed_folders(folder).values()]
        self.rules = self._runs[0].rules
        self._label = max(self._runs, key=lambda run: run.steps)._label
        timed = any(run._is_timed for run in self)
        self._curve = mean_over_seeds([run._curve for run in self], by_share=timed)
        self._results = mean_over_seeds([run._results for run in self], by_share=True)

    @classmethod
    def load(cls, folder: StrPath, network: Any = None) -> Runs:
        """Open the folder of a training with `seeds`.

        Args:
            folder: The one that holds `seed-0` and the others.
            network: The class of your own that they were trained with, which their players need.
        """
        folder = _folder(folder)
        if not seed_folders(folder):
            single = ": it has one, for Run.load" if (folder / CHECKPOINT_FILE).exists() else ""
            raise InputError(f"there are no runs of several seeds at {folder}{single}")
        return cls(folder, network)

    def __len__(self) -> int:
        return len(self._runs)

    def __getitem__(self, index: int) -> Run:  # type: ignore[override]
        return self._runs[index]

    @property
    def _entrant_name(self) -> str:
        return str(self.folder)

    def players_by_seed(self) -> dict[int, Player]:
        """The trained network of each seed, as a player. All must have finished."""
        if unfinished := [run.seed for run in self if not run._results]:
            raise InputError(
                f"the seeds {unfinished} of {self.folder} have not finished; resume their training"
            )
        return {run.seed: run.player() for run in self}

    def _sections(self) -> list[Section]:
        steps = round(sum(run.steps for run in self) / len(self))
        each = "each" if all(run.steps == steps for run in self) else "on average"
        heading = f"Trained {self._label} with {len(self)} seeds, {each} on {steps:,} samples."
        paths = f"Models: {self.folder / 'seed-*'}   Curve: {self.folder / CURVE_PICTURE}"
        if not self._results:
            seeds = ", ".join(str(run.seed) for run in self if not run._results)
            return [[heading], [f"These seeds have not finished: {seeds}."], [paths]]
        return [[heading], *self._table(self[0]._games), [paths]]


def _picture(result: Run | Runs) -> bytes:
    from matplotlib.figure import Figure

    figure, picture = Figure(figsize=(WIDTH, CURVE_HEIGHT), layout="constrained"), io.BytesIO()
    result.plot(figure.subplots())
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()


def save_summary(result: Run | Runs) -> None:
    """The plot and the tables, of each run and of their mean."""
    if isinstance(result, Runs):
        for run in result:
            save_summary(run)
    tables = table_files(result._curve, result._results)
    write_files(result.folder, tables | {CURVE_PICTURE: _picture(result)})
