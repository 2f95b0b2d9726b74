"""Share deals among threads, processes or a Dask cluster, and hand them back in order."""

import pickle
import secrets
import threading
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from time import perf_counter
from typing import Any

from agents.arena.playing.games import Played
from agents.arena.playing.host import Host
from agents.process.crew import Crew
from agents.process.pools import Pool, finished, remote_pool
from fool_env.errors import InputError
from fool_env.specs import seated_player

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
    crew = Crew(workers, lambda: partial(_timed, host))
    try:
        yield Pool(crew.submit, lambda: 2 * workers)
    finally:
        host.dismissed = True
        crew.close()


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
