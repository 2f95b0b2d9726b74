"""Tactics that players, network features and the solver share: cheap cards, leads and defences.

Saved models depend on these values, through the features in `network/`.
"""

import numpy as np
from numpy.typing import NDArray

from fool_env.arrays import Ints
from fool_env.engine.bitboards import (
    ALL_CARDS,
    LONGEST_LEAD,
    PASS,
    PLAIN,
    RANKS,
    TRUMPS,
    TWOS,
    beaten_by,
    beaters,
    cards_of_rank,
    cards_of_ranks,
    has_card,
    held_ranks,
    odd_ranks,
    only_lowest,
    paired_ranks,
    suit_of,
    without_lowest,
)
from fool_env.engine.moves import is_lead, play
from fool_env.engine.state import HANDS, LEAD, LEADING, LEGAL, PENDING, PHASE, PLAYER, State
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import count, highest, lowest, scratch

MAX_PAIRS = 78
MAX_LEADS = 1 << 17

# The cards whose rank, from 0 to 12, has this binary digit.
_RANK_HAS_1, _RANK_HAS_2, _RANK_HAS_4, _RANK_HAS_8 = (
    sum(TWOS << rank for rank in range(RANKS) if rank & digit) for digit in (1, 2, 4, 8)
)


@inline
def cheapest(cards: int) -> int:
    """Of equal costs, the lowest id."""
    plain = cards & PLAIN
    if plain:
        return lowest(plain & cards_of_rank(lowest(held_ranks(plain))))
    return lowest(cards)


@inline
def costliest(cards: int) -> int:
    """Of equal costs, the lowest id."""
    trumps = cards & TRUMPS
    if trumps:
        return highest(trumps)
    return lowest(cards & cards_of_rank(highest(held_ranks(cards))))


@inline
def follow_plan(state: State, plan: int) -> int:
    """The next step of a planned lead. One that left the plan gets the cheapest legal card."""
    if (state[LEAD] & ~plan) == 0:
        return PASS if state[LEAD] == plan else cheapest(plan & ~state[LEAD])
    return cheapest(state[LEGAL] & ALL_CARDS)


@inline
def rank_sum(cards: int) -> int:
    """Adds the ranks up one binary digit at a time."""
    return (
        count(cards & _RANK_HAS_1)
        + 2 * count(cards & _RANK_HAS_2)
        + 4 * count(cards & _RANK_HAS_4)
        + 8 * count(cards & _RANK_HAS_8)
    )


@inline
def fewest_leads(hand: int) -> int:
    """It takes at least so many leads to empty this hand."""
    return max(count(odd_ranks(hand)), (count(hand) + LONGEST_LEAD - 1) // LONGEST_LEAD)


@inline
def cheapest_pairs(hand: int, n: int) -> int:
    """The cards of the `n` lowest paired ranks."""
    ranks = rest = paired_ranks(hand)
    for _ in range(n):
        rest = without_lowest(rest)
    return hand & cards_of_ranks(ranks ^ rest)


@inline
def cheapest_beater(card: int, hand: int) -> int:
    """As a set: the lowest card that beats it in its suit, or else the lowest trump, or none."""
    options = hand & beaters(card)
    in_suit = options & suit_of(card)
    options = in_suit if in_suit else options
    return only_lowest(options)


@inline
def cheapest_defence(cards: int, hand: int) -> tuple[int, int]:
    """Beat as many as can be beaten. Return the cards that this spends, and those left unbeaten."""
    spent = unbeaten = 0
    while cards:
        answer = cheapest_beater(lowest(cards), hand & ~spent)
        spent |= answer
        unbeaten |= 0 if answer else only_lowest(cards)
        cards = without_lowest(cards)
    return spent, unbeaten


@kernel
def list_leads(hand: int, pairable: int, limit: int, out: NDArray[np.int64]) -> int:
    """Write each lead once whose pairs come from `pairable`, and return how many there are."""
    pairs, n_pairs = scratch(MAX_PAIRS, np.int64), 0
    # A card that matches a pair must come after it, or the lead would be listed again.
    blocked = scratch(MAX_PAIRS, np.int64)
    ranks = paired_ranks(pairable) if limit >= 3 else 0
    while ranks:
        same_rank = firsts = pairable & cards_of_rank(lowest(ranks))
        ranks = without_lowest(ranks)
        while firsts:
            first = only_lowest(firsts)
            seconds = firsts = firsts ^ first
            while seconds:
                second = only_lowest(seconds)
                seconds ^= second
                up_to_second = 2 * second - 1
                pairs[n_pairs], blocked[n_pairs] = first | second, same_rank & up_to_second
                n_pairs += 1

    n = _with_odd_card(0, hand, out, 0)
    for i in range(n_pairs):
        n = _with_odd_card(pairs[i], hand & ~blocked[i], out, n)
        for j in range(i + 1, n_pairs if limit >= 5 else 0):
            if (pairs[j] & blocked[i]) == 0:
                n = _with_odd_card(pairs[i] | pairs[j], hand & ~blocked[i] & ~blocked[j], out, n)
    return n


@inline
def _with_odd_card(pairs: int, cards: int, out: NDArray[np.int64], n: int) -> int:
    for index in range(n, n + count(cards)):
        out[index] = pairs | only_lowest(cards)
        cards = without_lowest(cards)
        n += 1
    return n


@inline
def _with_last_card(cards: int, options: int, out: Ints, n: int) -> int:
    """A lead has one odd rank: with none so far any card fits, and with two it must pair one."""
    odd = odd_ranks(cards)
    if odd:
        options &= cards_of_ranks(odd) if count(odd) == 2 else 0
    return _with_odd_card(cards, options, out, n)


# `master` extends a few short leads at each position. For a hand of 18 cards that takes 0.12 µs a
# lead here, and 1.4 µs by filtering `list_leads`, whose order the solver and `heuristic` rely on.
@kernel
def list_leads_with(fixed: int, hand: int, size: int, out: Ints, n: int) -> int:
    """From `out[n]` on, the leads of this size that add up to two cards to `fixed`.

    Return the new end.
    """
    missing, firsts = size - count(fixed), hand & ~fixed
    if missing == 0 and count(odd_ranks(fixed)) == 1:
        out[n] = fixed
        return n + 1
    if missing == 1:
        return _with_last_card(fixed, firsts, out, n)
    while firsts and missing == 2:
        cards, firsts = fixed | only_lowest(firsts), without_lowest(firsts)
        n = _with_last_card(cards, firsts, out, n)
    return n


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
    """The attacker's cards after a *run* of leads that cannot be beaten. With none left, it wins.

    The defender is given the best of all its answers: it keeps every card and gains every card
    that is led, while its hand counts as small as it could be, which limits the leads.
    """
    size = count(defender)
    while True:
        limit = min(LONGEST_LEAD, size)
        if is_lead(hand, limit):
            wins = count(hand) < size or cheapest_defence(hand, defender)[1] != 0
            return 0 if wins else hand
        unbeatable = hand & ~beaten_by(defender)
        if unbeatable:
            wanted = 1 << cheapest(unbeatable)
            # Keep the other unbeatable cards for later leads, unless there are more than enough.
            spare = count(unbeatable) > max(count(odd_ranks(hand)), count(hand) // 3) + 1
            reserve = 0 if spare else unbeatable ^ wanted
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


@inline
def _below_all(cards: int) -> int:
    """The ids below the lowest of these cards. Without any, it is every id."""
    return only_lowest(cards) - 1


@kernel
def list_defences(hand: int, pending: int, out: Ints) -> int:
    """Write each defence as the cards that it spends and takes. Return -1 if they do not fit.

    Which card beats which does not matter, so each defence has one form: led trumps get the highest
    of the spent trumps, and within a suit the higher cards get trumps, or else the higher answers.
    """
    out[0], n = 0, 1
    while pending:
        card = highest(pending & TRUMPS if pending & TRUMPS else pending)
        pending ^= 1 << card
        if n * (1 + count(hand & beaters(card))) > len(out):
            return -1
        for index in range(n):
            so_far = out[index]
            in_suit, trumps = so_far & hand & suit_of(card), so_far & hand & TRUMPS
            options = suit_of(card) & _below_all(in_suit)
            if card >= RANKS and not in_suit:
                options |= TRUMPS & _below_all(trumps)
            options &= hand & beaters(card)
            out[index] = so_far | (1 << card)
            while options:
                out[n] = so_far | only_lowest(options)
                options = without_lowest(options)
                n += 1
    return n


@inline
def next_step(state: State, move: int) -> int:
    """The action with which a whole lead or defence goes on."""
    cards = move & state[HANDS + state[PLAYER]]
    if state[PHASE] == LEADING:
        return cheapest(cards) if cards else PASS
    led = lowest(state[PENDING])
    return PASS if has_card(move, led) else lowest(cheapest_beater(led, cards))


@kernel
def play_turn(state: State, move: int) -> None:
    """Play the rest of a lead or a defence. It is finished when the phase changes."""
    phase = state[PHASE]
    while state[PHASE] == phase:
        play(state, next_step(state, move))
