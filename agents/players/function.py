"""Players made from a function of observation and mask, or from a model in memory."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.players.model_input import (
    Normalise,
    check_not_a_dict,
    normalisation,
    players_and_memory,
)
from fool_env.arrays import Bytes
from fool_env.errors import InputError, shown, switch
from fool_env.game import View
from fool_env.players.display import DisplayedPlayer
from fool_env.players.protocol import Player, check_turn
from fool_env.rules import Rules


class Function(DisplayedPlayer):
    """Asks a function of the observation and the mask for each action."""

    def __init__(self, function: Callable[..., Any], memory: bool, name: str) -> None:
        self._function, self.memory, self.name = function, memory, name

    def act(self, view: View) -> Any:
        check_turn(view)
        return self._function(view.observation(self.memory), view.action_mask())


class BatchedFunction(Function):
    """Asks a function of observations and masks for the actions of many games at once."""

    def act_batch(self, observations: Bytes, masks: NDArray[np.bool_]) -> Any:
        return self._function(observations, masks)

    def act(self, view: View) -> Any:
        check_turn(view)
        return self.act_batch(view.observation(self.memory)[None], view.action_mask()[None])[0]


class Sb3Player(BatchedFunction):
    """Holds only the policy and its normalisation: an environment could not go to a worker."""

    def __init__(self, policy: Any, normalise: Normalise | None, name: str) -> None:
        self._players, memory = players_and_memory(policy.observation_space)
        super().__init__(policy.predict, memory, name)
        self.policy, self.normalise = policy, normalise

    def _input(self, observations: Bytes) -> NDArray[Any]:
        if self.normalise is None:
            return observations
        floats = np.array(observations, np.float32)
        normalised = np.asarray(self.normalise(floats))
        if normalised.shape != floats.shape:
            raise InputError(
                f"normalise must keep the observations' shape, {floats.shape}, but it gave "
                f"{normalised.shape}"
            )
        return normalised

    def act_batch(self, observations: Bytes, masks: NDArray[np.bool_]) -> Any:
        import torch

        seen = self._input(observations)
        # On batches this small, PyTorch's threads mostly wait for each other on a busy machine.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            return self._function(seen, action_masks=masks, deterministic=True)[0]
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


Model = Sb3Player  # Its name in stored files.


def from_function(
    function: Callable[..., Any], *, batched: bool = False, memory: bool = True
) -> Player:
    """Make a player of a function.

    Args:
        function: Takes an int8 observation and a `bool[53]` mask, and returns an action.
        batched: Whether it takes and returns arrays with a row for each game, which is much faster.
        memory: Whether observations include the discards and the cards known to be in each hand.
    """
    if not callable(function):
        raise InputError(f"{shown(function)} is not a function of an observation and a mask")
    kind = BatchedFunction if switch("batched", batched) else Function
    name = getattr(function, "__name__", type(function).__name__)
    return kind(function, switch("memory", memory), name.strip("<>"))


def from_model(model: Any, normalise: Any = None) -> Player:
    """Make a player of a `MaskablePPO` model, which plays its likeliest legal action in batches.

    Args:
        model: The size of its observations tells the number of players, and whether it has memory.
        normalise: What the observations went through in training: a `VecNormalize`, Gymnasium's
            `NormalizeObservation`, a function of a float32 array with a row for each game, or False
            for nothing. By default it is the model's own `VecNormalize`, if it has one. A model
            whose input was changed in some other way is refused.
    """
    policy: Any = getattr(model, "policy", None)
    predict = getattr(policy, "predict", None)
    if not callable(predict) or "action_masks" not in inspect.signature(predict).parameters:
        raise InputError(f"from_model needs a MaskablePPO model, not a {type(model).__name__}")
    check_not_a_dict(policy.observation_space)
    return Sb3Player(policy, normalisation(model, normalise), type(model).__name__)
