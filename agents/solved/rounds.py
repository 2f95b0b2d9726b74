"""Run the search in rounds, between which Python answers its questions."""

import itertools
import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

import numba
import numpy as np
from numpy.typing import NDArray

from agents.solved import task as word
from agents.solved.expectimax import fill_values, value_after
from agents.solved.table import ValueCache, new_table
from agents.solved.task import UNKNOWN, Task
from fool_env.engine.jit import prepare
from fool_env.engine.policies import address_of
from fool_env.engine.state import STATE_SIZE, State

Ints = NDArray[np.int64]

_SHARED_MEGABYTES = 64
_LONGEST_WAIT = 0.1  # Seconds. On Windows, Ctrl-C does not end a wait.
_ROUNDS = itertools.count(1)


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
    task = np.zeros(word.TASK_SIZE, np.int64)
    task[word.RECURSION], task[word.ROUND] = _recursion(), next(_ROUNDS)
    task[word.TABLE_AT], task[word.TABLE_SIZE] = table.ctypes.data, len(table)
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
            task[word.QUESTIONS_AT], task[word.ROOM] = room.ctypes.data, len(room)
        parts = zip(*(np.array_split(rows, len(tasks)) for rows in self._rows), tasks, strict=True)
        with ThreadPoolExecutor(len(tasks), "round-fool") as pool:
            try:
                futures = [pool.submit(fill_values, *part) for part in parts]
                while (left := deadline - time.perf_counter()) > 0:
                    if not wait(futures, min(left, _LONGEST_WAIT)).not_done:
                        break
            finally:
                for task in tasks:
                    task[word.CANCELLED] = True
        for future in futures:
            future.result()
        return [room[: task[word.QUESTIONS]] for task, room in zip(tasks, questions, strict=True)]
