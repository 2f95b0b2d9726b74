"""Play deals, here or on workers, and hand them back in order."""

import pickle
import secrets
import threading
from collections import Counter, deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.arena.blunders import judge
from agents.arena.copies import Copies
from agents.arena.entrants import KnowsLineup
from agents.arena.games import (
    ACTION_BITS,
    LENGTH,
    LOGGED,
    ORDER,
    STATUS_SIZE,
    TABLE,
    WAITING,
    Played,
    advance_tables,
    deal_next,
    dealt_game,
)
from agents.arena.plan import Plan
from agents.workers import Pool, finished, remote_pool, thread_pool
from fool_env import Record
from fool_env.arrays import Ints
from fool_env.compiled import PLAYER
from fool_env.engine.state import DEALER, NOBODY
from fool_env.errors import InputError, cause_of
from fool_env.players.names import seated_player
from fool_env.players.protocol import Player
from fool_env.players.roster import Roster
from fool_env.rules import blank_state

MAX_MOVES = 1_000_000
_USUAL_MOVES = 128
_BATCH_TABLES, _MIXED_BATCH_TABLES = 512, 16


class PlayerFailure(InputError):
    """A player raised or moved illegally, which stops the run.

    Attributes:
        entrant: The player's name.
        deal: The number of the deal, from 0.
        record: The game up to that move.
    """

    entrant: str
    deal: int
    record: Record


class Host:
    """Seats the players. Its results do not depend on how deals are shared out, in whole blocks."""

    def __init__(self, plan: Plan, players: Sequence[Player]) -> None:
        self.plan, self.roster = plan, Roster(players, plan.rules)
        in_python = np.flatnonzero(self.roster.handles[:, 0] == 0).tolist()
        self.batched = [index for index in in_python if hasattr(players[index], "act_batch")]
        self.single = [index for index in in_python if index not in self.batched]
        # A batch's make-up can change a network's rounding and random draws, so it is fixed.
        # Beside a player that may think for long it is small, to keep the steps of a run short.
        tables = _MIXED_BATCH_TABLES if self.single or plan.blunders else _BATCH_TABLES
        self.block = max(1, tables // plan.tables) if self.batched else 1
        self.dismissed = False  # Tells threads to give up their games.
        # An object may have been entered under several names.
        ids = [id(player) for player in players]
        self.objects = np.array([ids.index(number) for number in ids])

    @cached_property
    def copies(self) -> dict[int, Copies]:
        """By the first entrant of each unbatched Python object."""
        plan, players = self.plan, self.roster.players
        seats = Counter(self.objects[plan.lineups(range(1))].ravel().tolist())
        return {
            first: Copies(players[first], plan.names[first], count, plan.rules)
            for first, count in seats.items()
            if first in self.single
        }

    def play(self, deals: range) -> Played:
        size = self.block if self.batched else len(deals)
        blocks = [_Block(self, deals[at : at + size]) for at in range(0, len(deals), size)]
        moves = np.concatenate([block.play() for block in blocks])
        seconds = np.concatenate([block.seconds for block in blocks])
        played = Played(deals, moves, seconds, np.zeros((0, 4), np.int32))
        return played._replace(judged=judge(self.plan, played)) if self.plan.blunders else played


class _Block:
    """The tables of some deals, played side by side."""

    def __init__(self, host: Host, deals: range) -> None:
        self.host, self.plan, self.deals = host, host.plan, deals
        self.lineups, self.rngs = self.plan.lineups(deals), self.plan.choices(deals)
        tables, seats = self.lineups.shape
        self.copies, self.seat_numbers = host.copies, self._seat_numbers()
        self.states = np.tile(blank_state(self.plan.rules), (tables, 1))
        self.statuses = np.full((tables, STATUS_SIZE), NOBODY)
        self.games = np.arange(tables) * self.plan.series
        self.seconds = np.zeros((tables * self.plan.series, seats), np.float32)
        self.log = np.empty(len(self.seconds) * _USUAL_MOVES, np.int64)
        self.cursor = np.zeros(2, np.int64)

    def _seat_numbers(self) -> Ints:
        """By table and seat, how many seats its object has had before this one in the deal."""
        by_deal = self.host.objects[self.lineups].reshape(len(self.deals), -1)
        numbers = np.zeros(by_deal.shape, np.int64)
        for first in self.host.copies:
            own = by_deal == first
            numbers[own] = own.cumsum(axis=1)[own] - 1
        return numbers.reshape(self.lineups.shape)

    def play(self) -> NDArray[np.uint8]:
        packs = self.plan.packs(self.deals)
        for place in range(self.plan.series):
            deal_next(self.states, packs, place == 0)
            self.statuses[:, LENGTH] = 0
            self._finish_games()
            self.games += 1
        log = self.log[: self.cursor[LOGGED]]
        if self.host.batched or self.host.single or self.plan.series > 1:
            log = log[np.argsort(log >> ACTION_BITS, kind="stable")]
        return log.astype(np.uint8)

    def _finish_games(self) -> None:
        waiting = self.statuses[:, WAITING]
        self._advance(0, len(waiting))
        while waiting.max() != NOBODY:
            for table in np.flatnonzero(np.isin(waiting, self.host.single)).tolist():
                while (entrant := waiting.item(table)) in self.host.single:
                    self._ask(entrant, table)
                    self._advance(table, table + 1)
            for entrant in self.host.batched:
                if len(tables := np.flatnonzero(waiting == entrant)):
                    self._ask_batch(entrant, tables)
                    self._advance(0, len(waiting))

    def _advance(self, start: int, stop: int) -> None:
        tables = self.states, self.rngs, self.lineups, self.host.roster.handles, self.statuses
        self.cursor[TABLE] = start
        while True:
            try:
                advance_tables(stop, tables, self.games, self.seconds, self.log, self.cursor)
                if (table := self.cursor.item(TABLE)) == stop:
                    return
                entrant, order = self.statuses[table, [WAITING, ORDER]].tolist()
                if entrant != NOBODY:
                    self.host.roster.checked(entrant, self.states[table], order)
            except Exception as error:
                table = self.cursor.item(TABLE)
                entrant = self.lineups.item(table, self.states.item(table, PLAYER))
                raise self._failure(entrant, table, error) from error
            if self.host.dismissed:
                raise CancelledError
            if self.statuses[:, LENGTH].max() > MAX_MOVES:
                raise InputError(f"a game has passed {MAX_MOVES:,} moves; lower stalemate_after")
            if self.cursor[LOGGED] == len(self.log):
                self.log = np.concatenate([self.log, self.log])

    def _ask(self, entrant: int, table: int) -> None:
        state = self.states[table]
        seat, before = state.item(PLAYER), perf_counter()
        try:
            if isinstance(player := self.host.roster.players[entrant], KnowsLineup):
                player.lineup = self.lineups[table].tolist()
            copies = self.copies[self.host.objects.item(entrant)]
            action = copies.choose(
                self.seat_numbers.item(table, seat), state, self.rngs[table, seat:]
            )
        except (Exception, SystemExit) as error:
            raise self._failure(entrant, table, error) from error
        self.seconds[self.games[table], seat] += perf_counter() - before
        self.statuses[table, ORDER] = action

    def _ask_batch(self, entrant: int, tables: Ints) -> None:
        roster, seats, before = self.host.roster, self.states[tables, PLAYER], perf_counter()
        rngs = self.rngs[tables, seats, None]
        try:
            self.statuses[tables, ORDER] = roster.choose_many(entrant, self.states[tables], rngs)
        except (Exception, SystemExit) as error:
            if len(tables) > 1:  # Find the game to blame, if one fails by itself.
                for table in tables:
                    self._ask_batch(entrant, table[None])
            raise self._failure(entrant, tables[0], error) from error
        self.rngs[tables, seats] = rngs[:, 0]
        self.seconds[self.games[tables], seats] += (perf_counter() - before) / len(tables)

    def _failure(self, entrant: int, table: int, error: BaseException) -> PlayerFailure:
        plan, log = self.plan, self.log[: self.cursor[LOGGED]]
        number = self.deals.start * plan.games_per_deal + int(self.games[table])
        game = dealt_game(plan, number, self.states[table, DEALER])
        for action in log[(log >> ACTION_BITS) == self.games[table]].astype(np.uint8).tolist():
            game.step(action)
        name, deal = plan.names[entrant], number // plan.games_per_deal
        failure = PlayerFailure(
            f"{name} failed in deal {deal} (game {number}, seat {game.current_player}, "
            f"step {len(game.history) + 1}): {cause_of(error)}"
        )
        failure.entrant, failure.deal = name, deal
        failure.record = Record(game, players=[plan.names[index] for index in self.lineups[table]])
        failure.add_note(f"The game so far:\n{failure.record}")
        return failure


_TASK_SECONDS = 0.25  # So long is what an interruption loses, unless one deal takes longer.
_TASK_GAMES = 16_384

_worker = threading.local()  # Dask runs tasks in threads, which must not share players.


def _timed(host: Host, deals: range) -> tuple[Played, float]:
    before = perf_counter()
    return host.play(deals), perf_counter() - before


def _packed(host: Host) -> tuple[str, bytes]:
    """Players travel whole, so workers need not have their files. Failing that, their names do."""
    import cloudpickle

    players = []
    for entrant, player in zip(host.plan.entrants, host.roster.players, strict=True):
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
            players = [seated_player(pickle.loads(player), plan.seed) for player in packed]
        except (ImportError, AttributeError) as error:
            raise InputError(f"a worker cannot load a player: {error}") from error
        _worker.host, _worker.token = Host(plan, players), token
    return _timed(_worker.host, deals)


@contextmanager
def _here(host: Host) -> Iterator[Pool]:
    def submit(deals: range) -> Future:
        future: Future = Future()
        future.set_result(_timed(host, deals))
        return future

    try:
        yield Pool(submit, lambda: 1)
    finally:
        for entrant, copies in host.copies.items():
            if host.plan.entrants[entrant].spec is None:  # Otherwise nobody holds the object.
                copies.hand_back()


@contextmanager
def _threads(host: Host, workers: int) -> Iterator[Pool]:
    try:
        with thread_pool(partial(_timed, host), workers) as pool:
            yield pool
    finally:
        host.dismissed = True


def _pool(host: Host, workers: int, scheduler: str | None) -> AbstractContextManager[Pool]:
    if scheduler is None and workers == 1:
        return _here(host)
    # Kernels release the GIL, so games that stay in them need no processes.
    if scheduler is None and not (host.single or host.batched or host.plan.blunders):
        return _threads(host, workers)
    return remote_pool(partial(_play_packed, _packed(host)), workers, scheduler)


def play_deals(
    host: Host, deals: range, workers: int, scheduler: str | None
) -> Generator[Played, None, None]:
    """Each deal comes exactly once. Tasks grow until they are worth their overhead."""
    block, most = host.block, max(1, _TASK_GAMES // host.plan.games_per_deal)
    size, start = 1, deals.start
    under_way: deque[Any] = deque()
    with _pool(host, workers, scheduler) as pool:
        while start < deals.stop or under_way:
            for _ in range(max(pool.room() - len(under_way), 0)):
                if start < deals.stop:
                    # A resumed run may start within a block, and first finishes that.
                    blocks = 1 if start % block else max(1, size // block)
                    stop = min(deals.stop, (start // block + blocks) * block)
                    under_way.append(pool.submit(range(start, stop)))
                    start = stop
            played, seconds = finished([under_way.popleft()]).result()
            size = min(most, int(len(played.deals) * min(8, _TASK_SECONDS / max(seconds, 1e-6))))
            yield played
