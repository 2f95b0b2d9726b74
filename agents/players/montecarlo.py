"""The player `montecarlo`. Its play never changes, so that results stay comparable."""

import numpy as np

from agents.players.greedy import greedy_policy
from agents.players.random import random_policy
from fool_env.compiled import (
    LEGAL,
    PASS,
    PLAYER,
    CompiledPlayer,
    is_over,
    lowest,
    redeal,
    seat_return,
)
from fool_env.engine.bitboards import without_lowest
from fool_env.engine.chance import Rng, random_below, random_word, scramble
from fool_env.engine.moves import play
from fool_env.engine.state import STATE_SIZE, State, copy_state
from fool_env.jit import kernel
from fool_env.jit.intrinsics import scratch
from fool_env.players.policies import Policy, Weights, is_forced
from fool_env.rules import Rules

_PLAYOUTS = 32
_ONE_RANDOM_MOVE_IN = 10


@kernel
def montecarlo_policy(state: State, rng: Rng, weights: Weights) -> int:
    if is_forced(state):
        return lowest(state[LEGAL])
    seat, game = state[PLAYER], scratch(STATE_SIZE, np.int64)
    best, best_total, actions = PASS, -np.inf, state[LEGAL]
    world_rng, first_seed = scratch(1, np.uint64), random_word(rng)
    tie_breaker = greedy_policy(state, rng, weights)
    while actions:
        action, total = lowest(actions), 0.0
        actions = without_lowest(actions)
        for playout in range(_PLAYOUTS):
            world_rng[0] = scramble(first_seed + np.uint64(playout))  # The same for every action.
            copy_state(state, game)
            redeal(game, seat, world_rng)
            play(game, action)
            while not is_over(game):
                if random_below(world_rng, _ONE_RANDOM_MOVE_IN) == 0:
                    play(game, random_policy(game, world_rng, weights))
                else:
                    play(game, greedy_policy(game, world_rng, weights))
            total += seat_return(game, seat)
        total += 1e-6 * (action == tie_breaker)
        if total > best_total:
            best, best_total = action, total
    return best


class MonteCarlo(CompiledPlayer):
    """The player "montecarlo": the action with the best mean return over 32 playouts.

    In a playout every seat plays as `greedy`, with some random moves. All actions are tried in the
    same 32 sampled games. A tie goes to `greedy`'s choice.

    Args:
        seed: Makes `act` reproducible. Environments and the arena bring their own.
    """

    def policy(self, rules: Rules) -> tuple[Policy, None]:
        return montecarlo_policy, None
