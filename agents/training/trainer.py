"""A run in memory: it learns, evaluates, and calls the callback. It writes no file itself."""

import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from agents.arena import Estimate, match
from agents.evaluation.exact_response import exact_fool_rate
from agents.evaluation.puzzles import RULES as PUZZLE_RULES
from agents.evaluation.puzzles import puzzle_score
from agents.network.model import Model, check_outputs, model_files
from agents.network.pytorch import module_outputs
from agents.report.rows import Row
from agents.training.checkpoint import CHECKPOINT_FILE, CurvePoint, RunState, checkpoint_bytes
from agents.training.checks import checked_model
from agents.training.folder import KEPT
from agents.training.learner import Learner
from agents.training.parts import Parts
from agents.training.results import EXPLOITABILITY, PUZZLES_SOLVED, rows_of, table_files
from agents.training.rollouts import Diverged
from agents.training.settings import SELF
from fool_env.arrays import Tensors
from fool_env.errors import InputError, shown

_CURVE_OPPONENTS = ("greedy", "heuristic")
_CURVE_GAMES = 1000
# The curve guides tuning, so the final table has other deals.
_CURVE_SEED, _FINAL_SEED, _EXPLOITABILITY_SEED = 1_000_001, 2_000_002, 3_000_003


class Output(NamedTuple):
    """Files by their path in the run's folder, and scalars for the log as (name, value, steps)."""

    files: dict[str, bytes]
    scalars: list[tuple[str, float, int]]


def processor_name() -> str:
    with suppress(OSError):
        if name := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return name[1]
    return platform.processor() or platform.machine()


class Training:
    """What a callback is given after each update."""

    def __init__(self, trainer: "Trainer") -> None:
        self._trainer = trainer

    @property
    def seed(self) -> int:
        """That of this run, which tells the runs of several seeds apart."""
        return self._trainer.state.settings.seed

    @property
    def steps(self) -> int:
        """The samples so far."""
        return self._trainer.state.steps

    @property
    def network(self) -> Any:
        """The `torch.nn.Module` that is being trained, and not a copy."""
        return self._trainer.learner.network.layers

    def curve(self) -> list[Row]:
        """The learning curve so far, in the rows of `Run.curve`."""
        return rows_of(self._trainer.state.curve)

    def log(self, name: str, value: Any) -> None:
        """Add a number to TensorBoard's log, at the present steps.

        Args:
            name: Such as "my/metric".
            value: A number, or a tensor that holds one.
        """
        if not isinstance(name, str):
            raise InputError(f"log needs a name first, not {shown(name)}")
        try:
            number = float(value.item() if hasattr(value, "item") else value)
        except (TypeError, ValueError, RuntimeError):
            raise InputError(f"log needs one number for {name}, not {shown(value)}") from None
        self._trainer.log(name, number)

    def stop(self) -> None:
        """Learn no more. The run is evaluated, and ends as a finished one."""
        self._trainer.state.stopped = True


class Trainer:
    """Call `advance` until the state `is_finished`, and `take_output` after each call.

    It can be pickled between calls, which is how a run goes to a worker and back.
    """

    def __init__(self, state: RunState, parts: Parts, stored: Tensors, callback: Any) -> None:
        self.state, self._parts, self._callback = state, parts, callback
        self._blueprint = parts.blueprint
        self.learner = Learner(state.rules, state.settings, parts, stored, state.steps)
        state.architecture = parts.architecture
        self.has_new_point = self.callback_failed = self.has_diverged = False
        self._point_is_due, self._callback_is_due = not state.curve, False
        self._output = Output({}, [])
        try:
            if parts.blueprint:
                self._check_module(parts.init, parts.memory)
        except BaseException:
            self.learner.close()
            raise

    def _check_module(self, init: Model | None, memory: bool) -> None:
        """With weights from a file, a module must give the outputs that it gave then."""
        state = self.state
        expected = init.outputs if init and init.rules == state.rules else state.outputs
        check_outputs(
            expected,
            module_outputs(self.learner.network.layers, state.rules, memory),
            str(state.architecture),
            "its code has changed, or it was built with other arguments",
        )

    @property
    def evaluates_next(self) -> bool:
        """Evaluation changes nothing until it is done, so it may be interrupted."""
        return self._point_is_due or not (self._callback_is_due or self.state.is_learning)

    def advance(self) -> None:
        """One point of the curve, the callback, one update, or the final table."""
        state = self.state
        if self._point_is_due or (not state.is_learning and state.curve[-1].steps < state.steps):
            self._extend_curve()
        elif self._callback_is_due:
            self._call_back()
        elif state.is_learning:
            self._update()
        else:
            games, measures = state.settings.evaluation_games, state.curve[-1].measures
            state.results = self._evaluate(self._parts.players, games, _FINAL_SEED, measures)

    def log(self, name: str, value: float) -> None:
        self._output.scalars.append((name, value, self.state.steps))

    def _update(self) -> None:
        state, settings = self.state, self.state.settings
        before = state.progress
        try:
            metrics, seconds = self.learner.update(before)
        except Diverged:
            self.has_diverged = True
            raise InputError(
                f"the network gives NaN after {state.steps:,} samples, so its last checkpoint "
                "stands. A new run may do better with a lower learning_rate"
            ) from None
        metrics["time/samples_per_second"] = (self.learner.steps - state.steps) / seconds
        state.steps, state.seconds = self.learner.steps, state.seconds + seconds
        for name, value in metrics.items():
            self.log(name, value)
        points = settings.evaluations
        self._point_is_due = int(state.progress * points) > int(before * points)
        self._callback_is_due = self._callback is not None

    def _call_back(self) -> None:
        self._callback_is_due = False
        try:
            self._callback(Training(self))
        except BaseException:
            self.callback_failed = True
            raise

    def _deals(self, first_seed: int) -> int:
        """Each seed has deals of its own, so that an interval over seeds covers their luck too."""
        return (first_seed + self.state.settings.seed) % 2**128

    def _evaluate(
        self, names: Iterable[str], games: int, first_seed: int, measures: dict[str, Estimate]
    ) -> list[CurvePoint]:
        state, player, seed = self.state, self.learner.network.player(), self._deals(first_seed)
        points = []
        for name in names:
            opponent = self._parts.player(name)
            rate = match(player, opponent, state.rules, games=games, seed=seed).fool_rate
            points.append(CurvePoint(state.steps, name, rate.value, rate.low, rate.high, measures))
        return points

    def _measures(self) -> dict[str, Estimate]:
        rules, settings = self.state.rules, self.state.settings
        player, found = self.learner.network.player(), {}
        if rules == PUZZLE_RULES:
            found[PUZZLES_SOLVED] = puzzle_score(player, progress=False).solved
        if deals := settings.exploitability:
            found[EXPLOITABILITY] = exact_fool_rate(
                player, rules, deals, self._deals(_EXPLOITABILITY_SEED), threads=settings.threads
            )
        return found

    def _extend_curve(self) -> None:
        state, settings = self.state, self.state.settings
        names = dict.fromkeys((*_CURVE_OPPONENTS, *settings.opponents, *settings.against))
        names.pop(SELF, None)
        measures, games = self._measures(), min(_CURVE_GAMES, settings.evaluation_games)
        points = self._evaluate(names, games, _CURVE_SEED, measures)
        if settings.keep_checkpoints:
            for name, content in model_files(self._model(points)).items():
                self._output.files[f"{KEPT}/{state.steps}/{name}"] = content
        state.curve = state.curve + points
        self._point_is_due, self.has_new_point = False, True
        for point in points:
            self.log(f"fool_rate/{point.opponent}", point.fool_rate)
        for name, found in measures.items():
            self.log(f"eval/{name}", found.value)

    def _model(self, results: list[CurvePoint]) -> Model:
        state, settings = self.state, self.state.settings
        threads, device = settings.threads, settings.device
        details = {
            "command": " && ".join(state.commands),
            "seed": settings.seed,
            "steps": state.steps,
            "seconds": round(state.seconds, 1),
            "hardware": f"{processor_name()}, {threads} thread(s), device {device}",
            "package_version": version("round-fool"),
            "settings": asdict(settings),
            "results": [asdict(result) for result in results],
        }
        network = self.learner.network
        model = checked_model(network.layers, state.rules, network.architecture, self._blueprint)
        return replace(model, details=details)

    def take_output(self, checkpoint: bool) -> Output:
        """What is new since the last call. A `checkpoint` adds all the run's files.

        A network that is no longer finite is never saved: the last checkpoint stands.
        """
        output, state = self._output, self.state
        self._output, self.has_new_point = Output({}, []), False
        if checkpoint and not self.has_diverged and self.learner.is_finite():
            model = self._model(state.results)
            state.outputs = model.outputs
            output.files[CHECKPOINT_FILE] = checkpoint_bytes(state, self.learner.tensors())
            output.files.update(model_files(model) | table_files(state.curve, state.results))
        return output
