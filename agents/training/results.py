"""What `train` returns. All of it is read from the run's folder, without PyTorch."""

from __future__ import annotations

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agents.players.model import saved_model
from agents.report.intervals import conditions, percent
from agents.report.plots import CURVE_HEIGHT, WIDTH, curve_plot
from agents.report.rows import Row
from agents.training.checkpoint import CHECKPOINT_FILE, CurvePoint, load_checkpoint
from agents.training.curve import curve_csv, curve_rows, lines_of, mean_over_seeds
from agents.training.folder import (
    CURVE_CSV,
    CURVE_PICTURE,
    LOGS,
    RESULTS_CSV,
    kept_models,
    seed_folders,
    write_files,
)
from fool_env.display import Displayed, Grid, Section
from fool_env.errors import InputError, shown
from fool_env.files import StrPath, explained
from fool_env.players.protocol import Player
from fool_env.rules import Rules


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

    def curve(self) -> list[Row]:
        """A row for each evaluation and opponent, with the fool rate and its 95% interval.

        Measures that fit the run's rules are further columns, alike for every opponent.
        """
        return curve_rows(self._curve)

    def results(self) -> list[Row]:
        """The final table, in the same columns, on other deals. Empty until training is done."""
        return curve_rows(self._results)

    def plot(self, ax: Any = None) -> Any:
        """Draw the learning curve: the fool rate against each opponent, by samples.

        Args:
            ax: The Matplotlib axes to draw on; by default, new ones.

        Returns:
            The axes.
        """
        players = self.rules.players
        title = f"{players} players, with 95% intervals {self._intervals}"
        return curve_plot(ax, lines_of(self._curve), title, even=1 / players)

    def _table(self, games: int) -> list[Section]:
        if not self._results:
            return [["It has not finished."]]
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

    @classmethod
    def load(cls, folder: StrPath, network: Any = None) -> Run:
        """Open a run, also one that is under way. This needs no PyTorch.

        Args:
            folder: The run's folder.
            network: The class of your own that it was trained with, which `player` needs.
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
        return kept_models(self.folder)

    def player(
        self, steps: int | None = None, *, network: Any = None, sample: bool = False
    ) -> Player:
        """The trained network, as a player.

        Args:
            steps: Take the model of so many samples from `checkpoints()`, and not the latest.
            network: The class of your own that it was trained with, if `load` was not given it.
            sample: Draw each move by its probability, and do not play the likeliest.
        """
        kept = self.checkpoints()
        if steps is not None and steps not in kept:
            choice = f"choose from {list(kept)}" if kept else "train with keep_checkpoints=True"
            raise InputError(f"{self.folder} kept no model of {shown(steps)} steps; {choice}")
        path = self.folder if steps is None else kept[steps]
        return saved_model(
            path, sample=sample, network=self._network if network is None else network
        )

    def _sections(self) -> list[Section]:
        heading = f"Trained on {self.steps:,} samples in {self.seconds:.0f} s."
        curve, logs = self.folder / CURVE_PICTURE, self.folder / LOGS
        paths = f"Model: {self.folder}   Curve: {curve}   Logs: {logs}"
        return [[heading], *self._table(self._games), [paths]]


class Runs(_Results):
    """What `train` returns with `seeds`: a sequence of `Run`, one for each seed.

    Its curve, table and plot are means over the seeds, with Student's 95% interval.

    Attributes:
        folder: It holds a folder for each seed, and the files of the mean.
        rules: Those that the runs train under.
    """

    _intervals = "over seeds"

    def __init__(self, folder: Path, network: Any) -> None:
        self.folder = folder
        self._runs = [Run(path, network) for path in seed_folders(folder).values()]
        self.rules = self._runs[0].rules
        timed = any(run._is_timed for run in self)
        self._curve = mean_over_seeds([run._curve for run in self], timed)
        self._results = mean_over_seeds([run._results for run in self], timed)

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

    def __getitem__(self, index: int) -> Run:
        return self._runs[index]

    def __iter__(self) -> Iterator[Run]:
        return iter(self._runs)

    def _sections(self) -> list[Section]:
        steps = round(sum(run.steps for run in self) / len(self))
        heading = f"Trained {len(self)} seeds, each on {steps:,} samples."
        paths = f"Models: {self.folder / 'seed-*'}   Curve: {self.folder / CURVE_PICTURE}"
        return [[heading], *self._table(self[0]._games), [paths]]


def save_summary(result: Run | Runs) -> None:
    """The plot and the tables, of each run and of their mean."""
    from matplotlib.figure import Figure

    if isinstance(result, Runs):
        for run in result:
            save_summary(run)
    figure, picture = Figure(figsize=(WIDTH, CURVE_HEIGHT), layout="constrained"), io.BytesIO()
    result.plot(figure.subplots())
    figure.savefig(picture, format="png", dpi=120)
    tables = {CURVE_CSV: curve_csv(result.curve()), RESULTS_CSV: curve_csv(result.results())}
    write_files(result.folder, tables | {CURVE_PICTURE: picture.getvalue()})
