"""Estimate actions by rollouts in which all seats play alike."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from agents.network.afterstates import UNSEEN, after_capture, after_draw, start_of_turn
from agents.network.architecture import Evaluate, draw_from
from agents.network.lookahead import best_capture, mean_over_draws
from agents.network.value_network import chance_of, expected_return, trained, value_seats
from agents.search.tree import BOUT_SHARE, LEAST_WEIGHT, RING_SHARE, end_sooner
from fool_env.arrays import Floats, Ints
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.chance import Rng, random_member
from fool_env.engine.moves import play, seat_return
from fool_env.engine.state import (
    IN_RING,
    LEGAL,
    MAX_PLAYERS,
    PHASE,
    PLAYER,
    PLAYERS,
    STATE_SIZE,
    State,
    is_over,
)
from fool_env.envs.stepping import redeal_all
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import lowest, scratch
from fool_env.players.loop import play_out
from fool_env.players.policies import Weights, is_forced
from fool_env.players.roster import Roster

_TURNS = 4  # Longer rollouts add more noise than they remove of the network's error.


@kernel
def _roll_out_ring(root: State, action: int, weights: Floats, rng: Rng) -> float:
    """The network's value for the mover, plus each turn's correction by the mean over the draws."""
    seat, drawn, after = root[PLAYER], scratch(STATE_SIZE, np.int64), scratch(STATE_SIZE, np.int64)
    odds, means = scratch(MAX_PLAYERS, np.float32), scratch(MAX_PLAYERS, np.float32)
    start_of_turn(root, seat, drawn)
    after_capture(drawn, action, after)
    value_seats(after, weights, odds)
    total = chance_of(odds[seat])
    for _ in range(_TURNS):
        if after[PHASE] != IN_RING:
            break
        mean_over_draws(after, weights, means)
        total += means[seat] - chance_of(odds[seat])
        after_draw(after, random_member(rng, after[UNSEEN]), drawn)
        after_capture(drawn, best_capture(drawn, weights, odds), after)
    return expected_return(root, total)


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
        for column in range(len(worlds)):
            rng[0] = worlds[column]
            results[row, column] = _roll_out_ring(root, actions[row], weights, rng)


class RingRollouts:
    """The network of `master` plays every seat for a few turns."""

    noise = 0.05

    def __init__(self, root: State) -> None:
        self._root = root

    def __call__(self, actions: Ints, worlds: NDArray[np.uint64]) -> NDArray[np.float64]:
        results = np.empty((len(actions), len(worlds)))
        _try_captures(self._root, actions, worlds, trained(), results)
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


@cache
def _rollouts_for(evaluate: Evaluate) -> Callable[..., None]:
    """Each architecture has its own kernel."""

    @kernel
    def roll_out(state: State, seat: int, weights: Weights, rng: Rng) -> float:
        """For each seat, average the network's values at its decisions with its final return."""
        players, scores = state[PLAYERS], scratch(ACTIONS, np.float32)
        estimates, latest = scratch(MAX_PLAYERS, np.float64), scratch(MAX_PLAYERS, np.float64)
        weights_left = scratch(MAX_PLAYERS, np.float64)
        estimates[:], weights_left[:] = 0, 1
        unfinished = players
        while unfinished and not is_over(state):
            mover, actions = state[PLAYER], state[LEGAL]
            if is_forced(state):
                play(state, lowest(actions))
                continue
            latest[mover] = evaluate(state, weights, actions, scores)
            left = weights_left[mover]
            share = left * (RING_SHARE if state[PHASE] == IN_RING else BOUT_SHARE)
            estimates[mover] += share * latest[mover]
            weights_left[mover] -= share
            unfinished -= left > LEAST_WEIGHT >= weights_left[mover]
            play(state, draw_from(actions, scores, rng))
        for each in range(players):
            if is_over(state):
                estimates[each] += weights_left[each] * seat_return(state, each)
            else:
                estimates[each] += weights_left[each] * latest[each]
                weights_left[each] = 0
        return _without_optimism(estimates[:players], weights_left, seat)

    @kernel
    def roll_out_each(
        states: State, rngs: Rng, actions: Ints, weights: Weights, results: NDArray[np.float64]
    ) -> None:
        for row in range(len(states)):
            seat = states[row, PLAYER]
            play(states[row], actions[row])
            results[row] = roll_out(states[row], seat, weights, rngs[row])

    return roll_out_each


@inline
def _without_optimism(
    estimates: NDArray[np.float64], exact: NDArray[np.float64], seat: int
) -> float:
    """Returns sum to zero, but a network that has learnt against weaker players expects more.

    Each seat gives up the excess in proportion to the part of its estimate that is not `exact`.
    """
    excess = guessed = 0.0
    for each in range(len(estimates)):
        excess += estimates[each]
        guessed += 1 - exact[each]
    return estimates[seat] - excess * (1 - exact[seat]) / guessed if guessed else estimates[seat]


class NetworkRollouts:
    """A compiled network draws the moves of every seat, and its values damp the noise."""

    noise = 1.0

    def __init__(self, root: State, evaluate: Evaluate, weights: Weights) -> None:
        self._root, self._weights = end_sooner(root), weights
        self._roll_out_each = _rollouts_for(evaluate)

    def __call__(self, actions: Ints, worlds: NDArray[np.uint64]) -> NDArray[np.float64]:
        results = np.empty(len(actions) * len(worlds))
        self._roll_out_each(*sample_worlds(self._root, actions, worlds), self._weights, results)
        return results.reshape(len(actions), len(worlds))


class Playouts:
    """A player that kernels cannot call plays every seat to the end, in all the worlds at once.

    A compiled network gets `NetworkRollouts`. For a card scorer with two players and a
    refill, those are 2.5 times as fast, and have a quarter of the standard deviation.
    """

    noise = 1.0

    def __init__(self, root: State, player: Roster) -> None:
        self._root, self._player = end_sooner(root), player

    def __call__(self, actions: Ints, worlds: NDArray[np.uint64]) -> NDArray[np.float64]:
        if len(worlds) == 0:
            return np.empty((len(actions), 0))
        states, rngs, first_actions = sample_worlds(self._root, actions, worlds)
        for state, action in zip(states, first_actions.tolist(), strict=True):
            play(state, action)
        returns = play_out(self._player, [0] * self._player.rules.players, states, rngs)
        return returns[:, self._root[PLAYER]].astype(np.float64).reshape(len(actions), -1)
