"""Which leads and defences to try first. A wrong guess here costs time, never exactness.

A tiny network guesses who wins a position, and how quickly that can be proved.
`python -m recipes.ordering` fits its weights, `ordering.json`.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

from agents.network.dense import dense
from agents.tactics import cheapest_defence, fewest_leads, rank_sum
from fool_env.arrays import Floats
from fool_env.engine.bitboards import PLAIN, TRUMPS, beaten_by, odd_ranks
from fool_env.jit import float_kernel, inline
from fool_env.jit.intrinsics import count, scratch

ORDERING_FILE = Path(__file__).with_name("ordering.json")
_PER_HAND = 12
INPUTS = 2 * _PER_HAND
UNITS = 32
_CERTAIN = 1000.0
_ALL_INPUTS = np.arange(INPUTS)


@cache
def ordering_weights() -> Floats:
    return np.array(json.loads(ORDERING_FILE.read_text()), np.float32)


@inline
def _describe_hand(hand: int, other: int, top: int, out: Floats) -> None:
    plain, trumps = hand & PLAIN, hand & TRUMPS
    out_of_reach = ~beaten_by(other & PLAIN) & PLAIN
    unbeatable = hand & (~beaten_by(other & TRUMPS) if other & TRUMPS else out_of_reach | TRUMPS)
    out[0] = count(plain)
    out[1] = top * count(plain) - rank_sum(plain)
    out[2] = count(trumps)
    out[3] = top * count(trumps) - rank_sum(trumps)
    out[4] = count(odd_ranks(hand))
    out[5] = fewest_leads(hand)
    out[6] = min(4, count(unbeatable))
    out[7] = count(plain & out_of_reach)
    out[8] = max(0, 5 - count(hand))
    out[9] = min(2, count(trumps))
    out[10] = count(odd_ranks(plain))
    out[11] = count(plain & out_of_reach & ((odd_ranks(hand) ^ TRUMPS) * (PLAIN // TRUMPS)))


@inline
def describe(attacker: int, defender: int, top: int, out: Floats) -> None:
    """`top` is the highest rank in play."""
    _describe_hand(attacker, defender, top, out)
    _describe_hand(defender, attacker, top, out[_PER_HAND:])


@float_kernel
def _guess(attacker: int, defender: int, top: int, weights: Floats) -> float:
    inputs, units = scratch(INPUTS, np.float32), scratch(UNITS, np.float32)
    describe(attacker, defender, top, inputs)
    dense(weights, inputs, _ALL_INPUTS, units, UNITS)
    total = weights[(INPUTS + 1) * UNITS]
    for unit in range(UNITS):
        total += max(units[unit], np.float32(0)) * weights[(INPUTS + 1) * UNITS + 1 + unit]
    return total


@inline
def bout_score(
    attacker: int, defender: int, keeps_attack: bool, top: int, weights: Floats
) -> float:
    """How well the attacker stands with these hands, once the bout is over."""
    if not (attacker and defender):
        return _CERTAIN * ((defender != 0) - (attacker != 0))
    if keeps_attack:
        return _guess(attacker, defender, top, weights)
    return -_guess(defender, attacker, top, weights)


@inline
def lead_score(attacker: int, defender: int, lead: int, top: int, weights: Floats) -> float:
    """The worse of two answers: the cheapest defence, with trumps and without."""
    rest = attacker ^ lead
    spent, unbeaten = cheapest_defence(lead, defender)
    score = bout_score(rest, (defender ^ spent) | unbeaten, unbeaten != 0, top, weights)
    if spent & TRUMPS or not unbeaten:
        spent, unbeaten = cheapest_defence(lead, defender & PLAIN)
        if not unbeaten:  # Then the other answer is to take everything.
            spent, unbeaten = 0, lead
        score = min(score, bout_score(rest, (defender ^ spent) | unbeaten, True, top, weights))
    return score
