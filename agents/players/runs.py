"""A run: leads that each leave a card unbeaten, so that the attacker keeps the attack.

Saved models depend on these values, through `network/comparisons.py`.
"""

from agents.players.costs import cheapest
from agents.players.tactics import cheapest_defence
from fool_env.engine.bitboards import (
    LONGEST_LEAD,
    PLAIN,
    TRUMPS,
    beaten_by,
    cards_of_rank,
    cards_of_ranks,
    held_ranks,
    odd_ranks,
    only_lowest,
    paired_ranks,
)
from fool_env.engine.intrinsics import count, lowest
from fool_env.engine.jit import inline, kernel
from fool_env.engine.moves import is_lead


@inline
def _pair(cards: int, ranks: int, wanted: int) -> int:
    """Two cards of the lowest of these ranks: wanted ones if possible, then plain ones."""
    same, pair = cards & cards_of_rank(lowest(ranks)), 0
    for _ in range(2):
        options = same & wanted if same & wanted else same
        options = options & PLAIN if options & PLAIN else options
        pair |= only_lowest(options)
        same &= ~pair
    return pair


@inline
def _build_lead(hand: int, wanted: int, reserve: int, limit: int) -> int:
    """A long lead with many `wanted` cards, that spares the reserve and keeps pairs together."""
    free = hand & ~reserve
    singles = free & cards_of_ranks(odd_ranks(hand))
    if singles & wanted:
        lead = 1 << cheapest(singles & wanted)
    elif singles and limit >= 3 and paired_ranks(free) & held_ranks(wanted):
        lead = 1 << cheapest(singles)
    else:
        lead = 1 << cheapest(wanted)
    for _ in range((limit - 1) >> 1):
        cards = free & ~lead
        ranks = paired_ranks(cards & wanted)
        ranks = ranks if ranks else paired_ranks(cards) & held_ranks(cards & wanted)
        ranks = ranks if ranks else paired_ranks(cards)
        if ranks:
            lead |= _pair(cards, ranks, wanted)
    return lead


@kernel
def left_after_run(hand: int, defender: int) -> int:
    """The attacker's cards when its run ends. With none left, it surely wins.

    The defender is given the best of all its answers: it keeps every card and gains every card
    that is led, while its hand counts as small as it could be, which limits the leads.
    """
    size = count(defender)
    while True:
        limit = min(LONGEST_LEAD, size)
        if is_lead(hand, limit):
            wins = count(hand) < size or cheapest_defence(hand, defender)[1] != 0
            return 0 if wins else hand
        masters = hand & ~beaten_by(defender)
        if masters:
            wanted = 1 << cheapest(masters)
            # Keep the other masters for later leads, unless there are more than enough.
            spare = count(masters) > max(count(odd_ranks(hand)), count(hand) // 3) + 1
            reserve = 0 if spare else masters ^ wanted
        else:
            wanted = hand & PLAIN & ~beaten_by(defender & PLAIN)
            if count(wanted) <= count(defender & TRUMPS):
                return hand
            reserve = 0
        lead = _build_lead(hand, wanted, reserve, limit)
        spent, unbeaten = cheapest_defence(lead, defender)
        if not unbeaten:
            return hand
        size += count(unbeaten) - count(spent)
        hand, defender = hand ^ lead, defender | lead
