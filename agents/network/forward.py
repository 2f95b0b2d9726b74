"""The network's forward pass as kernels, so that it plays without PyTorch, and inside them."""

from itertools import accumulate
from typing import Any

import numpy as np

from agents.dense import dense
from agents.network.features import (
    ACTION_FEATURES,
    POSITION_FEATURES,
    SCENE_SIZE,
    Floats,
    describe_action,
    describe_position,
    read_scene,
)
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.chance import Rng, random_fraction
from fool_env.engine.intrinsics import lowest, scratch
from fool_env.engine.jit import float_kernel, inline, kernel, shared
from fool_env.engine.policies import Weights
from fool_env.engine.state import DECK, LEGAL, MAX_PLAYERS, PLAYER, PLAYERS, REFILL, State
from fool_env.observation import observation_size, write_observation

_WIDE, _SUMMARY, _JOINT, _NARROW = 128, 96, 64, 32

LAYERS = {
    "position": (POSITION_FEATURES, _WIDE),
    "summary": (_WIDE, _SUMMARY),
    "context": (_SUMMARY, _JOINT),
    "action": (ACTION_FEATURES, _JOINT),
    "blend": (_JOINT, _NARROW),
    "score": (_NARROW, 1),
    "value": (_SUMMARY, 1),
}
"""Inputs and outputs. In the flat weights each layer has its biases, then a row for each input."""

_POSITION, _TO_SUMMARY, _CONTEXT, _ACTION, _BLEND, _SCORE, _VALUE, WEIGHT_COUNT = accumulate(
    ((inputs + 1) * outputs for inputs, outputs in LAYERS.values()), initial=0
)
_SMALLEST_OBSERVATION = observation_size(2, True)
_PER_PLAYER = observation_size(3, True) - _SMALLEST_OBSERVATION
_LARGEST_OBSERVATION = observation_size(MAX_PLAYERS, True)


@inline
def _above(x: Floats, floor: float, used: Any) -> int:
    """List the non-zero inputs above `floor`. With a floor of 0, skipping the rest is a ReLU."""
    n = 0
    for index in range(len(x)):
        used[np.uint64(n)] = index
        n += (x[index] > floor) & (x[index] != 0)
    return n


@float_kernel
def _head(layer: Weights, x: Floats) -> float:
    total = layer[0]
    for index in range(len(x)):
        total += max(x[index], np.float32(0)) * layer[1 + index]
    return total


@shared
def evaluate(state: State, weights: Weights, actions: int, scores: Floats) -> float:
    """Write the logits of these actions, and return the value for the player to move."""
    players = state[PLAYERS]
    setting = players, state[DECK], state[REFILL] != 0
    size = _SMALLEST_OBSERVATION + (players - 2) * _PER_PLAYER
    observation = scratch(_LARGEST_OBSERVATION, np.int8)[:size]
    scene, used = scratch(SCENE_SIZE, np.int64), scratch(POSITION_FEATURES, np.int64)
    position, action = scratch(POSITION_FEATURES, np.float32), scratch(ACTION_FEATURES, np.float32)
    wide, summary = scratch(_WIDE, np.float32), scratch(_SUMMARY, np.float32)
    context, joint = scratch(_JOINT, np.float32), scratch(_JOINT, np.float32)
    narrow = scratch(_NARROW, np.float32)

    write_observation(state, state[PLAYER], observation)
    read_scene(observation, setting, scene)
    describe_position(observation, setting, scene, position)
    dense(weights[_POSITION:], position, used[: _above(position, -np.inf, used)], wide, _WIDE)
    dense(weights[_TO_SUMMARY:], wide, used[: _above(wide, 0, used)], summary, _SUMMARY)
    dense(weights[_CONTEXT:], summary, used[: _above(summary, 0, used)], context, _JOINT)
    while actions:
        describe_action(scene, lowest(actions), action)
        dense(weights[_ACTION:], action, used[: _above(action, -np.inf, used)], joint, _JOINT)
        for unit in range(_JOINT):
            joint[unit] += context[unit]
        dense(weights[_BLEND:], joint, used[: _above(joint, 0, used)], narrow, _NARROW)
        scores[lowest(actions)] = _head(weights[_SCORE:], narrow)
        actions &= actions - 1
    return _head(weights[_VALUE:], summary)


@inline
def best_of(actions: int, scores: Floats) -> int:
    """Always one of `actions`, whatever the scores are."""
    best = lowest(actions)
    while actions:
        best = lowest(actions) if scores[lowest(actions)] > scores[best] else best
        actions &= actions - 1
    return best


@kernel
def best_policy(state: State, rng: Rng, weights: Weights) -> int:
    scores = scratch(ACTIONS, np.float32)
    evaluate(state, weights, state[LEGAL], scores)
    return best_of(state[LEGAL], scores)


@kernel
def sampling_policy(state: State, rng: Rng, weights: Weights) -> int:
    """Draw from the softmax, by adding Gumbel noise to the logits."""
    scores, actions = scratch(ACTIONS, np.float32), state[LEGAL]
    evaluate(state, weights, actions, scores)
    while actions:
        scores[lowest(actions)] -= np.log(-np.log(random_fraction(rng)))
        actions &= actions - 1
    return best_of(state[LEGAL], scores)
