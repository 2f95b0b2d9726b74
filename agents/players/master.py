"""The player `master`: afterstate values between two open hands, and a card scorer elsewhere."""

from functools import cache

import numpy as np

from agents.network.architecture import Kernels, best_of, with_policies
from agents.network.card_scorer import ComparingScorer
from agents.network.dense import aligned
from agents.network.lookahead import is_open_bout, is_open_ring, judge_actions
from agents.network.value_networks import (
    BOUT_SIZE,
    RING_ROWS,
    expected_return,
    return_among,
    size_of,
    trained,
)
from agents.players.model import NetworkPlayer
from agents.players.ppo import MASTER, network_name, shipped_weights
from fool_env.arrays import Floats
from fool_env.engine.bitboards import ACTIONS, without_lowest
from fool_env.engine.state import IN_RING, LEGAL, PHASE, PLAYERS, State
from fool_env.jit import shared
from fool_env.jit.intrinsics import lowest, scratch
from fool_env.players.policies import Weights
from fool_env.rules import Rules

_AT_SCORER = BOUT_SIZE + size_of(RING_ROWS)
_SHARPNESS = 4.0  # From log-odds of winning to logits, which matter only for sampling.
# Below these log-odds all lines look alike to the bout network, and the scorer sets better traps.
_HOPELESS_ODDS = -4.5

_score_cards = ComparingScorer().kernels().evaluate


@shared
def _evaluate(state: State, weights: Weights, actions: int, scores: Floats) -> float:
    if not (is_open_ring(state) or is_open_bout(state)):
        return _score_cards(state, weights[_AT_SCORER:], actions, scores)
    odds = scratch(ACTIONS, np.float32)
    judge_actions(state, weights, odds)
    best = odds[best_of(state[LEGAL], odds)]
    value = return_among(state[PLAYERS], expected_return(best))
    if best < _HOPELESS_ODDS and state[PHASE] != IN_RING:
        _score_cards(state, weights[_AT_SCORER:], actions, scores)
        return value
    while actions:
        scores[lowest(actions)] = _SHARPNESS * odds[lowest(actions)]
        actions = without_lowest(actions)
    return value


class _Networks:
    """The architecture of `master`: all three networks behind one kernel."""

    _kernels = with_policies(_evaluate)

    def kernels(self) -> Kernels:
        return self._kernels


class MastersScorer(NetworkPlayer):
    """Just the card scorer of `master`, in every position."""

    _architecture = ComparingScorer()

    def _weights_for(self, rules: Rules) -> Weights:
        return shipped_weights(f"{MASTER}/{network_name(rules)}")


@cache
def _weights(name: str) -> Weights:
    return aligned([trained("bouts", "ring"), shipped_weights(f"{MASTER}/{name}")])


class Master(NetworkPlayer):
    """The player `master`: our strongest networks, without search.

    Args:
        seed: Makes `act` reproducible. Environments and the arena bring their own.
        sample: Draw actions by the networks' probabilities. Otherwise it plays the likeliest.
    """

    _architecture = _Networks()

    def _weights_for(self, rules: Rules) -> Weights:
        return _weights(network_name(rules))
