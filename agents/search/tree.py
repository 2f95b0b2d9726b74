"""Monte Carlo tree search over one seat's decisions, against models of its opponents.

A node is what the seat knows, so no line of play can rely on a card that it has not seen.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from agents.network.architecture import Evaluate, best_of
from agents.search.beliefs import Shares, draw_model
from fool_env.arrays import Floats
from fool_env.compiled import (
    ANSWERS,
    DRAWN,
    HANDS,
    HIDDEN,
    IN_RING,
    LEAD,
    LEGAL,
    PENDING,
    PHASE,
    PLAYER,
    PLAYERS,
    QUIET_BOUTS,
    RING,
    STALEMATE_AFTER,
    TAKEN,
    is_over,
    lowest,
    redeal,
    seat_return,
)
from fool_env.engine.bitboards import ACTIONS, without_lowest
from fool_env.engine.chance import Rng, scramble
from fool_env.engine.moves import play
from fool_env.engine.state import DEALT, MAX_PLAYERS, STATE_SIZE, State, copy_state
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import scratch, scratch_rows
from fool_env.players.policies import HANDLE_SIZE, Handle, Weights, ask_policy, is_forced
from fool_env.players.roster import Roster

Keys = NDArray[np.uint64]

# A node has these rows, with an entry for each action. It counts as its own first visit.
_PRIOR, _VISITS, _TOTAL = range(3)
_NODE_SHAPE = (3, ACTIONS + 1)
_ITSELF = ACTIONS

_TREE_SIZE = 1 << 14
_PROBES = 8
_MAX_DEPTH = 64
_MOST_QUIET_BOUTS = 100
_EXPLORATION = 1.0
_PRIOR_TEMPERATURE = 2.0  # A trained policy is too sure of itself to guide a search.
# Each decision of a playout gives this share of the remaining weight to the network's value. That
# damps the noise of final returns, and lets a long playout stop early.
RING_SHARE, BOUT_SHARE, LEAST_WEIGHT = 0.1, 0.15, 0.2


@inline
def _information_set(state: State, seat: int) -> np.uint64:
    key = np.uint64(state[HANDS + seat])
    for word in (RING, DRAWN, LEAD, PENDING, TAKEN, ANSWERS, QUIET_BOUTS, DEALT):
        key = scramble(key) + np.uint64(state[word])
    for other in range(state[PLAYERS]):
        key = scramble(key) + np.uint64(state[HANDS + other] & ~state[HIDDEN])
    return scramble(key + np.uint64(state[LEGAL])) | np.uint64(1)


@inline
def _slot(keys: Keys, key: np.uint64) -> int:
    """Where this node is or can go, or -1 if the tree is full there."""
    for probe in range(_PROBES):
        slot = (np.int64(key >> np.uint64(8)) + probe) & (len(keys) - 1)
        if keys[slot] == key or keys[slot] == 0:
            return int(slot)
    return -1


@inline
def _open_node(node: Floats, legal: int, scores: Floats, value: float) -> None:
    node[:] = 0
    top, total = scores[best_of(legal, scores)], 0.0
    while legal:
        node[_PRIOR, lowest(legal)] = np.exp((scores[lowest(legal)] - top) / _PRIOR_TEMPERATURE)
        total += node[_PRIOR, lowest(legal)]
        legal = without_lowest(legal)
    node[_PRIOR, _ITSELF], node[_VISITS, _ITSELF], node[_TOTAL, _ITSELF] = total, 1, value


@inline
def _select(node: Floats, legal: int, scores: Floats) -> int:
    """The PUCT rule. An untried action is expected to do as the node has done."""
    mean = node[_TOTAL, _ITSELF] / node[_VISITS, _ITSELF]
    exploration = _EXPLORATION * np.sqrt(node[_VISITS, _ITSELF]) / node[_PRIOR, _ITSELF]
    actions = legal
    while actions:
        a = lowest(actions)
        scores[a] = (node[_TOTAL, a] + mean + exploration * node[_PRIOR, a]) / (
            1 + node[_VISITS, a]
        )
        actions = without_lowest(actions)
    return best_of(legal, scores)


@inline
def _to_decision(state: State, seat: int, opponents: Handle, rng: Rng) -> bool:
    """Play until the seat has a choice. False if the game ends first."""
    while not is_over(state):
        if state[PLAYER] == seat and not is_forced(state):
            return True
        play(state, ask_policy(opponents[state[PLAYER]], state, rng))
    return False


@cache
def _kernel_for(evaluate: Evaluate) -> Callable[..., None]:
    """Each architecture has its own."""

    @inline
    def play_out(state: State, seat: int, weights: Weights, opponents: Handle, rng: Rng) -> float:
        """Follow the network, and average its values on the way with the final return."""
        scores = scratch(ACTIONS, np.float32)
        estimate, weight_left, value = 0.0, 1.0, 0.0
        while weight_left > LEAST_WEIGHT and _to_decision(state, seat, opponents, rng):
            value = evaluate(state, weights, state[LEGAL], scores)
            share = weight_left * (RING_SHARE if state[PHASE] == IN_RING else BOUT_SHARE)
            estimate, weight_left = estimate + share * value, weight_left - share
            play(state, best_of(state[LEGAL], scores))
        return estimate + weight_left * (seat_return(state, seat) if is_over(state) else value)

    @kernel
    def simulate(
        state: State,
        seat: int,
        keys: Keys,
        nodes: Floats,
        weights: Weights,
        opponents: Handle,
        rng: Rng,
    ) -> float:
        scores = scratch(ACTIONS, np.float32)
        slots, actions = scratch(_MAX_DEPTH, np.int64), scratch(_MAX_DEPTH, np.int64)
        depth, in_tree = 0, True
        while in_tree and depth < _MAX_DEPTH and _to_decision(state, seat, opponents, rng):
            key = _information_set(state, seat)
            slot = _slot(keys, key)
            if slot < 0:
                break
            in_tree = keys[slot] == key
            if not in_tree:
                keys[slot] = key
                value = evaluate(state, weights, state[LEGAL], scores)
                _open_node(nodes[slot], state[LEGAL], scores, value)
            slots[depth], actions[depth] = slot, _select(nodes[slot], state[LEGAL], scores)
            play(state, actions[depth])
            depth += 1
        result = play_out(state, seat, weights, opponents, rng)
        for step in range(depth):
            for entry in (actions[step], _ITSELF):
                nodes[slots[step], _VISITS, entry] += 1
                nodes[slots[step], _TOTAL, entry] += result
        return result

    @kernel
    def try_actions(
        root: State,
        actions: NDArray[np.int64],
        worlds: Keys,
        tree: tuple[Keys, Floats],
        weights: Weights,
        models: Handle,
        shares: Shares,
        results: NDArray[np.float64],
    ) -> None:
        """Simulate each action in each world: a seed for the unseen cards and the opponents.

        All actions meet the same worlds, so that luck cancels when they are compared.
        """
        state, rng, seat = scratch(STATE_SIZE, np.int64), scratch(1, np.uint64), root[PLAYER]
        opponents = scratch_rows(MAX_PLAYERS, HANDLE_SIZE, np.int64)
        for column in range(len(worlds)):
            rng[0] = ~worlds[column]
            for other in range(len(shares)):
                model = draw_model(shares, other, rng)
                for index in range(HANDLE_SIZE):
                    opponents[other, index] = models[model, index]
            for row in range(len(actions)):
                rng[0] = worlds[column]
                copy_state(root, state)
                redeal(state, seat, rng)
                play(state, actions[row])
                results[row, column] = simulate(state, seat, *tree, weights, opponents, rng)

    return try_actions


def end_sooner(state: State) -> State:
    """A copy in which a stalemate is not far off, since players can pass cards round for ever."""
    state = state.copy()
    state[STALEMATE_AFTER] = min(state[STALEMATE_AFTER], state[QUIET_BOUTS] + _MOST_QUIET_BOUTS)
    return state


class TreeSimulations:
    """One decision's simulations, which grow one tree. The network `evaluate` guides them."""

    noise = 1.0

    def __init__(
        self, root: State, evaluate: Evaluate, weights: Weights, models: Roster, shares: Shares
    ) -> None:
        self._weights = weights
        self._root, self._try_actions = end_sooner(root), _kernel_for(evaluate)
        self._models, self._shares = models, shares
        self._tree = np.zeros(_TREE_SIZE, np.uint64), np.empty((_TREE_SIZE, *_NODE_SHAPE), "f4")

    def __call__(self, actions: NDArray[np.int64], worlds: Keys) -> NDArray[np.float64]:
        results, opponents = (
            np.empty((len(actions), len(worlds))),
            (self._models.handles, self._shares),
        )
        self._try_actions(
            self._root, actions, worlds, self._tree, self._weights, *opponents, results
        )
        return results
