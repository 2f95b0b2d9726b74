"""Call compiled players from kernels that were compiled without knowing them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from fool_env.engine.chance import Rng
from fool_env.engine.intrinsics import array_at, call_at, lowest
from fool_env.engine.jit import inline
from fool_env.engine.state import LEGAL, State

Weights = NDArray[np.float32]
Policy = Callable[[State, Rng, Weights], int]
"""A kernel that chooses for the player to move. It reads only what that seat has seen."""

Handle = NDArray[np.int64]
"""The address of a policy, and the address and size of its weights. All zero for no policy."""

_SIGNATURE = (types.int64[::1], types.uint64[::1], types.float32[::1])


def handle_of(policy: Any, weights: Weights) -> tuple[int, int, int]:
    """A handle is valid in this process, for as long as the weights live."""
    policy.compile(_SIGNATURE)
    compiled = policy.overloads[_SIGNATURE]
    address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    return address, weights.ctypes.data, weights.size


@inline
def is_forced(state: State) -> bool:
    return state[LEGAL] & state[LEGAL] - 1 == 0


@inline
def ask_policy(handle: Handle, state: State, rng: Rng) -> int:
    if is_forced(state):
        return lowest(state[LEGAL])
    return call_at(handle[0], (state, rng, array_at(handle[1], handle[2], np.float32)))
