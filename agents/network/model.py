"""A saved model: a folder with `model.safetensors` and its card, `model.json`."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from agents.network.forward import LAYERS, WEIGHT_COUNT
from agents.network.tensors import Tensors, load_tensors, save_tensors
from fool_env.engine.policies import Weights
from fool_env.errors import InputError, shown
from fool_env.files import StrPath, parse_json, read_bytes, write_atomically
from fool_env.observation import OBSERVATION_VERSION
from fool_env.rules import Rules, rules_from

CARD_FILE = "model.json"
WEIGHTS_FILE = "model.safetensors"
_FORMAT, _VERSION = "round-fool model", 1
_BUILD = {"observation_version": OBSERVATION_VERSION, "architecture": "card-scorer-1"}
_MAX_CARD_BYTES = 2**20
_CACHE_LINE = 64


@dataclass(frozen=True)
class Model:
    """`tensors` are named as PyTorch names them. `details` tell how they were trained."""

    rules: Rules
    tensors: Tensors
    details: dict[str, Any]


def blank_weights() -> Weights:
    """Zeros, aligned for the kernels' vector loads."""
    room = np.zeros(WEIGHT_COUNT + _CACHE_LINE, np.float32)
    return room[-room.ctypes.data % _CACHE_LINE // room.itemsize :][:WEIGHT_COUNT]


def flat_weights(tensors: Tensors) -> Weights:
    """The layout that the kernels read."""
    parts = [tensors[f"{name}.{part}"].T.ravel() for name in LAYERS for part in ("bias", "weight")]
    return np.concatenate(parts, out=blank_weights())


def check_tensors(tensors: Tensors, source: StrPath) -> None:
    for layer, (inputs, outputs) in LAYERS.items():
        for name, shape in ((f"{layer}.weight", (outputs, inputs)), (f"{layer}.bias", (outputs,))):
            tensor = tensors.get(name)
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


def save_model(folder: Path, model: Model) -> None:
    """The card comes last, so that a folder with a card always has whole weights."""
    save_tensors(folder / WEIGHTS_FILE, model.tensors)
    card = {"format": _FORMAT, "version": _VERSION, **_BUILD, "rules": asdict(model.rules)}
    write_atomically(folder / CARD_FILE, json.dumps(card | model.details, indent=2) + "\n")


def load_model(path: StrPath) -> Model:
    """`path` is the model's folder, or one of its two files."""
    folder = Path(path).parent if Path(path).name in (CARD_FILE, WEIGHTS_FILE) else Path(path)
    source = folder / CARD_FILE
    if not source.exists():
        raise InputError(f"{path} is not a saved model, which is a folder with a {CARD_FILE}")
    card = parse_json(read_bytes(source, _MAX_CARD_BYTES), source, _FORMAT, _VERSION)
    for key, known in _BUILD.items():
        if card.get(key) != known:
            raise InputError(
                f"{source} has {key} {shown(card.get(key))}, but this release knows only "
                f"{known!r}; it may come from a newer one"
            )
    rules = stored_rules(card, source)
    tensors, _ = load_tensors(folder / WEIGHTS_FILE)
    check_tensors(tensors, folder / WEIGHTS_FILE)
    details = {k: v for k, v in card.items() if k not in ("format", "version", "rules", *_BUILD)}
    return Model(rules, tensors, details)
