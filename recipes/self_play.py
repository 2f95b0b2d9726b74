"""Games of the afterstate networks against themselves, as inputs and TD(λ) targets."""

import numpy as np

from agents.network.lookahead import MOST_LEADS, best_defence, value_leads
from agents.network.value_networks import (
    CERTAIN,
    Position,
    best_capture,
    bout_odds,
    expected_return,
    is_swept,
    list_bout_rows,
    list_ring_rows,
    mean_over_draws,
    next_position,
    ring_odds,
)
from agents.tactics import left_after_run, list_defences
from fool_env.arrays import Floats, Ints
from fool_env.engine.bitboards import only_lowest, victims, without_lowest
from fool_env.engine.chance import Rng, random_fraction
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import count, lowest, scratch

LONGEST_GAME = 48
UNUSED = -1  # Fills up a position's list of rows.

_LAMBDA = 0.5
_EXPLORATION = 0.05
_AS_GOOD_AS_DECIDED, _RESIGNING = 4.5, 0.4  # The log-odds, and the chance to stop there.
_ROOM_FOR_DEFENCES = 1 << 14


@inline
def _below(n: int, rng: Rng) -> int:
    return int(random_fraction(rng) * n)


@inline
def _any_card(cards: int, rng: Rng) -> int:
    for _ in range(_below(count(cards), rng)):
        cards = without_lowest(cards)
    return only_lowest(cards)


@inline
def _add_td_errors(targets: Floats, priors: Floats, signs: Floats) -> None:
    """Add to each one-step target a share of the next step's TD error.

    `priors` are the network's own values. A sign is 1 if the same player moves next, -1 if the
    other does, and 0 after a random move.
    """
    for step in range(len(targets) - 2, -1, -1):
        targets[step] += _LAMBDA * signs[step] * (targets[step + 1] - priors[step + 1])


@kernel
def play_bouts(start: Ints, weights: Floats, rng: Rng, rows: Ints, targets: Floats) -> int:
    """From an attacker's and a defender's hand. Return the number of positions."""
    priors, signs = scratch(LONGEST_GAME, np.float32), scratch(LONGEST_GAME, np.float32)
    leads, values = scratch(MOST_LEADS, np.int64), scratch(MOST_LEADS, np.float32)
    defences = scratch(_ROOM_FOR_DEFENCES, np.int64)
    attacker, defender, n = start[0], start[1], 0
    while attacker and defender and n < LONGEST_GAME:
        step, n = n, n + 1
        rows[step, list_bout_rows(attacker, defender, rows[step]) :] = UNUSED
        priors[step] = expected_return(bout_odds(attacker, defender, weights))
        if left_after_run(attacker, defender) == 0:
            targets[step] = 1
            break
        listed = value_leads(attacker, defender, 0, weights, leads, values)
        targets[step], chance = expected_return(values[0]), random_fraction(rng)
        if abs(values[0]) > _AS_GOOD_AS_DECIDED and random_fraction(rng) < _RESIGNING:
            break
        lead = leads[_below(listed, rng) if chance < _EXPLORATION else 0]
        attacker ^= lead
        defence = best_defence(attacker, defender, lead, 0, -CERTAIN, weights)[1]
        if _EXPLORATION <= chance < 2 * _EXPLORATION:
            listed = list_defences(defender, lead, defences)
            defence = defences[_below(listed, rng)] if listed > 0 else lead
        keeps_attack = (defence & ~defender) != 0
        defender ^= defence
        if not keeps_attack:
            attacker, defender = defender, attacker
        signs[step] = (1 if keeps_attack else -1) * (chance >= 2 * _EXPLORATION)
    _add_td_errors(targets[:n], priors, signs)
    return n


@kernel
def play_ring(start: Ints, weights: Floats, rng: Rng, rows: Ints, targets: Floats) -> int:
    """From the ring with its centre card, that card, and the stock, until the sweep."""
    priors, signs = scratch(LONGEST_GAME, np.float32), scratch(LONGEST_GAME, np.float32)
    position: Position = (0, 0, start[0], start[1], start[2])
    n = 0
    while not is_swept(position):
        rows[n, list_ring_rows(position, weights, rows[n]) :] = UNUSED
        priors[n] = expected_return(ring_odds(position, weights))
        targets[n], signs[n] = mean_over_draws(position, weights), -1
        drawn = _any_card(position[4], rng)
        captured = best_capture(position, drawn, weights)[1]
        if captured and random_fraction(rng) < 2 * _EXPLORATION:
            captured, signs[n] = _any_card(victims(lowest(drawn)) & position[2], rng), 0
        position, n = next_position(position, drawn, captured), n + 1
    _add_td_errors(targets[:n], priors, signs)
    return n
