"""From a user's seed to the engine's generators."""

import secrets
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fool_env.engine.chance import Rng, seed_streams
from fool_env.errors import whole_number


def seed_word(seed: Any) -> int:
    """A seed of any size as 64 bits, or fresh entropy for None."""
    if seed is None:
        return secrets.randbits(64)
    seed = whole_number("seed", seed, 0)
    return seed if seed < 2**64 else int(np.random.SeedSequence(seed).generate_state(1, "u8")[0])


def streams(seeds: Any, per_seed: int) -> NDArray[np.uint64]:
    """A row of generators for each 64-bit seed."""
    seeds = np.array(seeds, np.uint64)
    out = np.empty((len(seeds), per_seed), np.uint64)
    seed_streams(seeds, out)
    return out


def new_rng(seed: Any) -> Rng:
    return streams([seed_word(seed)], 1)[0]


def run_seed(seed: Any) -> int:
    """The seed that a run reports. For None, a fresh one that is short enough to type."""
    return secrets.randbits(32) if seed is None else whole_number("seed", seed, 0, 2**128)
