"""Kernels for games in which one seat is the learner's and opponents fill the others."""

import numpy as np
from numpy.typing import NDArray

from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.chance import Rng, random_below
from fool_env.engine.dealing import deal
from fool_env.engine.intrinsics import lowest, spread
from fool_env.engine.jit import inline, kernel
from fool_env.engine.moves import play, play_if_legal, seat_return
from fool_env.engine.policies import Handle, ask_policy, is_forced
from fool_env.engine.state import LEGAL, NOBODY, PLAYER, PLAYERS, State, is_over
from fool_env.observation import Bytes, write_both

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

# The columns of a game's seating.
SEAT, OPPONENT, UNSEEN, WAITING = range(4)
SEATING_SIZE = 4

# Orders for a game, in place of an action.
DEAL, RESUME, IDLE = -1, -2, -3


@inline
def draw_seating(rng: Rng, players: int, seat: int, opponents: int) -> tuple[int, int]:
    """The learner's seat, unless that is given, and which opponent fills the others."""
    by_lot = random_below(rng, players)
    return by_lot if seat == NOBODY else seat, random_below(rng, opponents)


@inline
def _deal(state: State, rngs: Rng, seating: Ints, seat: int, opponents: int) -> None:
    deal(state, rngs, NOBODY)
    seating[SEAT], seating[OPPONENT] = draw_seating(rngs, state[PLAYERS], seat, opponents)
    seating[UNSEEN] = True


@inline
def _move_others(state: State, rng: Rng, seat: int, opponent: Handle, skip_forced: bool) -> None:
    """Play until the end, the learner's turn, or the turn of an opponent that lives in Python."""
    while not is_over(state):
        if state[PLAYER] != seat and opponent[0]:
            play(state, ask_policy(opponent, state, rng))
        elif state[PLAYER] == seat and skip_forced and is_forced(state):
            play(state, lowest(state[LEGAL]))
        else:
            return


@kernel
def advance_games(
    start: int,
    stop: int,
    games: tuple[State, Rng, Ints, Handle],
    settings: tuple[int, bool, bool],
    orders: Ints,
    out: tuple[Bytes, Bytes, NDArray[np.float64], Flags, Flags, Bytes, Ints],
) -> None:
    """Carry out each game's order, then play on as far as compiled code can."""
    states, rngs, seatings, handles = games
    fixed_seat, skip_forced, same_step = settings
    observations, masks, rewards, ended, illegal, final_observations, final_seats = out
    for game in range(start, stop):
        state, seating, order = states[game], seatings[game], orders[game]
        if order == IDLE:
            continue
        needs_deal = order == DEAL
        forfeit = order >= 0 and not play_if_legal(state, order)
        while True:
            if needs_deal:
                _deal(state, rngs[game], seating, fixed_seat, len(handles))
            seat = seating[SEAT]
            if not forfeit:
                _move_others(state, rngs[game, 1:], seat, handles[seating[OPPONENT]], skip_forced)
                if not is_over(state):
                    break
            if not seating[UNSEEN]:  # A game that never needed the learner is no episode.
                rewards[game] = -1.0 if forfeit else seat_return(state, seat)
                ended[game], illegal[game] = True, forfeit
                if not same_step:
                    break
                write_both(state, seat, final_observations[game], masks[game])
                final_seats[game] = seat
            needs_deal, forfeit = True, False
        seating[WAITING] = not is_over(state) and state[PLAYER] != seat
        if not seating[WAITING]:
            seating[UNSEEN] = False
            write_both(state, seat, observations[game], masks[game])
            if forfeit:
                masks[game] = 0


@kernel
def make_orders(actions: Ints, ended: Flags, strict: bool, states: State, orders: Ints) -> int:
    """A finished game is dealt, whatever its action. Return the first refused game, or -1."""
    for game in range(len(actions)):
        action = actions[game]
        orders[game] = DEAL if ended[game] else action
        if ended[game]:
            continue
        if not 0 <= action < ACTIONS or (strict and not states[game, LEGAL] >> action & 1):
            return game
    return -1


@kernel
def write_masks(states: State, ended: Flags, masks: Flags) -> None:
    for game in range(len(states)):
        spread(masks[game], 0, 0 if ended[game] else states[game, LEGAL], ACTIONS)
