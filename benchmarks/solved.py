"""The solved game: its value, and each compiled player's exact exploitability, with CPU times."""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np

import agents
from agents.evaluation.exact_response import (
    BestResponse,
    all_packs,
    exact_fool_rate,
    openings,
)
from agents.solver.ring import Rounds, new_task
from agents.solver.ring_table import new_table
from agents.solver.ring_task import WIN
from fool_env import Game, Rules
from fool_env.engine.state import NOBODY

SEED = 9_000_000
_RULES, _TWENTY = Rules(deck=16), Rules(deck=20)
_PLAYERS = ("random", "greedy", "heuristic", "ppo", "master", "optimal")


def _timed(label: str, work: Callable[[], str]) -> None:
    start = time.process_time()
    print(f"{label}: {work()}, in {time.process_time() - start:.1f} s", flush=True)


def _first_players_value() -> str:
    packs, table = all_packs(_RULES), new_table(512)
    states = openings(_RULES, packs, np.tile([0, 1], (len(packs), 1)))  # Seat 1 deals.
    nobody = np.full(len(states), NOBODY)
    rounds = Rounds(states, nobody, nobody, room=1)
    rounds.run([new_task(table)])
    value = sum(rounds.values.tolist()) / (WIN * len(states))
    return f"{value:+.5f} for the first player, a fool rate of {(1 - value) / 2:.3%}"


def _value(arguments: argparse.Namespace) -> None:
    _timed("The game's value", _first_players_value)


def _exploitability(arguments: argparse.Namespace) -> None:
    def rate(name: str) -> str:
        return f"{exact_fool_rate(name, _RULES, arguments.deals, SEED, progress=True):.3%}"

    for name in arguments.players:
        BestResponse(name, _RULES)  # Compile.
        scope = f"{arguments.deals} deals" if arguments.deals else "all layouts"
        _timed(f"{name} against its best response, {scope}", partial(rate, name))


def _bound(arguments: argparse.Namespace) -> None:
    def rate(name: str) -> str:
        found = agents.exploit(name, _RULES, arguments.deals or 1000, SEED, exact=False)
        return f"{found.fool_rate:.1%}, {found.method}"

    for name in arguments.players:
        _timed(f"{name} against the searched response", partial(rate, name))


def _optimal(arguments: argparse.Namespace) -> None:
    def rate(name: str) -> str:
        return f"{agents.match(name, 'optimal', _RULES, games=20_000, seed=SEED).fool_rate:.1%}"

    for name in arguments.players:
        _timed(f"{name} against optimal, 20,000 games", partial(rate, name))


def _twenty(arguments: argparse.Namespace) -> None:
    def value(stock: int, seed: int) -> str:
        game, greedy = Game(_TWENTY, seed), agents.make("greedy")
        while game.phase == "ring" and game.stock_size > stock:
            game.step(greedy.act(game.view(game.current_player or 0)))
        if game.phase != "ring":
            return "swept before"
        return str(agents.expected_value(game, seconds=arguments.seconds))

    def response() -> str:
        best = BestResponse("heuristic", _TWENTY, megabytes=512)
        _, rate = next(best.fool_rates_in_sample(1, SEED))
        return f"{rate.value:.2%}"

    for stock in (4, 6, 8, 10):
        for seed in range(SEED, SEED + 3):
            _timed(f"20 cards, {stock} face down", partial(value, stock, seed))
    if arguments.response:
        _timed("20 cards, heuristic against its best response in one deal", response)


def main() -> None:
    parts = {
        "value": _value,
        "exploitability": _exploitability,
        "bound": _bound,
        "optimal": _optimal,
        "twenty": _twenty,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--players", nargs="+", default=_PLAYERS)
    parser.add_argument("--deals", type=int, help="a sample, in the place of all layouts")
    parser.add_argument("--seconds", type=float, default=60, help="for each value with 20 cards")
    parser.add_argument("--response", action="store_true", help="also with 20 cards; no budget")
    arguments = parser.parse_args()
    exact_fool_rate("greedy", _RULES, 1)  # Compile.
    for name in arguments.only:
        parts[name](arguments)


if __name__ == "__main__":
    main()
