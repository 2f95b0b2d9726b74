"""Safetensors files with a checksum, for models and checkpoints. Loading one runs no code."""

import hashlib
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from fool_env.errors import InputError
from fool_env.files import StrPath, read_bytes

Tensors = dict[str, NDArray[Any]]

MAX_MODEL_BYTES = 256 * 2**20


def _checksum(tensors: Tensors, note: str) -> str:
    digest = hashlib.sha256(note.encode(errors="replace"))
    for name in sorted(tensors):
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()


def tensor_bytes(tensors: Tensors, note: str = "") -> bytes:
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
