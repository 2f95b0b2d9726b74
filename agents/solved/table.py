"""A transposition table of a fixed size, which threads share without a lock.

An entry is two words: its data, and its data XOR a 64-bit hash of the position, so that a torn
write reads as a miss. A second, unrelated hash chooses the bucket. A look-up therefore mistakes one
position for another with a chance of 2^-62.
"""

import numpy as np
from numpy.typing import NDArray

from fool_env.engine.chance import scramble
from fool_env.engine.jit import inline

ValueCache = NDArray[np.int64]
Key = tuple[int, int]
"""The hash that checks an entry, and the one that places it."""

MISSING = 1 << 60
_BUCKET = 8  # words: one cache line
_WORDS_A_MEGABYTE = 2**20 // 8
_EFFORT_BITS = 8  # The data is a value above these bits, and the effort that it took in them.
_EFFORT = (1 << _EFFORT_BITS) - 1
_ODD, _OTHER_ODD = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D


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
    check, spot = key
    spot = (spot ^ word) * _OTHER_ODD
    return check + _scrambled(word + place * _ODD), spot ^ (spot >> 29)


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
