"""Run the solver's kernel on positions, under a budget, on one thread or several."""

import json
import math
import time
from functools import cache
from pathlib import Path
from threading import Event
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.solver import claims, frames, relaxed
from fool_env.arrays import Floats, Ints
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.state import STATE_SIZE, State
from fool_env.threads import run_in_parts

ORDERING_FILE = Path(__file__).with_name("ordering.json")
_MOVE_STACK = 1 << 22
_TABLE_WORDS = 1 << 23
_NO_LIMIT = 2**62


@cache
def ordering() -> Floats:
    return np.array(json.loads(ORDERING_FILE.read_text()), np.float32)


class Budget(NamedTuple):
    """For each position. A node is a listed or tried move."""

    seconds: float | None = None
    nodes: int | None = None


class Findings(NamedTuple):
    """A row for each position."""

    values: NDArray[np.float32]  # One column, or one for each action. NaN is unknown.
    actions: Ints  # With one column: an action that secures a win or a draw, or NO_ACTION.
    nodes: Ints

    @classmethod
    def unknown(cls, positions: int, each_action: bool) -> "Findings":
        values = np.full((positions, ACTIONS if each_action else 1), np.nan, np.float32)
        return cls(values, np.full(positions, claims.NO_ACTION), np.zeros(positions, np.int64))


class Prover:
    """The memory of one thread's proofs. The system lends only the pages that a proof touches."""

    def __init__(self, budget: Budget, cancelled: Event | None = None) -> None:
        self._seconds = budget.seconds or math.inf
        self._cancelled = cancelled
        self.task = np.zeros(frames.TASK_SIZE, np.int64)
        self.task[frames.NODE_LIMIT] = min(budget.nodes or _NO_LIMIT, _NO_LIMIT)
        self.task[frames.RELAXED_SEARCH] = relaxed.search_address()
        self.frames = np.empty((frames.MAX_FRAMES, frames.FRAME_SIZE), np.int64)
        self._room = (
            np.empty((ACTIONS, claims.QUESTION_SIZE), np.int64),
            np.empty(_TABLE_WORDS, np.int64),
            self.frames,
            np.empty(_MOVE_STACK, np.int64),
            np.empty(_MOVE_STACK, np.float32),
            self.task,
            ordering(),
        )
        # Compiling must not use up the first budget.
        if not claims.work_a_slice.overloads:  # type: ignore[attr-defined]
            job, nothing = np.zeros(claims.JOB_SIZE, np.int64), np.empty((0, STATE_SIZE), np.int64)
            claims.work_a_slice(job, nothing, Findings.unknown(0, False)[:], self._room)

    def settle(self, states: State, each_action: bool = False) -> Findings:
        """The states must be solvable. The actions of one state share its budget."""
        found, job = Findings.unknown(len(states), each_action), np.zeros(claims.JOB_SIZE, np.int64)
        arguments = states, found[:], self._room  # A slice is a plain tuple.
        position, deadline = 0, time.perf_counter() + self._seconds
        while position < len(states) and not (self._cancelled and self._cancelled.is_set()):
            claims.work_a_slice(job, *arguments)
            if job[claims.POSITION] > position:
                position, deadline = job.item(claims.POSITION), time.perf_counter() + self._seconds
            elif time.perf_counter() >= deadline:
                job[claims.OUT_OF_TIME] = True
        return found


def settle_all(states: State, budget: Budget, each_action: bool, threads: int = 1) -> Findings:
    """As `Prover.settle`, with the states shared among threads."""
    found, cancelled = Findings.unknown(len(states), each_action), Event()

    def settle_part(start: int, stop: int) -> None:
        part = Prover(budget, cancelled).settle(states[start:stop], each_action)
        found.values[start:stop], found.actions[start:stop], found.nodes[start:stop] = part

    if len(states):
        run_in_parts(settle_part, len(states), threads, cancel=cancelled.set, smallest_part=1)
    return found
