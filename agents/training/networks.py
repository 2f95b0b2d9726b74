"""The networks in PyTorch, behind the one interface that the learner uses."""

from __future__ import annotations

import math
from copy import deepcopy
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from agents.network.blueprint import Blueprint, Custom
from agents.network.card_scorer import CardScorer
from agents.network.mlp import ACTIVATIONS, Mlp
from agents.network.model import Architecture, TrainedRules
from agents.network.pytorch import RecurrentState, is_recurrent, run_module, seeded, tensors_of
from agents.players.model import LiveNetwork
from agents.players.module import module_player
from agents.training.card_features import checked_arrays
from fool_env.arrays import Bytes, Flags, Ints
from fool_env.engine.bitboards import ACTIONS
from fool_env.observation import largest_values
from fool_env.rules import Rules

ILLEGAL_LOGIT = -1e9  # Minus infinity would put NaN into a user's entropy or KL term.
_LOGIT_LIMIT = 1e30


class Inputs(NamedTuple):
    """Decisions as a network reads them. Only the legal actions are listed, in order."""

    positions: Tensor  # a row for each decision
    counts: Tensor  # how many legal actions it has
    actions: Tensor  # a row for each legal action
    ids: Tensor
    owners: Tensor  # the decision that it belongs to

    @classmethod
    def of(cls, positions: Any, actions: Any, masks: Flags, device: torch.device) -> Inputs:
        owners, ids = np.divmod(np.flatnonzero(masks), ACTIONS)
        arrays = positions, np.bincount(owners, minlength=len(masks)), actions, ids, owners
        return cls(*(torch.from_numpy(array).to(device) for array in arrays))

    def select(self, rows: Ints) -> Inputs:
        decisions = torch.as_tensor(rows, device=self.counts.device)
        counts = self.counts.index_select(0, decisions)
        owners = torch.repeat_interleave(counts)
        moved_by = self.counts.cumsum(0).index_select(0, decisions) - counts.cumsum(0)
        legal = torch.arange(len(owners), device=owners.device) + moved_by.index_select(0, owners)
        actions, ids = self.actions.index_select(0, legal), self.ids.index_select(0, legal)
        return Inputs(self.positions.index_select(0, decisions), counts, actions, ids, owners)

    def table(self, values: Tensor, fill: float) -> Tensor:
        """From a value for each legal action, 53 columns with `fill` for the illegal ones."""
        table = values.new_full((len(self.counts), ACTIONS), fill)
        return table.index_put_((self.owners, self.ids), values)

    def masks(self) -> Tensor:
        return self.table(torch.ones_like(self.ids, dtype=torch.bool), False)

    def sum_by_decision(self, values: Tensor) -> Tensor:
        return values.new_zeros(len(self.counts)).index_add(0, self.owners, values)

    def of_actions(self, values: Tensor, actions: Tensor) -> Tensor:
        """From a value for each legal action, that of one action in each decision."""
        return self.sum_by_decision(values * (self.ids == actions.index_select(0, self.owners)))

    def log_softmax(self, logits: Tensor) -> Tensor:
        """The log-probability of each legal action."""
        logits, owners = logits.clamp(-_LOGIT_LIMIT, _LOGIT_LIMIT), self.owners
        zeros = logits.new_zeros(len(self.counts))
        tops = zeros.scatter_reduce(0, owners, logits.detach(), "amax", include_self=False)
        logits = logits - tops.index_select(0, owners)
        return logits - self.sum_by_decision(logits.exp()).index_select(0, owners).log()


def choose(inputs: Inputs, log_probs: Tensor, deterministic: bool = False) -> tuple[Tensor, Tensor]:
    """An action for each decision, and its log-probability. Gumbel noise makes the draw."""
    noise = 0 if deterministic else -(-torch.rand_like(log_probs).clamp_(1e-20).log()).log()
    actions = inputs.table((log_probs + noise).detach(), -torch.inf).max(1).indices
    return actions, inputs.of_actions(log_probs, actions)


class _Rows:
    """A tensor that grows at its end."""

    def __init__(self) -> None:
        self._room: Any = None
        self.size = 0

    def extend(self, rows: Tensor) -> None:
        end = self.size + len(rows)
        if self._room is None or end > len(self._room):
            room = rows.new_empty((2 * end, *rows.shape[1:]))
            if self.size:
                room[: self.size] = self.filled()
            self._room = room
        self._room[self.size : end] = rows
        self.size = end

    def filled(self) -> Tensor:
        return self._room[: self.size]


class InputStore:
    """A rollout's inputs. It keeps its memory, or page faults would take a tenth of the time."""

    def __init__(self) -> None:
        self._fields = [_Rows() for _ in Inputs._fields]

    def __reduce__(self) -> tuple[Any, ...]:
        return InputStore, ()

    def clear(self) -> None:
        for rows in self._fields:
            rows.size = 0

    def add(self, inputs: Inputs) -> None:
        moved = inputs._replace(owners=inputs.owners + self._fields[0].size)
        for rows, tensor in zip(self._fields, moved, strict=True):
            rows.extend(tensor)

    def inputs(self) -> Inputs:
        return Inputs(*(rows.filled() for rows in self._fields))


class Network(nn.Module):
    """Runs a module, `layers`, on `Inputs`. That module holds all that is saved."""

    def __init__(
        self,
        architecture: Architecture,
        rules: Rules,
        layers: nn.Module,
        blueprint: Blueprint | None = None,
    ) -> None:
        super().__init__()
        self.architecture, self.rules, self.layers = architecture, rules, layers
        self.is_recurrent, self._blueprint = is_recurrent(layers), blueprint

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def _features(self, observations: Bytes, masks: Flags) -> tuple[Any, Any]:
        return observations, np.empty((np.count_nonzero(masks), 0), np.float32)

    def encode(self, observations: Bytes, masks: Flags) -> Inputs:
        """All the work in NumPy. It is done once for each sample, and moved to the device."""
        return Inputs.of(*self._features(observations, masks), masks, self.device)

    def outputs(
        self, inputs: Inputs, state: RecurrentState = None
    ) -> tuple[Tensor, Tensor, RecurrentState]:
        """The logit of each legal action, the value of each decision, and the next state."""
        observations = inputs.positions.float()
        logits, values, state = run_module(self.layers, observations, inputs.masks(), state)
        return logits[inputs.owners, inputs.ids].float(), values.float(), state

    def forward(self, inputs: Inputs, state: RecurrentState = None) -> tuple[Tensor, Tensor]:
        """The log-probability of each legal action, and the value of each decision."""
        logits, values, _ = self.outputs(inputs, state)
        return inputs.log_softmax(logits), values

    def as_in_play(self) -> Self:
        """Eval mode, so that neither dropout nor a batch's statistics enter PPO's ratio."""
        for layer in self.eval().modules():
            if isinstance(layer, nn.RNNBase):  # cuDNN's has a backward pass only in train mode.
                layer.train().dropout = 0.0
        return self

    def _new_layers(self) -> nn.Module:
        """Built anew, since in a deep copy a lambda would still call this network's layers."""
        assert self._blueprint
        with seeded(0):
            module = self._blueprint.build(self.rules)
        if not set(module.parameters()).isdisjoint(self.parameters()):
            module = deepcopy(module)  # The user's function gives the same layers each time.
        return module.to(self.device)

    def player(self, sample: bool = False) -> Any:
        """A copy as it stands, whose `load` takes later weights."""
        if isinstance(self.architecture, Custom):
            trained, memory = TrainedRules(self.rules, True), self.architecture.memory
            player = module_player(self._new_layers(), trained, 0, sample, memory)
            player.load(tensors_of(self.layers))
            return player
        return LiveNetwork(self.architecture, tensors_of(self.layers), sample)


def _linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class CardScorerModule(nn.ModuleDict):
    """It mirrors `agents/network/card_scorer.py`."""

    def __init__(self, architecture: CardScorer, rules: Rules) -> None:
        gains, sizes = {"score": 0.01, "value": 0.1}, architecture.layers()
        super().__init__({name: _linear(*sizes[name], gains.get(name, 1.0)) for name in sizes})
        self.architecture, self.rules = architecture, rules

    def score_legal(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        summary = self["summary"](self["position"](inputs.positions).relu_()).relu_()
        context = self["context"](summary).index_select(0, inputs.owners)
        joint = self["action"](inputs.actions).add_(context).relu_()
        logits = self["score"](self["blend"](joint).relu_())
        return logits.squeeze(1), self["value"](summary).squeeze(1)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        seen, legal = checked_arrays(observations, masks, self.rules)
        features = self.architecture.features.describe(seen, legal, self.rules)
        inputs = Inputs.of(*features, legal, next(self.parameters()).device)
        logits, values = self.score_legal(inputs)
        return inputs.table(logits, ILLEGAL_LOGIT), values


class CardNetwork(Network):
    """Computes the card scorer's features once for each sample, and not in each forward pass."""

    architecture: CardScorer
    layers: CardScorerModule

    def __init__(self, architecture: CardScorer, rules: Rules) -> None:
        super().__init__(architecture, rules, CardScorerModule(architecture, rules))

    def _features(self, observations: Bytes, masks: Flags) -> tuple[Any, Any]:
        return self.architecture.features.describe(observations, masks, self.rules)

    def outputs(self, inputs: Inputs, state: RecurrentState = None) -> tuple[Tensor, Tensor, None]:
        return *self.layers.score_legal(inputs), None


class MlpModule(nn.Module):
    """It mirrors `agents/network/mlp.py`."""

    shift: Tensor
    scale: Tensor
    clip: Tensor

    def __init__(self, architecture: Mlp, rules: Rules) -> None:
        super().__init__()
        self.architecture, self.rules = architecture, rules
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


def new_network(
    architecture: Architecture, rules: Rules, blueprint: Blueprint | None = None
) -> Network:
    """Untrained. A built-in architecture needs no blueprint."""
    if isinstance(architecture, CardScorer):
        return CardNetwork(architecture, rules)
    if isinstance(architecture, Mlp):
        return Network(architecture, rules, MlpModule(architecture, rules))
    assert blueprint
    return Network(architecture, rules, blueprint.build(rules), blueprint)
