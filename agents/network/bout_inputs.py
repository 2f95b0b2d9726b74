"""The inputs of the bout network: which rows of its first layer two hands switch on.

The shipped weights depend on this layout.
"""

import numpy as np
from numpy.typing import NDArray

from fool_env.arrays import Ints
from fool_env.engine.bitboards import (
    PLAIN,
    RANKS,
    TRUMPS,
    TWOS,
    beaten_by,
    cards_of_ranks,
    held_ranks,
    odd_ranks,
    paired_ranks,
)
from fool_env.jit import inline
from fool_env.jit.intrinsics import count, highest

_PATTERN_RANKS, _PATTERN_CARDS = 9, 8
_PATTERNS = 2 << _PATTERN_CARDS
_KINDS_OF_RANK = 4 * 4 * 3  # The plain cards of each hand, and who has the trump.
_COUNTS, _LARGEST_COUNT, _LARGEST_SIZE = 10, 11, 31
ROWS_OF_A_HAND = _LARGEST_SIZE + 1 + _COUNTS * (_LARGEST_COUNT + 1)

_AT_RANKS = 2 * _PATTERNS
_AT_HANDS = _AT_RANKS + RANKS * _KINDS_OF_RANK
BOUT_ROWS = _AT_HANDS + 2 * ROWS_OF_A_HAND


def _patterns() -> tuple[NDArray[np.int16], NDArray[np.int16]]:
    """A suit's ranks as digits of base three, and the pattern of each such number.

    A pattern is a one, and then a bit for the owner of each card, from the top.
    """
    places = np.arange(_PATTERN_RANKS)
    ternary = ((np.arange(2**_PATTERN_RANKS)[:, None] >> places) & 1) @ 3**places
    numbers = np.arange(3**_PATTERN_RANKS)
    patterns = np.ones_like(numbers)
    for place in reversed(places):
        owner = numbers // 3**place % 3
        grows = (owner > 0) & (patterns < _PATTERNS // 2)
        patterns[grows] = 2 * patterns[grows] + (owner[grows] == 1)
    return ternary.astype(np.int16), patterns.astype(np.int16)


_TERNARY, _PATTERN_OF = _patterns()


@inline
def _pattern(attacker: int, defender: int, suit_shift: int) -> int:
    shift, mask = suit_shift + RANKS - _PATTERN_RANKS, (1 << _PATTERN_RANKS) - 1
    number = _TERNARY[(attacker >> shift) & mask] + 2 * _TERNARY[(defender >> shift) & mask]
    return int(_PATTERN_OF[np.uint64(number)])


@inline
def list_hand_rows(hand: int, other: int, first_row: int, used: Ints, n: int) -> int:
    """The size of a hand, and counts of its singles and pairs by what would beat them."""
    odd, paired = odd_ranks(hand), paired_ranks(hand)
    singles, in_pairs = hand & cards_of_ranks(odd & ~paired), hand & cards_of_ranks(paired)
    weak, beatable = beaten_by(other & PLAIN), beaten_by(other)
    counts = (
        count(hand & TRUMPS),
        count(odd),
        count(hand & ~beatable),
        count(hand & PLAIN & ~weak),
        count(singles & weak),
        count(singles & PLAIN & ~weak),
        count(singles & ~beatable),
        count(held_ranks(in_pairs & ~beatable)),
        count(held_ranks(in_pairs & PLAIN & ~weak)),
        count(paired_ranks(hand & ~weak)),
    )
    used[n] = first_row + min(count(hand), _LARGEST_SIZE)
    row = first_row + _LARGEST_SIZE + 1
    for index in range(_COUNTS):
        used[n + 1 + index] = row + min(counts[index], _LARGEST_COUNT)
        row += _LARGEST_COUNT + 1
    return n + 1 + _COUNTS


@inline
def list_bout_rows(attacker: int, defender: int, used: Ints) -> int:
    """Write the rows of a position at the start of a bout, and return how many there are."""
    used[0] = _pattern(attacker, defender, 0)
    for suit in range(1, 4):
        used[suit] = _PATTERNS + _pattern(attacker, defender, suit * RANKS)
    n = list_hand_rows(attacker, defender, _AT_HANDS, used, 4)
    n = list_hand_rows(defender, attacker, _AT_HANDS + ROWS_OF_A_HAND, used, n)
    row, ranks = _AT_RANKS, held_ranks(attacker | defender)
    while ranks:
        rank = highest(ranks)
        ours, theirs = (attacker >> rank) & TWOS, (defender >> rank) & TWOS
        trump = (ours & 1) + 2 * (theirs & 1)
        used[np.uint64(n)] = row + 16 * trump + 4 * count(ours & PLAIN) + count(theirs & PLAIN)
        n, row, ranks = n + 1, row + _KINDS_OF_RANK, ranks ^ (1 << rank)
    return n
