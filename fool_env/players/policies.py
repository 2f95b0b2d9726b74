"""Call compiled players from kernels that were compiled without knowing them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from fool_env.engine.bitboards import without_lowest
from fool_env.engine.chance import Rng
from fool_env.engine.state import LEGAL, State
from fool_env.jit import inline
from fool_env.jit.intrinsics import array_at, call_at, lowest

Weights = NDArray[np.float32]
Policy = Callable[[State, Rng, Weights], int]
"""A compiled function that chooses for the player to move."""

Handle = NDArray[np.int64]
"""The address of a policy, and the address and size of its weights. All zero for no policy."""

HANDLE_SIZE = 3
POLICY_ARGUMENTS = (types.int64[::1], types.uint64[::1], types.float32[::1])


def address_of(function: Any, arguments: tuple[Any, ...]) -> int:
    """Of its machine code for these types, which `call_at` takes."""
    if arguments not in function.overloads:
        function.compile(arguments)
    compiled = function.overloads[arguments]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def handle_of(policy: Any, weights: Weights) -> Handle:
    """A handle is valid in this process, for as long as the policy and the weights live."""
    address = address_of(policy, POLICY_ARGUMENTS)
    return np.array([address, weights.ctypes.data, weights.size], np.int64)


@inline
def is_forced(state: State) -> bool:
    return without_lowest(state[LEGAL]) == 0


@inline
def call_policy(handle: Handle, state: State, rng: Rng) -> int:
    return call_at(handle[0], (state, rng, array_at(handle[1], handle[2], np.float32)))


@inline
def ask_policy(handle: Handle, state: State, rng: Rng) -> int:
    """A user's policy may answer anything, so the caller checks that the action is legal."""
    if is_forced(state):
        return lowest(state[LEGAL])
    return call_policy(handle, state, rng)
