"""Players made from a function of observation and mask, or from a model in memory."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fool_env.engine.state import MAX_PLAYERS
from fool_env.errors import InputError, shown, switch
from fool_env.game import View
from fool_env.observation import Bytes, observation_size
from fool_env.players import Player, check_turn
from fool_env.rules import Rules


class Function:
    def __init__(self, function: Callable[..., Any], memory: bool, name: str) -> None:
        self._function, self.memory, self.name = function, memory, name

    def act(self, view: View) -> Any:
        check_turn(view)
        return self._function(view.observation(self.memory), view.action_mask())


class BatchedFunction(Function):
    def act_batch(self, observations: Bytes, masks: NDArray[np.bool_]) -> Any:
        return self._function(observations, masks)

    def act(self, view: View) -> Any:
        check_turn(view)
        return self.act_batch(view.observation(self.memory)[None], view.action_mask()[None])[0]


class Model(BatchedFunction):
    """Holds only the policy: the model's environment and logs could not go to a worker."""

    def __init__(self, policy: Any, players: int, memory: bool, name: str) -> None:
        super().__init__(policy.predict, memory, name)
        self._players = players

    def act_batch(self, observations: Bytes, masks: NDArray[np.bool_]) -> Any:
        import torch

        # On batches this small, PyTorch's threads mostly wait for each other on a busy machine.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            return self._function(observations, action_masks=masks, deterministic=True)[0]
        finally:
            torch.set_num_threads(threads)

    def act(self, view: View) -> int:
        check_turn(view)
        self.check_rules(view.rules)
        return int(super().act(view))

    def check_rules(self, rules: Rules) -> None:
        if rules.players != self._players:
            raise InputError(
                f"the {self.name} model observes {self._players} players, not {rules.players}"
            )


def from_function(
    function: Callable[..., Any], *, batched: bool = False, memory: bool = True
) -> Player:
    """`function(observation, mask)` returns an action. If `batched`, all have a row a game."""
    if not callable(function):
        raise InputError(f"{shown(function)} is not a function of an observation and a mask")
    kind = BatchedFunction if switch("batched", batched) else Function
    name = getattr(function, "__name__", type(function).__name__)
    return kind(function, switch("memory", memory), name.strip("<>"))


def from_model(model: Any) -> Player:
    """A `MaskablePPO` model, which plays its likeliest legal action in batches.

    The size of its observations tells the number of players and whether it has memory.
    """
    policy: Any = getattr(model, "policy", None)
    predict = getattr(policy, "predict", None)
    if not callable(predict) or "action_masks" not in inspect.signature(predict).parameters:
        raise InputError(f"from_model needs a MaskablePPO model, not a {type(model).__name__}")
    if getattr(model.get_vec_normalize_env(), "norm_obs", False):
        raise InputError("this model's observations are normalised: do that in a from_function")
    shape = policy.observation_space.shape
    for players in range(2, MAX_PLAYERS + 1):
        for memory in (True, False):
            if shape == (observation_size(players, memory),):
                return Model(policy, players, memory, type(model).__name__)
    raise InputError(f"this model's observations, of shape {shape}, are not those of RoundFool-v0")
