"""The transposition table of the bouts. It has a fixed size, and keeps 12 bits a position."""

import numpy as np
from numpy.typing import NDArray

from fool_env.engine.bitboards import (
    ALL_CARDS,
    CARDS,
    RANKS,
    TRUMPS,
    cards_of_ranks,
    held_ranks,
    ids_below,
)
from fool_env.engine.chance import scramble
from fool_env.jit import inline
from fool_env.jit.intrinsics import count, highest, lowest

Transpositions = NDArray[np.int64]
"""An entry is two words: its key, and the defender's hand with the 12 bits above it."""

FAR = 63
"""A key is the attacker's hand, with the bouts left until a stalemate above it, or else this."""

REAL_KEY_BITS = CARDS + FAR.bit_length()
"""Relaxed positions share the table. Their keys have a bit above these."""

_BUCKET = 8  # words: one cache line
_DATA_MASK = (1 << 12) - 1


@inline
def _close_gaps(attacker: int, defender: int) -> tuple[int, int]:
    """Move the held ranks down, so that they follow each other from the lowest."""
    ranks = held_ranks(attacker | defender)
    shift = lowest(ranks)
    attacker, defender, ranks = attacker >> shift, defender >> shift, ranks >> shift
    gaps = ~ranks & ids_below(highest(ranks))
    while gaps:
        below = cards_of_ranks(ids_below(highest(gaps)))
        attacker = (attacker & below) | ((attacker & ~below) >> 1)
        defender = (defender & below) | ((defender & ~below) >> 1)
        gaps &= below & TRUMPS
    return attacker, defender


@inline
def _ranks_in(hand: int, suit: int) -> int:
    return (hand >> (suit * RANKS)) & TRUMPS


@inline
def _both_hands_in(attacker: int, defender: int, suit: int) -> int:
    """As if they were the first two suits of one hand."""
    return _ranks_in(attacker, suit) | (_ranks_in(defender, suit) << RANKS)


@inline
def _plain_cards(suits: tuple[int, int, int], side: int) -> int:
    """The attacker's (0) or the defender's (1), from three results of `_both_hands_in`."""
    return (
        (_ranks_in(suits[0], side) << RANKS)
        | (_ranks_in(suits[1], side) << (2 * RANKS))
        | (_ranks_in(suits[2], side) << (3 * RANKS))
    )


@inline
def canonical(attacker: int, defender: int) -> tuple[int, int]:
    """The same position with unheld ranks closed up, and the plain suits sorted."""
    attacker, defender = _close_gaps(attacker, defender)
    a = _both_hands_in(attacker, defender, 1)
    b = _both_hands_in(attacker, defender, 2)
    c = _both_hands_in(attacker, defender, 3)
    low, high = min(a, b, c), max(a, b, c)
    suits = low, a + b + c - low - high, high
    return (
        (attacker & TRUMPS) | _plain_cards(suits, 0),
        (defender & TRUMPS) | _plain_cards(suits, 1),
    )


@inline
def _bucket(table: Transpositions, key: int, defender: int) -> int:
    mixed = scramble((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) ^ np.uint64(defender))
    return int(np.int64(mixed >> np.uint64(1)) & (len(table) - _BUCKET))


@inline
def look_up(table: Transpositions, key: int, defender: int) -> int:
    """The 12 bits that were stored for a position, or 0. Whole keys are compared."""
    start = _bucket(table, key, defender)
    for slot in range(start, start + _BUCKET, 2):
        if table[slot] == key and (table[slot + 1] & ALL_CARDS) == defender:
            return (table[slot + 1] >> CARDS) & _DATA_MASK
    return 0


@inline
def store(table: Transpositions, key: int, defender: int, data: int) -> None:
    """Where there is no room, the position with the fewest cards gives way."""
    start = _bucket(table, key, defender)
    victim, fewest = start, 128
    for slot in range(start, start + _BUCKET, 2):
        if table[slot] == key and (table[slot + 1] & ALL_CARDS) == defender:
            victim = slot
            break
        cards = count((table[slot] | table[slot + 1]) & ALL_CARDS)
        if cards < fewest:
            victim, fewest = slot, cards
    table[victim], table[victim + 1] = key, defender | (data << CARDS)
