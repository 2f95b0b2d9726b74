"""Link a compiled player's policy into our kernels. A user's is checked, and shown no secret."""

from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba import types

from fool_env.engine.chance import Rng, random_word, scramble
from fool_env.engine.dealing import conceal
from fool_env.engine.state import PLAYER, STATE_SIZE, State
from fool_env.errors import InputError, shown
from fool_env.jit import kernel
from fool_env.jit.intrinsics import array_at, scratch
from fool_env.players.policies import (
    HANDLE_SIZE,
    POLICY_ARGUMENTS,
    Handle,
    Weights,
    call_policy,
    handle_of,
)
from fool_env.players.sources import OUR_PACKAGES, package_of
from fool_env.rules import Rules

_NO_WEIGHTS = np.zeros(0, np.float32)


@kernel
def _behind_a_screen(state: State, rng: Rng, inner_handle: Weights) -> int:
    """A policy that asks another, whose handle it gets in the place of weights."""
    seen, own_rng = scratch(STATE_SIZE, np.int64), scratch(1, np.uint64)
    conceal(state, state[PLAYER], seen)
    word = random_word(rng)
    own_rng[0] = scramble(word) + word  # Unlike `rng`, this cannot be run back to the pack.
    return call_policy(array_at(inner_handle.ctypes.data, HANDLE_SIZE, np.int64), seen, own_rng)


@lru_cache(maxsize=256)
def _with_int64_result(function: Any) -> Any:
    """Kernels read the result as 64 bits, whatever the policy wrote."""
    if POLICY_ARGUMENTS not in function.overloads:
        function.compile(POLICY_ARGUMENTS)
    result = types.unliteral(function.overloads[POLICY_ARGUMENTS].signature.return_type)
    if not isinstance(result, types.Integer):
        raise InputError(f"{function.__name__} must always return an action id, not a {result}")
    if result.bitwidth == 64:
        return function
    return numba.njit(lambda state, rng, weights: np.int64(function(state, rng, weights)))


def _checked_function(function: Any) -> Any:
    if not numba.extending.is_jitted(function):
        raise InputError(f"a policy is a function under @numba.njit, not {shown(function)}")
    try:
        return _with_int64_result(function)
    except (numba.errors.NumbaError, TypeError, RuntimeError) as error:
        raise InputError(
            f"cannot compile {function.__name__}(state, rng, weights), whose arguments are flat "
            f"arrays of int64, uint64 and float32: {error}"
        ) from error


def _checked_weights(weights: Any) -> Weights:
    """Never converted, since a copy would miss the owner's later updates."""
    if weights is None:
        return _NO_WEIGHTS
    if not isinstance(weights, np.ndarray):
        raise InputError(f"a policy's weights are a float32 array or None, not {shown(weights)}")
    if weights.dtype != np.float32:
        raise InputError(f"a policy's weights must be float32, not {weights.dtype}")
    if weights.ndim != 1 or not weights.flags.carray:
        raise InputError("a policy's weights must be flat, contiguous and writable")
    return weights


class LinkedPolicy:
    """What a `CompiledPlayer` gives for these rules, ready to be called."""

    def __init__(self, player: Any, rules: Rules) -> None:
        pair = player.policy(rules)
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise InputError(
                f"policy of {type(player).__name__} must return a function and its weights or "
                f"None, not {shown(pair)}"
            )
        self.function, self.weights = pair[0], _checked_weights(pair[1])
        # Ours read only what their seat has seen, which the tests check, so they need no screen.
        if package_of(getattr(self.function, "__module__", None)) in OUR_PACKAGES:
            self._entry, self._entry_weights = self.function, self.weights
        else:
            self._checked = _checked_function(self.function)
            inner_handle = handle_of(self._checked, self.weights)
            self._entry, self._entry_weights = _behind_a_screen, inner_handle.view(np.float32)

    def handle(self) -> Handle:
        """It is valid for as long as this object lives."""
        return handle_of(self._entry, self._entry_weights)

    def choose(self, state: State, rng: Rng) -> int:
        return self._entry(state, rng, self._entry_weights)
