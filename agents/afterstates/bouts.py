"""Choose a whole lead or defence by the value of the position after the bout.

A large hand has thousands of leads, and a lead as many defences, so only promising ones are valued.
"""

import numpy as np

from agents.afterstates.bout_inputs import Ints
from agents.afterstates.moves import list_defences, list_leads_with
from agents.afterstates.network import Floats, after_bout
from agents.players.tactics import cheapest_beater, cheapest_defence
from fool_env.engine.bitboards import LONGEST_LEAD, PLAIN, beaters, only_lowest, without_lowest
from fool_env.engine.intrinsics import count, lowest, scratch
from fool_env.engine.jit import inline, kernel, shared

MOST_LEADS = 6144
"""Room for the leads that are valued in one position."""
GOOD_ENOUGH = 5.0
"""At these log-odds a move has as good as won, and no better one is sought."""

_BEAM = 4  # So many of the best leads of three cards are extended to five.
_REFINED = 8
_MARGIN = 1.0
_ROOM_FOR_DEFENCES, _MOST_TRIED = 1024, 200
_NO_VALUE = -1e9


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
