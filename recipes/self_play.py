"""Games of `master`'s network against itself, as afterstates and their TD(λ) targets."""

import numpy as np

from agents.network.afterstates import (
    Position,
    after_bout,
    after_capture,
    start_of_turn,
)
from agents.network.lookahead import (
    MOST_LEADS,
    NO_VALUE,
    best_capture,
    best_defence,
    mean_over_draws,
    value_leads,
)
from agents.network.value_network import chance_of, odds_of, stage_of, value_seats
from agents.tactics import list_defences, play_turn
from fool_env.arrays import Floats, Ints
from fool_env.engine.chance import Rng, random_below, random_fraction, random_member
from fool_env.engine.dealing import deal
from fool_env.engine.moves import holders, play
from fool_env.engine.state import (
    ATTACKER,
    DEFENDER,
    HANDS,
    IN_RING,
    LEGAL,
    MAX_PLAYERS,
    NOBODY,
    PHASE,
    PLAYER,
    PLAYERS,
    STATE_SIZE,
    State,
    copy_state,
    is_over,
)
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import scratch, scratch_rows

LONGEST_GAME = 128

_LAMBDA = 0.5
_EXPLORATION = 0.04
# The targets allow for so many random leads, and as many random defences. Without them all lost
# positions look alike, and `master` is the fool against `greedy` in 13% of games instead of 10%.
_SLIPS = 0.04
_RINGS_STUDIED = 0.5  # A game has more turns in the ring than open bouts, and they cost as much.
_AS_GOOD_AS_DECIDED, _RESIGNING = 4.5, 0.4  # The log-odds, and the chance to stop there.
_ROOM_FOR_DEFENCES = 1024


@inline
def _write_chances(odds: Floats, players: int, chances: Floats) -> None:
    for seat in range(players):
        chances[seat] = chance_of(odds[seat])


@kernel
def _play_ring_turn(state: State, weights: Floats, rng: Rng, after: Position) -> bool:
    """Return whether the move was the network's own."""
    position, odds = scratch(STATE_SIZE, np.int64), scratch(MAX_PLAYERS, np.float32)
    start_of_turn(state, state[PLAYER], position)
    best = action = best_capture(position, weights, odds)
    if random_fraction(rng) < 2 * _EXPLORATION:
        action = random_member(rng, state[LEGAL])
    after_capture(position, action, after)
    play(state, action)
    return action == best


@inline
def _any_defence(state: State, lead: int, rng: Rng) -> int:
    defences = scratch(_ROOM_FOR_DEFENCES, np.int64)
    listed = list_defences(state[HANDS + state[DEFENDER]], lead, defences)
    return defences[random_below(rng, listed)] if listed > 0 else lead


@kernel
def _play_bout(
    state: State, viewer: int, weights: Floats, rng: Rng, after: Position, target: Floats
) -> bool:
    """Write the viewer's chances after this bout. Return whether the best moves were played."""
    position, odds = scratch(STATE_SIZE, np.int64), scratch(MAX_PLAYERS, np.float32)
    leads, values = scratch(MOST_LEADS, np.int64), scratch(MOST_LEADS, np.float32)
    start_of_turn(state, state[ATTACKER], position)
    listed = value_leads(position, 0, weights, leads, values)
    best, other = leads[0], leads[random_below(rng, listed)]
    start_of_turn(state, state[DEFENDER], position)
    # The best moves, a random lead, and a random defence.
    bouts = (
        (best, best_defence(position, best, best, 0, NO_VALUE, weights)[2]),
        (other, best_defence(position, other, other, 0, NO_VALUE, weights)[2]),
        (best, _any_defence(state, best, rng)),
    )
    start_of_turn(state, viewer, position)
    target[:] = 0
    for index in range(len(bouts)):
        after_bout(position, bouts[index][0], bouts[index][1], after)
        value_seats(after, weights, odds)
        for seat in range(state[PLAYERS]):
            target[seat] += (_SLIPS if index else 1 - 2 * _SLIPS) * chance_of(odds[seat])
    chance = random_fraction(rng)
    lead, defence = bouts[0 if chance > 2 * _EXPLORATION else 1 + (chance > _EXPLORATION)]
    after_bout(position, lead, defence, after)
    play_turn(state, lead)
    play_turn(state, defence)
    return lead == best and defence == bouts[0][1]


@kernel
def _play_game(
    state: State, weights: Floats, rng: Rng, positions: Position, targets: Floats
) -> int:
    """Return the number of positions. They are what one seat, drawn by lot, knows."""
    after, odds = scratch(STATE_SIZE, np.int64), scratch(MAX_PLAYERS, np.float32)
    priors = scratch_rows(LONGEST_GAME, MAX_PLAYERS, np.float32)
    is_own, n = scratch(LONGEST_GAME, np.int64), 0
    viewer = random_below(rng, state[PLAYERS])
    _play_ring_turn(state, weights, rng, after)
    if random_fraction(rng) > _RINGS_STUDIED:
        while state[PHASE] == IN_RING:
            _play_ring_turn(state, weights, rng, after)
    while not is_over(after) and n < LONGEST_GAME:
        step, n = n, n + 1
        copy_state(after, positions[step])
        value_seats(after, weights, odds)
        _write_chances(odds, state[PLAYERS], priors[step])
        if state[PHASE] == IN_RING:
            mean_over_draws(after, weights, targets[step])
            is_own[step] = _play_ring_turn(state, weights, rng, after)
            continue
        attacker, are_two = state[ATTACKER], holders(state) == 2
        is_own[step] = _play_bout(state, viewer, weights, rng, after, targets[step])
        is_decided = are_two and abs(odds_of(targets[step, attacker])) > _AS_GOOD_AS_DECIDED
        if is_decided and random_fraction(rng) < _RESIGNING:
            break
    # Each one-step target gets a share of the next one's TD error, unless a random move led there.
    for step in range(n - 2, -1, -1):
        for seat in range(state[PLAYERS]):
            error = targets[step + 1, seat] - priors[step + 1, seat]
            targets[step, seat] += _LAMBDA * is_own[step] * error
    return n


@kernel
def play_games(
    tables: State, weights: Floats, rng: Rng, positions: Position, targets: Floats, stages: Ints
) -> int:
    """Play under the rules of each blank state in turn, until the arrays are nearly full.

    Return the number of positions. A target is the chance of each seat.
    """
    n = 0
    for game in range(len(tables)):
        if n + LONGEST_GAME > len(positions):
            break
        deal(tables[game], rng, NOBODY)
        n += _play_game(tables[game], weights, rng, positions[n:], targets[n:])
    for index in range(n):
        stages[index] = stage_of(positions[index])
    return n
