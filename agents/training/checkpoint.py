"""A checkpoint: one safetensors file, so that it is always whole, with JSON in its header."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from agents.network.model import check_tensors, stored_rules
from agents.network.tensors import Tensors, load_tensors, save_tensors
from agents.training.settings import Settings
from fool_env.errors import InputError, whole_number
from fool_env.files import parse_json
from fool_env.rules import Rules

CHECKPOINT_FILE = "checkpoint.safetensors"
_FORMAT, _VERSION = "round-fool checkpoint", 1


@dataclass(frozen=True)
class CurvePoint:
    steps: int
    opponent: str
    fool_rate: float
    low: float
    high: float


@dataclass
class RunState:
    """Where a run stands. `seconds` counts learning alone, without evaluation."""

    rules: Rules
    settings: Settings
    commands: list[str]
    steps: int = 0
    seconds: float = 0.0
    curve: list[CurvePoint] = field(default_factory=list)

    @property
    def progress(self) -> float:
        """From 0 to 1. The schedules follow this."""
        if self.settings.minutes is None:
            return min(1.0, self.steps / self.settings.steps)
        return min(1.0, self.seconds / (60 * self.settings.minutes))


def save_checkpoint(folder: Path, state: RunState, tensors: Tensors) -> None:
    note = json.dumps({"format": _FORMAT, "version": _VERSION, **asdict(state)})
    save_tensors(folder / CHECKPOINT_FILE, tensors, note)


def load_checkpoint(folder: Path) -> tuple[RunState, Tensors]:
    path = folder / CHECKPOINT_FILE
    tensors, note = load_tensors(path)
    stored = parse_json(note, path, _FORMAT, _VERSION)
    rules = stored_rules(stored, path)
    check_tensors(tensors, path)
    try:
        state = RunState(
            rules,
            Settings(**stored["settings"]),
            [str(command) for command in stored["commands"]],
            whole_number("steps", stored["steps"], 0),
            float(stored["seconds"]),
            [CurvePoint(**point) for point in stored["curve"]],
        )
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is corrupt: {error}") from None
    return state, tensors
