"""Which positions have an exact value, and how large they are."""

import numpy as np

from fool_env.arrays import Flags, Ints
from fool_env.compiled import state_of
from fool_env.engine.state import (
    ANSWERS,
    ATTACKER,
    DEFENDER,
    HANDS,
    IN_RING,
    LEAD,
    MAX_PLAYERS,
    PHASE,
    PLAYERS,
    REFILL,
    State,
    is_over,
    stock_size,
)
from fool_env.game import Game, View
from fool_env.jit import inline, kernel

_SOLVABLE, _OVER, _RING, _THIRD_HOLDER, _STOCK = range(5)
_REASONS = {
    _OVER: "the game is over",
    _RING: "it is still in the ring, where the stock decides by chance",
    _THIRD_HOLDER: "more than two players hold cards, and the solver needs exactly two",
    _STOCK: "the stock is still in play, and its cards are hidden",
}


@inline
def _obstacle(state: State) -> int:
    if is_over(state):
        return _OVER
    if state[PHASE] == IN_RING:
        return _RING
    for seat in range(state[PLAYERS]):
        if state[HANDS + seat] and seat != state[ATTACKER] and seat != state[DEFENDER]:
            return _THIRD_HOLDER
    return _STOCK if state[REFILL] and stock_size(state) else _SOLVABLE


@kernel
def _mark_solvable(states: State, solvable: Flags) -> None:
    for row in range(len(states)):
        solvable[row] = _obstacle(states[row]) == _SOLVABLE


def why_unsolvable(table: Game | View) -> str | None:
    """The reason that a game or a view has no exact value, or None if it has one."""
    return _REASONS.get(_obstacle(state_of(table)))


def are_solvable(states: State) -> Flags:
    solvable = np.empty(len(states), np.bool_)
    _mark_solvable(states, solvable)
    return solvable


def cards_in_play(states: State) -> Ints:
    """Those in hands, or on the table and not yet beaten: for one state, or for each row."""
    held = np.bitwise_or.reduce(states[..., HANDS : HANDS + MAX_PLAYERS], axis=-1)
    cards = np.bitwise_count(held | states[..., LEAD]).astype(np.int64)
    return cards - np.bitwise_count(states[..., ANSWERS])
