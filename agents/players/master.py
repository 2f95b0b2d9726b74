"""The player `master`: it looks one whole turn ahead, and values what follows by a network."""

import numpy as np

from agents.network.afterstates import Position, start_of_turn
from agents.network.architecture import Kernels, best_of, with_policies
from agents.network.lookahead import MOST_LEADS, NO_VALUE, best_defence, capture_odds, value_leads
from agents.network.value_network import CERTAIN, chance_of, expected_return, trained
from agents.players.model import NetworkPlayer
from fool_env.arrays import Floats
from fool_env.engine.bitboards import ACTIONS, PASS, PASS_BIT, only_lowest, without_lowest
from fool_env.engine.state import (
    ANSWERS,
    IN_RING,
    LEAD,
    LEADING,
    LEGAL,
    PENDING,
    PHASE,
    PLAYER,
    STATE_SIZE,
    TAKEN,
    State,
)
from fool_env.jit import inline, shared
from fool_env.jit.intrinsics import lowest, scratch
from fool_env.players.policies import Weights
from fool_env.rules import Rules

_SHARPNESS = 16.0  # From log-odds of winning to logits, which matter only for sampling.
_BEHIND = 1e-3  # Other leads stay so far below the best, since their values are only estimates.


@inline
def _judge_captures(position: Position, weights: Floats, odds: Floats) -> None:
    actions = position[LEGAL]
    while actions:
        odds[lowest(actions)] = capture_odds(position, lowest(actions), weights)
        actions = without_lowest(actions)


@inline
def _judge_lead_cards(state: State, position: Position, weights: Floats, odds: Floats) -> None:
    """A card is as good as the best lead that it belongs to."""
    leads, values = scratch(MOST_LEADS, np.int64), scratch(MOST_LEADS, np.float32)
    odds[:] = -2 * CERTAIN
    for index in range(value_leads(position, state[LEAD], weights, leads, values)):
        value = min(values[index], values[0] - _BEHIND) if index else values[0]
        actions = PASS_BIT if leads[index] == state[LEAD] else leads[index] & ~state[LEAD]
        while actions:
            odds[lowest(actions)] = max(odds[lowest(actions)], value)
            actions = without_lowest(actions)


@inline
def _judge_answers(state: State, position: Position, weights: Floats, odds: Floats) -> None:
    pending, actions = without_lowest(state[PENDING]), state[LEGAL]
    while actions:
        answer = only_lowest(state[PENDING] if lowest(actions) == PASS else actions)
        fixed = state[TAKEN] | state[ANSWERS] | answer
        found = best_defence(position, state[LEAD], pending, fixed, NO_VALUE, weights)
        odds[lowest(actions)] = found[0]
        actions = without_lowest(actions)


@shared
def _evaluate(state: State, weights: Weights, actions: int, scores: Floats) -> float:
    position, odds = scratch(STATE_SIZE, np.int64), scratch(ACTIONS, np.float32)
    start_of_turn(state, state[PLAYER], position)
    if state[PHASE] == IN_RING:
        _judge_captures(position, weights, odds)
    elif state[PHASE] == LEADING:
        _judge_lead_cards(state, position, weights, odds)
    else:
        _judge_answers(state, position, weights, odds)
    while actions:
        scores[lowest(actions)] = _SHARPNESS * odds[lowest(actions)]
        actions = without_lowest(actions)
    return expected_return(state, chance_of(odds[best_of(state[LEGAL], odds)]))


class _Lookahead:
    _kernels = with_policies(_evaluate)

    def kernels(self) -> Kernels:
        return self._kernels


class Master(NetworkPlayer):
    """The player `master`: our strongest network, which looks one turn ahead.

    Args:
        seed: Makes `act` reproducible. Environments and the arena bring their own.
        sample: Draw actions by their probabilities. Otherwise it plays the likeliest.
    """

    _architecture = _Lookahead()

    def _weights_for(self, rules: Rules) -> Weights:
        return trained()
