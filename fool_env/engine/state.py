"""The layout of a game's state: one flat array of 64-bit words."""

import numpy as np
from numpy.typing import NDArray

from fool_env.jit import inline, macro
from fool_env.jit.intrinsics import array_at

State = NDArray[np.int64]

MAX_PLAYERS = 6
NOBODY = -1
BYTE_BITS, BYTE_MASK = 8, 0xFF

# Words that hold a set of cards. A seat's hand is `state[HANDS + seat]`.
HANDS = 0
HIDDEN = 6  # drawn in a refill and not shown since
LEGAL = 7  # the actions of the player to move, with the bit of `pass`
RING = 8
SWEEPING = 9  # the open cards whose capture sweeps
CENTRE = 10
DRAWN = 11
LEAD = 12
PENDING = 13  # led and not yet answered; the lowest is the card to answer
TAKEN = 14  # led and left unbeaten
ANSWERS = 15
DISCARDS = 16
LOWEST_TRUMP = 17  # shown by the first attacker

# Words that hold a number.
PHASE = 18
PLAYER = 19
ATTACKER = 20
DEFENDER = 21
CAPTURES = 22
QUIET_BOUTS = 23
DEALT = 24  # how many cards have left the pack
TRUMP = 25
DEALER = 26

# Words that hold a number in each byte.
ANSWER_ORDER = 27  # the answers of this bout, the latest in the lowest byte
LATE_DRAWS = 28  # by seat: how many hidden cards may have come after the lowest trump was shown

# The rules. A new deal leaves these as they are.
PLAYERS = 29
DECK = 30
FIRST_OUT = 31
NINTH_CARD = 32
REFILL = 33
STALEMATE_AFTER = 34

PACK = 35  # the cards in dealing order, a byte each
STATE_SIZE = 42

POSITION_WORDS = np.array(
    [
        *range(HANDS, HANDS + MAX_PLAYERS),
        *(RING, SWEEPING, CENTRE, DRAWN, LEAD, PENDING, TAKEN, ANSWERS, DISCARDS),
        *(PHASE, PLAYER, ATTACKER, DEFENDER, QUIET_BOUTS, TRUMP),
        *range(PLAYERS, PACK),
    ]
)
"""How a game stands. The other words follow from these, or are history, or the stock's order."""

# Values of PHASE. From DECIDED on, the game is over.
IN_RING, LEADING, DEFENDING, DECIDED, DRAW, STALEMATE = range(6)

# Values of NINTH_CARD.
NINTH_IS_CENTRE, NINTH_IS_ADDED, NINTH_IS_COUNT = range(3)


@macro
def pack_order(state: State) -> NDArray[np.int8]:
    return array_at(state[PACK:].ctypes.data, 8 * (STATE_SIZE - PACK), np.int8)


@inline
def is_over(state: State) -> bool:
    """Whether the game has ended.

    Args:
        state: A game's state.
    """
    return state[PHASE] >= DECIDED


@inline
def stock_size(state: State) -> int:
    """How many cards lie face down in the stock.

    Args:
        state: A game's state.
    """
    return state[DECK] - state[DEALT]


@inline
def left_of(state: State, seat: int) -> int:
    return seat + 1 if seat + 1 < state[PLAYERS] else 0


@inline
def late_draws(state: State, seat: int) -> int:
    return (state[LATE_DRAWS] >> (BYTE_BITS * seat)) & BYTE_MASK


@inline
def add_late_draws(state: State, seat: int, number: int) -> None:
    state[LATE_DRAWS] += number << (BYTE_BITS * seat)


@inline
def note_answer(state: State, action: int) -> None:
    state[ANSWER_ORDER] = (state[ANSWER_ORDER] << BYTE_BITS) | action


@inline
def copy_state(source: State, target: State) -> None:
    for word in range(STATE_SIZE):
        target[word] = source[word]
