"""What one thread's search works with: a flat array of words, like a game's state."""

import math

import numpy as np
from numpy.typing import NDArray

from agents.solved.table import ValueCache
from fool_env.engine.intrinsics import array_at
from fool_env.engine.jit import inline, macro
from fool_env.engine.policies import HANDLE_SIZE
from fool_env.engine.state import STATE_SIZE, State, copy_state

Task = NDArray[np.int64]

WIN = math.factorial(15)
"""Values are whole numbers from -WIN to WIN, so that means over up to 15 draws are not rounded."""

UNKNOWN = 1 << 53
"""In the place of a value: the search has stopped, or waits for an answer from Python."""

RECURSION = 0  # the address of `value_after`, since a kernel cannot name itself
TABLE_AT = 1
TABLE_SIZE = 2
ROUND = 3  # differs from that of every other task
WORK = 4  # the steps so far, with a question counting as many
STOP = 5  # why the kernel has stopped itself
CANCELLED = 6  # set from another thread

QUESTIONS_AT = 7  # the states that Python must look at
ROOM = 8  # for so many
QUESTIONS = 9
QUOTA = 10  # With so many questions, the search of the present bouts waits for their answers.

# The fixed player.
SOURCE = 11
MIXES = 12  # whether it uses chance
FORGETS = 13  # whether it ignores `keys.HISTORY`
RNG = 14
ASKED = 15
ANSWER = 16  # an illegal one
HANDLE = 17
TASK_SIZE = HANDLE + HANDLE_SIZE

# Values of STOP.
RUNNING, NO_ROOM, ILLEGAL, FICKLE = range(4)

# Values of SOURCE: a policy, a kernel that writes the odds of the actions, or Python.
BY_POLICY, BY_ODDS, BY_PYTHON = range(3)


@macro
def table_of(task: Task) -> ValueCache:
    return array_at(task[TABLE_AT], task[TABLE_SIZE], np.int64)


@inline
def has_stopped(task: Task) -> bool:
    return (task[STOP] | task[CANCELLED]) != 0


@inline
def put_question(state: State, task: Task) -> None:
    if task[STOP] == RUNNING:
        questions = array_at(task[QUESTIONS_AT], task[ROOM] * STATE_SIZE, np.int64)
        copy_state(state, questions[task[QUESTIONS] * STATE_SIZE :])
        task[QUESTIONS] += 1
        if task[QUESTIONS] == task[ROOM]:
            task[STOP] = NO_ROOM
