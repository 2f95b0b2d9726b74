"""Exact values of the ring: `expected_value`, and the rounds in which expectimax runs."""

import itertools
import math
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from functools import cache

import numba
import numpy as np

from agents.solver import ring_task, solve
from agents.solver.expectimax import MOST_CARDS, fill_values, note_proof, value_after
from agents.solver.ring_table import ValueCache, new_table
from agents.solver.ring_task import UNKNOWN, WIN, Task
from fool_env.arrays import Ints
from fool_env.compiled import state_of
from fool_env.engine.state import NOBODY, STATE_SIZE, State
from fool_env.errors import InputError, positive_number
from fool_env.game import Game, game_at
from fool_env.jit import prepare
from fool_env.players.policies import address_of
from fool_env.rules import Rules, differences
from fool_env.threads import shared_executor

_SOLVED = Rules(players=2, deck=16, stock="aside")
_BINDING = ("players", "deck", "stock")
_SHARED_MEGABYTES = 64
_LONGEST_WAIT = 0.1  # Seconds. On Windows, Ctrl-C does not end a wait.
_ROUNDS = itertools.count(1)


def is_solved(rules: Rules) -> bool:
    return not differences(_SOLVED, rules, _BINDING)


def check_solved(rules: Rules, feature: str) -> None:
    """`feature` names what needs the solved game."""
    if misfit := differences(_SOLVED, rules, _BINDING):
        raise InputError(f"{feature} is only for the solved game, which has {misfit}")


@cache
def shared_table() -> ValueCache:
    """Values under perfect play hold for ever, so a process keeps them from call to call."""
    return new_table(_SHARED_MEGABYTES)


@cache
def _recursion() -> int:
    words = numba.int64[::1]
    return address_of(value_after, (words, numba.int64, numba.int64, numba.int64, words))


def new_task(table: ValueCache) -> Task:
    """It is valid for as long as the table lives."""
    task = np.zeros(ring_task.TASK_SIZE, np.int64)
    task[ring_task.RECURSION], task[ring_task.ROUND] = _recursion(), next(_ROUNDS)
    task[ring_task.TABLE_AT], task[ring_task.TABLE_SIZE] = table.ctypes.data, len(table)
    return task


class Rounds:
    """The values of some actions, or of the states themselves where the action is NOBODY.

    Each round fills in what it can. `room` is for the questions of one thread in one round.
    """

    def __init__(self, states: State, actions: Ints, fixed: Ints, room: int) -> None:
        self.values = np.full(len(states), UNKNOWN, np.int64)
        self._rows, self._room = (states, actions, fixed, self.values), room
        prepare(fill_values, *self._rows, self.values)

    @property
    def are_done(self) -> bool:
        return UNKNOWN not in self.values

    def run(self, tasks: Sequence[Task], deadline: float = math.inf) -> list[State]:
        """One round, with a thread for each new task. Return the questions of each.

        A recursion cannot pause, so this thread watches the clock and Ctrl-C, and cancels it.
        """
        questions = [np.empty((self._room, STATE_SIZE), np.int64) for _ in tasks]
        for task, room in zip(tasks, questions, strict=True):
            task[ring_task.QUESTIONS_AT], task[ring_task.ROOM] = room.ctypes.data, len(room)
        parts = zip(*(np.array_split(rows, len(tasks)) for rows in self._rows), tasks, strict=True)
        futures: list[Future[None]] = []
        try:
            futures.extend(shared_executor().submit(fill_values, *part) for part in parts)
            while (left := deadline - time.perf_counter()) > 0:
                if not wait(futures, min(left, _LONGEST_WAIT)).not_done:
                    break
        finally:
            for task in tasks:
                task[ring_task.CANCELLED] = True
            wait(futures)
        for future in futures:
            future.result()
        return [
            room[: task[ring_task.QUESTIONS]] for task, room in zip(tasks, questions, strict=True)
        ]


def _check_ring(rules: Rules) -> None:
    if rules.players != 2:
        raise InputError(f"cannot solve the ring with {rules.players} players, only with two")
    if rules.stock != "aside":
        raise InputError(
            f"cannot solve the ring with stock={rules.stock}, which deals hidden cards after it"
        )


def _ring_value(game: Game, seconds: float) -> float | None:
    state, nobody = state_of(game), np.array([NOBODY], np.int64)
    # One question a round, since each may be slow and may make the next needless.
    rounds, task = Rounds(state[None], nobody, nobody, room=1), new_task(shared_table())
    if game.rules.deck > MOST_CARDS:  # Compiling must not use up the budget.
        prepare(note_proof, state, 0, task)
        solve(Game.from_position(game.rules, [["AS"], ["AH"]], "S", 0))
    deadline = time.perf_counter() + seconds
    while not rounds.are_done:
        if time.perf_counter() >= deadline:
            return None
        for bout in rounds.run([new_task(shared_table())], deadline)[0]:
            left = max(deadline - time.perf_counter(), 1e-6)
            result = solve(game_at(game.rules, bout), seconds=None if math.isinf(left) else left)
            if result is None:
                return None
            note_proof(bout, result, task)
    value = rounds.values.item(0)
    return (value if game.current_player == 0 else -value) / WIN


def expected_value(game: Game, *, seconds: float | None = None) -> float | None:
    """The mover's chance to win less their chance to lose, if both play perfectly from here.

    In the bouts it is what `solve` gives. In the ring it is the exact mean over all orders of the
    stock, which needs two players and `stock="aside"`. That takes milliseconds with 16 cards; with
    36 it is feasible only for the last few draws.

    Args:
        game: At any step. It stays as it is.
        seconds: The budget. When it runs out the answer is None, for unknown. Without one, the
            search runs until it knows, or until Ctrl-C.
    """
    if not isinstance(game, Game) or game.phase != "ring":  # `solve` refuses what is no game.
        result = solve(game, seconds=seconds)
        return None if result is None else float(result)
    _check_ring(game.rules)
    return _ring_value(game, math.inf if seconds is None else positive_number("seconds", seconds))
