"""The opponent in `exploit`. Like any player, it gets only its seat's view."""

import time
import warnings
from typing import Any, NamedTuple

import numpy as np

from agents.arena.copies import copy_of
from agents.arena.entrants import KnowsLineup, name_of, player_of
from agents.evaluation.response_search import (
    BEFORE_PLANNED_BOUTS,
    DAMPED,
    Line,
    Rollouts,
    Simulator,
    best_line,
    key_of,
)
from agents.players.ppo import ShippedNetworks
from agents.search.race import Race
from agents.solver import why_unsolvable
from agents.solver.prover import Budget, Prover
from fool_env.compiled import state_of
from fool_env.engine.state import State
from fool_env.errors import cause_of
from fool_env.game import Game, View
from fool_env.players.loop import choices
from fool_env.players.protocol import Player
from fool_env.players.roster import Roster, is_compiled
from fool_env.rules import Rules
from fool_env.seeds import streams

_NODES_IF_COMPILED, _NODES_IF_BATCHED, _NODES_IN_PYTHON = 65_536, 32_768, 8192
_NODES_UNASKED = 65_536
_MOST_SECONDS_A_GAME = 2  # for a game that uses its whole budget, which most do not
_LEAST_NODES = 512  # With fewer, asking teaches less than rollouts against `ppo` do.
_PROBES, _FIRST_PROBES = 128, 4
_SHARE_OF_SURPRISES = 0.05  # With more, a planned line seldom lasts.


class Target(NamedTuple):
    model: Roster
    nodes: int
    is_asked: bool
    is_predictable: bool


def twin_of(spec: Any, seed: int) -> Player:
    """Imagined games must not get into the memory of the player that plays the real ones."""
    player = player_of(spec, seed)
    if player is not spec or is_compiled(player):
        return player
    try:
        twin, reason = copy_of(player), "its __deepcopy__ returns itself"
    except Exception as error:  # Copying runs the player's own code.
        twin, reason = player, str(error)
    if twin is player:
        warnings.warn(
            f"{type(player).__name__} cannot be copied ({reason}), so the very object is asked "
            "about imagined games too. That spoils the result if it remembers what it sees",
            stacklevel=4,
        )
    return twin


def _probes(rules: Rules) -> State:
    """Decisions from all phases of games of `ppo`."""
    guide, states, seed = ShippedNetworks(0), list[State](), 0
    while len(states) < _PROBES:
        game, seed = Game(rules, seed), seed + 1
        while (seat := game.current_player) is not None and len(game.history) < _PROBES // 2:
            if len(game.legal_actions()) > 1:
                states.append(state_of(game))
            game.step(guide.act(game.view(seat)))
    return np.random.default_rng(0).permutation(states[:_PROBES])


def _answers(model: Roster, states: State, seed: int) -> tuple[np.ndarray, float]:
    """And the seconds for each."""
    rngs, started = streams([seed], len(states)).reshape(-1, 1), time.perf_counter()
    return choices(model, 0, states, rngs), (time.perf_counter() - started) / len(states)


def _usual_nodes(player: Player) -> int:
    if is_compiled(player):
        return _NODES_IF_COMPILED
    return _NODES_IF_BATCHED if hasattr(player, "act_batch") else _NODES_IN_PYTHON


def _measured(model: Roster, nodes: int | None) -> Target | None:
    """None for a player that is too slow to ask."""
    states = _probes(model.rules)
    # The first answers may compile, or load a model. One slow answer must not decide, either.
    seconds = min(_answers(model, states[:_FIRST_PROBES], 0)[1] for _ in range(3))
    if nodes is None and seconds * _LEAST_NODES > _MOST_SECONDS_A_GAME:
        return None
    (first, one_time), (second, other_time) = (_answers(model, states, n) for n in (1, 2))
    if nodes is None:
        nodes = _usual_nodes(model.players[0])
        while nodes > _LEAST_NODES and nodes * min(one_time, other_time) > _MOST_SECONDS_A_GAME:
            nodes //= 2
    is_predictable = bool(np.mean(first != second) <= _SHARE_OF_SURPRISES)
    return Target(model, nodes, is_asked=True, is_predictable=is_predictable)


def examine(spec: Any, rules: Rules, seed: int, nodes: int | None) -> Target:
    """Without `nodes`, a slow player gets fewer than usual, and a very slow one is not asked."""
    model = Roster([twin_of(spec, seed)], rules)
    try:
        if target := _measured(model, nodes):
            return target
    except Exception as error:  # If it fails in real games too, the arena says where.
        warnings.warn(
            f"{name_of(spec)} failed in a position that came without the moves before it, so the "
            f"response cannot ask it: {cause_of(error)}",
            stacklevel=3,
        )
    stand_in = Roster([ShippedNetworks(0, sample=True)], rules)
    return Target(stand_in, nodes or _NODES_UNASKED, is_asked=False, is_predictable=False)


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
