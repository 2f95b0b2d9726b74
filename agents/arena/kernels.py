"""Deal, play and score the games of many tables. A table is one lineup of one deal."""

import numpy as np
from numpy.typing import NDArray

from agents.arena.clock import nanoseconds
from fool_env.engine.chance import Rng
from fool_env.engine.dealing import deal, next_dealer
from fool_env.engine.intrinsics import count
from fool_env.engine.jit import kernel
from fool_env.engine.moves import play, play_if_legal
from fool_env.engine.policies import Handle, ask_policy
from fool_env.engine.state import (
    DEALER,
    HANDS,
    IN_RING,
    NOBODY,
    PHASE,
    PLAYER,
    PLAYERS,
    State,
    is_over,
)

Ints = NDArray[np.int64]
Small = NDArray[np.int8]

# The columns of a table's status.
ORDER, WAITING, LENGTH = range(3)
STATUS_SIZE = 3

_STINT_NANOSECONDS = 50_000_000

ACTION_BITS = 8
"""An entry of the log is a game's number, with an action in these low bits."""


@kernel
def deal_next(states: State, packs: Rng, first: bool) -> None:
    """The pack does not depend on the dealer, so the tables of a series stay duplicates."""
    for table in range(len(states)):
        deal(states[table], packs[table:], NOBODY if first else next_dealer(states[table]))


@kernel
def advance_tables(
    start: int,
    stop: int,
    tables: tuple[State, Rng, Small, Handle, Ints],
    games: Ints,
    seconds: NDArray[np.float32],
    log: Ints,
    used: int,
) -> tuple[int, int]:
    """Play each table's order, then on until a player in Python is to act.

    Return how much of the log is used, and the table to go on from. That is before `stop` if the
    log is full, or if it is time to let Python see to Ctrl-C.
    """
    spent = 0
    states, rngs, lineups, handles, statuses = tables
    for table in range(start, stop):
        state, status = states[table], statuses[table]
        status[WAITING] = NOBODY
        while not is_over(state):
            if used == len(log) or spent > _STINT_NANOSECONDS:
                return used, table
            seat, action = state[PLAYER], status[ORDER]
            if action == NOBODY:
                handle = handles[lineups[table, seat]]
                if not handle[0]:
                    status[WAITING] = lineups[table, seat]
                    break
                before = nanoseconds()
                action = ask_policy(handle, state, rngs[table, seat:])
                took = max(0, nanoseconds() - before)
                seconds[games[table], seat] += 1e-9 * took
                spent += took
            play(state, action)
            log[used] = games[table] << ACTION_BITS | action
            used += 1
            status[ORDER] = NOBODY
            status[LENGTH] += 1
    return used, stop


@kernel
def score_games(
    state: State,
    packs: Rng,
    series: int,
    moves: NDArray[np.uint8],
    out: tuple[Small, Small, Small, Small, NDArray[np.int32]],
) -> bool:
    """Replay the moves, game after game. Tell whether they are exactly these games."""
    dealers, endings, after_ring, at_end, steps = out
    used = 0
    for game in range(len(dealers)):
        deal(state, packs[game // series :], next_dealer(state) if game % series else NOBODY)
        while not is_over(state):
            in_ring = state[PHASE] == IN_RING
            steps[game, state[PLAYER]] += 1
            if used == len(moves) or not play_if_legal(state, int(moves[used])):
                return False
            used += 1
            if in_ring and state[PHASE] != IN_RING:
                for seat in range(state[PLAYERS]):
                    after_ring[game, seat] = count(state[HANDS + seat])
        dealers[game], endings[game] = state[DEALER], state[PHASE]
        for seat in range(state[PLAYERS]):
            at_end[game, seat] = count(state[HANDS + seat])
    return used == len(moves)
