"""Play deals, here or on workers, and hand them back in order."""

import pickle
import secrets
import threading
from collections import Counter, deque
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.arena.games import FORFEIT, Played, game_after, give_up, judge
from agents.arena.plan import Plan
from agents.workers import Pool, finished, remote_pool, thread_pool
from fool_env import Record
from fool_env.arrays import Floats, Ints
from fool_env.engine.chance import Rng
from fool_env.engine.dealing import deal, next_dealer
from fool_env.engine.state import DEALER, NOBODY, PLAYER, STALEMATE_AFTER, State
from fool_env.errors import Forfeit, InputError, cause_of
from fool_env.history import ACTIONS, STEP_BYTES, write_step
from fool_env.jit import kernel
from fool_env.players.loop import ARCHIVED, BY_SEAT, LOGGED, WAITING, Arrays, Tables, begin_game
from fool_env.players.protocol import is_costly
from fool_env.players.roster import Entry, Roster
from fool_env.rules import blank_state

MAX_MOVES = 1_000_000
_BATCH_TABLES, _JUDGED_BATCH_TABLES = 512, 16
_TASK_SECONDS = 0.25  # The most that an interruption loses, unless one deal takes longer.
_TASK_GAMES = 16_384

_worker = threading.local()  # Dask runs tasks in threads, which must not share players.


class PlayerFailure(InputError):
    """A player raised or moved illegally, which stops the run.

    Attributes:
        entrant: The player's name, with its seed if the entrant has several.
        deal: The number of the deal, or of the puzzle, from 0.
        record: The game up to that move.
        result: What the call would have returned, as far as it got. None if nothing was finished.
    """

    entrant: str
    deal: int
    record: Record
    result: Any = None


class _TooLong(InputError):
    """No player is to blame for this."""


class KnowsTable:
    """A player of ours that is told who has each seat and how the game began, before it acts."""

    lineup: list[int]
    start: State


class Host:
    """Seats the players. Its results do not depend on how deals are shared out, in whole blocks."""

    def __init__(self, plan: Plan, roster: Roster) -> None:
        self.plan, self.roster = plan, roster
        self.is_compiled = all(entry.is_compiled for entry in roster.entries)
        self.is_costly = any(map(is_costly, roster.players))
        # Beside a player that is asked one move at a time, games are played one after another.
        self._is_batched = not (self.is_compiled or roster.has_unbatched)
        # A batch's make-up can change a network's rounding and random draws, so it is fixed.
        # Beside the solver it is small, to keep the steps of a run short.
        tables = _JUDGED_BATCH_TABLES if plan.blunders else _BATCH_TABLES
        self.block = max(1, tables // plan.tables) if self._is_batched else 1
        self.cancelled = False  # Tells threads to give up their games.
        every_seed = range(max(len(entrant.players) for entrant in plan.entrants))
        for lineup in plan.seated(every_seed).tolist():
            for entry, seats in Counter(roster.entries[index] for index in lineup).items():
                entry.expect_several(required=seats > 1)

    def play(self, deals: range) -> Played:
        size = self.block if self._is_batched else len(deals)
        blocks = [_Block(self, deals[at : at + size]) for at in range(0, len(deals), size)]
        moves, seconds = map(np.concatenate, zip(*(block.play() for block in blocks), strict=True))
        played = Played(deals, moves, seconds, np.zeros((0, 4), np.int32))
        return played._replace(judged=judge(self.plan, played)) if self.plan.blunders else played


@kernel
def _deal_next(states: State, packs: Rng, statuses: Ints, first: bool) -> None:
    """The pack does not depend on the dealer, so the tables of a series stay duplicates."""
    for table in range(len(states)):
        deal(states[table], packs[table:], NOBODY if first else next_dealer(states[table]))
        begin_game(statuses[table])


class _Block(Tables):
    """The tables of some deals."""

    def __init__(self, host: Host, deals: range) -> None:
        self._host, self._plan, self._deals = host, host.plan, deals
        lineups = host.plan.seated(deals)
        super().__init__(
            host.roster,
            np.tile(blank_state(host.plan.rules), (len(lineups), 1)),
            host.plan.choices(deals),
            lineups,
            rng_column=BY_SEAT,
            logged=True,
            timed=True,
            games_a_deal=host.plan.tables,
            in_turn=host.roster.has_unbatched,
        )
        self.quiet_limit = self.states.item(0, STALEMATE_AFTER)  # MAX_MOVES stops endless games.

    def play(self) -> tuple[NDArray[np.uint8], Floats]:
        """The moves, game after game, and the seconds by game and seat."""
        tables, packs = len(self.states), self._plan.packs(self._deals)
        moves, lengths = [], np.empty((tables, self._plan.series), np.int64)
        seconds = np.empty((tables, self._plan.series, self.seated.shape[1]), np.float32)
        size = 1 if self.in_turn else tables
        for rows in (slice(first, first + size) for first in range(0, tables, size)):
            for place in range(self._plan.series):
                self._place_in_series = place
                _deal_next(self.states[rows], packs[rows], self.statuses[rows], place == 0)
                self._finish(rows)
                moves.append(self.actions_in(rows))
                lengths[rows, place] = self.lengths(rows)
                seconds[rows, place], self.seconds[rows] = self.seconds[rows], 0
        joined = np.concatenate(moves)
        if self._plan.series > 1 and not self.in_turn:  # They are by place, and then by table.
            games = np.arange(lengths.size).reshape(lengths.shape).T.ravel()
            joined = joined[games.repeat(lengths.T.ravel()).argsort(kind="stable")]
        return joined, seconds.reshape(lengths.size, -1)

    def _finish(self, rows: slice) -> None:
        try:
            if self.in_turn:
                self._start = self.states[rows.start].copy()
                self.play_one(rows.start)
            else:
                self.play_all()
        except (_TooLong, CancelledError):
            raise
        except (Exception, SystemExit) as error:
            raise self._failure(*self._culprit(error)) from error

    def advance(self, start: int, stop: int, moves: int, arrays: Arrays) -> int:
        if self._host.cancelled:
            raise CancelledError
        return super().advance(start, stop, moves, arrays)

    def _archive(self, game: int) -> None:
        super()._archive(game)
        if self.statuses[game, ARCHIVED] > MAX_MOVES * STEP_BYTES:
            raise _TooLong(f"a game has passed {MAX_MOVES:,} moves; lower stalemate_after")

    def _ask(self, entry: Entry, game: int) -> int:
        if isinstance(entry.player, KnowsTable):
            entry.player.lineup, entry.player.start = self.seated[game].tolist(), self._start
        before = perf_counter()
        try:
            return super()._ask(entry, game)
        except Forfeit:
            state, status = self.states[game], self.statuses[game]
            self.seconds[game, state[PLAYER]] += perf_counter() - before
            write_step(state, FORFEIT, self.logs[game], status[LOGGED])
            status[LOGGED] += STEP_BYTES
            give_up(state)
            return NOBODY

    def _culprit(self, error: BaseException) -> tuple[int, BaseException]:
        """The table to blame. Of a batch, that is one that fails by itself, if there is any."""
        waiting = self.statuses[:, WAITING]
        compiled = np.flatnonzero((waiting >= 0) & (self.roster.handles[waiting.clip(0), 0] != 0))
        tables = compiled[:1] if len(compiled) else np.asarray(self.asked_games)
        for table in tables if len(tables) > 1 else ():
            try:
                self.choices(self.roster.entries[waiting[table]], table[None])
            except (Exception, SystemExit) as own_error:
                return int(table), own_error
        return int(tables[0]), error

    def _failure(self, table: int, error: BaseException) -> PlayerFailure:
        plan, lineup = self._plan, self.seated[table]
        number = (
            self._deals.start * plan.games_per_deal + table * plan.series + self._place_in_series
        )
        game = game_after(plan, number, self.states[table, DEALER], self.log_of(table)[ACTIONS])
        names = [plan.players[index].name for index in lineup]
        name, deal = names[self.states[table, PLAYER]], number // plan.games_per_deal
        failure = PlayerFailure(
            f"{name} failed in deal {deal} (game {number}, seat {game.current_player}, "
            f"step {len(game.history) + 1}): {cause_of(error)}"
        )
        failure.entrant, failure.deal = name, deal
        failure.record = Record(game, players=names)
        failure.add_note(f"The game so far:\n{failure.record}")
        return failure


def _timed(host: Host, deals: range) -> tuple[Played, float]:
    before = perf_counter()
    return host.play(deals), perf_counter() - before


def _packed(host: Host) -> tuple[str, bytes]:
    """Players are pickled, so workers need not have their files. Failing that, names are sent."""
    import cloudpickle

    players = []
    for entrant, player in zip(host.plan.players, host.roster.players, strict=True):
        try:
            players.append(cloudpickle.dumps(player))
        except Exception as error:  # Pickling runs the player's own code.
            if entrant.spec is None:
                raise InputError(f"cannot send {entrant.name} to workers: {error}") from error
            players.append(pickle.dumps(entrant.spec))
    return secrets.token_hex(), pickle.dumps((host.plan, players))


def _play_packed(parcel: tuple[str, bytes], deals: range) -> tuple[Played, float]:
    token, content = parcel
    if getattr(_worker, "token", None) != token:
        plan, packed = pickle.loads(content)
        try:
            roster = Roster([pickle.loads(player) for player in packed], plan.rules, plan.seed)
        except (ImportError, AttributeError) as error:
            raise InputError(f"a worker cannot load a player: {error}") from error
        _worker.host, _worker.token = Host(plan, roster), token
    return _timed(_worker.host, deals)


@contextmanager
def _here(host: Host) -> Iterator[Pool]:
    def submit(deals: range) -> Future:
        future: Future = Future()
        future.set_result(_timed(host, deals))
        return future

    yield Pool(submit, lambda: 1)


@contextmanager
def _threads(host: Host, workers: int) -> Iterator[Pool]:
    try:
        with thread_pool(partial(_timed, host), workers) as pool:
            yield pool
    finally:
        host.cancelled = True


def _pool(host: Host, workers: int, scheduler: str | None) -> AbstractContextManager[Pool]:
    if scheduler is None and workers == 1:
        return _here(host)
    # Kernels release the GIL, so games that stay in them need no processes.
    if scheduler is None and host.is_compiled and not host.plan.blunders:
        return _threads(host, workers)
    return remote_pool(partial(_play_packed, _packed(host)), workers, scheduler)


def play_deals(
    host: Host, deals: range, workers: int, scheduler: str | None
) -> Generator[Played, None, None]:
    """Each deal comes exactly once. Tasks grow until they are worth their overhead."""
    # A failure loses all the deals of its task, so those that cost money go one by one.
    most = 1 if host.is_costly else max(1, _TASK_GAMES // host.plan.games_per_deal)
    block, size, start = host.block, 1, deals.start
    under_way: deque[Any] = deque()
    with _pool(host, workers, scheduler) as pool:
        while start < deals.stop or under_way:
            room = pool.room()
            while start < deals.stop and len(under_way) < room:
                # A resumed run may start within a block, and first finishes that.
                blocks = 1 if start % block else max(1, size // block)
                stop = min(deals.stop, (start // block + blocks) * block)
                under_way.append(pool.submit(range(start, stop)))
                start = stop
            played, seconds = finished([under_way.popleft()]).result()
            size = min(most, int(len(played.deals) * min(8, _TASK_SECONDS / max(seconds, 1e-6))))
            yield played
