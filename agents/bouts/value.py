"""The bout network: the attacker's log-odds of winning, from the two hands alone."""

import numpy as np
from numpy.typing import NDArray

from agents.bouts.inputs import ROWS, list_rows
from agents.dense import dense
from fool_env.engine.intrinsics import scratch
from fool_env.engine.jit import float_kernel, inline

Floats = NDArray[np.float32]

WIDE, NARROW = 64, 32
CERTAIN = 100.0
_AT_NARROW = (ROWS + 1) * WIDE
_AT_HEAD = _AT_NARROW + (WIDE + 1) * NARROW


@float_kernel
def log_odds(attacker: int, defender: int, weights: Floats) -> float:
    used = scratch(WIDE, np.int64)
    wide, narrow = scratch(WIDE, np.float32), scratch(NARROW, np.float32)
    dense(weights, None, used[: list_rows(attacker, defender, used)], wide, WIDE)
    n = 0
    for unit in range(WIDE):
        used[np.uint64(n)] = unit
        n += wide[unit] > 0
    dense(weights[_AT_NARROW:], wide, used[:n], narrow, NARROW)
    total = weights[_AT_HEAD]
    for unit in range(NARROW):
        total += max(narrow[unit], np.float32(0)) * weights[_AT_HEAD + 1 + unit]
    return total


@inline
def after_bout(attacker: int, defender: int, defence: int, weights: Floats) -> float:
    """The attacker's log-odds after a defence. `attacker` is the hand without the lead."""
    left = defender ^ defence
    if not (attacker and left):
        return CERTAIN * ((left != 0) - (attacker != 0))
    if defence & ~defender:
        return log_odds(attacker, left, weights)
    return -log_odds(left, attacker, weights)
