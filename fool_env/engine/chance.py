"""A random generator in one word (SplitMix64), so that every game can have its own."""

import numpy as np
from numpy.typing import NDArray

from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import count, nth_bit

Rng = NDArray[np.uint64]
"""An array whose first item is a generator's state."""

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@inline
def scramble(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * _FIRST
    word = (word ^ (word >> np.uint64(27))) * _SECOND
    return word ^ (word >> np.uint64(31))


@inline
def random_word(rng: Rng) -> np.uint64:
    rng[0] += _STRIDE
    return scramble(rng[0])


@inline
def random_below(rng: Rng, n: int) -> int:
    """The high half of a word is a fraction of 2**32, which scales `n` without a division."""
    fraction = np.int64(random_word(rng) >> np.uint64(32))
    return int((fraction * n) >> 32)


@inline
def random_fraction(rng: Rng) -> float:
    """From 0 to below 1, with the 53 bits that a float holds."""
    return float(random_word(rng) >> np.uint64(11)) * 2.0**-53


@inline
def random_member(rng: Rng, bits: int) -> int:
    """The id of a random member of a set.

    Args:
        rng: The generator, which advances.
        bits: A set that is not empty.
    """
    return nth_bit(bits, random_below(rng, count(bits)))


@kernel
def seed_streams(seeds: NDArray[np.uint64], streams: NDArray[np.uint64]) -> None:
    """Fill each row of `streams` with unrelated generators that depend on that row's seed."""
    for row in range(len(seeds)):
        word = seeds[row]
        for column in range(streams.shape[1]):
            word = scramble(word + _STRIDE)
            streams[row, column] = word
