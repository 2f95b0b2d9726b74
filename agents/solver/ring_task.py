"""The words of one thread's expectimax, and how it gets the moves of the fixed player."""

import math

import numpy as np
from numpy.typing import NDArray

from agents.solver.ring_table import (
    MISSING,
    Key,
    ValueCache,
    look_up,
    response_key,
    store,
    with_byte,
    with_detail,
)
from fool_env.engine.bitboards import ACTIONS, without_lowest
from fool_env.engine.moves import is_legal
from fool_env.engine.state import DRAWN, PLAYER, STATE_SIZE, State, copy_state
from fool_env.jit import inline, kernel, macro
from fool_env.jit.intrinsics import array_at, count, lowest
from fool_env.players.policies import HANDLE_SIZE, call_policy

Task = NDArray[np.int64]

WIN = math.factorial(15)
"""Values are whole numbers from -WIN to WIN, so that means over up to 15 draws are not rounded."""

UNKNOWN = 1 << 53
"""In the place of a value: the search has stopped, or waits for an answer from Python."""

RECURSION = 0  # the address of `value_after`, since a kernel cannot call itself by name
TABLE_AT = 1
TABLE_SIZE = 2
ROUND = 3  # a number that no other task has
WORK = 4  # the steps so far; asking the fixed player counts as many steps
STOP = 5  # why the kernel has stopped itself
CANCELLED = 6  # set from another thread

# A *question* is a state for which Python must supply the fixed player's move, or a proof.
QUESTIONS_AT = 7  # the address of their array
ROOM = 8  # how many fit in it
QUESTIONS = 9  # how many it holds
QUOTA = 10  # With so many questions, the search of the present bouts waits for their answers.

# The fixed player.
SOURCE = 11
MIXES = 12  # whether it is stochastic
FORGETS = 13  # whether it ignores `ring_table.HISTORY`
RNG = 14
ASKED = 15
ANSWER = 16  # the action, if it was illegal
HANDLE = 17
TASK_SIZE = HANDLE + HANDLE_SIZE

# Values of STOP. INCONSISTENT means that the player gave two answers to one question.
RUNNING, NO_ROOM, ILLEGAL, INCONSISTENT = range(4)

# Values of SOURCE: a policy, a kernel that writes the odds of the actions, or Python.
BY_POLICY, BY_ODDS, BY_PYTHON = range(3)

Odds = NDArray[np.uint64]
"""By action id, whole numbers up to `CERTAIN` in proportion to the probabilities."""

CERTAIN = 1 << 50
ONE_REPEAT_IN = 8
"""One question in so many is asked again with other random numbers, to catch a use of chance."""

_WORK_OF_A_QUESTION = 32
_EFFORT_OF_AN_ANSWER = 8
_SUPPORT = ACTIONS  # The entry for the set of actions follows those for their odds.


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


@inline
def _answer_key(state: State, action: int, task: Task) -> Key:
    key = response_key(state, state[PLAYER], task[FORGETS] != 0)
    return with_detail(key, with_byte(state[DRAWN], action))


@inline
def _from_policy(state: State, task: Task) -> int:
    rng = array_at(task[RNG:].ctypes.data, 1, np.uint64)
    before = rng[0]
    action = call_policy(task[HANDLE:], state, rng)
    task[ASKED] += 1
    if not is_legal(state, action):
        put_question(state, task)
        task[STOP], task[ANSWER] = ILLEGAL, action
        return 0
    repeats = rng[0] != before and task[ASKED] % ONE_REPEAT_IN == 0
    if repeats and call_policy(task[HANDLE:], state, rng) != action:
        task[STOP] = INCONSISTENT
        return 0
    return 1 << action


@inline
def _from_table(state: State, odds: Odds, task: Task) -> int:
    support = look_up(table_of(task), _answer_key(state, _SUPPORT, task))
    actions = support if support != MISSING and count(support) > 1 else 0
    while actions:
        found = look_up(table_of(task), _answer_key(state, lowest(actions), task))
        if found == MISSING:
            support = MISSING
        odds[lowest(actions)] = found
        actions = without_lowest(actions)
    if support == MISSING:
        put_question(state, task)
        return 0
    return support


@kernel
def ask(state: State, odds: Odds, task: Task) -> int:
    """The set of actions that the player may take, or 0 if that is not known yet.

    If there are several, `odds` is filled for them.
    """
    task[WORK] += _WORK_OF_A_QUESTION
    if has_stopped(task):
        return 0
    if task[SOURCE] == BY_POLICY:
        return _from_policy(state, task)
    if task[SOURCE] == BY_ODDS:
        return call_policy(task[HANDLE:], state, odds)
    return _from_table(state, odds, task)


@kernel
def note_answers(states: State, odds: Odds, task: Task) -> None:
    """Keep Python's answers, a row each, where `ask` will find them."""
    for row in range(len(states)):
        support = 0
        for action in range(ACTIONS):
            if odds[row, action]:
                support |= 1 << action
        key = _answer_key(states[row], _SUPPORT, task)
        store(table_of(task), key, support, _EFFORT_OF_AN_ANSWER)
        actions = support if count(support) > 1 else 0
        while actions:
            action = lowest(actions)
            key, weight = _answer_key(states[row], action, task), int(np.int64(odds[row, action]))
            store(table_of(task), key, weight, _EFFORT_OF_AN_ANSWER)
            actions = without_lowest(actions)
