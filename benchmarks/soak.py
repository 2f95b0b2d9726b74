"""Random play under all 300 rule sets, checked at every step: `python -m benchmarks.soak`."""

import argparse
import sys
import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fool_env import Batch, BatchStep, Rules, observation_slices
from fool_env.engine import state as word
from fool_env.engine.bitboards import ALL_CARDS, pack_of
from fool_env.engine.dealing import RING_SIZE
from fool_env.observation import largest_values
from fool_env.rules import every_rule_set

ROUNDS = 10
ALLOWED_GROWTH_MB = 5

_TABLE = [word.RING, word.CENTRE, word.DRAWN, word.LEAD, word.ANSWERS, word.DISCARDS]
_PILES = [*range(word.HANDS, word.HANDS + word.MAX_PLAYERS), *_TABLE]
_LONGEST_BOUT = 10


class Fault(Exception):
    """An invariant does not hold."""


def _bitboards(flags: NDArray[np.generic]) -> NDArray[np.int64]:
    padded = np.zeros((len(flags), 64), np.bool_)
    padded[:, : flags.shape[1]] = flags
    return np.packbits(padded, bitorder="little").view("<i8")


class Soak:
    """The games of one rule set."""

    def __init__(self, rules: Rules, size: int, seed: int) -> None:
        self.batch = Batch(rules, size, seed)
        self.batch.reset()
        self.finished = 0
        self._ages = np.zeros(size, np.int64)
        self._hand = observation_slices(rules)["hand"]
        self._largest = largest_values(rules.players, True).view(np.uint8)
        # The ring, then runs of quiet bouts, each ended by a discard of two cards or more.
        bouts = (rules.deck // 2 + 1) * rules.stalemate_after
        self._longest_game = rules.deck - RING_SIZE + bouts * _LONGEST_BOUT

    def step(self) -> None:
        out = self.batch.step(self.batch.random_actions())
        self.finished += int(out.done.sum())
        self._ages = np.where(out.done, 0, self._ages + 1)
        for claim, holds in self._invariants(out):
            if not holds.all():
                game = np.argwhere(~holds)[0, 0]
                raise Fault(f"{self.batch.rules}, game {game}: it is not true that {claim}")

    def _invariants(self, out: BatchStep) -> Iterator[tuple[str, NDArray[np.bool_]]]:
        """Each claim, with where it holds. The first axis is the game."""
        rules, words = self.batch.rules, self.batch._games().T
        piles, legal, dealt = words[_PILES], words[word.LEGAL], words[word.DEALT]
        cards = np.bitwise_or.reduce(piles)
        yield "no card is in two places", piles.sum(0) == cards
        yield "every dealt card is somewhere", np.bitwise_count(cards) == dealt
        yield "all cards are of the deck", cards & ~pack_of(rules.deck) == 0
        hands = np.bitwise_or.reduce(piles[: rules.players])
        yield "hidden cards are in hands", words[word.HIDDEN] & ~hands == 0

        yield "a seat is to act", (out.player >= 0) & (out.player < rules.players)
        hand = piles[out.player, np.arange(len(legal))]
        in_ring = words[word.PHASE] == word.IN_RING
        reach = np.where(in_ring, words[word.RING] | words[word.CENTRE], hand)
        yield "there is a legal action", legal != 0
        yield "legal cards are open or held", legal & ALL_CARDS & ~reach == 0
        yield "the mask is the legal actions", _bitboards(out.action_mask) == legal
        yield "the hand is observed", _bitboards(out.observation[:, self._hand]) == hand
        yield "the observation is in its space", out.observation.view(np.uint8) <= self._largest

        returns = np.ascontiguousarray(out.returns.T)
        stakes = np.abs(returns).sum(0)
        yield "returns sum to zero", np.abs(returns.sum(0)) < 1e-6
        yield "only an end pays, 1 in all", (stakes == 0) | out.done & (np.abs(stakes - 2) < 1e-6)
        yield "every game ends", self._ages <= self._longest_game


def peak_memory_mb() -> float:
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset / 2**20
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def run(steps: int, size: int, seed: int) -> str:
    """Visit every rule set in each round, so that memory is at its level after the first."""
    rule_sets, start = every_rule_set(), time.perf_counter()
    soaks = [Soak(rules, size, seed * len(rule_sets) + n) for n, rules in enumerate(rule_sets)]
    turns = -(-steps // (ROUNDS * len(soaks) * size))
    peaks = []
    for number in range(1, ROUNDS + 1):
        for soak in soaks:
            for _ in range(turns):
                soak.step()
        peaks.append(peak_memory_mb())
        print(f"round {number} of {ROUNDS}: peak memory {peaks[-1]:.1f} MB", file=sys.stderr)
    memory = f"peak memory went from {peaks[0]:.1f} to {peaks[-1]:.1f} MB"
    if peaks[-1] - peaks[0] > ALLOWED_GROWTH_MB:
        raise Fault(memory)
    return (
        f"No fault in {ROUNDS * turns * len(soaks) * size:,} steps and "
        f"{sum(soak.finished for soak in soaks):,} games under {len(soaks)} rule sets, "
        f"in {time.perf_counter() - start:.0f} s; {memory}."
    )


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000_000, help="in all, at least")
    parser.add_argument("--size", type=int, default=512, help="games at once under each rule set")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    if options.steps < 1 or not 1 <= options.size <= 2**16 or options.seed < 0:
        parser.error("--steps must be from 1, --size from 1 to 65536, and --seed from 0")
    try:
        print(run(options.steps, options.size, options.seed))
    except Fault as fault:
        print(f"Fault: {fault}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
