"""The card scorer: it sums up the position, and scores each legal action by the same layers."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from itertools import accumulate
from typing import Any, ClassVar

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
from agents.network.comparisons import compare_action, compare_position
from agents.network.dense import LANES, aligned, dense, inputs_above
from agents.network.feature_names import (
    ACTION,
    COMPARED_ACTION,
    COMPARED_POSITION,
    POSITION,
    Blocks,
    names,
)
from agents.network.features import (
    BOARDS_SIZE,
    Setting,
    describe_action,
    describe_position,
    read_boards,
    setting_of,
)
from fool_env.arrays import Bytes, Flags, Floats, Tensors
from fool_env.engine.bitboards import ACTIONS, without_lowest
from fool_env.engine.state import DECK, PLAYER, PLAYERS, REFILL, State
from fool_env.errors import whole_number
from fool_env.jit import float_kernel, kernel, shared
from fool_env.jit.intrinsics import gather, lowest, scratch
from fool_env.observation import observation_length, write_observation
from fool_env.players.policies import Weights
from fool_env.rules import Rules

Kernel = Callable[..., Any]

_SMALLEST_OBSERVATION = observation_length(2, True)
_PER_PLAYER = observation_length(3, True) - _SMALLEST_OBSERVATION


class FeatureSet:
    """The kernels that describe a position and an action, and the lengths of what they write."""

    def __init__(
        self, of_position: Kernel, of_action: Kernel, position: Blocks, action: Blocks
    ) -> None:
        self.of_position, self.of_action = of_position, of_action
        self.position_size, self.action_size = len(names(position)), len(names(action))

        @kernel
        def describe_batch(
            observations: Bytes, masks: Flags, setting: Setting, positions: Floats, actions: Floats
        ) -> None:
            boards, row = scratch(BOARDS_SIZE, np.int64), 0
            for game in range(len(observations)):
                read_boards(observations[game], setting, boards)
                of_position(observations[game], setting, boards, positions[game])
                legal = gather(masks[game], 0, ACTIONS)
                while legal:
                    of_action(boards, lowest(legal), actions[row])
                    legal = without_lowest(legal)
                    row += 1

        self._describe_batch = describe_batch

    def describe(self, observations: Bytes, masks: Flags, rules: Rules) -> tuple[Floats, Floats]:
        """A row for each game, and one for each legal action. The arrays must fit the rules."""
        positions = np.empty((len(masks), self.position_size), np.float32)
        actions = np.empty((np.count_nonzero(masks), self.action_size), np.float32)
        self._describe_batch(observations, masks, setting_of(rules), positions, actions)
        return positions, actions


BASIC = FeatureSet(describe_position, describe_action, POSITION, ACTION)
COMPARED = FeatureSet(compare_position, compare_action, COMPARED_POSITION, COMPARED_ACTION)


@dataclass(frozen=True)
class CardScorer(CompiledArchitecture):
    """The widths of its four hidden layers. The defaults are those of `ppo`."""

    name = "card-scorer-1"
    features: ClassVar[FeatureSet] = BASIC
    memory: ClassVar[bool] = True  # Its features need the slices of memory.
    position: int = 128
    summary: int = 96
    action: int = 64
    blend: int = 32

    def __post_init__(self) -> None:
        for layer, width in asdict(self).items():
            object.__setattr__(self, layer, whole_number(layer, width, 1, MAX_WIDTH))

    def layers(self) -> dict[str, tuple[int, int]]:
        """Inputs and outputs, in the order of the flat weights."""
        return {
            "position": (self.features.position_size, self.position),
            "summary": (self.position, self.summary),
            "context": (self.summary, self.action),
            "action": (self.features.action_size, self.action),
            "blend": (self.action, self.blend),
            "score": (self.blend, 1),
            "value": (self.summary, 1),
        }

    def _padded(self) -> "CardScorer":
        return type(self)(*(rounded_up(width, LANES) for width in asdict(self).values()))

    def shapes(self, rules: Rules) -> Shapes:
        return linear_shapes(self.layers())

    def flat_weights(self, tensors: Tensors) -> Weights:
        return aligned(
            [
                layer_rows(tensors[f"{name}.weight"], tensors[f"{name}.bias"], *size)
                for name, size in self._padded().layers().items()
            ]
        )

    def kernels(self) -> Kernels:
        return _kernels(self)


@dataclass(frozen=True)
class ComparingScorer(CardScorer):
    """With inputs that compare two hands card by card."""

    name = "card-scorer-2"
    features: ClassVar[FeatureSet] = COMPARED
    position: int = 192
    summary: int = 128
    action: int = 96
    blend: int = 48


@float_kernel
def _head(layer: Weights, x: Floats) -> float:
    total = layer[0]
    for index in range(len(x)):
        total += max(x[index], np.float32(0)) * layer[1 + index]
    return total


@cache
def _kernels(architecture: CardScorer) -> Kernels:
    """Each set of sizes is compiled for itself, since `dense` takes its width as a constant."""
    padded = architecture._padded()
    n_wide, n_summary, n_joint, n_narrow = asdict(padded).values()
    features = architecture.features
    n_position, n_action = features.position_size, features.action_size
    of_position, of_action = features.of_position, features.of_action
    n_used = max(n_position, n_wide, n_summary, n_joint)
    at_position, at_summary, at_context, at_action, at_blend, at_score, at_value, _ = accumulate(
        ((inputs + 1) * outputs for inputs, outputs in padded.layers().values()), initial=0
    )

    @shared
    def evaluate(state: State, weights: Weights, actions: int, scores: Floats) -> float:
        players = state[PLAYERS]
        setting = players, state[DECK], state[REFILL] != 0
        size = _SMALLEST_OBSERVATION + (players - 2) * _PER_PLAYER
        observation = scratch(LARGEST_OBSERVATION, np.int8)[:size]
        boards, used = scratch(BOARDS_SIZE, np.int64), scratch(n_used, np.int64)
        position = scratch(n_position, np.float32)
        action = scratch(n_action, np.float32)
        wide, summary = scratch(n_wide, np.float32), scratch(n_summary, np.float32)
        context, joint = scratch(n_joint, np.float32), scratch(n_joint, np.float32)
        narrow = scratch(n_narrow, np.float32)

        write_observation(state, state[PLAYER], observation)
        read_boards(observation, setting, boards)
        of_position(observation, setting, boards, position)
        n = inputs_above(position, -np.inf, used)
        dense(weights[at_position:], position, used[:n], wide, n_wide)
        n = inputs_above(wide, 0, used)
        dense(weights[at_summary:], wide, used[:n], summary, n_summary)
        n = inputs_above(summary, 0, used)
        dense(weights[at_context:], summary, used[:n], context, n_joint)
        while actions:
            of_action(boards, lowest(actions), action)
            n = inputs_above(action, -np.inf, used)
            dense(weights[at_action:], action, used[:n], joint, n_joint)
            for unit in range(n_joint):
                joint[unit] += context[unit]
            n = inputs_above(joint, 0, used)
            dense(weights[at_blend:], joint, used[:n], narrow, n_narrow)
            scores[lowest(actions)] = _head(weights[at_score:], narrow)
            actions = without_lowest(actions)
        return _head(weights[at_value:], summary)

    return with_policies(evaluate)
