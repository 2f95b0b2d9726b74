"""The two value networks. Each gives the log-odds that the player to move wins.

Their inputs are all zero or one, so the first layer is a sum of rows. One flat array holds the
bout network's weights, and then the ring network's.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from agents.network.bout_inputs import BOUT_ROWS, list_bout_rows
from agents.network.dense import LANES, aligned, dense, inputs_above
from fool_env.arrays import Floats, Ints
from fool_env.jit import float_kernel, inline, kernel
from fool_env.jit.intrinsics import scratch

FOLDER = Path(__file__).parent / "trained/values"
WIDE, NARROW = 64, 32
CERTAIN = 100.0
"""The log-odds of a game that is won."""
MOST_USED = 96
"""Room for the rows of a position."""

_UPPER_SIZE = (WIDE + 1) * NARROW + NARROW + LANES


def size_of(rows: int) -> int:
    return _UPPER_SIZE + (rows + 1) * WIDE


BOUT_SIZE = size_of(BOUT_ROWS)


def flat_weights(tensors: dict[str, Any]) -> Floats:
    """Of one network, as `forward` reads them."""
    names = ("narrow.bias", "narrow.weight", "head.weight", "head.bias")
    upper = [tensors[name].T for name in names]
    parts = [*upper, np.zeros(LANES - 1), tensors["bias"], tensors["rows.weight"]]
    return aligned([part.astype(np.float32) for part in parts])


@cache
def trained(*names: str) -> Floats:
    return aligned([flat_weights(load_file(FOLDER / f"{name}.safetensors")) for name in names])


@float_kernel
def forward(rows: Ints, weights: Floats) -> float:
    wide, narrow = scratch(WIDE, np.float32), scratch(NARROW, np.float32)
    active = scratch(WIDE, np.int64)
    dense(weights[_UPPER_SIZE:], None, rows, wide, WIDE)
    dense(weights, wide, active[: inputs_above(wide, 0, active)], narrow, NARROW)
    head = weights[(WIDE + 1) * NARROW :]
    total = head[NARROW]
    for unit in range(NARROW):
        total += max(narrow[unit], np.float32(0)) * head[unit]
    return total


@kernel
def bout_odds(attacker: int, defender: int, weights: Floats) -> float:
    used = scratch(MOST_USED, np.int64)
    return forward(used[: list_bout_rows(attacker, defender, used)], weights)


@inline
def after_bout(attacker: int, defender: int, defence: int, weights: Floats) -> float:
    """The attacker's log-odds after a defence. `attacker` is the hand without the lead."""
    left = defender ^ defence
    if not (attacker and left):
        return CERTAIN * ((left != 0) - (attacker != 0))
    if defence & ~defender:
        return bout_odds(attacker, left, weights)
    return -bout_odds(left, attacker, weights)


@inline
def expected_return(log_odds: float) -> float:
    return np.tanh(log_odds / 2)


@inline
def return_among(players: int, value: float) -> float:
    """From the last two holders' scale, -1 to 1, to that of returns. Just 0 is taken for a draw."""
    chance = (1 + value) / 2
    return chance / (players - 1) - (1 - chance) if value else 0.0
