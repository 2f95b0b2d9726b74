"""Make a player of a function of observations and masks.

The players of Stable-Baselines3 models and of PyTorch modules are variants of this adapter.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from agents.network.model import TrainedRules
from fool_env.arrays import Bytes, Flags
from fool_env.envs.spaces import observation_dtype
from fool_env.errors import InputError, shown, switch
from fool_env.game import View
from fool_env.players.names import DisplayedPlayer
from fool_env.players.protocol import Player, check_turn
from fool_env.rules import Rules

T = TypeVar("T")


def copy_sharing(player: T, memo: dict[int, Any], weights: Any) -> T:
    """For `__deepcopy__`: a deep copy of everything in the player but its weights."""
    other = memo[id(player)] = object.__new__(type(player))
    memo[id(weights)] = weights
    vars(other).update(deepcopy(vars(player), memo))
    return other


class Function(DisplayedPlayer):
    """Asks a function of the observation and the mask for each action."""

    _trained: TrainedRules | None = None

    def __init__(
        self, function: Any, memory: bool, name: str, dtype: DTypeLike = "float32"
    ) -> None:
        self._function, self.memory, self.name = function, switch("memory", memory), name
        self._dtype = observation_dtype(dtype)

    def check_rules(self, rules: Rules) -> None:
        if self._trained:
            self._trained.check(rules)

    def _as_batch(self, view: View) -> tuple[Bytes, Flags]:
        """The observation and the mask, as a batch of one game."""
        check_turn(view)
        self.check_rules(view.rules)
        return view.observation(self.memory)[None], view.action_mask()[None]

    def _converted(self, observations: Bytes) -> NDArray[Any]:
        return np.asarray(observations, self._dtype)

    def act(self, view: View) -> Any:
        observations, masks = self._as_batch(view)
        return self._function(self._converted(observations[0]), masks[0])


class BatchedFunction(Function):
    """Asks a function of observations and masks for the actions of many games at once."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # A function that moves in many games at once keeps no state.

    def act_batch(self, observations: Bytes, masks: Flags) -> Any:
        return self._function(self._converted(observations), masks)

    def act(self, view: View) -> Any:
        action = self.act_batch(*self._as_batch(view))[0]
        return action.item() if isinstance(action, np.generic) else action


def from_function(
    function: Callable[..., Any],
    *,
    batched: bool = False,
    memory: bool = True,
    dtype: DTypeLike = "float32",
) -> Player:
    """Make a player of a function.

    Args:
        function: Takes an observation and a `bool[53]` mask, and returns an action.
        batched: Whether it takes and returns arrays with a row for each game, which is much faster.
        memory: Whether observations include the discards and the cards known to be in each hand.
        dtype: Of the observations: "float32", as the environments give them, or "int8".
    """
    if not callable(function):
        raise InputError(f"{shown(function)} is not a function of an observation and a mask")
    kind = BatchedFunction if switch("batched", batched) else Function
    name = getattr(function, "__name__", type(function).__name__)
    return kind(function, memory, name.strip("<>"), dtype)
