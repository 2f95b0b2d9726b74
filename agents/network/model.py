"""A saved model: a folder with `model.safetensors` and its card, `model.json`."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from agents.network.architecture import CompiledArchitecture
from agents.network.card_scorer import CardScorer, ComparingScorer
from agents.network.mlp import Mlp
from agents.network.modules import Custom
from agents.network.tensors import MAX_MODEL_BYTES, Tensors, load_tensors, tensor_bytes
from fool_env.errors import InputError, shown, suggestion
from fool_env.files import StrPath, parse_json, read_bytes
from fool_env.observation import OBSERVATION_VERSION
from fool_env.rules import Rules, rules_from

Architecture = CardScorer | Mlp | Custom

CARD_FILE = "model.json"
WEIGHTS_FILE = "model.safetensors"
_FORMAT, _VERSION = "round-fool model", 1
_ARCHITECTURES = {kind.name: kind for kind in (CardScorer, ComparingScorer, Mlp, Custom)}
_OWN_KEYS = ("format", "version", "observation_version", "architecture", "sizes", "rules")
_MAX_CARD_BYTES = 2**20
_FOREIGN_SUFFIXES = (".zip", ".pt", ".pth", ".pkl", ".ckpt")


@dataclass(frozen=True)
class Model:
    """`tensors` are named as PyTorch names them. `details` tell how they were trained."""

    rules: Rules
    architecture: Architecture
    tensors: Tensors
    details: dict[str, Any]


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
    """The card comes last, so that a folder with a card always has whole weights."""
    card = {"format": _FORMAT, "version": _VERSION, "observation_version": OBSERVATION_VERSION}
    card |= architecture_entries(model.architecture) | {"rules": asdict(model.rules)}
    weights = tensor_bytes(model.tensors)
    if len(weights) > MAX_MODEL_BYTES:
        raise InputError(f"the network is too large: a model has at most {MAX_MODEL_BYTES:,} bytes")
    text = json.dumps(card | model.details, indent=2) + "\n"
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
    tensors, _ = load_tensors(folder / WEIGHTS_FILE, MAX_MODEL_BYTES)
    details = {key: value for key, value in card.items() if key not in _OWN_KEYS}
    model = Model(rules, architecture, tensors, details)
    check_tensors(model, folder / WEIGHTS_FILE)
    return model
