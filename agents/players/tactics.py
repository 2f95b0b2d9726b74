"""Card sense that the heuristic, the network's features and the solver share."""

import numpy as np
from numpy.typing import NDArray

from fool_env.compiled import beaters, count, lowest
from fool_env.engine.bitboards import (
    LONGEST_LEAD,
    RANKS,
    TWOS,
    cards_of_rank,
    cards_of_ranks,
    odd_ranks,
    only_lowest,
    paired_ranks,
    suit_of,
    without_lowest,
)
from fool_env.engine.intrinsics import scratch
from fool_env.engine.jit import inline, kernel

MAX_PAIRS = 78
MAX_LEADS = 1 << 17

# The cards whose rank, from 0 to 12, has this binary digit.
_RANK_HAS_1, _RANK_HAS_2, _RANK_HAS_4, _RANK_HAS_8 = (
    sum(TWOS << rank for rank in range(RANKS) if rank & digit) for digit in (1, 2, 4, 8)
)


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
