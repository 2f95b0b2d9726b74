"""A game's steps as bytes, three to a step: the seat, the action and the card that was drawn."""

import numpy as np
from numpy.typing import NDArray

from fool_env.cards import ACTION_NAMES
from fool_env.engine.bitboards import PASS_BIT
from fool_env.engine.moves import is_legal, play
from fool_env.engine.state import DRAWN, PLAYER, STATE_SIZE, State, copy_state
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import lowest

Log = NDArray[np.uint8]
Move = tuple[int, int, str | None]

STEP_BYTES = 3
SEATS, ACTIONS = slice(0, None, STEP_BYTES), slice(1, None, STEP_BYTES)
NOT_PLAYED = -1
_NO_CARD = 52


@inline
def _drawn(state: State) -> int:
    return lowest(state[DRAWN] | PASS_BIT)


@inline
def write_step(state: State, action: int, log: Log, at: int) -> None:
    log[at], log[at + 1], log[at + 2] = state[PLAYER], action, _drawn(state)


@kernel
def play_step(state: State, action: int) -> int:
    """Make the move, and return the bytes of its step as one number. Or return NOT_PLAYED."""
    if not is_legal(state, action):
        return NOT_PLAYED
    step = (state[PLAYER] << 16) | (action << 8) | _drawn(state)
    play(state, action)
    return step


def decoded(log: bytes | bytearray, trump: int) -> tuple[Move, ...]:
    names = (*ACTION_NAMES[trump][:_NO_CARD], None)
    drawn = (names[card] for card in log[2::STEP_BYTES])
    return tuple(zip(log[SEATS], log[ACTIONS], drawn, strict=True))


@kernel
def _replay(states: State, log: Log) -> None:
    for step in range(len(states) - 1):
        copy_state(states[step], states[step + 1])
        play(states[step + 1], int(log[step * STEP_BYTES + 1]))


def states_along(start: State, log: bytes | bytearray) -> State:
    """The state before each step, and last the present one."""
    states = np.empty((len(log) // STEP_BYTES + 1, STATE_SIZE), np.int64)
    states[0] = start
    _replay(states, np.frombuffer(bytearray(log), np.uint8))
    return states
