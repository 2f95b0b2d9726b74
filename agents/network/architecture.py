"""What the compiled networks share. They play without PyTorch, and inside other kernels."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from fool_env.arrays import Flags, Floats, Tensors
from fool_env.engine.bitboards import ACTIONS, without_lowest
from fool_env.engine.chance import Rng, random_fraction
from fool_env.engine.state import LEGAL, MAX_PLAYERS, State
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import lowest, scratch
from fool_env.observation import observation_length
from fool_env.players.policies import Policy, Weights
from fool_env.rules import Rules

Evaluate = Callable[[State, Weights, int, Floats], float]
"""A kernel that writes the logits of a set of actions, and returns the value for the mover."""

Shapes = dict[str, tuple[int, ...]]

MAX_WIDTH = 4096
LARGEST_OBSERVATION = observation_length(MAX_PLAYERS, True)


class Kernels(NamedTuple):
    evaluate: Evaluate
    best_policy: Policy
    sampling_policy: Policy


def rounded_up(width: int, multiple: int) -> int:
    return width + (-width % multiple)


def layer_rows(weight: Floats, bias: Floats, inputs: int, outputs: int) -> Floats:
    """As `dense` reads a layer: the biases, then a row for each input. Zeros fill it up."""
    rows = np.zeros((inputs + 1, outputs), np.float32)
    rows[0, : len(bias)] = bias
    rows[1 : 1 + weight.shape[1], : len(bias)] = weight.T
    return rows


def softmax(logits: NDArray[Any], masks: Flags) -> NDArray[np.float64]:
    """For one position or for rows of them. An illegal action gets exactly 0."""
    scores = np.where(masks, np.nan_to_num(logits).astype(np.float64), -np.inf)
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def clamped(value: float) -> float:
    """A network's value, within the range of returns."""
    return min(1.0, max(-1.0, float(value)))


@inline
def best_of(actions: int, scores: Floats) -> int:
    """Always one of `actions`, whatever the scores are."""
    best = lowest(actions)
    while actions:
        best = lowest(actions) if scores[lowest(actions)] > scores[best] else best
        actions = without_lowest(actions)
    return best


@inline
def draw_from(actions: int, scores: Floats, rng: Rng) -> int:
    """Draw one of `actions` from the softmax, by adding Gumbel noise to the logits in place."""
    left = actions
    while left:
        scores[lowest(left)] -= np.log(-np.log(random_fraction(rng)))
        left = without_lowest(left)
    return best_of(actions, scores)


def with_policies(evaluate: Evaluate) -> Kernels:
    @kernel
    def best_policy(state: State, rng: Rng, weights: Weights) -> int:
        scores = scratch(ACTIONS, np.float32)
        evaluate(state, weights, state[LEGAL], scores)
        return best_of(state[LEGAL], scores)

    @kernel
    def sampling_policy(state: State, rng: Rng, weights: Weights) -> int:
        scores = scratch(ACTIONS, np.float32)
        evaluate(state, weights, state[LEGAL], scores)
        return draw_from(state[LEGAL], scores, rng)

    return Kernels(evaluate, best_policy, sampling_policy)


class Compiled(Protocol):
    """What a player needs of an architecture."""

    def kernels(self) -> Kernels: ...


class CompiledArchitecture(ABC):
    """A frozen dataclass of sizes. Models depend on it, so a change needs a new `name`."""

    name: ClassVar[str]

    @abstractmethod
    def shapes(self, rules: Rules) -> Shapes:
        """Of the tensors, by the names that PyTorch gives them."""

    @abstractmethod
    def flat_weights(self, tensors: Tensors) -> Weights:
        """The tensors as the kernels read them."""

    @abstractmethod
    def kernels(self) -> Kernels: ...


def linear_shapes(layers: dict[str, tuple[int, int]]) -> Shapes:
    """From the inputs and outputs of each layer."""
    shapes: Shapes = {}
    for name, (inputs, outputs) in layers.items():
        shapes |= {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}
    return shapes
