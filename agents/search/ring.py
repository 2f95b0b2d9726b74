"""Rollouts of the ring between two players, with the luck of the draws taken out."""

import numpy as np
from numpy.typing import NDArray

from agents.afterstates.choices import ring_position
from agents.afterstates.network import Floats, expected_return, trained
from agents.afterstates.ring import (
    Position,
    after_turn,
    best_capture,
    is_swept,
    mean_over_draws,
    next_position,
)
from fool_env.engine.bitboards import ALL_CARDS
from fool_env.engine.chance import Rng, random_member
from fool_env.engine.intrinsics import scratch
from fool_env.engine.jit import inline, kernel
from fool_env.engine.state import DRAWN, State

_TURNS = 4  # Longer rollouts add more noise than they remove of the network's error.


@inline
def _roll_out(position: Position, weights: Floats, rng: Rng) -> float:
    """The return of the player who has just moved.

    It is the network's value, plus each turn's correction by the exact average over the draws.
    """
    value = expected_return(after_turn(position, weights))
    total, sign = value, 1.0
    for _ in range(_TURNS):
        if is_swept(position):
            break
        total -= sign * (mean_over_draws(position, weights) + value)
        drawn = 1 << random_member(rng, position[4])
        odds, captured = best_capture(position, drawn, weights)
        position, value, sign = (
            next_position(position, drawn, captured),
            expected_return(odds),
            -sign,
        )
    return total


@kernel
def _try_captures(
    root: State,
    actions: NDArray[np.int64],
    worlds: NDArray[np.uint64],
    weights: Floats,
    results: NDArray[np.float64],
) -> None:
    rng = scratch(1, np.uint64)
    for row in range(len(actions)):
        position = next_position(ring_position(root), root[DRAWN], (1 << actions[row]) & ALL_CARDS)
        for column in range(len(worlds)):
            rng[0] = worlds[column]
            results[row, column] = _roll_out(position, weights, rng)


class RingRollouts:
    kinds_of_world = 1
    noise = 0.05

    def __init__(self, root: State) -> None:
        self._root = root

    def __call__(
        self, actions: NDArray[np.int64], worlds: NDArray[np.uint64]
    ) -> NDArray[np.float64]:
        results = np.empty((len(actions), len(worlds)))
        _try_captures(self._root, actions, worlds, trained("bouts", "ring"), results)
        return results.clip(-1, 1)
