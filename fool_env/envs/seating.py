"""Games in which one seat is the learner's: who fills the others, and the vector's kernels."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fool_env.arrays import Bytes, Flags, Ints
from fool_env.engine.bitboards import ACTIONS, PASS, PASS_BIT, has_card
from fool_env.engine.chance import Rng, random_below
from fool_env.engine.dealing import deal
from fool_env.engine.moves import seat_return
from fool_env.engine.state import LEGAL, NOBODY, PLAYER, State, is_over
from fool_env.errors import InputError
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import spread
from fool_env.observation import write_both
from fool_env.players.loop import (
    CALLER,
    ORDER,
    WAITING,
    Arrays,
    Seated,
    Tables,
    begin_game,
    has_stopped,
    let_players_move,
)
from fool_env.players.roster import Roster
from fool_env.rules import Rules

# The columns of a game's seating.
SEAT = 0
FIRST_OF_POOL = 1  # in the roster: the players of whom the next opponent is drawn
POOL_SIZE = 2
TURNS = 3  # how often the learner has been asked to move in this game
SEATING_SIZE = 4

FOR_START = -3
"""What a game waits for if Python must start it."""

# Orders for a game, in place of an action.
DEAL, RESUME, IDLE = -1, -2, -3

# The rows of the flags that tell how each game's episode ended.
TERMINATED, TRUNCATED, ILLEGAL, ENDLESS = range(4)
ENDINGS = 4


def _is_list(opponents: Any) -> bool:
    return isinstance(opponents, Sequence) and not isinstance(opponents, str)


def _identity(opponents: Any) -> Hashable:
    if _is_list(opponents):
        return tuple(map(_identity, opponents))
    return opponents if isinstance(opponents, str) else id(opponents)


class Pool:
    """A value of `opponents`: the players of whom one is drawn for each game."""

    def __init__(self, opponents: Any, rules: Rules, batches: bool = True) -> None:
        listed = _is_list(opponents)
        if listed and not opponents:
            raise InputError("the list of opponents is empty")
        # A list would invite `append`, which could have no effect.
        self.given = tuple(opponents) if listed else opponents
        self.roster = Roster(opponents if listed else [opponents], rules, batches=batches)


def pools_for(
    games: Iterable[int], opponents: Iterable[Any], rules: Rules
) -> list[tuple[list[int], Pool]]:
    """From a value for each game. Games with the same value share their players."""
    groups: dict[Hashable, tuple[list[int], Pool]] = {}
    for game, value in zip(games, opponents, strict=True):
        if (key := _identity(value)) not in groups:
            groups[key] = [], Pool(value, rules)
        groups[key][0].append(game)
    return list(groups.values())


class Lineup:
    """One roster for the pools of many games. Each game's seating points into it."""

    def __init__(self, pool: Pool, seatings: Ints) -> None:
        self.roster, size = pool.roster, len(pool.roster.entries)
        self._given = [pool.given] * size
        seatings[:, FIRST_OF_POOL], seatings[:, POOL_SIZE] = 0, size
        self.has_several_seats = len(seatings) > 1 or self.roster.rules.players > 2
        self.roster.renew(self.has_several_seats)

    def given(self, seating: Ints) -> Any:
        return self._given[seating[FIRST_OF_POOL]]

    def change(self, tables: Tables, seatings: Ints, changes: Sequence[tuple[Any, Pool]]) -> None:
        """Give these games these pools. Keep only the players that some game may still need."""
        entries, given, changed = self.roster.entries.copy(), self._given.copy(), seatings.copy()
        for games, pool in changes:
            changed[games, FIRST_OF_POOL] = len(entries)
            changed[games, POOL_SIZE] = len(pool.roster.entries)
            entries += pool.roster.entries
            given += [pool.given] * len(pool.roster.entries)

        needed, is_opponent = np.zeros(len(entries), np.bool_), tables.seated != CALLER
        needed[tables.seated[is_opponent]] = True
        firsts, examples = np.unique(changed[:, FIRST_OF_POOL], return_index=True)
        for first, size in zip(firsts, changed[examples, POOL_SIZE], strict=True):
            needed[first : first + size] = True
        kept = np.flatnonzero(needed)
        roster = Roster([entries[index] for index in kept], self.roster.rules)
        roster.renew(self.has_several_seats)  # It may refuse, so nothing is changed before this.

        changed[:, FIRST_OF_POOL] = np.searchsorted(kept, changed[:, FIRST_OF_POOL])
        tables.seated[is_opponent] = np.searchsorted(kept, tables.seated[is_opponent])
        tables.change_roster(roster)
        self.roster, self._given, seatings[:] = roster, [given[index] for index in kept], changed


@inline
def draw_seating(rng: Rng, seated: Seated, seat: int, first: int, opponents: int) -> int:
    """Draw one opponent for all other seats, and return the learner's, drawn unless it is given."""
    by_lot = random_below(rng, len(seated))
    seat = by_lot if seat == NOBODY else seat
    seated[:] = first + random_below(rng, opponents)
    seated[seat] = CALLER
    return seat


@inline
def _sit_down(arrays: Arrays, game: int, seating: Ints, seat: int) -> None:
    rngs, seated, statuses = arrays[1], arrays[2], arrays[4]
    pool = seating[FIRST_OF_POOL], seating[POOL_SIZE]
    seating[SEAT], seating[TURNS] = draw_seating(rngs[game], seated[game], seat, *pool), 0
    begin_game(statuses[game])


@kernel
def seat_learners(
    arrays: Arrays, seatings: Ints, games: Ints, are_positions: Flags, fixed_seat: int
) -> None:
    """In these games, which Python has started. A position is put to the seat that is to act."""
    for index in range(len(games)):
        game, seat = games[index], fixed_seat
        if are_positions[index] and seat == NOBODY:
            seat = arrays[0][game, PLAYER]
        _sit_down(arrays, game, seatings[game], seat)


@inline
def _learners_actions(state: State, quiet_limit: int) -> int:
    """A game that stops before the learner's first move is an episode of one `pass`."""
    return PASS_BIT if has_stopped(state, quiet_limit) else state[LEGAL]


@kernel
def advance_games(
    start: int,
    stop: int,
    moves: int,
    arrays: Arrays,
    seatings: Ints,
    settings: tuple[int, bool, int, bool],
    orders: Ints,
    out: tuple[Bytes, Bytes, NDArray[np.float64], Flags, Bytes, Bytes, Ints],
) -> int:
    """Carry out each game's order, then play on as far as compiled code can.

    After so many `moves`, return the game from which another call must go on. Else return `stop`.
    """
    states, rngs, statuses, quiet_limit = arrays[0], arrays[1], arrays[4], arrays[9]
    fixed_seat, same_step, step_limit, has_starts = settings
    observations, masks, rewards, endings, final_observations, final_masks, final_seats = out
    for game in range(start, stop):
        state, seating, status, order = states[game], seatings[game], statuses[game], orders[game]
        if order == IDLE:
            continue
        needs_deal = order == DEAL
        forfeit = order >= 0 and not has_card(_learners_actions(state, quiet_limit), order)
        if order >= 0 and not forfeit:
            status[ORDER] = order
        while True:
            if needs_deal and has_starts:
                status[WAITING] = FOR_START
                break
            if needs_deal:
                deal(state, rngs[game], NOBODY)
                _sit_down(arrays, game, seating, fixed_seat)
            if not forfeit:
                moves = let_players_move(arrays, game, moves)
                if moves == 0:
                    orders[game] = RESUME
                    return game
            if status[WAITING] != NOBODY:
                break

            seat, stopped = seating[SEAT], forfeit or has_stopped(state, quiet_limit)
            out_of_steps = seating[TURNS] >= step_limit
            ended = seating[TURNS] > 0 and (stopped or out_of_steps)
            if ended:
                terminated = forfeit or is_over(state)
                rewards[game] = -1.0 if forfeit else seat_return(state, seat)
                endings[TERMINATED, game] = terminated
                endings[TRUNCATED, game] = not terminated or out_of_steps
                endings[ILLEGAL, game] = forfeit
                endings[ENDLESS, game] = stopped and not terminated
            if ended and same_step:
                write_both(state, seat, final_observations[game], final_masks[game])
                if stopped:
                    final_masks[game] = 0
                final_seats[game] = seat
                needs_deal, forfeit = True, False
                continue
            seating[TURNS] += 1
            write_both(state, seat, observations[game], masks[game])
            if stopped:
                masks[game] = 0
                masks[game, PASS] = not ended
            break
    return stop


@kernel
def make_orders(
    actions: Ints, ended: Flags, strict: bool, states: State, quiet_limit: int, orders: Ints
) -> int:
    """A finished game is dealt, whatever its action. Return the first refused game, or -1."""
    for game in range(len(actions)):
        action = actions[game]
        orders[game] = DEAL if ended[game] else action
        if ended[game]:
            continue
        if not 0 <= action < ACTIONS:
            return game
        if strict and not has_card(_learners_actions(states[game], quiet_limit), action):
            return game
    return -1


@kernel
def write_masks(states: State, stopped: Flags, quiet_limit: int, masks: Flags) -> None:
    for game in range(len(states)):
        actions = 0 if stopped[game] else _learners_actions(states[game], quiet_limit)
        spread(masks[game], 0, actions, ACTIONS)
