"""Uniformly random legal play in the peers' nearest card games. None of them has Round Fool."""

import random
import statistics
from typing import Any

import gymnasium
import numpy as np

from benchmarks.timing import Burst
from benchmarks.workloads import BATCH_SIZE, turn_by_turn


def _choose(legal: list[int], actions: int) -> int:
    mask = np.zeros(actions, np.bool_)  # A step includes building the mask, as ours does.
    mask[legal] = True
    return random.choice(legal)


def texas_holdem() -> Burst:
    import pettingzoo

    return turn_by_turn(pettingzoo.make("aec", "classic/texas_holdem-v4"))


def uno() -> Burst:
    import rlcard

    env = rlcard.make("uno", config={"seed": 0})

    def burst() -> float:
        state, decisions = env.reset()[0], 0
        while not env.is_over():
            state = env.step(_choose(list(state["legal_actions"]), env.num_actions))[0]
            decisions += 1
        return decisions

    return burst


def _past_chance(state: Any) -> Any:
    while state.is_chance_node():
        state.apply_action(random.choice(state.legal_actions()))
    return state


def crazy_eights() -> Burst:
    """With the observer that copies nothing, which is OpenSpiel's fastest."""
    import pyspiel
    from open_spiel.python.observation import make_observation

    game = pyspiel.load_game("crazy_eights")
    observer, actions = make_observation(game), game.num_distinct_actions()

    def burst() -> float:
        state, decisions = game.new_initial_state(), 0
        while not _past_chance(state).is_terminal():
            observer.set_from(state, state.current_player())
            state.apply_action(_choose(state.legal_actions(), actions))
            decisions += 1
        return decisions

    return burst


def crazy_eights_playouts() -> Burst:
    """Python reaches the C++ playouts only through a search of one simulation."""
    import pyspiel

    game, playouts = pyspiel.load_game("crazy_eights"), 100
    one_game = crazy_eights()
    length = statistics.mean(one_game() for _ in range(1000))
    bot = pyspiel.MCTSBot(
        game, pyspiel.RandomRolloutEvaluator(playouts, 0), 2.0, 1, 1000, False, 0, False
    )

    def burst() -> float:
        bot.mcts_search(_past_chance(game.new_initial_state()))
        return playouts * length

    return burst


def leduc_holdem() -> Burst:
    """Choosing, stepping and dealing again are one compiled call."""
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    jax.config.update("jax_platforms", "cpu")
    env, steps_a_burst = pgx.make("leduc_holdem"), 8
    step = jax.vmap(auto_reset(env.step, env.init))

    @jax.jit
    def advance(games: Any, key: Any) -> tuple[Any, Any]:
        key, choosing, dealing = jax.random.split(key, 3)
        actions = act_randomly(choosing, games.legal_action_mask)
        return step(games, actions, jax.random.split(dealing, BATCH_SIZE)), key

    key = jax.random.PRNGKey(0)
    games = jax.jit(jax.vmap(env.init))(jax.random.split(key, BATCH_SIZE))

    def burst() -> float:
        nonlocal games, key
        for _ in range(steps_a_burst):
            games, key = advance(games, key)
        jax.block_until_ready(games)
        return steps_a_burst * BATCH_SIZE

    return burst


def default_ppo() -> Burst:
    """MaskablePPO as it comes, on one of our Gymnasium environments."""
    from sb3_contrib import MaskablePPO

    model = MaskablePPO("MlpPolicy", gymnasium.make("fool_env:RoundFool-v1"), seed=0, device="cpu")

    def burst() -> float:
        model.learn(model.n_steps, reset_num_timesteps=False)
        return model.n_steps

    return burst
