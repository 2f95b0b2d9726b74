"""The fixed baselines. They never change, so that results stay comparable."""

import numpy as np

from agents.players.costs import cheapest, costliest, follow_plan
from fool_env.compiled import (
    ALL_CARDS,
    HANDS,
    IN_RING,
    LEAD,
    LEADING,
    LEGAL,
    PASS,
    PHASE,
    PLAYER,
    SWEEPING,
    CompiledPlayer,
    count,
    is_over,
    lowest,
    random_member,
    redeal,
    seat_return,
)
from fool_env.engine.bitboards import PLAIN, cards_of_rank, paired_ranks, without_lowest
from fool_env.engine.chance import Rng, random_below, random_word, scramble
from fool_env.engine.intrinsics import scratch
from fool_env.engine.jit import inline, kernel
from fool_env.engine.moves import is_lead, lead_limit, play
from fool_env.engine.policies import Policy, Weights, is_forced
from fool_env.engine.state import STATE_SIZE, State, copy_state
from fool_env.rules import Rules

_PLAYOUTS = 32
_ONE_RANDOM_MOVE_IN = 10


@kernel
def random_policy(state: State, rng: Rng, weights: Weights) -> int:
    return random_member(rng, state[LEGAL])


@inline
def _greedy_lead(hand: int, limit: int) -> int:
    if is_lead(hand, limit):
        return hand
    plain, lead = hand & PLAIN, 0
    pool = plain if plain else hand
    while count(pool) >= 3 and paired_ranks(pool) and count(lead) + 3 <= limit:
        rank = cards_of_rank(lowest(paired_ranks(pool)))
        for _ in range(2):
            card = 1 << cheapest(pool & rank)
            pool, lead = pool ^ card, lead | card
    return lead | (1 << cheapest(pool))


@kernel
def greedy_policy(state: State, rng: Rng, weights: Weights) -> int:
    cards = state[LEGAL] & ALL_CARDS
    if not cards:
        return PASS
    if state[PHASE] == IN_RING:
        quiet = cards & ~state[SWEEPING]
        return costliest(quiet if quiet else cards)
    if state[PHASE] == LEADING:
        hand = state[HANDS + state[PLAYER]] | state[LEAD]
        return follow_plan(state, _greedy_lead(hand, lead_limit(state)))
    return cheapest(cards)


@kernel
def montecarlo_policy(state: State, rng: Rng, weights: Weights) -> int:
    if is_forced(state):
        return lowest(state[LEGAL])
    seat, game = state[PLAYER], scratch(STATE_SIZE, np.int64)
    best, best_total, actions = PASS, -np.inf, state[LEGAL]
    luck, first_seed = scratch(1, np.uint64), random_word(rng)
    tie_breaker = greedy_policy(state, rng, weights)
    while actions:
        action, total = lowest(actions), 0.0
        actions = without_lowest(actions)
        for playout in range(_PLAYOUTS):
            luck[0] = scramble(first_seed + np.uint64(playout))  # The same for every action.
            copy_state(state, game)
            redeal(game, seat, luck)
            play(game, action)
            while not is_over(game):
                if random_below(luck, _ONE_RANDOM_MOVE_IN) == 0:
                    play(game, random_policy(game, luck, weights))
                else:
                    play(game, greedy_policy(game, luck, weights))
            total += seat_return(game, seat)
        total += 1e-6 * (action == tie_breaker)
        if total > best_total:
            best, best_total = action, total
    return best


class Random(CompiledPlayer):
    """The player "random": uniform among the legal actions.

    Args:
        seed: Makes `act` reproducible. Environments and the arena bring their own.
    """

    def policy(self, rules: Rules) -> tuple[Policy, None]:
        return random_policy, None


class Greedy(CompiledPlayer):
    """The player "greedy": captures its costliest card, and leads and defends with its cheapest.

    Args:
        seed: Makes `act` reproducible. Environments and the arena bring their own.
    """

    def policy(self, rules: Rules) -> tuple[Policy, None]:
        return greedy_policy, None


class MonteCarlo(CompiledPlayer):
    """The player "montecarlo": the action with the best mean return over 32 playouts.

    Those are by greedy players with some noise. Every action meets the same 32 determinisations. A
    tie goes to `greedy`'s choice.

    Args:
        seed: Makes `act` reproducible. Environments and the arena bring their own.
    """

    def policy(self, rules: Rules) -> tuple[Policy, None]:
        return montecarlo_policy, None
