"""Games a second in the arena, with the time for all its figures.

python -m benchmarks.arena_speed [--workers N]
"""

import argparse
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

import agents
from fool_env import Rules, View

TARGET = 30_000
_REPEATS = 3


class Lowest:
    def act(self, view: View) -> int:
        return view.legal_actions()[0]


def lowest(observations: NDArray[np.int8], masks: NDArray[np.bool_]) -> NDArray[np.int64]:
    return masks.argmax(axis=1)


def games_a_second(entrants: list[Any], rules: Rules, deals: int, workers: int) -> float:
    """The median of a few runs, after one that loads the kernels."""

    def timed(deals: int) -> float:
        before = time.perf_counter()
        result = agents.compare(entrants, rules, deals=deals, workers=workers, progress=False)
        result.to_json()
        return len(result.games()["game"]) / (time.perf_counter() - before)

    timed(1)
    return float(np.median([timed(deals) for _ in range(_REPEATS)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    workers = parser.parse_args().workers
    batched = agents.from_function(lowest, batched=True)
    cases: list[tuple[str, list[Any], int, int]] = [
        (f"greedy, random (target: {TARGET:,} a core)", ["greedy", "random"], 2, 100_000),
        ("greedy, random, 6 players", ["greedy", "random"], 6, 30_000),
        ("heuristic, greedy", ["heuristic", "greedy"], 2, 10_000),
        ("a batched function, greedy", [batched, "greedy"], 2, 10_000),
        ("a Python class, greedy", [Lowest(), "greedy"], 2, 2_000),
    ]
    for label, entrants, players, deals in cases:
        speed = games_a_second(entrants, Rules(players), deals * workers, workers)
        print(f"{label:42}{speed:10,.0f} games/s", flush=True)


if __name__ == "__main__":
    main()
