"""Expectimax over the engine's own moves, for two players with the stock put aside.

Every value is seat 0's. The seat `fixed` moves as the task's player does, and the other as well as
it can. If `fixed` is NOBODY, both play perfectly.
"""

import numpy as np
from numpy.typing import NDArray

from agents.solver.ring_table import look_up, perfect_key, response_key, store
from agents.solver.ring_task import (
    FORGETS,
    MIXES,
    QUESTIONS,
    QUOTA,
    RECURSION,
    ROUND,
    UNKNOWN,
    WIN,
    WORK,
    Odds,
    Task,
    ask,
    has_stopped,
    put_question,
    table_of,
)
from agents.tactics import cheapest, costliest, left_after_run
from fool_env.engine.bitboards import ACTIONS, ALL_CARDS, PASS, PASS_BIT, without_lowest
from fool_env.engine.moves import play, seat_return, start_turn
from fool_env.engine.state import (
    ATTACKER,
    DEALT,
    DECK,
    DEFENDING,
    HANDS,
    IN_RING,
    LEAD,
    LEADING,
    LEGAL,
    NOBODY,
    PENDING,
    PHASE,
    PLAYER,
    QUIET_BOUTS,
    STALEMATE_AFTER,
    STATE_SIZE,
    State,
    copy_state,
    is_over,
    pack_order,
    stock_size,
)
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import call_at, count, highest, lowest, scratch

ANY_ACTION = ALL_CARDS | PASS_BIT
MOST_CARDS = 20
"""Bouts with more cards are left to the solver, as questions."""

QUESTIONS_AT_ONCE = 16
"""The most for one end of the ring. Further ones are often about lines that an answer refutes."""

_EFFORT_OF_A_PROOF = 40


@inline
def sign_of(seat: int) -> int:
    """Turns seat 0's value into this seat's, and back."""
    return 1 - 2 * seat


@inline
def recurse(state: State, action: int, allowed: int, fixed: int, task: Task) -> int:
    """Call `value_after`, through its address."""
    return call_at(task[RECURSION], (state, action, allowed, fixed, task))


@inline
def _most_promising(state: State, actions: int) -> int:
    cards = actions & ALL_CARDS
    if not cards:
        return PASS
    return costliest(cards) if state[PHASE] == IN_RING else cheapest(cards)


@inline
def _best_choice(state: State, actions: int, fixed: int, task: Task) -> int:
    sign, best, waits = sign_of(state[PLAYER]), -WIN, False
    while actions and best < WIN:
        action = _most_promising(state, actions)
        actions ^= 1 << action
        # A lead goes on only with cards not yet tried here, so each is built in one order.
        value = recurse(state, action, actions | PASS_BIT, fixed, task)
        if value != UNKNOWN:
            best = max(best, sign * value)
        elif has_stopped(task) or (state[PHASE] != IN_RING and task[QUESTIONS] >= task[QUOTA]):
            return UNKNOWN
        else:
            waits = True
    return UNKNOWN if waits and best < WIN else sign * best


@inline
def _mean_choice(state: State, actions: int, odds: Odds, fixed: int, task: Task) -> int:
    total, weight, waits = 0.0, 0.0, False
    while actions:
        action = lowest(actions)
        actions = without_lowest(actions)
        value = recurse(state, action, ANY_ACTION, fixed, task)
        waits |= value == UNKNOWN
        total += float(odds[action]) * value
        weight += float(odds[action])
    return UNKNOWN if waits else round(total / weight)


@kernel
def _choice_value(state: State, allowed: int, fixed: int, task: Task) -> int:
    """The value when the mover is about to choose. Our own side keeps to the `allowed` set."""
    actions = state[LEGAL]
    # Whoever draws the last card takes all that lies open, whichever card they name.
    if count(actions) == 1 or (state[PHASE] == IN_RING and stock_size(state) == 0):
        return recurse(state, lowest(actions), allowed, fixed, task)
    if state[PLAYER] != fixed:
        return _best_choice(state, actions & allowed, fixed, task)
    odds = scratch(ACTIONS, np.uint64)
    actions = ask(state, odds, task)
    if count(actions) == 1:
        return recurse(state, lowest(actions), ANY_ACTION, fixed, task)
    return _mean_choice(state, actions, odds, fixed, task) if actions else UNKNOWN


@inline
def _mean_over_draws(state: State, fixed: int, task: Task) -> int:
    """Put the drawn card back, and let the mover draw each card of the stock in turn."""
    order, top = pack_order(state), state[DEALT] - 1
    total, waits = 0, False
    for place in range(top, state[DECK]):
        order[top], order[place] = order[place], order[top]
        state[DEALT] = top
        start_turn(state, state[PLAYER])
        value = _choice_value(state, ANY_ACTION, fixed, task)
        waits |= value == UNKNOWN
        total += value
    return UNKNOWN if waits else total // (state[DECK] - top)


@inline
def _perfect_bout(state: State, task: Task) -> int:
    mover = state[PLAYER]
    attacker, defender = state[HANDS + mover], state[HANDS + 1 - mover]
    no_stalemate = state[STALEMATE_AFTER] - state[QUIET_BOUTS] >= count(attacker)
    if no_stalemate and left_after_run(attacker, defender) == 0:
        return sign_of(mover) * WIN
    if count(attacker | defender) > MOST_CARDS:
        put_question(state, task)
        return UNKNOWN
    return _choice_value(state, ANY_ACTION, NOBODY, task)


@inline
def _starts_bout(state: State) -> bool:
    return state[PHASE] == LEADING and state[LEAD] == 0


@inline
def _starts_defence(state: State) -> bool:
    return state[PHASE] == DEFENDING and state[PENDING] == state[LEAD]


@inline
def _worked_out(
    before: State, action: int, state: State, allowed: int, fixed: int, task: Task
) -> int:
    """The value of `state`, to which this action has led."""
    if state[PHASE] == IN_RING:
        return _mean_over_draws(state, fixed, task)
    if fixed == NOBODY and _starts_bout(state):
        return _perfect_bout(state, task)
    if before[PHASE] == IN_RING:
        task[QUOTA] = task[QUESTIONS] + QUESTIONS_AT_ONCE
    # A win against perfect play is a win against anyone, so the fixed player need not be asked.
    may_have_turned = before[PHASE] == IN_RING or before[PLAYER] == fixed
    if fixed != NOBODY and may_have_turned and (_starts_bout(state) or _starts_defence(state)):
        perfect = recurse(before, action, ANY_ACTION, NOBODY, task)
        if perfect == sign_of(1 - fixed) * WIN:
            return perfect
    is_mid_lead = state[PHASE] == LEADING and state[LEAD] != 0
    return _choice_value(state, allowed if is_mid_lead else ANY_ACTION, fixed, task)


@inline
def _is_worth_an_entry(state: State, fixed: int, task: Task) -> bool:
    if state[PHASE] == IN_RING:
        return stock_size(state) > 0
    if _starts_bout(state):
        return True
    # A stochastic player builds the same lead in many orders.
    is_in_its_lead = state[ATTACKER] == fixed and (
        state[PHASE] == LEADING or _starts_defence(state)
    )
    return task[MIXES] != 0 and is_in_its_lead


@kernel
def value_after(before: State, action: int, allowed: int, fixed: int, task: Task) -> int:
    """The value of a legal action. If it leaves a lead open, `allowed` has what may follow."""
    state = scratch(STATE_SIZE, np.int64)
    copy_state(before, state)
    play(state, action)
    task[WORK] += 1
    if is_over(state):
        return int(seat_return(state, 0)) * WIN

    has_entry, sign = _is_worth_an_entry(state, fixed, task), sign_of(state[PLAYER])
    key, waiting = (0, 0), UNKNOWN + task[ROUND]  # Such an entry holds only for this round.
    if has_entry:
        if fixed == NOBODY:
            key = perfect_key(state)
        else:
            key = response_key(state, fixed, task[FORGETS] != 0)
        stored = look_up(table_of(task), key)
        if stored < UNKNOWN:
            return sign * stored
        if stored == waiting or has_stopped(task):
            return UNKNOWN

    work = task[WORK]
    value = _worked_out(before, action, state, allowed, fixed, task)
    if has_entry and value != UNKNOWN:
        store(table_of(task), key, sign * value, 2 + highest(task[WORK] - work))
    elif has_entry:
        store(table_of(task), key, waiting, 1)
    return value


@kernel
def fill_values(
    states: State,
    actions: NDArray[np.int64],
    fixed: NDArray[np.int64],
    values: NDArray[np.int64],
    task: Task,
) -> None:
    """Work on each value that is still UNKNOWN: of the action, or of the state if it is NOBODY."""
    for row in range(len(states)):
        if values[row] != UNKNOWN or has_stopped(task):
            continue
        task[QUOTA] = task[QUESTIONS] + QUESTIONS_AT_ONCE
        if actions[row] == NOBODY:
            values[row] = _choice_value(states[row], ANY_ACTION, fixed[row], task)
        else:
            values[row] = recurse(states[row], actions[row], ANY_ACTION, fixed[row], task)


@kernel
def note_proof(state: State, result: int, task: Task) -> None:
    """Keep the solver's answer for the start of a bout: 1, 0 or -1 for the mover."""
    store(table_of(task), perfect_key(state), result * WIN, _EFFORT_OF_A_PROOF)
