"""The solver on positions from real games, and how much the ring has already decided.

`ppo` plays each deal against `greedy`, `heuristic` or itself, in turn.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, islice, product
from typing import Any

import numpy as np

import agents
from fool_env import Game, Rules

_FIRST_SEED = 7_000_000  # The ordering was fitted on seeds from 0.
_OPPONENTS = ("greedy", "heuristic", "ppo")
_BANDS = ((2, 12), (13, 16), (17, 20), (21, 24))


def _bouts(seed: int) -> Iterator[Game]:
    """The start of each bout. Seat 0 is `ppo`."""
    game = Game(Rules(), seed)
    players = agents.make("ppo"), agents.make(_OPPONENTS[seed % len(_OPPONENTS)])
    while (seat := game.current_player) is not None:
        if game.phase == "lead" and not game.lead:
            yield game.clone()
        game.step(players[seat].act(game.view(seat)))


def _timed(game: Game, limit: float) -> tuple[int | None, float]:
    """The value for seat 0, and the time that it took."""
    started = time.perf_counter()
    value = agents.solve(game, seconds=limit)
    sign = 1 if game.current_player == 0 else -1
    return None if value is None else sign * value, time.perf_counter() - started


def _print_row(label: str, rows: list[tuple[int | None, float]]) -> None:
    solved = np.mean([value is not None for value, _ in rows])
    median, slow = np.quantile([1000 * seconds for _, seconds in rows], [0.5, 0.9])
    print(f"{label:<16}{len(rows):>10}{solved:>9.1%}{median:>12.1f}{slow:>12.1f}", flush=True)


def _small_positions(games: int) -> None:
    found = [game for seed in range(games) for game in _bouts(_FIRST_SEED + seed)]
    rows = [(n, _timed(game, 1)) for game in found if (n := sum(game.hand_sizes)) <= _BANDS[-1][1]]
    for low, high in (*_BANDS, (2, _BANDS[-1][1])):
        _print_row(f"{low} to {high}, 1 s", [row for cards, row in rows if low <= cards <= high])


def _first_bouts(games: int) -> None:
    firsts = ((seed, next(_bouts(seed), None)) for seed in count(_FIRST_SEED))
    rows = [
        (seed, sum(game.hand_sizes), _timed(game, 10))
        for seed, game in islice(((s, game) for s, game in firsts if game), games)
    ]
    _print_row("first, 10 s", [row for _, _, row in rows])
    _print_row("of them, all 36", [row for _, cards, row in rows if cards == 36])
    print("\nppo's value with best play when phase 2 starts")
    for index, name in enumerate(_OPPONENTS):
        values = [row[0] for seed, _, row in rows if seed % len(_OPPONENTS) == index]
        words = {1: "won", 0: "drawn", -1: "lost", None: "unsolved"}
        print(f"  against {name}: " + ", ".join(f"{values.count(v)} {words[v]}" for v in words))


def _in_bulk(games: int, threads: int) -> None:
    result = agents.compare(["ppo"], against="heuristic", deals=games // 2, seed=_FIRST_SEED)
    positions = [game for seed in range(games) for game in _bouts(_FIRST_SEED + seed)]
    small = [game for game in positions if sum(game.hand_sizes) <= _BANDS[1][1]]
    calls: dict[str, Callable[..., Any]] = {
        "solve_many, up to 16 cards": partial(agents.solve_many, small * 10),
        "the same, each action": partial(agents.solve_many, small * 3, each_action=True),
        "solve_many, all sizes": partial(agents.solve_many, positions),
        "dataset": lambda **options: agents.dataset(result, **options)["values"],
    }
    print(f"\n{'':<28}{'nodes':>8}{'threads':>9}{'known':>8}{'a second':>12}{'a CPU second':>14}")
    agents.dataset("greedy", games=1)  # Compile.
    for (label, call), nodes, count_of_threads in product(
        calls.items(), (1000, 10_000), sorted({1, threads})
    ):
        wall, cpu = time.perf_counter(), time.process_time()
        values = call(nodes=nodes, threads=count_of_threads)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        known = np.isfinite(values).reshape(len(values), -1).any(axis=1).mean()
        rates = f"{len(values) / wall:>12,.0f}{len(values) / cpu:>14,.0f}"
        print(f"{label:<28}{nodes:>8,}{count_of_threads:>9}{known:>8.0%}{rates}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=600, help="for positions of up to 24 cards")
    parser.add_argument("--first-bouts", type=int, default=90)
    parser.add_argument("--bulk-games", type=int, default=300, help="for solve_many and dataset")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    agents.solve(Game.from_position(Rules(), [["6S", "7S"], ["8S"]], "D", 0))  # Compile.
    print(f"{'cards, limit':<16}{'positions':>10}{'solved':>9}{'median ms':>12}{'90% ms':>12}")
    if arguments.games:
        _small_positions(arguments.games)
    if arguments.first_bouts:
        _first_bouts(arguments.first_bouts)
    if arguments.bulk_games:
        _in_bulk(arguments.bulk_games, arguments.threads)


if __name__ == "__main__":
    main()
