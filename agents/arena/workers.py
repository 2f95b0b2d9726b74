"""Share deals among threads, processes or a Dask cluster, and hand them back in order."""

import pickle
import secrets
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from time import perf_counter
from typing import Any, NamedTuple

from agents.arena.crew import Crew, Remote
from agents.arena.games import Played
from agents.arena.playing import Host
from fool_env.errors import InputError, shown
from fool_env.extras import require_extra
from fool_env.players import seated_player

MAX_WORKERS = 1024
_TASK_SECONDS = 0.25  # So long is what an interruption loses, unless one deal takes longer.
_TASK_GAMES = 16_384
_CONNECT_SECONDS = 10

_worker = threading.local()  # Dask runs tasks in threads, which must not share players.


class _Pool(NamedTuple):
    submit: Callable[[range], Any]  # Gives a future of `_timed`.
    room: Callable[[], int]  # How many tasks to have under way.


def _timed(host: Host, deals: range) -> tuple[Played, float]:
    before = perf_counter()
    return host.play(deals), perf_counter() - before


def _packed(host: Host) -> tuple[str, str, bytes]:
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
    return secrets.token_hex(), version("round-fool"), pickle.dumps((host.plan, players))


def _play_packed(parcel: tuple[str, str, bytes], deals: range) -> tuple[Played, float]:
    token, theirs, content = parcel
    if getattr(_worker, "token", None) != token:
        if theirs != (ours := version("round-fool")):
            raise InputError(f"a worker has round-fool {ours}, not {theirs}")
        plan, packed = pickle.loads(content)
        try:
            players = [seated_player(pickle.loads(player), plan.seed) for player in packed]
        except (ImportError, AttributeError) as error:
            raise InputError(f"a worker cannot load a player: {error}") from error
        _worker.host, _worker.token = Host(plan, players), token
    return _timed(_worker.host, deals)


@contextmanager
def _here(host: Host) -> Iterator[_Pool]:
    def submit(deals: range) -> Future:
        future: Future = Future()
        future.set_result(_timed(host, deals))
        return future

    try:
        yield _Pool(submit, lambda: 1)
    finally:
        for copies in host.copies.values():
            copies.logs.hand_back()


@contextmanager
def _threads(host: Host, workers: int) -> Iterator[_Pool]:
    crew = Crew(workers, lambda: partial(_timed, host))
    try:
        yield _Pool(crew.submit, lambda: 2 * workers)
    finally:
        host.dismissed = True
        crew.close()


@contextmanager
def _processes(host: Host, workers: int) -> Iterator[_Pool]:
    work = partial(_play_packed, _packed(host))
    remotes: list[Remote] = []

    def hire() -> Remote:
        remotes.append(Remote(work))
        return remotes[-1]

    crew = Crew(workers, hire)
    try:
        yield _Pool(crew.submit, lambda: 2 * workers)
    finally:
        for remote in remotes:
            remote.kill()
        crew.close()
        for remote in remotes:
            remote.join()


@contextmanager
def _cluster(host: Host, address: str) -> Iterator[_Pool]:
    require_extra("cluster", "a run on a Dask cluster", "distributed")
    import distributed

    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {shown(address)}: {error}") from None
    with client:
        if not client.nthreads():
            print(f"round-fool: waiting for workers to join {address}", file=sys.stderr)
        # As a task's result, unlike scattered data, the parcel outlives the worker that holds it.
        parcel = client.submit(pickle.loads, pickle.dumps(_packed(host)), pure=False)
        try:
            yield _Pool(
                lambda deals: client.submit(_play_packed, parcel, deals, pure=False),
                lambda: 2 * max(1, sum(client.nthreads().values())),
            )
        except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
            raise InputError(f"the cluster gave up: {' '.join(str(error).split())}") from None


def _pool(host: Host, workers: int, scheduler: str | None) -> AbstractContextManager[_Pool]:
    if scheduler is not None:
        return _cluster(host, scheduler)
    if workers == 1:
        return _here(host)
    # Kernels release the GIL, so games that stay in them need no processes.
    in_python = host.single or host.batched or host.plan.blunders
    return _processes(host, workers) if in_python else _threads(host, workers)


def _result(future: Any) -> tuple[Played, float]:
    """In short waits, since Ctrl-C does not end a wait on Windows."""
    while not future.done():
        with suppress(TimeoutError):
            return future.result(_TASK_SECONDS)
    return future.result()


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
            played, seconds = _result(under_way.popleft())
            size = min(most, int(len(played.deals) * min(8, _TASK_SECONDS / max(seconds, 1e-6))))
            yield played
