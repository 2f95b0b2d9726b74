"""The value networks on a game's state: where they apply, and what they make of each action."""

import numpy as np

from agents.afterstates.bouts import GOOD_ENOUGH, MOST_LEADS, best_defence, value_leads
from agents.afterstates.network import CERTAIN, Floats
from agents.afterstates.ring import LARGEST_DECK, Position, after_turn, next_position
from fool_env.engine.bitboards import (
    ALL_CARDS,
    PASS,
    PASS_BIT,
    only_lowest,
    pack_of,
    without_lowest,
)
from fool_env.engine.intrinsics import lowest, scratch
from fool_env.engine.jit import inline, kernel
from fool_env.engine.state import (
    ATTACKER,
    CENTRE,
    DECK,
    DEFENDER,
    DRAWN,
    HANDS,
    IN_RING,
    LEAD,
    LEADING,
    LEGAL,
    NINTH_CARD,
    NINTH_IS_CENTRE,
    PENDING,
    PHASE,
    PLAYER,
    PLAYERS,
    QUIET_BOUTS,
    REFILL,
    RING,
    STALEMATE_AFTER,
    TAKEN,
    State,
    stock_size,
)

_NEAR_STALEMATE = 8  # bouts. The networks know nothing of stalemates.
_BEHIND = 1e-3


@inline
def is_open_ring(state: State) -> bool:
    """Whether the ring network was trained for this position."""
    usual_rules = (
        state[NINTH_CARD] == NINTH_IS_CENTRE and not state[REFILL] and state[DECK] <= LARGEST_DECK
    )
    return state[PHASE] == IN_RING and state[PLAYERS] == 2 and usual_rules


@inline
def is_open_bout(state: State) -> bool:
    """Whether just two players are in the game, and each can tell the other's hand."""
    if state[PHASE] == IN_RING or (state[REFILL] and stock_size(state)):
        return False
    for seat in range(state[PLAYERS]):
        if state[HANDS + seat] and seat != state[ATTACKER] and seat != state[DEFENDER]:
            return False
    return state[STALEMATE_AFTER] - state[QUIET_BOUTS] > _NEAR_STALEMATE


@inline
def ring_position(state: State) -> Position:
    """As it stood before the card was drawn."""
    mover, other = state[HANDS + state[PLAYER]], state[HANDS + 1 - state[PLAYER]]
    ring = state[RING] | state[CENTRE]
    return mover, other, ring, state[CENTRE], pack_of(state[DECK]) & ~(mover | other | ring)


@inline
def _judge_captures(state: State, weights: Floats, odds: Floats) -> None:
    position, actions = ring_position(state), state[LEGAL]
    while actions:
        after = next_position(position, state[DRAWN], only_lowest(actions) & ALL_CARDS)
        odds[lowest(actions)] = after_turn(after, weights)
        actions = without_lowest(actions)


@inline
def _judge_lead_cards(state: State, weights: Floats, odds: Floats) -> None:
    """A card is as good as the best lead that it belongs to."""
    leads, values = scratch(MOST_LEADS, np.int64), scratch(MOST_LEADS, np.float32)
    attacker, defender = state[HANDS + state[ATTACKER]], state[HANDS + state[DEFENDER]]
    listed = value_leads(attacker | state[LEAD], defender, state[LEAD], weights, leads, values)
    actions = state[LEGAL]
    while actions:
        odds[lowest(actions)] = -2 * CERTAIN
        actions = without_lowest(actions)
    for index in range(listed):
        value = min(values[index], values[0] - _BEHIND) if index else values[0]
        actions = PASS_BIT if leads[index] == state[LEAD] else leads[index] & attacker
        while actions:
            odds[lowest(actions)] = max(odds[lowest(actions)], value)
            actions = without_lowest(actions)


@inline
def _judge_answers(state: State, weights: Floats, odds: Floats) -> None:
    rest, hand = state[HANDS + state[ATTACKER]], state[HANDS + state[DEFENDER]]
    pending, actions = without_lowest(state[PENDING]), state[LEGAL]
    while actions:
        answer = only_lowest(state[PENDING] if lowest(actions) == PASS else actions)
        fixed = state[TAKEN] | answer
        odds[lowest(actions)] = -best_defence(rest, hand, pending, fixed, -GOOD_ENOUGH, weights)[0]
        actions = without_lowest(actions)


@kernel
def judge_actions(state: State, weights: Floats, odds: Floats) -> None:
    """Write the mover's log-odds after each legal action, in an open ring or an open bout.

    In a bout, those above `GOOD_ENOUGH` may be too low.
    """
    if state[PHASE] == IN_RING:
        _judge_captures(state, weights, odds)
    elif state[PHASE] == LEADING:
        _judge_lead_cards(state, weights, odds)
    else:
        _judge_answers(state, weights, odds)
