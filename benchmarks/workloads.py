"""Uniformly random legal play in Round Fool, at each level at which it is used."""

import random
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from benchmarks.timing import Burst
from fool_env import Batch, Rules
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.chance import Rng, random_member
from fool_env.engine.dealing import deal
from fool_env.engine.moves import play
from fool_env.engine.state import LEGAL, NOBODY, State, is_over
from fool_env.jit import kernel
from fool_env.jit.intrinsics import gather, lowest
from fool_env.rules import blank_state
from fool_env.seeds import new_rng

BATCH_SIZE = 1024


def turn_by_turn(env: Any) -> Burst:
    """A game of any PettingZoo environment. The `None` steps are timed but not counted."""
    env.reset(seed=0)

    def burst() -> float:
        env.reset()
        decisions = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            action = None
            if not (terminated or truncated):
                legal = observation["action_mask"].nonzero()[0]
                action = int(legal[random.randrange(len(legal))])
                decisions += 1
            env.step(action)
        return decisions

    return burst


def batch(rules: Rules, size: int = BATCH_SIZE, **options: Any) -> Burst:
    games = Batch(rules, size, seed=0, **options)
    games.reset()
    for _ in range(60):  # Let the games drift apart, as they are in a long run.
        games.step(games.random_actions())

    def burst() -> float:
        games.step(games.random_actions())
        return size

    return burst


def output_alone(rules: Rules) -> Burst:
    """The floor under a step of `Batch`: allocate its output arrays, and fill them."""
    out = Batch(rules, BATCH_SIZE).reset()

    def burst() -> float:
        for array in out:
            np.empty_like(array).fill(1)
        return BATCH_SIZE

    return burst


@kernel
def _first_legal(masks: NDArray[np.bool_], actions: NDArray[np.int64]) -> None:
    """NumPy's argmax would take a third of the time of a step."""
    for game in range(len(masks)):
        actions[game] = lowest(gather(masks[game], 0, ACTIONS))


def vector(rules: Rules, size: int, threads: int) -> Burst:
    """Steps of the learner, who takes its first legal action, against `greedy`."""
    envs = gymnasium.make_vec("fool_env:RoundFool-v1", size, threads=threads, **vars(rules))
    info, actions = envs.reset(seed=0)[1], np.empty(size, np.int64)

    def burst() -> float:
        nonlocal info
        _first_legal(info["action_mask"], actions)
        info = envs.step(actions)[-1]
        return size

    return burst


@kernel
def _play_games(state: State, rng: Rng, games: int) -> int:
    steps = 0
    for _ in range(games):
        deal(state, rng, NOBODY)
        while not is_over(state):
            play(state, random_member(rng, state[LEGAL]))
            steps += 1
    return steps


def playouts(rules: Rules) -> Burst:
    state, rng = blank_state(rules), new_rng(0)
    return lambda: _play_games(state, rng, 1000)


def training(rules: Rules, **settings: Any) -> Burst:
    """A rollout and its update, as `train.py` runs them."""
    from benchmarks.learner import new_learner

    learner = new_learner(rules, **settings)

    def burst() -> float:
        before = learner.steps
        learner.update(progress=0.0)
        return learner.steps - before

    return burst
