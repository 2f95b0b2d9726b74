"""A saved model: a folder with `model.safetensors` and its card, `model.json`.

The card keeps the network's outputs on a few fixed positions. Whatever is built from the weights
must give them again, so that the network that plays is the one that was trained.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from agents.network.architecture import CompiledArchitecture
from agents.network.blueprint import Custom
from agents.network.card_scorer import CardScorer, ComparingScorer
from agents.network.mlp import Mlp
from fool_env.arrays import Bytes, Flags, Tensors
from fool_env.compiled import state_of
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.state import LEGAL
from fool_env.errors import InputError, shown, suggestion
from fool_env.files import StrPath, parse_json, read_bytes
from fool_env.game import Game, View
from fool_env.observation import OBSERVATION_VERSION
from fool_env.rules import FIELDS, Rules, differences, rules_from

Architecture = CardScorer | Mlp | Custom
Outputs = list[list[float]]
"""For each reference position: the value, and then the legal logits less their mean."""

CARD_FILE = "model.json"
WEIGHTS_FILE = "model.safetensors"
_FORMAT, _VERSION = "round-fool model", 1
_ARCHITECTURES = {kind.name: kind for kind in (CardScorer, ComparingScorer, Mlp, Custom)}
_OWN_KEYS = (
    "format",
    "version",
    "observation_version",
    "architecture",
    "sizes",
    "rules",
    "outputs",
)
_MAX_CARD_BYTES, _MAX_WEIGHTS_BYTES = 2**20, 256 * 2**20
_FOREIGN_SUFFIXES = (".zip", ".pt", ".pth", ".pkl", ".ckpt")
_BINDING_RULES = [name for name in FIELDS if name != "stalemate_after"]

# Stored outputs depend on these two, so they never change.
_REFERENCE_GAMES, _REFERENCE_STEPS = 3, 200
# Another processor rounds differently, by about a hundredth of this.
_RELATIVE_ROUNDING, _ABSOLUTE_ROUNDING = 1e-3, 1e-5


@dataclass(frozen=True)
class Model:
    """`tensors` are named as PyTorch names them. `details` tell how they were trained.

    Models from before `outputs` were kept have none.
    """

    rules: Rules
    architecture: Architecture
    tensors: Tensors
    details: dict[str, Any]
    outputs: Outputs | None = None


@dataclass(frozen=True)
class TrainedRules:
    """Refuses other rules than those that a network was trained under."""

    rules: Rules
    fixed_players: bool  # The length of an observation depends on their number.
    subject: str = "this network"
    any_rules: bool = False
    remedy: str = "give any_rules=True"

    def check(self, rules: Rules) -> None:
        if rules == self.rules:
            return
        refusal = f"{self.subject} was trained with"
        if self.fixed_players and (misfit := differences(self.rules, rules, ["players"])):
            raise InputError(f"{refusal} {misfit}, and its input has no other length")
        if not self.any_rules and (misfit := differences(self.rules, rules, _BINDING_RULES)):
            raise InputError(f"{refusal} {misfit}. To play it anyway, {self.remedy}")


@cache
def _reference_views(rules: Rules) -> list[View]:
    """From each of a few seeded games, the first and the last choice of each phase."""
    views = []
    for seed in range(_REFERENCE_GAMES):
        game, choices = Game(rules, seed), dict[str, list[View]]()
        for step in range(_REFERENCE_STEPS):
            if (seat := game.current_player) is None:
                break
            legal = game.legal_actions()
            if len(legal) > 1 or step == 0:
                choices.setdefault(game.phase, []).append(game.view(seat))
            game.step(legal[step % len(legal)])
        views += [view for found in choices.values() for view in (found[0], found[-1])]
    return views


def _as_outputs(logits: NDArray[Any], values: Any, views: list[View]) -> Outputs:
    outputs = []
    for row, value, view in zip(logits, values, views, strict=True):
        legal = row[view.legal_actions()].astype(np.float64)
        if not np.isfinite([value, *legal]).all():
            raise InputError("the network gives NaN or infinite outputs")
        outputs.append([float(f"{number:.6g}") for number in (value, *legal - legal.mean())])
    return outputs


def reference_outputs(
    forward: Callable[[Bytes, Flags], tuple[Any, Any]], rules: Rules, memory: bool = True
) -> Outputs:
    """What a network gives on the reference positions.

    `forward` takes their observations and masks, and returns arrays of logits, `[N, 53]`, and of
    values, `[N]`. Log-probabilities may stand for the logits.
    """
    views = _reference_views(rules)
    observations = np.array([view.observation(memory) for view in views])
    return _as_outputs(*forward(observations, np.array([v.action_mask() for v in views])), views)


def compiled_outputs(architecture: CompiledArchitecture, tensors: Tensors, rules: Rules) -> Outputs:
    """What the kernels give on the reference positions."""
    views, weights = _reference_views(rules), architecture.flat_weights(tensors)
    evaluate, logits = architecture.kernels().evaluate, np.zeros((len(views), ACTIONS), np.float32)
    values = [
        evaluate(state, weights, state[LEGAL], row)
        for state, row in zip(map(state_of, views), logits, strict=True)
    ]
    return _as_outputs(logits, values, views)


def differ(expected: Any, found: Any) -> bool:
    """Whether two arrays of outputs are further apart than rounding explains."""
    allowed = _RELATIVE_ROUNDING * np.abs(expected).max() + _ABSOLUTE_ROUNDING
    return expected.shape != found.shape or not (np.abs(expected - found) <= allowed).all()


def check_outputs(expected: Outputs | None, found: Outputs, subject: str, cause: str) -> None:
    """Refuse a network, named by `subject`, that does not give the `expected` outputs."""
    if expected is not None and differ(np.concatenate(expected), np.concatenate(found)):
        raise InputError(
            f"{subject} does not give the outputs of the network that was trained: {cause}"
        )


def stored_outputs(document: dict[str, Any], source: StrPath) -> Outputs | None:
    if (outputs := document.get("outputs")) is None:
        return None
    rows = outputs if isinstance(outputs, list) and outputs else [None]
    if not all(isinstance(row, list) and set(map(type, row)) == {float} for row in rows):
        raise InputError(f"{source} is corrupt: its outputs are not lists of numbers")
    return outputs


def _checksum(tensors: Tensors, note: str) -> str:
    digest = hashlib.sha256(note.encode(errors="replace"))
    for name in sorted(tensors):
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()


def tensor_bytes(tensors: Tensors, note: str = "") -> bytes:
    """A safetensors file with a checksum. Checkpoints and puzzles use this format too."""
    tensors = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    # One entry, because safetensors writes several in a random order.
    return save(tensors, {"round-fool": _checksum(tensors, note) + note})


def weights_hash(tensors: Tensors) -> str:
    return hashlib.sha256(tensor_bytes(tensors)).hexdigest()


def load_tensors(path: StrPath, limit: int) -> tuple[Tensors, str]:
    """The tensors, and the note that was saved with them."""
    data = read_bytes(path, limit)
    try:
        tensors = load(data)
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    except (SafetensorError, KeyError, ValueError) as error:
        raise InputError(f"{path} is cut off or corrupt: {error}") from None
    entry = (header.get("__metadata__") or {}).get("round-fool", "")
    checksum, note = entry[:64], entry[64:]
    if checksum != _checksum(tensors, note):
        raise InputError(f"{path} is corrupt, or was not written by round-fool: wrong checksum")
    return tensors, note


def architecture_from(name: str, sizes: dict[str, Any]) -> Architecture:
    kind = _ARCHITECTURES[name]
    known = [field.name for field in fields(kind)]
    if unknown := [key for key in sizes if key not in known]:
        hint = suggestion(unknown[0], known)
        raise InputError(f"{name} has no setting {shown(unknown[0])}; {hint}")
    return kind(**sizes)


def architecture_entries(architecture: Architecture) -> dict[str, Any]:
    return {"architecture": architecture.name, "sizes": asdict(architecture)}


def stored_architecture(document: dict[str, Any], source: StrPath) -> Architecture:
    name = document.get("architecture")
    if not isinstance(name, str) or name not in _ARCHITECTURES:
        raise InputError(
            f"{source} has the architecture {shown(name)}, but this release knows only "
            f"{', '.join(_ARCHITECTURES)}; it may come from a newer one"
        )
    try:
        return architecture_from(name, document.get("sizes", {}))
    except (InputError, TypeError) as error:
        raise InputError(f"{source} is corrupt: its sizes: {error}") from None


def check_tensors(model: Model, source: StrPath) -> None:
    """Kernels trust their weights. A user's module checks its own as it loads them."""
    if not isinstance(model.architecture, CompiledArchitecture):
        return
    for name, shape in model.architecture.shapes(model.rules).items():
        tensor = model.tensors.get(name)
        if tensor is None or tensor.shape != shape or tensor.dtype != np.float32:
            raise InputError(f"{source} is corrupt: it needs {name} as float32 {shape}")
        if not np.isfinite(tensor).all():
            raise InputError(f"{source} is corrupt: {name} has values that are not finite")


def stored_rules(document: dict[str, Any], source: StrPath) -> Rules:
    try:
        if not isinstance(document.get("rules"), dict):
            raise InputError("it has no rules")
        return rules_from(document["rules"])
    except InputError as error:
        raise InputError(f"{source} is corrupt: {error}") from None


def model_files(model: Model) -> dict[str, bytes]:
    """The card comes last, so that a folder with a card always has whole weights.

    A run may be killed, or read, between the two files. So the weights carry their outputs too.
    """
    card = {"format": _FORMAT, "version": _VERSION, "observation_version": OBSERVATION_VERSION}
    card |= architecture_entries(model.architecture) | {"rules": asdict(model.rules)}
    outputs = {} if model.outputs is None else {"outputs": model.outputs}
    progress = {key: model.details.get(key) for key in ("seed", "steps")}
    weights = tensor_bytes(model.tensors, json.dumps(progress | outputs) if outputs else "")
    if len(weights) > _MAX_WEIGHTS_BYTES:
        raise InputError(f"the network is too large: the limit is {_MAX_WEIGHTS_BYTES:,} bytes")
    text = json.dumps(card | model.details | outputs, indent=2) + "\n"
    return {WEIGHTS_FILE: weights, CARD_FILE: text.encode()}


def _no_model(path: Path) -> InputError:
    advice = ""
    if path.suffix.lower() in _FOREIGN_SUFFIXES:
        advice = (
            f". Opening a {path.suffix} file can run code, so load it yourself, and save it with "
            "agents.save_model(model, folder); or train your network with agents.train"
        )
    elif runs := sorted(path.glob(f"seed-*/{CARD_FILE}")):
        advice = f". It holds several runs: name one, such as {runs[0].parent}"
    return InputError(f"{path} is not a saved model, which is a folder with a {CARD_FILE}{advice}")


def _later_save(card: dict[str, Any], note: str) -> dict[str, Any]:
    """What the weights say of themselves, if their run has not yet replaced the card."""
    with suppress(ValueError, TypeError, KeyError):  # Older weights say nothing.
        saved = json.loads(note)
        if saved["seed"] == card["seed"] and saved["steps"] > card["steps"]:
            return saved
    return {}


def load_model(path: StrPath) -> Model:
    """`path` is the model's folder, or one of its two files."""
    folder = Path(path).parent if Path(path).name in (CARD_FILE, WEIGHTS_FILE) else Path(path)
    source = folder / CARD_FILE
    if not source.exists():
        raise _no_model(Path(path))
    card = parse_json(read_bytes(source, _MAX_CARD_BYTES), source, _FORMAT, _VERSION)
    if (found := card.get("observation_version")) != OBSERVATION_VERSION:
        raise InputError(
            f"{source} has observation_version {shown(found)}, but this release knows only "
            f"{OBSERVATION_VERSION}; it may come from a newer one"
        )
    architecture, rules = stored_architecture(card, source), stored_rules(card, source)
    tensors, note = load_tensors(folder / WEIGHTS_FILE, _MAX_WEIGHTS_BYTES)
    card |= _later_save(card, note)
    details = {key: value for key, value in card.items() if key not in _OWN_KEYS}
    model = Model(rules, architecture, tensors, details, stored_outputs(card, source))
    check_tensors(model, folder / WEIGHTS_FILE)
    return model
