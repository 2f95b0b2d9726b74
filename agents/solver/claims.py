"""Settle position after position by claims of growing breadth, in a kernel that can pause.

A position gives *questions*: itself, or what follows each of its actions. A *claim* is that one
side wins a question, or at least draws it. Each position starts with an empty table and no nodes,
so what is found does not depend on the positions before it.
"""

import numpy as np
from numpy.typing import NDArray

from agents.solver import frames as word
from agents.solver import proof
from agents.solver.frames import NEEDED, NODES, PROVER_ATTACKS
from agents.solver.proof import LAST_LEVEL
from agents.solver.table import Transpositions
from agents.tactics import next_step
from fool_env.arrays import Floats, Ints
from fool_env.engine.bitboards import without_lowest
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

NO_ACTION = -1

# A question starts with the words of a frame. LOW and HIGH bound its value for its own mover, and
# MOVE secures LOW. SIGN turns that value into the position's, which goes into COLUMN.
_LOW, _HIGH, _MOVE, _SIGN, _COLUMN = range(PROVER_ATTACKS, PROVER_ATTACKS + 5)
QUESTION_SIZE = _COLUMN + 1
_NO_MOVE = -1

# The words of a job. The caller sets OUT_OF_TIME to give up the position that is under way.
POSITION, OUT_OF_TIME, _QUESTIONS, _CLAIM, _UNDER_WAY, _TABLE_WORDS = range(6)
JOB_SIZE = 6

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
    if words > job[_TABLE_WORDS]:
        job[_TABLE_WORDS] = words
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
        attacker, question[word.FIXED] = attacker | state[LEAD], state[LEAD]
    else:
        defender, question[word.FIXED] = defender | state[ANSWERS], state[ANSWERS] | state[TAKEN]
    question[word.ATTACKER], question[word.DEFENDER] = attacker, defender
    question[word.QUIET], question[word.PENDING] = state[QUIET_BOUTS], state[PENDING]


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
def _claim(job: Ints) -> tuple[int, int, int, int]:
    """The level, the needed value, the question, and 1 for its mover or -1 for the other side.

    The questions take turns at each level, so that a hard one does not starve the easy ones.
    """
    turn, sign = job[_CLAIM] // 2, 1 - 2 * (job[_CLAIM] % 2)
    stage, question = turn // job[_QUESTIONS], turn % job[_QUESTIONS]
    level, needed = stage // 2, 1 - stage % 2
    if needed == 0 and level < LAST_LEVEL:
        level -= _DRAWS_LAG
    return level, needed, question, sign


@inline
def _next_claim(job: Ints, questions: Ints, frame: Ints, task: Ints) -> bool:
    """Set up the next claim that is still in doubt. False if there is none."""
    while True:
        level, needed, index, sign = _claim(job)
        if level > LAST_LEVEL:
            return False
        question = questions[index]
        low = question[_LOW] if sign == 1 else -question[_HIGH]
        high = question[_HIGH] if sign == 1 else -question[_LOW]
        if level >= 0 and low < needed <= high:
            for place in range(PROVER_ATTACKS):
                frame[place] = question[place]
            frame[PROVER_ATTACKS] = (question[word.PENDING] == 0) == (sign == 1)
            task[word.LEVEL], task[NEEDED] = level, needed
            return True
        job[_CLAIM] += 1


@inline
def _narrow(job: Ints, questions: Ints, verdict: int, frames: Ints, moves: Ints) -> None:
    _, needed, index, sign = _claim(job)
    question = questions[index]
    if verdict == word.PROVED and sign == 1:
        question[_LOW], question[_MOVE] = needed, proof.last_tried(frames, moves)
    elif verdict == word.PROVED:
        question[_HIGH] = -needed
    elif verdict == word.REFUTED and sign == 1:  # LOW rises only with a move.
        question[_HIGH] = needed - 1


@kernel
def work_a_slice(
    job: Ints,
    states: State,
    found: tuple[NDArray[np.float32], Ints, Ints],
    room: tuple[Ints, Transpositions, Ints, Ints, Floats, Ints, Floats],
) -> None:
    """Go on from `job[POSITION]`, and write the values that are proved into `found`."""
    values, actions, nodes = found
    questions, table, frames, moves, scores, task, weights = room
    each_action, node_limit, spent = values.shape[1] > 1, task[word.NODE_LIMIT], 0
    while job[POSITION] < len(states) and spent < _SLICE_NODES:
        position = job[POSITION]
        state = states[position]
        if job[_QUESTIONS] == 0:
            job[_QUESTIONS] = _ask_all(state, each_action, questions)
            job[_CLAIM] = job[_UNDER_WAY] = job[_TABLE_WORDS] = task[NODES] = 0
            task[word.STALEMATE_AFTER] = state[STALEMATE_AFTER]
            _fit_table(job, task[NODES], table)
            spent += _NODES_TO_OPEN

        before = task[NODES]
        if not job[_UNDER_WAY] and _next_claim(job, questions, frames[0], task):
            proof.begin(table[: job[_TABLE_WORDS]], frames, moves, scores, task, weights)
            job[_UNDER_WAY] = True
        if job[_UNDER_WAY] and task[NODES] < node_limit and not job[OUT_OF_TIME]:
            _fit_table(job, task[NODES], table)
            stop, used = min(task[NODES] + _SLICE_NODES, node_limit), table[: job[_TABLE_WORDS]]
            verdict = proof.prove(used, frames, moves, scores, task, weights, stop)
            if verdict != word.PAUSED:
                _narrow(job, questions, verdict, frames, moves)
                job[_CLAIM], job[_UNDER_WAY] = job[_CLAIM] + 1, False
        else:
            for index in range(job[_QUESTIONS]):
                question = questions[index]
                if question[_LOW] == question[_HIGH]:
                    values[position, question[_COLUMN]] = question[_SIGN] * question[_LOW]
            if not each_action:
                move = questions[0, _MOVE]
                actions[position] = NO_ACTION if move == _NO_MOVE else next_step(state, move)
            nodes[position] = task[NODES]
            job[POSITION], job[_QUESTIONS], job[OUT_OF_TIME] = position + 1, 0, False
        spent += task[NODES] - before
