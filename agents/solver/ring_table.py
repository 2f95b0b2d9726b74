"""The transposition table of expectimax. It has a fixed size, and threads share it without a lock.

An entry is two words: its data, and its data XOR a 64-bit hash of the position, so that a torn
write reads as a miss. A second, unrelated hash chooses the bucket. A look-up therefore mistakes one
position for another with a chance of 2^-62.
"""

import numpy as np
from numpy.typing import NDArray

from agents.solver.transpositions import canonical
from fool_env.engine.bitboards import CARDS, RANKS, TRUMPS
from fool_env.engine.chance import scramble
from fool_env.engine.state import (
    ANSWER_ORDER,
    ANSWERS,
    CAPTURES,
    CENTRE,
    DEALER,
    DECK,
    DISCARDS,
    HANDS,
    IN_RING,
    LEAD,
    LOWEST_TRUMP,
    NINTH_CARD,
    PENDING,
    PHASE,
    PLAYER,
    QUIET_BOUTS,
    RING,
    STALEMATE_AFTER,
    SWEEPING,
    TAKEN,
    TRUMP,
    State,
)
from fool_env.jit import inline
from fool_env.jit.intrinsics import count

ValueCache = NDArray[np.int64]
Key = tuple[int, int]
"""The hash that checks an entry, and the one that places it."""

MISSING = 1 << 60
_BUCKET = 8  # words: one cache line
_WORDS_A_MEGABYTE = 2**20 // 8
_EFFORT_BITS = 8  # The data is a value above these bits, and the effort that it took in them.
_EFFORT = (1 << _EFFORT_BITS) - 1
_ODD, _OTHER_ODD = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D

HISTORY = np.array([ANSWERS, ANSWER_ORDER, DISCARDS, LOWEST_TRUMP, CAPTURES, TRUMP, DEALER, PLAYER])
"""What a player may look at, although it has no bearing on the value of the position."""

_PERFECT_RING, _PERFECT_BOUT, _RESPONSE = (1, 1), (2, 2), (3, 3)  # Keeps the kinds of key apart.
_FIRST_OF_HISTORY = 6
_FIRST_FREE_PLACE = _FIRST_OF_HISTORY + len(HISTORY)


def new_table(megabytes: int) -> ValueCache:
    """The size is a power of two. The system provides the memory only as it is used."""
    size = megabytes * _WORDS_A_MEGABYTE
    room = np.zeros(size + _BUCKET, np.int64)
    start = (-room.ctypes.data // room.itemsize) % _BUCKET
    return room[start : start + size]


@inline
def _scrambled(word: int) -> int:
    return int(np.int64(scramble(np.uint64(word))))


@inline
def with_word(key: Key, place: int, word: int) -> Key:
    """Add a word to a key. Each word of a key has a `place` of its own."""
    check, home = key
    home = (home ^ word) * _OTHER_ODD
    return check + _scrambled(word + place * _ODD), home ^ (home >> 29)


@inline
def _bucket(table: ValueCache, key: Key) -> int:
    return _scrambled(key[1]) & (len(table) - _BUCKET)


@inline
def look_up(table: ValueCache, key: Key) -> int:
    start = _bucket(table, key)
    for slot in range(start, start + _BUCKET, 2):
        data = table[slot]
        if (table[slot + 1] ^ data) == key[0]:
            return data >> _EFFORT_BITS
    return MISSING


@inline
def store(table: ValueCache, key: Key, value: int, effort: int) -> None:
    """Where there is no room, the entry that took the least effort gives way."""
    start = victim = _bucket(table, key)
    for slot in range(start, start + _BUCKET, 2):
        if (table[slot + 1] ^ table[slot]) == key[0]:
            victim = slot
            break
        if (table[slot] & _EFFORT) < (table[victim] & _EFFORT):
            victim = slot
    data = (value << _EFFORT_BITS) | effort
    table[victim], table[victim + 1] = data, data ^ key[0]


@inline
def with_byte(word: int, byte: int) -> int:
    """Pack one more field, which is below 256, into the low end of a word."""
    return (word << 8) | byte


@inline
def _suit_in_ring(state: State, suit: int) -> int:
    """Where each card of this suit lies, in one word."""
    mover, word = state[PLAYER], 0
    for pile in (HANDS + mover, HANDS + 1 - mover, RING, SWEEPING):
        word = (word << RANKS) | ((state[pile] >> (suit * RANKS)) & TRUMPS)
    return word


@inline
def perfect_key(state: State) -> Key:
    """For the ring before a draw, or the start of a bout. It ignores the seats' and suits' names.

    The rules count too, since one table serves them all. With two players `goal` changes nothing.
    """
    # A quiet bout shrinks the attacker's hand, so a stalemate farther off than that never comes.
    stalemate = min(state[STALEMATE_AFTER], CARDS)
    if state[PHASE] == IN_RING:
        a, b, c = _suit_in_ring(state, 1), _suit_in_ring(state, 2), _suit_in_ring(state, 3)
        low, high = min(a, b, c), max(a, b, c)
        key = with_word(_PERFECT_RING, 0, _suit_in_ring(state, 0))
        key = with_word(with_word(with_word(key, 1, low), 2, a + b + c - low - high), 3, high)
        rules = with_byte(with_byte(state[DECK], state[NINTH_CARD]), stalemate)
        return with_word(key, 4, (rules << RANKS) | state[CENTRE])
    mover = state[PLAYER]
    attacker, defender = canonical(state[HANDS + mover], state[HANDS + 1 - mover])
    bouts_left = min(state[STALEMATE_AFTER] - state[QUIET_BOUTS], count(attacker))
    key = with_word(with_word(_PERFECT_BOUT, 0, attacker), 1, defender)
    return with_word(key, 2, with_byte(bouts_left, stalemate))


@inline
def response_key(state: State, fixed: int, forgets: bool) -> Key:
    """For any step against the fixed player in that seat, leaving out the card drawn in the ring.

    A player may tell plain suits apart. Unless it `forgets`, it may go by the history too.
    """
    phase_and_mover = (state[PHASE] << 1) | (state[PLAYER] == fixed)
    key = with_word(with_word(_RESPONSE, 0, state[HANDS + fixed]), 1, state[HANDS + 1 - fixed])
    key = with_word(key, 2, with_byte(state[QUIET_BOUTS], phase_and_mover))
    piles = (RING, SWEEPING, CENTRE) if state[PHASE] == IN_RING else (LEAD, PENDING, TAKEN)
    for index in range(3):
        key = with_word(key, 3 + index, state[piles[index]])
    if not forgets:
        for index in range(len(HISTORY)):
            key = with_word(key, _FIRST_OF_HISTORY + index, state[HISTORY[index]])
    return key


@inline
def with_detail(key: Key, detail: int) -> Key:
    """Another entry about the same position."""
    return with_word(key, _FIRST_FREE_PLACE, detail)
