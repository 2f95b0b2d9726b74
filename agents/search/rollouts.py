"""Judge actions by playing on: in the ring of two players, or with any player in every seat."""

import numpy as np
from numpy.typing import NDArray

from agents.network.lookahead import ring_position
from agents.network.ring_values import (
    Position,
    after_turn,
    best_capture,
    is_swept,
    mean_over_draws,
    next_position,
)
from agents.network.values import expected_return, trained
from agents.search.tree import end_sooner
from fool_env.arrays import Floats
from fool_env.engine.bitboards import ALL_CARDS
from fool_env.engine.chance import Rng, random_member
from fool_env.engine.moves import play
from fool_env.engine.state import DRAWN, PLAYER, State
from fool_env.envs.stepping import redeal_all
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import scratch
from fool_env.players.loop import play_out
from fool_env.players.roster import Roster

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


class Playouts:
    """The network plays every seat, in all the worlds at once."""

    kinds_of_world = 1
    noise = 1.0

    def __init__(self, root: State, network: Roster) -> None:
        self._root, self._network = end_sooner(root), network

    def __call__(
        self, actions: NDArray[np.int64], worlds: NDArray[np.uint64]
    ) -> NDArray[np.float64]:
        if len(worlds) == 0:
            return np.empty((len(actions), 0))
        states, rngs = np.tile(self._root, (len(worlds), 1)), worlds[:, None].copy()
        redeal_all(0, len(states), states, rngs)
        states, rngs = np.tile(states, (len(actions), 1)), np.tile(rngs, (len(actions), 1))
        for state, action in zip(states, actions.repeat(len(worlds)).tolist(), strict=True):
            play(state, action)
        returns = play_out(self._network, [0] * self._network.rules.players, states, rngs)
        return returns[:, self._root[PLAYER]].astype(np.float64).reshape(len(actions), -1)
