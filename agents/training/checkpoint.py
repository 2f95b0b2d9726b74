"""A checkpoint: one safetensors file, so that it is always whole, with JSON in its header."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from agents.network.card_scorer import CardScorer
from agents.network.model import (
    Architecture,
    Model,
    architecture_entries,
    check_tensors,
    load_model,
    load_tensors,
    stored_architecture,
    stored_rules,
    tensor_bytes,
)
from agents.report.intervals import Estimate
from agents.training.settings import MAX_EVALUATION_GAMES, MAX_ROLLOUT, Settings
from fool_env.arrays import Tensors
from fool_env.errors import InputError, whole_number
from fool_env.files import parse_json
from fool_env.players.names import without_seed
from fool_env.rules import Rules

CHECKPOINT_FILE = "checkpoint.safetensors"
NETWORK, OPTIMIZER, LEAGUE = "network", "optimizer", "league"
_FORMAT, _VERSION = "round-fool checkpoint", 3
_MAX_BYTES = 4 * 2**30


@dataclass(frozen=True)
class CurvePoint:
    """A fool rate. `measures`, such as the puzzle score, are alike for all opponents."""

    steps: int
    opponent: str
    fool_rate: float
    low: float
    high: float
    measures: dict[str, Estimate] = field(default_factory=dict)

    @property
    def estimate(self) -> Estimate:
        """The fool rate, with its interval."""
        return Estimate(self.fool_rate, self.low, self.high)


@dataclass
class RunState:
    """Where a run stands. `seconds` counts learning alone, without evaluation.

    Until the network is built there is no `architecture`, and the checkpoint has no tensors.
    A resume knows the run's parts by `identities`, and its network by `outputs` on fixed
    positions. `stopped` says that a callback ended the learning.
    """

    rules: Rules
    settings: Settings
    commands: list[str] = field(default_factory=list)
    steps: int = 0
    seconds: float = 0.0
    curve: list[CurvePoint] = field(default_factory=list)
    results: list[CurvePoint] = field(default_factory=list)
    identities: dict[str, Any] = field(default_factory=dict)
    outputs: Any = None
    stopped: bool = False
    architecture: Architecture | None = None

    @property
    def progress(self) -> float:
        """From 0 to 1. The schedules follow this."""
        if self.settings.minutes is None:
            return min(1.0, self.steps / self.settings.steps)
        return min(1.0, self.seconds / (60 * self.settings.minutes))

    @property
    def is_learning(self) -> bool:
        return self.progress < 1 and not self.stopped

    @property
    def is_finished(self) -> bool:
        return bool(self.results)


def grouped(group: str, tensors: Tensors) -> Tensors:
    return {f"{group}/{name}": tensor for name, tensor in tensors.items()}


def group_of(tensors: Tensors, group: str) -> Tensors:
    members = [name for name in tensors if name.startswith(f"{group}/")]
    return {name[len(group) + 1 :]: tensors[name] for name in members}


def checkpoint_bytes(state: RunState, tensors: Tensors) -> bytes:
    note = {"format": _FORMAT, "version": _VERSION, **asdict(state)}
    if state.architecture:
        note |= architecture_entries(state.architecture)
    data = tensor_bytes(tensors, json.dumps(note))
    if len(data) > _MAX_BYTES:
        raise InputError(f"the network is too large: a checkpoint has at most {_MAX_BYTES:,} bytes")
    return data


def empty_checkpoints(folder: Path, states: dict[Path, RunState]) -> dict[Path, bytes]:
    """For runs that have not begun, by their paths within `folder`."""
    return {
        path.relative_to(folder) / CHECKPOINT_FILE: checkpoint_bytes(state, {})
        for path, state in states.items()
    }


def _results_in_card(folder: Path, steps: int) -> list[Any]:
    with suppress(InputError):
        details = load_model(folder).details
        if details.get("steps") == steps:
            return details.get("results", [])
    return []


def _from_version_1(folder: Path, stored: dict[str, Any], tensors: Tensors) -> Tensors:
    """Such a run goes on as it began: with Adam, and self-play only against the league."""
    settings = stored["settings"]
    settings |= {"optimizer": "adam", "sample_share": 1.0, "league": 1.0}
    settings["minibatch"] = min(settings["minibatch"], MAX_ROLLOUT)
    settings["evaluation_games"] = min(settings["evaluation_games"], MAX_EVALUATION_GAMES)
    stored["results"] = _results_in_card(folder, stored["steps"])
    stored["architecture"] = CardScorer.name
    renamed = {}
    for name, tensor in tensors.items():
        if name.startswith("adam."):
            parameter, _, key = name.removeprefix("adam.").rpartition(".")
            renamed[f"{OPTIMIZER}/{parameter}/{key}"] = (
                tensor.squeeze() if key == "step" else tensor
            )
        elif name != LEAGUE:
            renamed[f"{NETWORK}/{name}"] = tensor
    for age, flat in enumerate(tensors.get(LEAGUE, ())):
        for layer, (inputs, outputs) in CardScorer().layers().items():
            size = (inputs + 1) * outputs
            rows, flat = flat[:size].reshape(-1, outputs), flat[size:]
            renamed |= grouped(
                f"{LEAGUE}/{age}", {f"{layer}.bias": rows[0], f"{layer}.weight": rows[1:].T}
            )
    return renamed


def _stored_point(stored: Any) -> CurvePoint:
    measures = dict(dict(stored).get("measures", {}))
    estimates = {name: Estimate(**numbers) for name, numbers in measures.items()}
    return CurvePoint(**stored | {"measures": estimates})


def load_checkpoint(folder: Path) -> tuple[RunState, Tensors]:
    path = folder / CHECKPOINT_FILE
    tensors, note = load_tensors(path, _MAX_BYTES)
    stored = parse_json(note, path, _FORMAT, _VERSION)
    rules = stored_rules(stored, path)
    try:
        if stored["version"] == 1:
            tensors = _from_version_1(folder, stored, tensors)
        if stored["version"] < 3:  # A seed in a shipped player's name had no effect.
            for key in stored["settings"].keys() & {"opponents", "against"}:
                stored["settings"][key] = [without_seed(name) for name in stored["settings"][key]]
        state = RunState(
            rules,
            Settings(**stored["settings"]),
            [str(command) for command in stored["commands"]],
            whole_number("steps", stored["steps"], 0),
            float(stored["seconds"]),
            [_stored_point(point) for point in stored["curve"]],
            [_stored_point(point) for point in stored["results"]],
            # Versions 1 and 2 have none of these, and resume by names alone.
            dict(stored.get("identities", {})),
            stored.get("outputs"),
            bool(stored.get("stopped")),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is corrupt: {error}") from None
    if stored.get("architecture") is not None:
        state.architecture = stored_architecture(stored, path)
        check_tensors(Model(rules, state.architecture, group_of(tensors, NETWORK), {}), path)
    return state, tensors
