"""A plain multi-layer network over the observation, as Stable-Baselines3's `MlpPolicy` is."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from agents.network.architecture import (
    LARGEST_OBSERVATION,
    MAX_WIDTH,
    CompiledArchitecture,
    Kernels,
    Shapes,
    layer_rows,
    linear_shapes,
    rounded_up,
    with_policies,
)
from agents.network.dense import aligned, dense, inputs_above
from fool_env.arrays import Floats, Tensors
from fool_env.engine.bitboards import ACTIONS, without_lowest
from fool_env.engine.state import PLAYER, State
from fool_env.errors import InputError, shown, suggestion, switch, whole_number
from fool_env.jit import inline, shared
from fool_env.jit.intrinsics import lowest, scratch
from fool_env.observation import observation_length, write_observation
from fool_env.players.policies import Weights
from fool_env.rules import Rules

ACTIVATIONS = {
    "relu": "ReLU",
    "tanh": "Tanh",
    "leaky_relu": "LeakyReLU",
    "elu": "ELU",
    "silu": "SiLU",
    "gelu": "GELU",
}
"""With their names in PyTorch, whose default settings they have."""
_RELU, _TANH, _LEAKY_RELU, _ELU, _SILU, _GELU, _LINEAR = range(len(ACTIVATIONS) + 1)

# The flat weights are a header, the input's shift and scale, and the layers. Each layer has a
# header too, which says where in one array of units it reads and writes.
_HEADER = 16
_INPUTS, _CLIP, _LAYERS, _LOGITS, _VALUE = range(5)
_SOURCE, _SOURCE_WIDTH, _TARGET, _TARGET_WIDTH, _ACTIVATION = range(5)
_BLOCK = 64  # A layer is stored and computed so many outputs at a time.
_INPUT_ROOM = rounded_up(LARGEST_OBSERVATION, _BLOCK)
_MAX_UNITS = 12_288
_UNIT_ROOM = _INPUT_ROOM + _MAX_UNITS + 2 * _BLOCK


@dataclass(frozen=True)
class Mlp(CompiledArchitecture):
    """The widths of the `hidden` layers, and of those that the policy and the value have alone.

    The input is `clip((observation - shift) * scale)`, by three tensors of those names.
    """

    name = "mlp-1"
    hidden: tuple[int, ...] = (256, 256)
    policy: tuple[int, ...] = ()
    value: tuple[int, ...] = ()
    activation: str = "relu"
    memory: bool = True

    def __post_init__(self) -> None:
        for tower in ("hidden", "policy", "value"):
            object.__setattr__(self, tower, _widths(tower, getattr(self, tower)))
        units = sum(rounded_up(width, _BLOCK) for width in self.hidden + self.policy + self.value)
        whole_number("the number of hidden units", units, 0, _MAX_UNITS)
        if not isinstance(self.activation, str) or self.activation not in ACTIVATIONS:
            hint = suggestion(self.activation, ACTIVATIONS)
            raise InputError(f"unknown activation {shown(self.activation)}; {hint}")
        switch("memory", self.memory)

    def towers(self, inputs: int) -> dict[str, dict[str, tuple[int, int]]]:
        """By tower and name, each layer's inputs and outputs. The last two follow the first."""
        trunk = (inputs, *self.hidden)
        widths = {
            "hidden": trunk,
            "policy": (trunk[-1], *self.policy, ACTIONS),
            "value": (trunk[-1], *self.value, 1),
        }
        return {
            tower: {f"{tower}.{depth}": size for depth, size in enumerate(pairwise(sizes))}
            for tower, sizes in widths.items()
        }

    def shapes(self, rules: Rules) -> Shapes:
        inputs = observation_length(rules.players, self.memory)
        shapes: Shapes = {"shift": (inputs,), "scale": (inputs,), "clip": (1,)}
        for layers in self.towers(inputs).values():
            shapes |= linear_shapes(layers)
        return shapes

    def flat_weights(self, tensors: Tensors) -> Weights:
        inputs, parts = len(tensors["shift"]), []
        free, outputs, count = _INPUT_ROOM, {"hidden": 0}, 0
        for tower, layers in self.towers(inputs).items():
            source = outputs["hidden"]
            for depth, (name, (width, units)) in enumerate(layers.items(), 1):
                is_output = tower != "hidden" and depth == len(layers)
                activation = _LINEAR if is_output else list(ACTIVATIONS).index(self.activation)
                parts.append(_padded([source, width, free, units, activation], _HEADER))
                parts += _blocks(tensors[f"{name}.weight"], tensors[f"{name}.bias"])
                source, free, count = free, free + rounded_up(units, _BLOCK), count + 1
            outputs[tower] = source
        header = [inputs, tensors["clip"].item(), count, outputs["policy"], outputs["value"]]
        scaling = [_padded(tensors[name], _INPUT_ROOM) for name in ("shift", "scale")]
        return aligned([_padded(header, _HEADER), *scaling, *parts])

    def kernels(self) -> Kernels:
        return _KERNELS


def _widths(tower: str, widths: Any) -> tuple[int, ...]:
    """From a list, one number, or text such as "256x256"."""
    if isinstance(widths, str):
        widths = [int(word) if word.isdecimal() else word for word in widths.split("x")]
    listed = widths if isinstance(widths, list | tuple) else [widths]
    return tuple(whole_number(f"a width in {tower}", width, 1, MAX_WIDTH) for width in listed)


def _padded(values: Any, size: int) -> Floats:
    return np.pad(np.array(values, np.float32), (0, size - len(values)))


def _blocks(weight: Floats, bias: Floats) -> Iterator[Floats]:
    for first in range(0, len(bias), _BLOCK):
        units = slice(first, first + _BLOCK)
        yield layer_rows(weight[units], bias[units], weight.shape[1], _BLOCK)


@inline
def _activated(x: float, kind: int) -> float:
    if kind == _TANH:
        return math.tanh(x)
    if kind == _LEAKY_RELU:
        return x if x > 0 else 0.01 * x
    if kind == _ELU:
        return x if x > 0 else math.expm1(x)
    if kind == _SILU:
        return x / (1 + math.exp(-x))
    if kind == _GELU:
        return 0.5 * x * (1 + math.erf(x / math.sqrt(2.0)))
    return 0.0 if (kind == _RELU and x < 0) else x


@inline
def _run_layer(layer: Weights, units: Floats, used: Any) -> int:
    """Return how many weights the layer has."""
    source, width = int(layer[_SOURCE]), int(layer[_SOURCE_WIDTH])
    target, outputs = int(layer[_TARGET]), int(layer[_TARGET_WIDTH])
    inputs, at = units[source : source + width], _HEADER
    n = inputs_above(inputs, -np.inf, used)
    for first in range(target, target + outputs, _BLOCK):
        dense(layer[at:], inputs, used[:n], units[first:], _BLOCK)
        at += (width + 1) * _BLOCK
    activation = int(layer[_ACTIVATION])
    for unit in range(target, target + outputs):
        units[unit] = _activated(units[unit], activation)
    return at


@shared
def _evaluate(state: State, weights: Weights, actions: int, scores: Floats) -> float:
    observation = scratch(LARGEST_OBSERVATION, np.int8)[: int(weights[_INPUTS])]
    units, used = scratch(_UNIT_ROOM, np.float32), scratch(MAX_WIDTH, np.int64)
    write_observation(state, state[PLAYER], observation)
    shift, scale, clip = weights[_HEADER:], weights[_HEADER + _INPUT_ROOM :], weights[_CLIP]
    for index in range(len(observation)):
        units[index] = min(clip, max(-clip, (observation[index] - shift[index]) * scale[index]))
    at = _HEADER + 2 * _INPUT_ROOM
    for _ in range(int(weights[_LAYERS])):
        at += _run_layer(weights[at:], units, used)
    while actions:
        scores[lowest(actions)] = units[int(weights[_LOGITS]) + lowest(actions)]
        actions = without_lowest(actions)
    return units[int(weights[_VALUE])]


_KERNELS = with_policies(_evaluate)
