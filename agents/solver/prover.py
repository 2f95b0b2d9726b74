"""Solve positions under a budget, on one thread or several.

A position gives *questions*: its own value, or the value after each of its actions. A *claim* is
that one side wins a question, or at least draws it. The prover tries to prove each claim, first by
a narrow search and then by wider ones. Each position starts with an empty table and no nodes, so
its result does not depend on the positions before it.
"""

import math
import time
from threading import Event
from typing import NamedTuple

import numpy as np

from agents.solver import proof
from agents.solver.ordering import ordering_weights
from agents.solver.proof import LAST_LEVEL, NEEDED, PROVER_ATTACKS
from agents.solver.relaxed import NODES, RELAXED_SEARCH, search_address
from agents.solver.transpositions import Transpositions
from agents.tactics import next_step
from fool_env.arrays import Floats, Ints
from fool_env.engine.bitboards import ACTIONS, without_lowest
from fool_env.engine.moves import play
from fool_env.engine.state import (
    ANSWERS,
    ATTACKER,
    DECIDED,
    DEFENDER,
    HANDS,
    LEAD,
    LEADING,
    LEGAL,
    PENDING,
    PHASE,
    PLAYER,
    QUIET_BOUTS,
    STALEMATE_AFTER,
    STATE_SIZE,
    TAKEN,
    State,
    copy_state,
    is_over,
)
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import lowest, scratch
from fool_env.threads import run_in_parts

NO_ACTION = -1

# A question starts with the words of a frame. LOW and HIGH bound its value for its own mover, and
# MOVE secures LOW. SIGN turns that value into the position's, which goes into COLUMN.
_LOW, _HIGH, _MOVE, _SIGN, _COLUMN = range(PROVER_ATTACKS, PROVER_ATTACKS + 5)
_QUESTION_SIZE = _COLUMN + 1
_NO_MOVE = -1

# The words of a job, which let the kernel pause and go on. Python sets OUT_OF_TIME to give up the
# present position. UNDER_WAY tells that a proof has begun, and WORDS_USED is the table's size.
_POSITION, _OUT_OF_TIME, _QUESTIONS, _UNDER_WAY, _WORDS_USED = range(5)
# The present claim, as four nested loops from the outermost: the stage of breadth, the value that
# is needed (a win, and then a draw), the question, and the side that makes the claim.
_STAGE, _NEEDED, _QUESTION, _SIDE = range(5, 9)
_JOB_SIZE = 9
_MOVER, _OTHER = range(2)

_MOVE_STACK = 1 << 22
_TABLE_WORDS = 1 << 23
_NO_LIMIT = 2**62
_SLICE_NODES = 20_000  # Python looks at the clock and at Ctrl-C between slices.
_NODES_TO_OPEN = 50  # A position takes some time even if it takes no nodes.
_DRAWS_LAG = 2  # Draws are rare, so their proofs stay this many levels behind.


@inline
def _table_words(nodes: int, table: Transpositions) -> int:
    """The table grows with the effort, so that easy positions do not pay for clearing 64 MB."""
    if nodes >= 1_000_000:
        return len(table)
    return min(len(table), 1 << 17 if nodes >= 30_000 else 1 << 13)


@inline
def _fit_table(job: Ints, nodes: int, table: Transpositions) -> None:
    words = _table_words(nodes, table)
    if words > job[_WORDS_USED]:
        job[_WORDS_USED] = words
        for index in range(words):
            table[index] = 0


@kernel
def _ask(state: State, seat: int, question: Ints) -> None:
    """Write the question of what this state is worth to this seat."""
    question[_MOVE], question[_SIGN] = _NO_MOVE, 1
    if is_over(state):
        value = -1 if state[HANDS + seat] else 1
        question[_LOW] = question[_HIGH] = value if state[PHASE] == DECIDED else 0
        return
    question[_LOW], question[_HIGH] = -1, 1
    question[_SIGN] = 1 if state[PLAYER] == seat else -1
    attacker, defender = state[HANDS + state[ATTACKER]], state[HANDS + state[DEFENDER]]
    if state[PHASE] == LEADING:
        attacker, question[proof.FIXED] = attacker | state[LEAD], state[LEAD]
    else:
        defender, question[proof.FIXED] = defender | state[ANSWERS], state[ANSWERS] | state[TAKEN]
    question[proof.ATTACKER], question[proof.DEFENDER] = attacker, defender
    question[proof.QUIET], question[proof.PENDING] = state[QUIET_BOUTS], state[PENDING]


@inline
def _ask_all(state: State, each_action: bool, questions: Ints) -> int:
    """Return how many questions there are."""
    if not each_action:
        _ask(state, state[PLAYER], questions[0])
        questions[0, _COLUMN] = 0
        return 1
    child, legal, asked = scratch(STATE_SIZE, np.int64), state[LEGAL], 0
    while legal:
        copy_state(state, child)
        play(child, lowest(legal))
        _ask(child, state[PLAYER], questions[asked])
        questions[asked, _COLUMN] = lowest(legal)
        legal, asked = without_lowest(legal), asked + 1
    return asked


@inline
def _first_claim(job: Ints) -> None:
    job[_STAGE], job[_NEEDED], job[_QUESTION], job[_SIDE] = 0, 1, 0, _MOVER


@inline
def _advance_claim(job: Ints) -> None:
    """The questions take turns at each stage, so that a hard one does not starve the easy ones."""
    if job[_SIDE] == _MOVER:
        job[_SIDE] = _OTHER
    elif job[_QUESTION] + 1 < job[_QUESTIONS]:
        job[_QUESTION], job[_SIDE] = job[_QUESTION] + 1, _MOVER
    elif job[_NEEDED] == 1:
        job[_NEEDED], job[_QUESTION], job[_SIDE] = 0, 0, _MOVER
    else:
        job[_STAGE], job[_NEEDED], job[_QUESTION], job[_SIDE] = job[_STAGE] + 1, 1, 0, _MOVER


@inline
def _set_up_claim(job: Ints, questions: Ints, frame: Ints, task: Ints) -> bool:
    """Set up the next claim that is still in doubt. False if there is none."""
    while True:
        level, needed, by_mover = job[_STAGE], job[_NEEDED], job[_SIDE] == _MOVER
        if needed == 0 and level < LAST_LEVEL:
            level -= _DRAWS_LAG
        if level > LAST_LEVEL:
            return False
        question = questions[job[_QUESTION]]
        low = question[_LOW] if by_mover else -question[_HIGH]
        high = question[_HIGH] if by_mover else -question[_LOW]
        if level >= 0 and low < needed <= high:
            for place in range(PROVER_ATTACKS):
                frame[place] = question[place]
            frame[PROVER_ATTACKS] = (question[proof.PENDING] == 0) == by_mover
            task[proof.LEVEL], task[NEEDED] = level, needed
            return True
        _advance_claim(job)


@inline
def _narrow(job: Ints, questions: Ints, verdict: int, frames: Ints, moves: Ints) -> None:
    question, needed, by_mover = questions[job[_QUESTION]], job[_NEEDED], job[_SIDE] == _MOVER
    if verdict == proof.PROVED and by_mover:
        question[_LOW], question[_MOVE] = needed, proof.last_tried(frames, moves)
    elif verdict == proof.PROVED:
        question[_HIGH] = -needed
    elif verdict == proof.REFUTED and by_mover:  # LOW rises only with a move.
        question[_HIGH] = needed - 1


@kernel
def _run_slice(
    job: Ints,
    states: State,
    found: tuple[Floats, Ints, Ints],
    memory: tuple[Ints, Transpositions, Ints, Ints, Floats, Ints, Floats],
) -> None:
    """Go on from `job[_POSITION]`, and write the values that are proved into `found`."""
    values, actions, nodes = found
    questions, table, frames, moves, scores, task, weights = memory
    each_action, node_limit, spent = values.shape[1] > 1, task[proof.NODE_LIMIT], 0
    while job[_POSITION] < len(states) and spent < _SLICE_NODES:
        position = job[_POSITION]
        state = states[position]
        if job[_QUESTIONS] == 0:
            job[_QUESTIONS] = _ask_all(state, each_action, questions)
            _first_claim(job)
            job[_UNDER_WAY] = job[_WORDS_USED] = task[NODES] = 0
            task[proof.STALEMATE_AFTER] = state[STALEMATE_AFTER]
            _fit_table(job, task[NODES], table)
            spent += _NODES_TO_OPEN

        before = task[NODES]
        if not job[_UNDER_WAY] and _set_up_claim(job, questions, frames[0], task):
            proof.begin(table[: job[_WORDS_USED]], frames, moves, scores, task, weights)
            job[_UNDER_WAY] = True
        if job[_UNDER_WAY] and task[NODES] < node_limit and not job[_OUT_OF_TIME]:
            _fit_table(job, task[NODES], table)
            stop, used = min(task[NODES] + _SLICE_NODES, node_limit), table[: job[_WORDS_USED]]
            verdict = proof.prove(used, frames, moves, scores, task, weights, stop)
            if verdict != proof.PAUSED:
                _narrow(job, questions, verdict, frames, moves)
                _advance_claim(job)
                job[_UNDER_WAY] = False
        else:
            for index in range(job[_QUESTIONS]):
                question = questions[index]
                if question[_LOW] == question[_HIGH]:
                    values[position, question[_COLUMN]] = question[_SIGN] * question[_LOW]
            if not each_action:
                move = questions[0, _MOVE]
                actions[position] = NO_ACTION if move == _NO_MOVE else next_step(state, move)
            nodes[position] = task[NODES]
            job[_POSITION], job[_QUESTIONS], job[_OUT_OF_TIME] = position + 1, 0, False
        spent += task[NODES] - before


class Budget(NamedTuple):
    """The limits for each position. A node is a listed or tried move."""

    seconds: float | None = None
    nodes: int | None = None


class Findings(NamedTuple):
    """A row for each position."""

    values: Floats  # One column, or one for each action. NaN is unknown.
    actions: Ints  # With one column: an action that secures a win or a draw, or NO_ACTION.
    nodes: Ints

    @classmethod
    def unknown(cls, positions: int, each_action: bool) -> "Findings":
        values = np.full((positions, ACTIONS if each_action else 1), np.nan, np.float32)
        return cls(values, np.full(positions, NO_ACTION), np.zeros(positions, np.int64))


class Prover:
    """The memory of one thread's proofs. Only the pages that a proof touches take up RAM."""

    def __init__(self, budget: Budget, cancelled: Event | None = None) -> None:
        self._seconds = budget.seconds or math.inf
        self._cancelled = cancelled
        self.task = np.zeros(proof.TASK_SIZE, np.int64)
        self.task[proof.NODE_LIMIT] = min(budget.nodes or _NO_LIMIT, _NO_LIMIT)
        self.task[RELAXED_SEARCH] = search_address()
        self.frames = np.empty((proof.MAX_FRAMES, proof.FRAME_SIZE), np.int64)
        self._memory = (
            np.empty((ACTIONS, _QUESTION_SIZE), np.int64),
            np.empty(_TABLE_WORDS, np.int64),
            self.frames,
            np.empty(_MOVE_STACK, np.int64),
            np.empty(_MOVE_STACK, np.float32),
            self.task,
            ordering_weights(),
        )
        # Compiling must not use up the first budget.
        if not _run_slice.overloads:  # type: ignore[attr-defined]
            job, nothing = np.zeros(_JOB_SIZE, np.int64), np.empty((0, STATE_SIZE), np.int64)
            _run_slice(job, nothing, Findings.unknown(0, False)[:], self._memory)

    def settle(self, states: State, each_action: bool = False) -> Findings:
        """The states must be solvable. The actions of one state share its budget."""
        found, job = Findings.unknown(len(states), each_action), np.zeros(_JOB_SIZE, np.int64)
        arguments = states, found[:], self._memory  # A slice is a plain tuple.
        position, deadline = 0, time.perf_counter() + self._seconds
        while position < len(states) and not (self._cancelled and self._cancelled.is_set()):
            _run_slice(job, *arguments)
            if job[_POSITION] > position:
                position, deadline = job.item(_POSITION), time.perf_counter() + self._seconds
            elif time.perf_counter() >= deadline:
                job[_OUT_OF_TIME] = True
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
