"""The opponent in `exploit`. Like any player, it gets only its seat's view."""

from typing import Any

import numpy as np

from agents.arena.playing.entrants import KnowsLineup
from agents.network.shipped import ShippedNetworks
from agents.response.lines import Line, best_line, key_of
from agents.response.rollouts import BEFORE_PLANNED_BOUTS, DAMPED, Rollouts
from agents.response.simulator import Simulator
from agents.response.target import Target
from agents.search.race import Race
from agents.solver import why_unsolvable
from agents.solver.prover import Budget, Prover
from fool_env.compiled import state_of
from fool_env.game import View

_NODES_FOR_A_ROLLOUT = 128  # One takes about ten, and a game has a dozen races.
_NODES_FOR_A_RING = 32
_TRUST_IN_THE_GUIDE = 0.1
_FIRST_ROUND = 32
_LEAST_LOG_PROBABILITY = -8
_SOLVERS_NODES = 200_000
_MOST_PLANNED = 100_000  # Steps are left over when a target strays from a line.


def _nothing_is_hidden(view: View) -> bool:
    """From any seat in play, so that a line which they all follow passes no secret on."""
    if view.phase == "ring":
        return False
    return view.rules.stock == "aside" or why_unsolvable(view) is None


class Responder(KnowsLineup):
    """It has every seat but that of the run's first entrant, and plays to make that the fool."""

    name = "best response"

    def __init__(self, target: Target) -> None:
        self._target, self._guide = target, ShippedNetworks(0)
        self._planned: list[Line] = [{} for _ in range(target.model.rules.players)]
        self.reseed(0)

    def __deepcopy__(self, memo: Any) -> "Responder":
        return self  # Its seats share only lines, which hold no hidden card.

    def reseed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def act(self, view: View) -> int:
        if len(legal := view.legal_actions()) == 1:
            return legal[0]
        seat, state = self.lineup.index(0), state_of(view)
        simulator = Simulator(self._target.model, seat)
        if self._target.is_predictable and _nothing_is_hidden(view):
            planned = self._planned[seat]
            if key_of(state) not in planned:
                if len(planned) > _MOST_PLANNED:
                    planned.clear()
                planned |= best_line(simulator, state, self._target.nodes, self._rng)
            return planned.pop(key_of(state))
        if (proven := self._proven_win(view, seat)) is not None:
            return proven
        rules, opinion = view.rules, self._guide.probabilities(view)
        rollouts, weighing = self._target.nodes // _NODES_FOR_A_ROLLOUT, DAMPED
        if self._target.is_predictable and rules.players == 2 and rules.stock == "aside":
            rollouts, weighing = self._target.nodes // _NODES_FOR_A_RING, BEFORE_PLANNED_BOUTS
            opinion = opinion**_TRUST_IN_THE_GUIDE  # It plays for bouts that are even.
        race = Race(
            legal,
            Rollouts(simulator, state, weighing),
            self._rng,
            simulations=rollouts,
            first_round=_FIRST_ROUND,
        )
        return race.winner(opinion, _LEAST_LOG_PROBABILITY)

    def _proven_win(self, view: View, targets_seat: int) -> int | None:
        if why_unsolvable(view) or targets_seat not in (view.attacker, view.defender):
            return None
        found = Prover(Budget(nodes=_SOLVERS_NODES)).settle(state_of(view)[None])
        return found.actions.item() if found.values.item() == 1 else None
