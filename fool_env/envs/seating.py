"""Kernels for games in which one seat is the learner's and opponents fill the others."""

import numpy as np
from numpy.typing import NDArray

from fool_env.arrays import Bytes, Flags, Ints
from fool_env.engine.bitboards import ACTIONS, has_card
from fool_env.engine.chance import Rng, random_below
from fool_env.engine.dealing import deal
from fool_env.engine.moves import play, play_if_legal, seat_return
from fool_env.engine.state import LEGAL, NOBODY, PLAYER, PLAYERS, QUIET_BOUTS, State, is_over
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import lowest, spread
from fool_env.observation import write_both
from fool_env.players.policies import Handle, ask_policy, is_forced

# The columns of a game's seating.
SEAT = 0
OPPONENT = 1  # in the roster, as is the pool from which the next one is drawn
FIRST_OF_POOL = 2
POOL_SIZE = 3
TURNS = 4  # how often the learner has been asked to move in this game
WAITING = 5  # for Python, or 0
ANSWER = 6  # a compiled opponent's last
SEATING_SIZE = 7

# What a game waits for.
FOR_OPPONENT = 1  # to ask one that lives in Python, or to refuse a compiled one's answer
FOR_START = 2

# Orders for a game, in place of an action.
DEAL, RESUME, IDLE = -1, -2, -3

# The rows of the flags that tell how each game's episode ended.
TERMINATED, TRUNCATED, ILLEGAL, ENDLESS = range(4)
ENDINGS = 4


@inline
def draw_seating(rng: Rng, players: int, seat: int, opponents: int) -> tuple[int, int]:
    """The learner's seat, unless that is given, and which opponent fills the others."""
    by_lot = random_below(rng, players)
    return by_lot if seat == NOBODY else seat, random_below(rng, opponents)


@inline
def _sit_down(state: State, rngs: Rng, seating: Ints, seat: int) -> None:
    seating[SEAT], drawn = draw_seating(rngs, state[PLAYERS], seat, seating[POOL_SIZE])
    seating[OPPONENT] = seating[FIRST_OF_POOL] + drawn
    seating[TURNS] = 0


@kernel
def seat_learners(
    states: State, rngs: Rng, seatings: Ints, games: Ints, are_positions: Flags, fixed_seat: int
) -> None:
    """In these games, which Python has started. A position is put to the seat that is to act."""
    for index in range(len(games)):
        game, seat = games[index], fixed_seat
        if are_positions[index] and seat == NOBODY:
            seat = states[game, PLAYER]
        _sit_down(states[game], rngs[game], seatings[game], seat)


@inline
def _move_others(
    state: State,
    rng: Rng,
    seating: Ints,
    opponent: Handle,
    skip_forced: bool,
    quiet_limit: int,
    moves: int,
) -> int:
    """Play until the end, the learner's turn, or an opponent's turn that needs Python.

    Return how many of `moves` are left.
    """
    seat = seating[SEAT]
    while moves > 0 and not is_over(state) and state[QUIET_BOUTS] < quiet_limit:
        if state[PLAYER] != seat and opponent[0]:
            seating[ANSWER] = ask_policy(opponent, state, rng)
            if not play_if_legal(state, seating[ANSWER]):
                break
        elif state[PLAYER] == seat and skip_forced and is_forced(state):
            play(state, lowest(state[LEGAL]))
        else:
            break
        moves -= 1
    return moves


@kernel
def advance_games(
    start: int,
    stop: int,
    moves: int,
    games: tuple[State, Rng, Ints, Handle],
    settings: tuple[int, bool, bool, int, int, bool],
    orders: Ints,
    out: tuple[Bytes, Bytes, NDArray[np.float64], Flags, Bytes, Bytes, Ints],
) -> int:
    """Carry out each game's order, then play on as far as compiled code can.

    After so many `moves`, return the game from which another call must go on. Else return `stop`.
    """
    states, rngs, seatings, handles = games
    fixed_seat, skip_forced, same_step, step_limit, quiet_limit, has_starts = settings
    observations, masks, rewards, endings, final_observations, final_masks, final_seats = out
    for game in range(start, stop):
        state, seating, order = states[game], seatings[game], orders[game]
        if order == IDLE:
            continue
        needs_deal = order == DEAL
        forfeit = order >= 0 and not play_if_legal(state, order)
        while True:
            if needs_deal:
                if has_starts:
                    break
                deal(state, rngs[game], NOBODY)
                _sit_down(state, rngs[game], seating, fixed_seat)
                needs_deal = False
            seat, opponent = seating[SEAT], handles[seating[OPPONENT]]
            if not forfeit:
                rng = rngs[game, 1:]
                moves = _move_others(state, rng, seating, opponent, skip_forced, quiet_limit, moves)
                if moves == 0:
                    orders[game] = RESUME
                    return game
            terminated = forfeit or is_over(state)
            endless = not terminated and state[QUIET_BOUTS] >= quiet_limit
            stopped = terminated or endless
            waiting = not stopped and state[PLAYER] != seat
            out_of_steps = seating[TURNS] >= step_limit
            if waiting or not (stopped or out_of_steps):
                break
            if seating[TURNS]:  # A game that never needed the learner is no episode.
                if terminated:
                    rewards[game] = -1.0 if forfeit else seat_return(state, seat)
                endings[TERMINATED, game] = terminated
                endings[TRUNCATED, game] = endless or out_of_steps
                endings[ILLEGAL, game] = forfeit
                endings[ENDLESS, game] = endless
                if not same_step:
                    break
                write_both(state, seat, final_observations[game], final_masks[game])
                if stopped:
                    final_masks[game] = 0
                final_seats[game] = seat
            needs_deal, forfeit = True, False
        if needs_deal:
            seating[WAITING] = FOR_START
        elif waiting:
            seating[WAITING] = FOR_OPPONENT
        else:
            seating[WAITING] = 0
            seating[TURNS] += 1
            write_both(state, seat, observations[game], masks[game])
            if stopped:
                masks[game] = 0
    return stop


@kernel
def make_orders(actions: Ints, ended: Flags, strict: bool, states: State, orders: Ints) -> int:
    """A finished game is dealt, whatever its action. Return the first refused game, or -1."""
    for game in range(len(actions)):
        action = actions[game]
        orders[game] = DEAL if ended[game] else action
        if ended[game]:
            continue
        if not 0 <= action < ACTIONS or (strict and not has_card(states[game, LEGAL], action)):
            return game
    return -1


@kernel
def write_masks(states: State, stopped: Flags, masks: Flags) -> None:
    for game in range(len(states)):
        spread(masks[game], 0, 0 if stopped[game] else states[game, LEGAL], ACTIONS)
