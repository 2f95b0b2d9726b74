"""The networks in PyTorch, behind the one interface that the learner uses."""

import math
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from agents.network.card_scorer import CardScorer
from agents.network.mlp import ACTIVATIONS, Mlp
from agents.network.model import Architecture, TrainedRules
from agents.network.modules import Custom, blamed_on
from agents.players.model import LiveNetwork
from agents.players.module import ModulePlayer, run_module, tensors_of
from agents.training.inputs import Inputs
from fool_env.arrays import Bytes
from fool_env.engine.bitboards import ACTIONS
from fool_env.observation import largest_values
from fool_env.rules import Rules

_LOGIT_LIMIT = 1e30


class Network(nn.Module):
    """`layers` holds all that is saved."""

    def __init__(self, architecture: Architecture, rules: Rules, layers: nn.Module) -> None:
        super().__init__()
        self.architecture, self.rules, self.layers = architecture, rules, layers

    def _features(self, observations: Bytes, masks: NDArray[np.bool_]) -> tuple[Any, Any]:
        raise NotImplementedError

    def _logits(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def encode(self, observations: Bytes, masks: NDArray[np.bool_]) -> Inputs:
        """All the work in NumPy. It is done once for each sample, and moved to the device."""
        positions, actions = self._features(observations, masks)
        owners, ids = np.divmod(np.flatnonzero(masks), ACTIONS)
        arrays = positions, np.bincount(owners, minlength=len(masks)), actions, ids, owners
        device = next(self.parameters()).device
        return Inputs(*(torch.from_numpy(array).to(device) for array in arrays))

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The log-probability of each legal action, and the value of each decision."""
        logits, values = self._logits(inputs)
        logits, owners = logits.clamp(-_LOGIT_LIMIT, _LOGIT_LIMIT), inputs.owners
        zeros = logits.new_zeros(len(values))
        tops = zeros.scatter_reduce(0, owners, logits.detach(), "amax", include_self=False)
        logits = logits - tops.index_select(0, owners)
        totals = zeros.index_add(0, owners, logits.exp())
        return logits - totals.index_select(0, owners).log(), values

    def keep_unused_copy(self) -> None:
        """A module that holds on to an activation cannot be copied once it has been trained."""
        self._unused_copy = partial(deepcopy, deepcopy(self.layers))

    def player(self, sample: bool = False) -> LiveNetwork | ModulePlayer:
        """A copy as it stands."""
        if isinstance(self.architecture, Custom):
            player = ModulePlayer(self._unused_copy(), TrainedRules(self.rules, True), 0, sample)
            player.load(tensors_of(self.layers))
            return player
        return LiveNetwork(self.architecture, tensors_of(self.layers), sample)


def _linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class CardNetwork(Network):
    """It mirrors `agents/network/card_scorer.py`."""

    architecture: CardScorer
    layers: nn.ModuleDict

    def __init__(self, architecture: CardScorer, rules: Rules) -> None:
        gains = {"score": 0.01, "value": 0.1}
        layers = {
            name: _linear(*size, gains.get(name, 1.0))
            for name, size in architecture.layers().items()
        }
        super().__init__(architecture, rules, nn.ModuleDict(layers))

    def _features(self, observations: Bytes, masks: NDArray[np.bool_]) -> tuple[Any, Any]:
        return self.architecture.features.describe(observations, masks, self.rules)

    def _logits(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        layers = self.layers
        summary = layers["summary"](layers["position"](inputs.positions).relu_()).relu_()
        context = layers["context"](summary).index_select(0, inputs.owners)
        joint = layers["action"](inputs.actions).add_(context).relu_()
        logits = layers["score"](layers["blend"](joint).relu_())
        return logits.squeeze(1), layers["value"](summary).squeeze(1)


class PlainNetwork(Network):
    """Around any module with `forward(observations, masks)`."""

    def _features(self, observations: Bytes, masks: NDArray[np.bool_]) -> tuple[Any, Any]:
        return observations, np.empty((np.count_nonzero(masks), 0), np.float32)

    def _logits(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        masks = inputs.table(torch.ones_like(inputs.ids, dtype=torch.bool), False)
        with blamed_on(type(self.layers).__name__, "in forward"):
            logits, values, _ = run_module(self.layers, inputs.positions.float(), masks)
        return logits[inputs.owners, inputs.ids].float(), values.float()


class MlpModule(nn.Module):
    """It mirrors `agents/network/mlp.py`."""

    shift: Tensor
    scale: Tensor
    clip: Tensor

    def __init__(self, architecture: Mlp, rules: Rules) -> None:
        super().__init__()
        largest = torch.tensor(largest_values(rules.players, architecture.memory)).float()
        self.register_buffer("shift", torch.zeros_like(largest))
        self.register_buffer("scale", largest.rsqrt())  # Counts are seldom near their largest.
        self.register_buffer("clip", largest.max()[None])
        self.activation = getattr(nn, ACTIVATIONS[architecture.activation])()
        towers = architecture.towers(len(largest))
        self.hidden = self._tower(towers["hidden"], math.sqrt(2))
        self.policy = self._tower(towers["policy"], 0.01)
        self.value = self._tower(towers["value"], 0.1)

    @staticmethod
    def _tower(layers: dict[str, tuple[int, int]], last_gain: float) -> nn.ModuleList:
        gains = [math.sqrt(2)] * (len(layers) - 1) + [last_gain]
        return nn.ModuleList(
            _linear(*size, g) for size, g in zip(layers.values(), gains, strict=False)
        )

    def _through(self, layers: Any, x: Tensor) -> Tensor:
        for layer in layers:
            x = self.activation(layer(x))
        return x

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        seen = observations[:, : len(self.shift)]  # Memory is the end of an observation.
        x = self._through(
            self.hidden, ((seen - self.shift) * self.scale).clamp(-self.clip, self.clip)
        )
        logits = self.policy[-1](self._through(self.policy[:-1], x))
        return logits, self.value[-1](self._through(self.value[:-1], x)).squeeze(1)
