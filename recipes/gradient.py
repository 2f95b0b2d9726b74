"""Backpropagation through `master`'s network.

It is a kernel, so that training and play share one forward pass.
"""

import numpy as np

from agents.network.afterstates import Position
from agents.network.value_inputs import MOST_USED, list_hand_rows, list_players, list_table_rows
from agents.network.value_network import (
    AT_HEAD,
    AT_NARROW,
    JOINED,
    LINEAR,
    NARROW,
    OUT,
    WIDE,
    cards_in_play,
    chance_of,
    hidden_layers,
    output,
)
from fool_env.arrays import Floats, Ints
from fool_env.engine.state import HANDS, MAX_PLAYERS, PLAYERS
from fool_env.jit import float_kernel, inline, kernel
from fool_env.jit.intrinsics import scratch


@float_kernel
def _add(target: Floats, source: Floats, factor: float, size: int) -> None:
    for index in range(size):
        target[index] += np.float32(factor) * source[index]


@float_kernel
def _dot(first: Floats, second: Floats, size: int) -> float:
    total = np.float32(0)
    for index in range(size):
        total += first[index] * second[index]
    return float(total)


@inline
def _through_output(
    place: int, target: float, narrow: Floats, weights: Floats, gradient: Floats, slopes: Floats
) -> None:
    error, at = chance_of(output(narrow, weights, place)) - target, AT_HEAD + place * NARROW
    _add(gradient[at:], narrow, error, NARROW)
    _add(slopes, weights[at:], error, NARROW)


@inline
def _through_narrow(slopes: Floats, weights: Floats, gradient: Floats, wide: Floats) -> None:
    """Replace each unit of `wide` by its slope."""
    _add(gradient[AT_NARROW:], slopes, 1.0, NARROW)
    for unit in range(len(wide)):
        if wide[unit] > 0:
            at = AT_NARROW + (unit + 1) * NARROW
            _add(gradient[at:], slopes, wide[unit], NARROW)
            wide[unit] = _dot(weights[at:], slopes, NARROW)
        else:
            wide[unit] = 0


@inline
def _through_wide(position: Position, seats: Ints, slopes: Floats, gradient: Floats) -> None:
    used, in_play = scratch(MOST_USED, np.int64), cards_in_play(position)
    shared_rows = list_table_rows(position, in_play, used)
    for place in range(len(seats)):
        ours = slopes[place * WIDE :]
        _add(gradient, ours, 1.0, WIDE)
        for row in used[: list_hand_rows(position, seats, place, in_play, used, shared_rows)]:
            _add(gradient[(row + 1) * WIDE :], ours, 1.0, WIDE)


@kernel
def add_gradient(
    positions: Position, targets: Floats, chosen: Ints, weights: Floats, gradient: Floats
) -> None:
    """Of the cross-entropy of the chosen positions, for the weights of their stage."""
    room, wide = scratch(MAX_PLAYERS, np.int64), scratch(JOINED, np.float32)
    narrow, slopes = scratch(NARROW, np.float32), scratch(NARROW, np.float32)
    for index in chosen:
        position, target = positions[index], targets[index]
        seats = room[: list_players(position, room)]
        hidden_layers(position, seats, weights, wide, narrow)
        slopes[:] = 0
        for place in range(len(seats)):
            _through_output(place, target[seats[place]], narrow, weights, gradient, slopes)
        if len(seats) < position[PLAYERS]:
            seat = 0
            while position[HANDS + seat]:
                seat += 1
            _through_output(OUT, target[seat], narrow, weights, gradient, slopes)
        for unit in range(LINEAR, NARROW):
            slopes[unit] *= narrow[unit] > 0
        _through_narrow(slopes, weights, gradient, wide[: len(seats) * WIDE])
        _through_wide(position, seats, wide, gradient)
