"""What is known of positions at the start of a bout, in a table of a fixed size."""

import numpy as np
from numpy.typing import NDArray

from fool_env.engine.bitboards import ALL_CARDS, CARDS, RANKS, TRUMPS, TWOS, held_ranks
from fool_env.engine.chance import scramble
from fool_env.engine.intrinsics import count, highest, lowest
from fool_env.engine.jit import inline

Table = NDArray[np.int64]
"""Entries of two words: a hand each, with the stalemate's distance or the knowledge above it."""

_BUCKET = 8  # words: one cache line


@inline
def canonical(attacker: int, defender: int) -> tuple[int, int]:
    """The same position with unheld ranks closed up, and the plain suits sorted."""
    ranks = held_ranks(attacker | defender)
    shift = lowest(ranks)
    attacker, defender, ranks = attacker >> shift, defender >> shift, ranks >> shift
    gaps = ~ranks & ((1 << highest(ranks)) - 1)
    while gaps:
        below = ((1 << highest(gaps)) - 1) * TWOS
        attacker = (attacker & below) | ((attacker & ~below) >> 1)
        defender = (defender & below) | ((defender & ~below) >> 1)
        gaps &= below & TRUMPS
    a = ((attacker >> 13) & TRUMPS) | (((defender >> 13) & TRUMPS) << RANKS)
    b = ((attacker >> 26) & TRUMPS) | (((defender >> 26) & TRUMPS) << RANKS)
    c = ((attacker >> 39) & TRUMPS) | (((defender >> 39) & TRUMPS) << RANKS)
    low, high = min(a, b, c), max(a, b, c)
    middle = a + b + c - low - high
    return (
        (attacker & TRUMPS)
        | ((low & TRUMPS) << 13)
        | ((middle & TRUMPS) << 26)
        | ((high & TRUMPS) << 39),
        (defender & TRUMPS)
        | ((low >> RANKS) << 13)
        | ((middle >> RANKS) << 26)
        | ((high >> RANKS) << 39),
    )


@inline
def _bucket(table: Table, key: int, defender: int) -> int:
    mixed = scramble((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) ^ np.uint64(defender))
    return int(np.int64(mixed >> np.uint64(1)) & (len(table) - _BUCKET))


@inline
def look_up(table: Table, key: int, defender: int) -> int:
    """The 12 bits that were stored for a position, or 0. Whole keys are compared."""
    start = _bucket(table, key, defender)
    for slot in range(start, start + _BUCKET, 2):
        if table[slot] == key and (table[slot + 1] & ALL_CARDS) == defender:
            return (table[slot + 1] >> CARDS) & 0xFFF
    return 0


@inline
def store(table: Table, key: int, defender: int, knowledge: int) -> None:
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
    table[victim], table[victim + 1] = key, defender | (knowledge << CARDS)
