"""Whole leads and whole defences between two open hands: the candidates, and their values."""

import numpy as np

from agents.afterstates.bout_inputs import Ints
from agents.afterstates.bouts import MOST_LEADS, best_defence, bring_best, value_leads
from agents.afterstates.moves import list_defences, next_step
from agents.afterstates.network import CERTAIN, Floats, after_bout
from fool_env.engine.bitboards import PASS, only_lowest
from fool_env.engine.chance import Rng
from fool_env.engine.intrinsics import scratch
from fool_env.engine.jit import inline, kernel, shared
from fool_env.engine.moves import play
from fool_env.engine.policies import Handle, ask_policy
from fool_env.engine.state import (
    ATTACKER,
    DEFENDER,
    HANDS,
    LEAD,
    LEADING,
    PENDING,
    PHASE,
    STATE_SIZE,
    TAKEN,
    State,
    copy_state,
)

_MOST_DEFENCES = 600


@kernel
def play_turn(state: State, move: int) -> None:
    """A lead is followed by a defence, and that by a lead or the end, so the phase tells."""
    phase = state[PHASE]
    while state[PHASE] == phase:
        play(state, next_step(state, move))


@kernel
def ask_turn(state: State, policy: Handle, rng: Rng) -> int:
    """The rest of the lead or defence that this policy would play."""
    trial, move = scratch(STATE_SIZE, np.int64), 0
    copy_state(state, trial)
    while trial[PHASE] == state[PHASE]:
        action = ask_policy(policy, trial, rng)
        move |= only_lowest(trial[PENDING]) if action == PASS else 1 << action
        play(trial, action)
    return move | (state[LEAD] if state[PHASE] == LEADING else state[TAKEN])


@kernel
def turn_odds(state: State, move: int, weights: Floats) -> float:
    """The mover's log-odds after a whole lead or defence."""
    attacker, defender = state[HANDS + state[ATTACKER]], state[HANDS + state[DEFENDER]]
    if state[PHASE] == LEADING:
        return best_defence(attacker & ~move, defender, move, 0, -CERTAIN, weights)[0]
    return -after_bout(attacker, defender, move, weights)


@shared
def best_turns(state: State, weights: Floats, moves: Ints, odds: Floats) -> int:
    """Fill `moves` with the mover's best, in order, and return how many there are."""
    found, values = scratch(MOST_LEADS, np.int64), scratch(MOST_LEADS, np.float32)
    attacker, defender = state[HANDS + state[ATTACKER]], state[HANDS + state[DEFENDER]]
    if state[PHASE] == LEADING:
        n = value_leads(attacker | state[LEAD], defender, state[LEAD], weights, found, values)
        for index in range(n):
            values[index] = min(values[index], values[0])
    else:
        n = _list_defences(state, weights, found)
        for index in range(n):
            values[index] = -after_bout(attacker, defender, found[index], weights)
    for place in range(min(n, len(moves))):
        bring_best(found, values, place, n)
        moves[place], odds[place] = found[place], values[place]
    return min(n, len(moves))


@inline
def _list_defences(state: State, weights: Floats, found: Ints) -> int:
    """All, or if there are too many, those that use the cards of a good one."""
    attacker, hand = state[HANDS + state[ATTACKER]], state[HANDS + state[DEFENDER]]
    n = list_defences(hand, state[PENDING], found[:_MOST_DEFENCES])
    if n < 0:
        good = best_defence(attacker, hand, state[PENDING], state[TAKEN], -CERTAIN, weights)[1]
        n = list_defences(hand & good, state[PENDING], found)
    for index in range(n):
        found[index] |= state[TAKEN]
    return n
