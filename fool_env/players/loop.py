"""The one loop that lets players move: in a kernel for as long as it can, and then in Python."""

import sys
import warnings
from collections import Counter
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from fool_env.arrays import Floats, Ints
from fool_env.engine.chance import Rng, random_member
from fool_env.engine.moves import is_legal, play, seat_return
from fool_env.engine.state import (
    LEGAL,
    MAX_PLAYERS,
    NOBODY,
    PLAYER,
    PLAYERS,
    QUIET_BOUTS,
    State,
    is_over,
)
from fool_env.history import ACTIONS, SEATS, STEP_BYTES, Log, write_step
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import lowest, scratch
from fool_env.players.policies import Handle, ask_policy, is_forced
from fool_env.players.roster import Entry, Roster
from fool_env.rules import Rules
from fool_env.threads import Pace

Seated = NDArray[np.int32]
"""By game and seat, the player's index in the roster, or CALLER."""
Arrays = tuple[State, Rng, Seated, Handle, Ints, Log, Floats, int, int, int]
"""What the kernel needs of `Tables`."""

CALLER = -1
CALLERS_SEATS = 1 << MAX_PLAYERS  # In a set of seats: any seat that is the caller's.
BY_SEAT = -1  # In place of a column of the generators: each seat has its own.

# The columns of a game's status.
WAITING = 0  # for this player's answer, for FULL_LOG, or for NOBODY
ORDER = 1  # an action to play next, or NOBODY
LOGGED = 2  # the bytes in its row of the log
ARCHIVED = 3  # the bytes that Python has moved out of that row
ASKED = 4  # the set of seats that Python has asked in this game
STATUS_SIZE = 5
FULL_LOG = -2

_NO_RNG = np.zeros(1, np.uint64)  # For a player that takes no random numbers.
_LOG_BYTES = 256 * STEP_BYTES
_LONGEST_WAIT_FOR_A_STALEMATE = 1_000_000
_QUIET_BOUTS_OF_AN_ENDLESS_GAME = 10_000

_TIME_UTC = 1
_timespec_get = types.ExternalFunction(  # From C11.
    "_timespec64_get" if sys.platform == "win32" else "timespec_get",
    types.int32(types.uintp, types.int32),
)


def quiet_bout_limit(rules: Rules) -> int:
    """A game that is not over after so many bouts in a row without a discard is truncated."""
    if rules.stalemate_after <= _LONGEST_WAIT_FOR_A_STALEMATE:
        return rules.stalemate_after
    return _QUIET_BOUTS_OF_AN_ENDLESS_GAME


def warn_of_endless_game(stacklevel: int = 3) -> None:
    warnings.warn(
        f"a game was truncated after {_QUIET_BOUTS_OF_AN_ENDLESS_GAME:,} bouts without a discard; "
        "lower stalemate_after to end such games as stalemates",
        stacklevel=stacklevel,
    )


@inline
def _nanoseconds() -> int:
    time = scratch(2, np.int64)
    time[0] = time[1] = 0
    _timespec_get(time.ctypes.data, _TIME_UTC)
    return time[0] * 1_000_000_000 + time[1]


@inline
def has_stopped(state: State, quiet_limit: int) -> bool:
    return is_over(state) or state[QUIET_BOUTS] >= quiet_limit


@inline
def begin_game(status: Ints) -> None:
    status[WAITING] = status[ORDER] = NOBODY
    status[LOGGED] = status[ARCHIVED] = status[ASKED] = 0


@inline
def let_players_move(arrays: Arrays, game: int, moves: int) -> int:
    """Play the game's order, and then on until it stops or Python must act.

    Return how many of `moves` are left.
    """
    states, rngs, seated, handles, statuses, logs, seconds, column, skipped, quiet_limit = arrays
    state, status = states[game], statuses[game]
    action, status[ORDER], status[WAITING] = status[ORDER], NOBODY, NOBODY
    before = 0  # The clock costs more than a move, so each reading also starts the next turn.
    while not has_stopped(state, quiet_limit):
        seat = state[PLAYER]
        if moves == 0 or 0 < logs.shape[1] == status[LOGGED]:  # A log is kept, and is full.
            status[ORDER], status[WAITING] = action, FULL_LOG if moves else NOBODY
            break
        if action == NOBODY:
            player = seated[game, seat]
            own = CALLERS_SEATS if player == CALLER else 0
            if skipped & (own | (1 << seat)) and is_forced(state):
                action = lowest(state[LEGAL])
            elif player == CALLER:
                break
            else:
                status[WAITING] = player  # If a compiled one raises, this tells in which game.
                if not handles[player, 0]:
                    break
                if len(seconds) and not before:
                    before = _nanoseconds()
                rng = rngs[game, seat if column == BY_SEAT else column :]
                action = ask_policy(handles[player], state, rng)
                if len(seconds):
                    now = _nanoseconds()
                    seconds[game, seat] += 1e-9 * max(0, now - before)
                    before = now
                if not is_legal(state, action):
                    status[ORDER] = action  # Python refuses it.
                    break
                status[WAITING] = NOBODY
        if logs.shape[1]:
            write_step(state, action, logs[game], status[LOGGED])
            status[LOGGED] += STEP_BYTES
        play(state, action)
        action, moves = NOBODY, moves - 1
    return moves


@kernel
def _advance(start: int, stop: int, moves: int, arrays: Arrays) -> int:
    """After so many `moves`, return the game from which another call must go on."""
    for game in range(start, stop):
        moves = let_players_move(arrays, game, moves)
        if moves == 0:
            return game
    return stop


@kernel
def _copy_actions(logs: Log, statuses: Ints, ends: Ints, actions: Log) -> None:
    for game in range(len(logs)):
        steps = statuses[game, LOGGED] // STEP_BYTES
        for step in range(steps):
            actions[ends[game] - steps + step] = logs[game, step * STEP_BYTES + 1]


class Tables:
    """Games with a player in each seat, which are played in place.

    Args:
        roster: The players.
        states: A row for each game.
        rngs: A row of generators for each game.
        seated: Who has each seat.
        rng_column: Which of a game's generators its players share, or BY_SEAT.
        skip_forced: The set of seats whose forced moves are made without asking.
        logged: Keep the moves, even if no player needs them.
        timed: Keep the `seconds` that each seat takes.
        games_a_deal: So many rows in a row share a pack, and no object plays twice in them.
        in_turn: The games are played one after another, so the same objects serve each deal.
    """

    def __init__(
        self,
        roster: Roster,
        states: State,
        rngs: Rng,
        seated: Seated,
        *,
        rng_column: int = 0,
        skip_forced: int = 0,
        logged: bool = False,
        timed: bool = False,
        games_a_deal: int = 1,
        in_turn: bool = False,
    ) -> None:
        self.roster, self.states, self.rngs, self.seated = roster, states, rngs, seated
        self.rng_column, self.skip_forced = rng_column, skip_forced
        self.quiet_limit = quiet_bout_limit(roster.rules)
        self._games_a_deal, self.in_turn = games_a_deal, in_turn
        games, seats = seated.shape
        self.statuses = np.zeros((games, STATUS_SIZE), np.int64)
        self.statuses[:, :LOGGED] = NOBODY
        self.logs = np.empty((games, _LOG_BYTES if logged or roster.has_unbatched else 0), np.uint8)
        self.seconds = np.zeros((games if timed else 0, seats), np.float32)
        self._archives: dict[int, bytearray] = {}
        self._objects: dict[tuple[int, int], Any] = {}
        self.asked_games: Any = ()  # Those of the last question to a player in Python.

    def arrays(self) -> Arrays:
        games = self.states, self.rngs, self.seated, self.roster.handles, self.statuses
        return *games, self.logs, self.seconds, self.rng_column, self.skip_forced, self.quiet_limit

    def change_roster(self, roster: Roster) -> None:
        """Games under way keep their objects."""
        if roster.has_unbatched and not self.logs.shape[1]:
            self.logs = np.empty((len(self.logs), _LOG_BYTES), np.uint8)
        self.roster = roster

    def lengths(self, games: slice) -> Ints:
        """The steps so far."""
        return (self.statuses[games, ARCHIVED] + self.statuses[games, LOGGED]) // STEP_BYTES

    def actions_in(self, games: slice) -> Log:
        """Game after game."""
        if games.stop - games.start == 1:
            return np.frombuffer(self.log_of(games.start)[ACTIONS], np.uint8)
        ends = self.lengths(games).cumsum()
        actions = np.empty(ends[-1], np.uint8)
        _copy_actions(self.logs[games], self.statuses[games], ends, actions)
        for row in np.flatnonzero(self.statuses[games, ARCHIVED]).tolist():
            whole = np.frombuffer(self.log_of(games.start + row)[ACTIONS], np.uint8)
            actions[ends[row] - len(whole) : ends[row]] = whole
        return actions

    def log_of(self, game: int) -> bytes:
        latest = self.logs[game, : self.statuses.item(game, LOGGED)].tobytes()
        if archived := self.statuses.item(game, ARCHIVED):
            return bytes(self._archives[game][:archived]) + latest
        return latest

    def _archive(self, game: int) -> None:
        status, archive = self.statuses[game], self._archives.setdefault(game, bytearray())
        archive[status.item(ARCHIVED) :] = self.logs[game].tobytes()
        status[ARCHIVED], status[LOGGED] = len(archive), 0

    def _place(self, entry: Entry, game: int, seat: int) -> tuple[int, int]:
        """Which of its player's objects takes this seat."""
        deal = game // self._games_a_deal
        first = deal * self._games_a_deal
        if first < game and not entry.has_further_objects:  # Finding that out costs a copy.
            first = game
        earlier = [*self.seated[first:game].ravel().tolist(), *self.seated[game, :seat].tolist()]
        entries = self.roster.entries
        number = sum(index != CALLER and entries[index] is entry for index in earlier)
        return 0 if self.in_turn else deal, number

    def _object(self, entry: Entry, game: int, seat: int) -> tuple[Any, bool]:
        """The object in this seat, and whether this is its first move of the game."""
        asked = self.statuses.item(game, ASKED)
        is_first = not (asked >> seat) & 1
        if is_first:
            self.statuses[game, ASKED] = asked | (1 << seat)
            self._objects[game, seat] = entry.object_at(self._place(entry, game, seat))
        return self._objects[game, seat], is_first

    def _column(self, seats: Any) -> Any:
        return seats if self.rng_column == BY_SEAT else self.rng_column

    def _ask(self, entry: Entry, game: int) -> int:
        state, before, self.asked_games = self.states[game], perf_counter(), (game,)
        seat = state.item(PLAYER)
        player, is_first = self._object(entry, game, seat)
        rng = self.rngs[game, self._column(seat) :] if entry.uses_rngs else _NO_RNG
        action = entry.ask(player, state, rng, self.log_of(game), is_first)
        if len(self.seconds):
            self.seconds[game, seat] = self.seconds.item(game, seat) + perf_counter() - before
        return action

    def choices(self, entry: Entry, games: Ints) -> Ints:
        """What this player chooses for the seats to act in these games. No move is made."""
        if entry.is_unbatched:
            return np.array([self._ask(entry, game) for game in games.tolist()], np.int64)
        states, before, self.asked_games = self.states.take(games, axis=0), perf_counter(), games
        seats, rngs = states[:, PLAYER], _NO_RNG[None]
        if entry.uses_rngs:
            rngs = self.rngs[games, self._column(seats)][:, None]
        if entry.follows_games:
            places = zip(games.tolist(), seats.tolist(), strict=True)
            players, are_first = zip(*(self._object(entry, *at) for at in places), strict=True)
            actions = entry.ask_many(players, states, rngs, are_first)
        else:
            actions = entry.choose(states, rngs)
        if entry.uses_rngs:
            self.rngs[games, self._column(seats)] = rngs[:, 0]
        if len(self.seconds):
            self.seconds[games, seats] += (perf_counter() - before) / len(games)
        return actions

    def answer(self, waiting: int, games: Any) -> None:
        """Do what these games wait for, so that the kernel can go on."""
        if waiting == FULL_LOG:
            for game in games:
                self._archive(int(game))
            return
        entry, game = self.roster.entries[waiting], games[0]
        if entry.is_compiled:  # It waits only because its answer was illegal.
            self.asked_games = (game,)
            entry.checked(self.states[game], self.statuses.item(game, ORDER))
        self.statuses[games, ORDER] = self.choices(entry, np.asarray(games))

    def advance(self, start: int, stop: int, moves: int, arrays: Arrays) -> int:
        return _advance(start, stop, moves, arrays)

    def play_one(self, game: int) -> None:
        """Let the players of one game move, until it stops or the caller is to act."""
        arrays, pace = self.arrays(), self.roster.pace
        while True:
            # One slice is nearly always enough, and a direct call saves the cost of timing it.
            if _advance(game, game + 1, pace.moves, arrays) == game:
                pace.run(self.advance, range(game, game + 1), 1, arrays)
            if (waiting := self.statuses.item(game, WAITING)) == NOBODY:
                return
            if waiting != FULL_LOG and (entry := self.roster.entries[waiting]).is_unbatched:
                self.statuses[game, ORDER] = self._ask(entry, game)
            else:
                self.answer(waiting, (game,))

    def play_all(self, threads: int = 1) -> None:
        """The same for all games."""
        games, waiting, served = range(len(self.states)), self.statuses[:, WAITING], NOBODY
        if self.in_turn:
            for game in games:
                self.play_one(game)
            return
        while True:
            self.roster.pace.run(self.advance, games, threads, self.arrays())
            found = np.bincount(waiting - FULL_LOG).nonzero()[0] + FULL_LOG
            if not (wanted := [one for one in found.tolist() if one != NOBODY]):
                return
            # Full logs and illegal answers come first. Players take turns, to get large batches.
            urgent = [one for one in wanted if one == FULL_LOG or self.roster.handles[one, 0]]
            for one in urgent:
                self.answer(one, np.flatnonzero(waiting == one))
            if not urgent:
                served = next((one for one in wanted if one > served), wanted[0])
                self.answer(served, np.flatnonzero(waiting == served))

    def take_over(self, game: int, seat: int, player: Any, log: bytes) -> None:
        """This row goes on with a game, in which that object has had that seat."""
        self._archives[game], self._objects[game, seat] = bytearray(log), player
        self.statuses[game, ARCHIVED], self.statuses[game, ASKED] = len(log), 1 << seat
        if seat not in log[SEATS] and hasattr(player, "new_game"):
            player.new_game()

    def fork(self, games: Ints, rngs: Rng, copy: Callable[[Any], Any]) -> "Tables":
        """Copies of these games, each with a `copy` of every object that has moved there."""
        states, seated = self.states[games], self.seated[games]
        other = Tables(self.roster, states, rngs, seated, skip_forced=self.skip_forced)
        if self._objects or self.logs.shape[1]:
            other.statuses, other.logs = self.statuses[games], self.logs[games]
            for row, game in enumerate(games.tolist()):
                if game in self._archives:
                    other._archives[row] = self._archives[game].copy()
                for seat in range(seated.shape[1]):
                    if (game, seat) in self._objects:
                        other._objects[row, seat] = copy(self._objects[game, seat])
        return other


@kernel
def _write_returns(states: State, returns: Floats) -> None:
    for game in range(len(states)):
        for seat in range(returns.shape[1]):
            returns[game, seat] = seat_return(states[game], seat)


def play_out(
    roster: Roster, seated: list[int], states: State, rngs: Rng, threads: int = 1
) -> Floats:
    """Finish these games in place, and give their returns. `seated` has each seat's player."""
    for entry, seats in Counter(roster.entries[index] for index in seated).items():
        if seats > 1:
            entry.expect_several(required=True)
    lineups = np.tile(np.array(seated, np.int32), (len(states), 1))
    Tables(roster, states, rngs, lineups, in_turn=roster.has_unbatched).play_all(threads)
    if states[:, PLAYER].max() != NOBODY:
        warn_of_endless_game(stacklevel=4)
    returns = np.empty(lineups.shape, np.float32)
    _write_returns(states, returns)
    return returns


@kernel
def _advance_at_random(
    start: int, stop: int, moves: int, states: State, rngs: Rng, returns: Floats
) -> int:
    for game in range(start, stop):
        state, rng = states[game], rngs[game]
        while not is_over(state):
            if moves == 0:
                return game
            play(state, random_member(rng, state[LEGAL]))
            moves -= 1
        for seat in range(returns.shape[1]):
            returns[game, seat] = seat_return(state, seat)
    return stop


def play_out_at_random(states: State, rngs: Rng, threads: int = 1) -> Floats:
    """As `play_out`, at twice its speed: calling a player costs as much as a random move."""
    returns = np.empty((len(states), states.item(0, PLAYERS)), np.float32)
    Pace().run(_advance_at_random, range(len(states)), threads, states, rngs, returns)
    return returns
