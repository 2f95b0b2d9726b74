"""Deal, play and score the games of many tables. A table is one lineup of one deal."""

import numpy as np
from numpy.typing import NDArray

from agents.arena.playing.clock import nanoseconds
from fool_env.compiled import HANDS, IN_RING, PHASE, PLAYER, PLAYERS, count, is_over, play_if_legal
from fool_env.engine.chance import Rng
from fool_env.engine.dealing import deal, next_dealer
from fool_env.engine.jit import kernel
from fool_env.engine.moves import is_legal, play
from fool_env.engine.policies import Handle, ask_policy
from fool_env.engine.state import DEALER, NOBODY, State, copy_state

Ints = NDArray[np.int64]
Small = NDArray[np.int8]

# The columns of a table's status.
ORDER, WAITING, LENGTH = range(3)
STATUS_SIZE = 3

# The words of a cursor: the table to go on from, and how much of the log is used.
TABLE, LOGGED = range(2)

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
    stop: int,
    tables: tuple[State, Rng, Small, Handle, Ints],
    games: Ints,
    seconds: NDArray[np.float32],
    log: Ints,
    cursor: Ints,
) -> None:
    """Play each table's order, then on until a player in Python is to act.

    `cursor` moves on, so that it is right also if a player raises. Its table stays before `stop`
    if the log is full, if it is time to let Python see to Ctrl-C, or if that table waits with a
    compiled player's illegal answer as its order.
    """
    spent = 0
    states, rngs, lineups, handles, statuses = tables
    for table in range(cursor[TABLE], stop):
        cursor[TABLE] = table
        state, status = states[table], statuses[table]
        status[WAITING] = NOBODY
        while not is_over(state):
            if cursor[LOGGED] == len(log) or spent > _STINT_NANOSECONDS:
                return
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
                if not is_legal(state, action):
                    status[WAITING], status[ORDER] = lineups[table, seat], action
                    return
            play(state, action)
            log[cursor[LOGGED]] = (games[table] << ACTION_BITS) | action
            cursor[LOGGED] += 1
            status[ORDER] = NOBODY
            status[LENGTH] += 1
    cursor[TABLE] = stop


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


@kernel
def replay_games(
    state: State, packs: Rng, series: int, moves: NDArray[np.uint8], before: State
) -> None:
    """Write the state before each move. The moves have passed `score_games`."""
    used = 0
    for game in range(len(packs) * series):
        deal(state, packs[game // series :], next_dealer(state) if game % series else NOBODY)
        while not is_over(state):
            copy_state(state, before[used])
            play(state, int(moves[used]))
            used += 1
