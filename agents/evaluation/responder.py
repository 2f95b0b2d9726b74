"""The opponent in `exploit`. Like any player, it gets only its seat's view."""

import timeit
import warnings
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from agents.arena.playing import KnowsTable
from agents.players.identity import ask_again, play_samples, spare_seat
from agents.players.ppo import ShippedNetworks
from agents.search.response import (
    BEFORE_PLANNED_BOUTS,
    DAMPED,
    Line,
    Simulator,
    best_by_rollouts,
    best_line,
    has_planned_bouts,
    key_of,
)
from agents.solver import why_unsolvable
from agents.solver.prover import Budget, Prover
from fool_env.compiled import state_of
from fool_env.engine.state import PLAYER
from fool_env.errors import Forfeit
from fool_env.game import View
from fool_env.history import ACTIONS, STEP_BYTES, states_along
from fool_env.players.names import name_of
from fool_env.players.protocol import is_costly
from fool_env.players.roster import Entry
from fool_env.rules import Rules

_PROBES, _USUAL_BATCH = 128, 16
_MOST_CHANGED_ANSWERS = 0.05  # With more, a planned line seldom lasts.
_NODES_FOR_A_ROLLOUT = 128  # One takes about ten, and a game has a dozen races.
_NODES_FOR_A_RING = 32
_TARGET_COPIES = 8
_SOLVERS_NODES = 200_000
_MOST_PLANNED = 100_000  # Steps are left over when a target strays from a line.


class Target(NamedTuple):
    """The player that a best response asks, and what a few games show of it."""

    entry: Entry
    is_predictable: bool
    seconds: float  # for one question


def examine(spec: Any, rules: Rules, seed: int) -> Target:
    entry = Entry(spec, rules, seed)
    entry.expect_several(required=True)  # Simulated games go on beside the real one.
    seat = spare_seat(entry)
    samples, seconds = play_samples(seat, _PROBES)
    changed = [made != answer for made, answer in ask_again(seat, samples, shift=1)]
    entry.check_copying(seat.player)
    entry.expect_several(required=True)
    copying = 0.0
    if entry.can_be_copied and not entry.is_shared:
        copying = min(timeit.repeat(partial(deepcopy, seat.player), number=1, repeat=3))
    # A batch costs little more than one row, and a few slow answers must not decide.
    answering = np.median(seconds or [0]) / (_USUAL_BATCH if entry.is_batched else 1)
    is_predictable = sum(changed) <= _MOST_CHANGED_ANSWERS * len(changed)
    return Target(entry, is_predictable, float(answering) + copying)


def _nothing_is_hidden(view: View) -> bool:
    """From any seat in play, so that a line which they all follow passes no secret on."""
    if view.phase == "ring":
        return False
    return view.rules.stock == "aside" or why_unsolvable(view) is None


class Responder(KnowsTable):
    """It has every seat but that of the run's first entrant, and plays to make that the fool."""

    name = "best response"

    def __init__(self, target: Target, nodes: int) -> None:
        self._target, self._nodes, self._guide = target, nodes, ShippedNetworks(0)
        self._planned: list[Line] = [{} for _ in range(target.entry.rules.players)]
        self.reseed(0)

    def __deepcopy__(self, memo: Any) -> "Responder":
        return self  # Its seats share only lines, which hold no hidden card.

    def reseed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def act(self, view: View) -> int:
        if len(legal := view.legal_actions()) == 1:
            return legal[0]
        try:
            return self._search(view)
        except Exception as error:  # If it fails in a real game too, the arena says where.
            if is_costly(self._target.entry.player) and not isinstance(error, Forfeit):
                raise  # Its service is down, or its budget is spent.
            warnings.warn(
                f"{name_of(self._target.entry.player)} failed in a simulated game, so the bound "
                f"is looser than it could be: {type(error).__name__}",
                stacklevel=1,
            )
            return self._guide.act(view)

    def _simulator(self, view: View, seat: int) -> Simulator:
        """Copies of the target that have seen only what this seat has, and no hidden card.

        Its state may be random, as when a mixture draws a member. So several copies are made, and
        those are kept that would most often have made its moves.
        """
        entry, log, guide = self._target.entry, view._log, self._guide.policy(view.rules)[1]
        if entry.is_shared or not entry.can_be_copied:
            return Simulator(guide, entry, seat, state_of(view), [entry.player], log)
        state_may_differ = hasattr(entry.player, "new_game") and not self._target.is_predictable
        players = [entry.new_object() for _ in range(_TARGET_COPIES if state_may_differ else 1)]
        rngs = deepcopy(self._rng).integers(2**64, size=(len(players), 1), dtype=np.uint64)
        states, agreements = states_along(self.start, log), np.zeros(len(players), np.int64)
        steps = np.flatnonzero(states[:-1, PLAYER] == seat).tolist()
        for step in steps:
            seen = state_of(View(view.rules, states[step], view.seat))
            before, made = log[: step * STEP_BYTES], log[ACTIONS][step]
            for row, player in enumerate(players):
                agreements[row] += made == entry.ask(
                    player, seen, rngs[row], before, step == steps[0]
                )
        likeliest = [players[row] for row in np.flatnonzero(agreements == agreements.max())]
        return Simulator(guide, entry, seat, state_of(view), likeliest, log)

    def _search(self, view: View) -> int:
        seat, state = self.lineup.index(0), state_of(view)
        if self._target.is_predictable and _nothing_is_hidden(view):
            planned = self._planned[seat]
            if key_of(state) not in planned:
                if len(planned) > _MOST_PLANNED:
                    planned.clear()
                planned |= best_line(self._simulator(view, seat), self._nodes, self._rng).line
            return planned.pop(key_of(state))
        if (proven := self._proven_win(view, seat)) is not None:
            return proven
        rollouts, weighing = self._nodes // _NODES_FOR_A_ROLLOUT, DAMPED
        if self._target.is_predictable and has_planned_bouts(view.rules):
            rollouts, weighing = self._nodes // _NODES_FOR_A_RING, BEFORE_PLANNED_BOUTS
        return best_by_rollouts(self._simulator(view, seat), weighing, rollouts, self._rng)

    def _proven_win(self, view: View, targets_seat: int) -> int | None:
        if why_unsolvable(view) or targets_seat not in (view.attacker, view.defender):
            return None
        found = Prover(Budget(nodes=_SOLVERS_NODES)).settle(state_of(view)[None])
        return found.actions.item() if found.values.item() == 1 else None
