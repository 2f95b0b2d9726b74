"""Simulations a second of OpenSpiel's searches on our game, each with one random rollout.

python -m benchmarks.openspiel [--games N]

They search at every decision with a choice, in whole games that they play themselves, and again
at first decisions alone, where rollouts are longest. The time is the CPU's.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts

from fool_env import Game, Rules
from fool_env.spiel import RolloutEvaluator, load_game, to_state

TARGET = 1000
_SIMULATIONS = 100
_FIRST_DECISIONS_FOR_A_GAME = 5

Search = Callable[[Any], int]


def python_mcts(game: Any, evaluator: Any) -> Search:
    rng = np.random.RandomState(0)
    # A search that solves its position stops early, and would count simulations that never ran.
    return mcts.MCTSBot(game, 2, _SIMULATIONS, evaluator, solve=False, random_state=rng).step


def cpp_mcts(game: Any, evaluator: Any) -> Search:
    bot = pyspiel.MCTSBot(game, evaluator, 2, _SIMULATIONS, 100, False, 0, False)
    return lambda state: bot.mcts_search(state).best_child().action


def python_ismcts(game: Any, evaluator: Any) -> Search:
    rng = np.random.RandomState(0)
    return ismcts.ISMCTSBot(game, evaluator, 2, _SIMULATIONS, random_state=rng).step


def simulations_a_second(search: Search, rules: Rules, games: int, first_only: bool) -> float:
    searches, seconds = 0, 0.0
    for seed in range(games):
        game = Game(rules, seed)
        while actions := game.legal_actions():
            if len(actions) == 1:
                game.step(actions[0])
                continue
            state, before = to_state(game), time.process_time()
            game.step(search(state))
            searches, seconds = searches + 1, seconds + time.process_time() - before
            if first_only:
                break
    return searches * _SIMULATIONS / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=3)
    games = parser.parse_args().games
    refill = Rules(stock="refill")
    ours, theirs = RolloutEvaluator(1, 0), mcts.RandomRolloutEvaluator(1, np.random.RandomState(0))
    cases = [
        ("MCTSBot, our rollouts", python_mcts, ours, Rules()),
        ("ISMCTSBot, our rollouts, refill", python_ismcts, ours, refill),
        ("MCTSBot, OpenSpiel's rollouts", python_mcts, theirs, Rules()),
        ("MCTSBot in C++", cpp_mcts, pyspiel.RandomRolloutEvaluator(1, 0), Rules()),
    ]
    print(f"{f'Target for MCTSBot: {TARGET:,}':36}{'whole games':>14}{'first decisions':>18}")
    for label, make, evaluator, rules in cases:
        search = make(load_game(rules), evaluator)
        simulations_a_second(search, rules, 1, first_only=True)  # This loads the kernels.
        whole = simulations_a_second(search, rules, games, first_only=False)
        first = simulations_a_second(search, rules, games * _FIRST_DECISIONS_FOR_A_GAME, True)
        print(f"{label:36}{whole:14,.0f}{first:18,.0f}", flush=True)


if __name__ == "__main__":
    main()
