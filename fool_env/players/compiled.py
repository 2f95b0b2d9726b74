"""Players in Numba, and linking them into our kernels. A user's is shown no hidden card."""

from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba import types

from fool_env.engine.chance import Rng, random_word, scramble
from fool_env.engine.dealing import conceal
from fool_env.engine.state import PLAYER, STATE_SIZE, State
from fool_env.errors import InputError, shown
from fool_env.game import Game, View
from fool_env.jit import kernel
from fool_env.jit.intrinsics import array_at, scratch
from fool_env.players.names import DisplayedPlayer
from fool_env.players.policies import (
    HANDLE_SIZE,
    POLICY_ARGUMENTS,
    Handle,
    Policy,
    Weights,
    call_policy,
    handle_of,
)
from fool_env.players.protocol import check_turn, is_our_module
from fool_env.rules import Rules
from fool_env.seeds import new_rng

_NO_WEIGHTS = np.zeros(0, np.float32)


@kernel
def _ask_concealed(state: State, rng: Rng, inner_handle: Weights) -> int:
    """A policy that asks another, whose handle it gets in the place of weights."""
    seen, own_rng = scratch(STATE_SIZE, np.int64), scratch(1, np.uint64)
    conceal(state, state[PLAYER], seen)
    word = random_word(rng)
    own_rng[0] = scramble(word) + word  # Unlike `rng`, this does not reveal the shuffle.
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
        self._player, self._rules = player, rules
        self._link(*self._policy())

    def _policy(self) -> tuple[Any, Weights]:
        pair = self._player.policy(self._rules)
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise InputError(
                f"policy of {type(self._player).__name__} must return a function and its weights "
                f"or None, not {shown(pair)}"
            )
        return pair[0], _checked_weights(pair[1])

    def _link(self, function: Any, weights: Weights) -> None:
        # Ours read only what their seat has seen, which the tests check.
        if is_our_module(getattr(function, "__module__", None)):
            self._entry, self._entry_weights = function, weights
        else:
            self._checked = _checked_function(function)
            inner_handle = handle_of(self._checked, weights)
            self._entry, self._entry_weights = _ask_concealed, inner_handle.view(np.float32)
        self.function, self.weights = function, weights

    def update(self) -> bool:
        """Ask for the policy again, and tell whether the handle has changed."""
        function, weights = self._policy()
        # A function that is defined inside `policy` is new at each call, and would compile again.
        if function is not self.function and function is not self._policy()[0]:
            function = self.function
        if function is self.function and weights is self.weights:
            return False
        self._link(function, weights)
        return True

    def handle(self) -> Handle:
        """It is valid for as long as this object lives."""
        return handle_of(self._entry, self._entry_weights)

    def choose(self, state: State, rng: Rng) -> int:
        return self._entry(state, rng, self._entry_weights)


def state_of(table: Game | View) -> State:
    """A copy of a game's state, with which to test your kernels.

    Args:
        table: A game, or a view, whose state has stand-ins for the cards that it has not seen.
    """
    if not isinstance(table, Game | View):
        raise InputError(f"state_of takes a Game or a View, not {shown(table)}")
    return table._state.copy()


class CompiledPlayer(DisplayedPlayer):
    """A player whose choice is compiled, so that games against it never return to Python.

    A subclass gives `policy`.

    Args:
        seed: Makes `act` reproducible. Environments and the arena bring their own.
    """

    def __init__(self, seed: int | None = None) -> None:
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Start the random numbers of `act` again.

        Args:
            seed: A whole number from 0, or None for a random one.
        """
        self._rng = new_rng(seed)

    def policy(self, rules: Rules) -> tuple[Policy, Weights | None]:
        """A `numba.njit` function of `(state, rng, weights)`, and its weights.

        The function returns an action id. The weights are a flat, contiguous float32 array, or
        None.

        Args:
            rules: Those of the games that it will play.
        """
        raise InputError(f"{type(self).__name__} is a CompiledPlayer, and needs a method policy")

    def act(self, view: View) -> int:
        """Choose an action id for the seat of this view.

        Args:
            view: What the seat to act knows.
        """
        check_turn(view)
        if not hasattr(self, "_rng"):  # A subclass has not called our constructor.
            self.reseed(None)
        return LinkedPolicy(self, view.rules).choose(state_of(view), self._rng)


def is_compiled(player: Any) -> bool:
    """A subclass or an instance with an `act` of its own must have it called."""
    return getattr(player.act, "__func__", None) is CompiledPlayer.act
