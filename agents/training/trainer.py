"""A run in memory, which can travel to a worker: it learns, evaluates, and says what to write."""

import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from agents.arena import Estimate, match
from agents.network.model import model_files
from agents.network.tensors import Tensors
from agents.training.checkpoint import CHECKPOINT_FILE, CurvePoint, RunState, checkpoint_bytes
from agents.training.checks import checked_model
from agents.training.curve import curve_csv, curve_rows
from agents.training.folder import CURVE_CSV, KEPT, Output
from agents.training.learner import Learner
from agents.training.measures import measured
from agents.training.parts import Parts
from agents.training.rollouts import Diverged
from agents.training.settings import SELF
from fool_env.errors import InputError

_CURVE_OPPONENTS = ("greedy", "heuristic")
_CURVE_GAMES = 1000
# The curve guides tuning, so the final table has deals of its own.
_CURVE_SEED, _FINAL_SEED = 1_000_001, 2_000_002


def processor_name() -> str:
    with suppress(OSError):
        if name := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return name[1]
    return platform.processor() or platform.machine()


class Trainer:
    """Call `advance` until `is_finished`, and `take_output` now and then."""

    def __init__(self, state: RunState, parts: Parts, stored: Tensors) -> None:
        state.architecture = parts.architecture
        self.state, self._players, self._blueprint = state, parts.players, parts.blueprint
        self._learner = Learner(state.rules, state.settings, parts, stored, state.steps)
        self._owes_point, self._has_diverged = not state.curve, False
        self._output = Output({}, [])

    @property
    def is_finished(self) -> bool:
        return bool(self.state.results)

    @property
    def evaluates_next(self) -> bool:
        """Evaluation changes nothing until it is done, so it may be interrupted."""
        return self._owes_point or self.state.progress == 1

    def advance(self) -> None:
        """One update, one point of the curve, or the final table."""
        state = self.state
        if self._owes_point or (state.progress == 1 and state.curve[-1].steps < state.steps):
            self._extend_curve()
        elif state.progress < 1:
            self._update()
        else:
            state.results = self._evaluate(
                self._players,
                state.settings.evaluation_games,
                _FINAL_SEED,
                state.curve[-1].measures,
            )

    def _update(self) -> None:
        state, settings = self.state, self.state.settings
        before = state.progress
        try:
            metrics, seconds = self._learner.update(before)
        except Diverged:
            self._has_diverged = True
            raise InputError(
                f"the network gives NaN after {state.steps:,} samples, so its last checkpoint "
                "stands. A new run may do better with a lower learning_rate"
            ) from None
        state.steps, state.seconds = self._learner.steps, state.seconds + seconds
        metrics["time/samples_per_second"] = settings.rollout / seconds
        self._output.scalars.extend((name, value, state.steps) for name, value in metrics.items())
        points = settings.evaluations
        self._owes_point = int(state.progress * points) > int(before * points)

    def _evaluate(
        self, names: Iterable[str], games: int, seed: int, measures: dict[str, Estimate]
    ) -> list[CurvePoint]:
        player, rules, points = self._learner.network.player(), self.state.rules, []
        for name in names:
            rate = match(player, self._players[name], rules, games=games, seed=seed).fool_rate
            points.append(
                CurvePoint(self.state.steps, name, rate.value, rate.low, rate.high, measures)
            )
        return points

    def _extend_curve(self) -> None:
        state, settings = self.state, self.state.settings
        names = dict.fromkeys((*_CURVE_OPPONENTS, *settings.opponents, *settings.against))
        names.pop(SELF, None)
        measures = measured(self._learner.network.player(), state.rules, settings)
        games = min(_CURVE_GAMES, settings.evaluation_games)
        points = self._evaluate(names, games, _CURVE_SEED, measures)
        state.curve, self._owes_point = state.curve + points, False
        self._output.scalars.extend(
            (f"fool_rate/{point.opponent}", point.fool_rate, state.steps) for point in points
        )
        self._output.scalars.extend(
            (f"eval/{name}", found.value, state.steps) for name, found in measures.items()
        )
        if settings.keep_checkpoints:
            for name, content in self._model_files(points).items():
                self._output.files[f"{KEPT}/{state.steps}/{name}"] = content

    def _model_files(self, results: list[CurvePoint]) -> dict[str, bytes]:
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
        return model_files(checked_model(self._learner.network, self._blueprint, details))

    def take_output(self, checkpoint: bool) -> Output:
        """What is new since the last call, and if asked, all the files of the run as it stands."""
        output, self._output = self._output, Output({}, [])
        if checkpoint:
            output.files[CHECKPOINT_FILE] = checkpoint_bytes(self.state, self._learner.tensors())
            output.files.update(self._model_files(self.state.results))
            output.files[CURVE_CSV] = curve_csv(curve_rows(self.state.curve))
        return output

    @property
    def is_sound(self) -> bool:
        """False if an update spoilt the network. One that was cut short leaves it usable."""
        return not self._has_diverged and self._learner.is_finite()
