"""Choose captures, whole leads and whole defences by the value of the position after them.

A large hand has thousands of leads, and a lead as many defences, so only promising ones are valued.
"""

import numpy as np

from agents.network.value_networks import (
    CERTAIN,
    LARGEST_DECK,
    Position,
    after_bout,
    after_turn,
    next_position,
)
from agents.tactics import cheapest_beater, cheapest_defence, list_defences, list_leads_with
from fool_env.arrays import Floats, Ints
from fool_env.engine.bitboards import (
    ALL_CARDS,
    LONGEST_LEAD,
    PASS,
    PASS_BIT,
    PLAIN,
    beaters,
    only_lowest,
    pack_of,
    without_lowest,
)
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
from fool_env.jit import inline, kernel, shared
from fool_env.jit.intrinsics import count, lowest, scratch

MOST_LEADS = 6144
"""Room for the leads that are valued in one position."""
GOOD_ENOUGH = 5.0
"""At these log-odds a move has as good as won, and no better one is sought."""

_BEAM = 4  # So many of the best leads of three cards are extended to five.
_REFINED = 8
_MARGIN = 1.0
_ROOM_FOR_DEFENCES, _MOST_TRIED = 1024, 200
_NO_VALUE = -1e9
_NEAR_STALEMATE = 8  # bouts. The networks know nothing of stalemates.
_BEHIND = 1e-3  # Other leads stay so far below the best, since their values are only bounds.


@inline
def _descend(
    rest: int, hand: int, pending: int, fixed: int, first_try: int, floor: float, weights: Floats
) -> tuple[float, int]:
    """From the cheapest defence with the cards `first_try`, change one answer at a time."""
    answers, defence, cards = scratch(LONGEST_LEAD, np.int64), fixed, pending
    for place in range(count(pending)):
        answer = cheapest_beater(lowest(cards), first_try & ~defence)
        answers[place] = answer if answer else only_lowest(cards)
        defence, cards = defence | answers[place], without_lowest(cards)
    value, cards = after_bout(rest, hand, defence, weights), pending
    for place in range(count(pending)):
        options = ((hand & beaters(lowest(cards))) | only_lowest(cards)) & ~defence
        while options and value > floor:
            other = (defence ^ answers[place]) | only_lowest(options)
            other_value = after_bout(rest, hand, other, weights)
            if other_value < value:
                value, defence, answers[place] = other_value, other, only_lowest(options)
            options = without_lowest(options)
        cards = without_lowest(cards)
    return value, defence


@inline
def _try_each(
    rest: int, hand: int, defences: Ints, fixed: int, floor: float, weights: Floats
) -> tuple[float, int]:
    value, defence = np.inf, 0
    for index in range(len(defences) - 1, -1, -1):  # The later ones beat more cards.
        other_value = after_bout(rest, hand, defences[index] | fixed, weights)
        if other_value < value:
            value, defence = other_value, defences[index] | fixed
        if value <= floor:
            break
    return value, defence


@shared
def best_defence(
    rest: int, hand: int, pending: int, fixed: int, floor: float, weights: Floats
) -> tuple[float, int]:
    """The attacker's value after the best defence that is found, and the defence.

    A defence is the cards that it spends and takes, of which `fixed` are chosen already. The
    first one that holds the attacker to `floor` will do.
    """
    defences = scratch(_ROOM_FOR_DEFENCES, np.int64)
    listed = list_defences(hand & ~fixed, pending, defences)
    # Where nearly all defences lose, their values are flat, and a descent misses the one that wins.
    if 0 < listed <= _MOST_TRIED:
        return _try_each(rest, hand, defences[:listed], fixed, floor, weights)
    value, defence = _descend(rest, hand, pending, fixed, hand, floor, weights)
    if value > floor and pending:
        other_value, other = _descend(rest, hand, pending, fixed, 0, floor, weights)
        if other_value < value:
            return other_value, other
    return value, defence


@kernel
def lead_bound(attacker: int, defender: int, lead: int, floor: float, weights: Floats) -> float:
    """The worse of two answers: the cheapest defence, and above `floor` one without trumps."""
    rest = attacker ^ lead
    spent, unbeaten = cheapest_defence(lead, defender)
    value = after_bout(rest, defender, spent | unbeaten, weights)
    if value > floor and (spent & ~PLAIN or not unbeaten):
        spent, unbeaten = cheapest_defence(lead, defender & PLAIN)
        other = (spent | unbeaten) if unbeaten else lead  # If it beats all, it may take all.
        value = min(value, after_bout(rest, defender, other, weights))
    return value


@inline
def bring_best(leads: Ints, values: Floats, start: int, end: int) -> None:
    """Swap the best of these entries to `start`."""
    best = start
    for index in range(start + 1, end):
        if values[index] > values[best]:
            best = index
    leads[start], leads[best] = leads[best], leads[start]
    values[start], values[best] = values[best], values[start]


@kernel
def _bound_each(
    attacker: int, defender: int, weights: Floats, leads: Ints, values: Floats, best: float
) -> float:
    for index in range(len(leads)):
        values[index] = lead_bound(attacker, defender, leads[index], best - _MARGIN, weights)
        best = max(best, values[index])
    return best


@shared
def value_leads(
    attacker: int, defender: int, fixed: int, weights: Floats, leads: Ints, values: Floats
) -> int:
    """Write the promising leads that contain `fixed`, and return how many there are.

    The first is the best, with its value. The values of most others are upper bounds.
    """
    limit = min(LONGEST_LEAD, count(defender))
    singles = short = list_leads_with(fixed, attacker, 1, leads, 0)
    if limit >= 3:
        short = list_leads_with(fixed, attacker, 3, leads, singles)
    best = _bound_each(attacker, defender, weights, leads[:short], values, _NO_VALUE)
    n = short
    if limit == LONGEST_LEAD and count(fixed) >= 3:
        n = list_leads_with(fixed, attacker, LONGEST_LEAD, leads, n)
    elif limit == LONGEST_LEAD:
        for place in range(singles, min(short, singles + _BEAM)):
            bring_best(leads, values, place, short)
            listed = list_leads_with(leads[place], attacker, LONGEST_LEAD, leads, n)
            n = _without_extensions(leads, n, listed, leads[singles:place])
    _bound_each(attacker, defender, weights, leads[short:n], values[short:], best)
    _refine(attacker, defender, weights, leads[:n], values)
    return n


@inline
def _without_extensions(leads: Ints, start: int, end: int, earlier: Ints) -> int:
    """Drop the leads that contain an earlier one, since those are listed. Return the new end."""
    for index in range(start, end):
        leads[start], is_new = leads[index], True
        for cards in earlier:
            is_new &= (leads[index] & cards) != cards
        start += is_new
    return start


@inline
def _refine(attacker: int, defender: int, weights: Floats, leads: Ints, values: Floats) -> None:
    """Find the best defences to the leads with the highest bounds, and put the best lead first."""
    best, done = _NO_VALUE, 0
    while done < min(_REFINED, len(leads)) and best < GOOD_ENOUGH:
        bring_best(leads, values, done, len(leads))
        if values[done] <= best:
            break
        floor = max(best, -GOOD_ENOUGH)
        value = best_defence(attacker ^ leads[done], defender, leads[done], 0, floor, weights)[0]
        values[done] = min(values[done], value)
        best, done = max(best, values[done]), done + 1
    bring_best(leads, values, 0, done)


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
