"""Estimate actions by rollouts in which all seats play alike."""

import numpy as np
from numpy.typing import NDArray

from agents.network.lookahead import ring_position
from agents.network.value_networks import (
    Position,
    after_turn,
    best_capture,
    expected_return,
    is_swept,
    mean_over_draws,
    next_position,
    trained,
)
from agents.search.tree import end_sooner
from fool_env.arrays import Floats, Ints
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
    actions: Ints,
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
    """The ring network plays both seats for a few turns."""

    kinds_of_world = 1
    noise = 0.05

    def __init__(self, root: State) -> None:
        self._root = root

    def __call__(self, actions: Ints, worlds: NDArray[np.uint64]) -> NDArray[np.float64]:
        results = np.empty((len(actions), len(worlds)))
        _try_captures(self._root, actions, worlds, trained("bouts", "ring"), results)
        return results.clip(-1, 1)


def sample_worlds(
    root: State, actions: Ints, worlds: NDArray[np.uint64]
) -> tuple[State, Rng, Ints]:
    """A game for each action in each world: its state, its generator, and the action to play.

    A world is a seed, which deals the cards that the mover has not seen. All actions meet the same
    worlds, so that luck cancels when they are compared. The rows go action by action.
    """
    states, rngs = np.tile(root, (len(worlds), 1)), worlds[:, None].copy()
    redeal_all(0, len(states), states, rngs)
    repeats = len(actions), 1
    return np.tile(states, repeats), np.tile(rngs, repeats), actions.repeat(len(worlds))


class Playouts:
    """One player plays every seat to the end of the game, so the results favour no seat."""

    kinds_of_world = 1
    noise = 1.0

    def __init__(self, root: State, player: Roster) -> None:
        self._root, self._player = end_sooner(root), player

    def __call__(self, actions: Ints, worlds: NDArray[np.uint64]) -> NDArray[np.float64]:
        if len(worlds) == 0:  # A race begins so, to compile the kernels before its clock starts.
            self(actions[:1], np.zeros(1, np.uint64))
            return np.empty((len(actions), 0))
        states, rngs, first_actions = sample_worlds(self._root, actions, worlds)
        for state, action in zip(states, first_actions.tolist(), strict=True):
            play(state, action)
        returns = play_out(self._player, [0] * self._player.rules.players, states, rngs)
        return returns[:, self._root[PLAYER]].astype(np.float64).reshape(len(actions), -1)
