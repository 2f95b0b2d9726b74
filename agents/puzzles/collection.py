"""The puzzles' file. Each puzzle is kept as its game so far, so it looks just as it did there."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.tensors import load_tensors, tensor_bytes
from agents.solver.reach import are_solvable
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.chance import Rng
from fool_env.engine.dealing import deal
from fool_env.engine.jit import kernel
from fool_env.engine.moves import play_if_legal
from fool_env.engine.state import LEGAL, NOBODY, State
from fool_env.errors import InputError
from fool_env.files import parse_json
from fool_env.game import Game
from fool_env.rules import Rules, blank_state
from fool_env.seeds import streams

VERSION = 1
FILE = Path(__file__).with_name(f"v{VERSION}.safetensors")
RULES = Rules()
MAX_STEPS = 255
_FORMAT, _MAX_BYTES = "round-fool puzzles", 2**20
_TYPES = {"seeds": "u4", "steps": "u1", "moves": "u1", "values": "i1", "nodes": "u4"}


class Stored(NamedTuple):
    """The file's arrays. `moves` and `values` run from one puzzle into the next."""

    seeds: NDArray[Any]  # of `Game`
    steps: NDArray[Any]
    moves: NDArray[Any]
    values: NDArray[Any]  # of the legal actions, in the order of their ids
    nodes: NDArray[Any]  # that it took to prove them

    def to_bytes(self, **notes: Any) -> bytes:
        arrays = {name: array.astype(_TYPES[name]) for name, array in self._asdict().items()}
        return tensor_bytes(arrays, json.dumps({"format": _FORMAT, "version": VERSION, **notes}))


def read(path: Path) -> tuple[Stored, dict[str, Any]]:
    """The arrays, and the notes that were saved with them."""
    arrays, text = load_tensors(path, _MAX_BYTES)
    notes = parse_json(text, path, _FORMAT, VERSION)
    if {name: (array.dtype, array.ndim) for name, array in arrays.items()} != {
        name: (np.dtype(kind), 1) for name, kind in _TYPES.items()
    }:
        raise InputError(f"{path} is corrupt: its arrays are not those of puzzles")
    return Stored(**arrays), notes


@kernel
def _replay(states: State, packs: Rng, steps: NDArray[np.uint8], moves: NDArray[np.uint8]) -> bool:
    used = 0
    for game in range(len(states)):
        deal(states[game], packs[game], NOBODY)
        for _ in range(steps[game]):
            if not play_if_legal(states[game], int(moves[used])):
                return False
            used += 1
    return True


@dataclass(frozen=True)
class Puzzles:
    stored: Stored
    states: State
    values: NDArray[np.float32]  # by puzzle and action; NaN if illegal

    @classmethod
    def load(cls, path: Path) -> "Puzzles":
        stored = read(path)[0]
        size, corrupt = len(stored.seeds), InputError(f"{path} is corrupt: its arrays do not agree")
        if not size == len(stored.steps) == len(stored.nodes):
            raise corrupt
        states, packs = np.tile(blank_state(RULES), (size, 1)), streams(stored.seeds, 1)
        has_all_moves = stored.steps.sum() == len(stored.moves)
        if not (has_all_moves and _replay(states, packs, stored.steps, stored.moves)):
            raise corrupt
        is_legal = ((states[:, [LEGAL]] >> np.arange(ACTIONS)) & 1) == 1
        if is_legal.sum() != len(stored.values) or not are_solvable(states).all():
            raise corrupt
        values = np.full((size, ACTIONS), np.nan, np.float32)
        values[is_legal] = stored.values
        return cls(stored, states, values)

    def __len__(self) -> int:
        return len(self.states)

    def game(self, number: int) -> Game:
        """With its history from the deal."""
        game, steps = Game(RULES, self.stored.seeds.item(number)), self.stored.steps
        start = int(steps[:number].sum())
        for action in self.stored.moves[start : start + steps.item(number)].tolist():
            game.step(action)
        return game


@cache
def shipped_puzzles() -> Puzzles:
    return Puzzles.load(FILE)
