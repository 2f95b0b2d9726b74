"""Hand tasks to processes or to a Dask cluster. The arena and training both do so."""

import pickle
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

from agents.process.crew import Crew, Remote, Work
from fool_env.errors import InputError, shown, whole_number
from fool_env.extras import require_extra

MAX_WORKERS = 1024
_CONNECT_SECONDS = 10
_WAIT_SECONDS = 0.05


class Pool(NamedTuple):
    submit: Callable[[Any], Any]  # Gives a future.
    room: Callable[[], int]  # How many tasks to have under way.


def checked_workers(workers: Any, scheduler: Any) -> int:
    workers = whole_number("workers", workers, 1, MAX_WORKERS)
    if scheduler is not None and not isinstance(scheduler, str):
        raise InputError(f"scheduler must be an address, not {shown(scheduler)}")
    if scheduler is not None and workers > 1:
        raise InputError("give workers or a scheduler, not both: a cluster has its own workers")
    return workers


@contextmanager
def _processes(work: Work, workers: int) -> Iterator[Pool]:
    remotes: list[Remote] = []

    def hire() -> Remote:
        remotes.append(Remote(work))
        return remotes[-1]

    crew = Crew(workers, hire)
    try:
        yield Pool(crew.submit, lambda: 2 * workers)
    finally:
        for remote in remotes:
            remote.kill()
        crew.close()
        for remote in remotes:
            remote.join()


def _work_on_cluster(release: str, work: Work, task: Any) -> Any:
    if release != (ours := version("round-fool")):
        raise InputError(f"a worker has round-fool {ours}, not {release}")
    return work(task)


@contextmanager
def _cluster(work: Work, address: str) -> Iterator[Pool]:
    require_extra("cluster", "a run on a Dask cluster", "distributed")
    import distributed

    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {shown(address)}: {error}") from None
    with client, warnings.catch_warnings():
        # Scattered data, which Dask advises instead, would die with the worker that holds it.
        warnings.filterwarnings("ignore", "Sending large graph")
        if not client.nthreads():
            print(f"round-fool: waiting for workers to join {address}", file=sys.stderr)
        sent = client.submit(pickle.loads, pickle.dumps(work), pure=False)
        try:
            yield Pool(
                partial(client.submit, _work_on_cluster, version("round-fool"), sent, pure=False),
                lambda: 2 * max(1, sum(client.nthreads().values())),
            )
        except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
            raise InputError(f"the cluster gave up: {' '.join(str(error).split())}") from None


def remote_pool(work: Work, workers: int, scheduler: str | None) -> AbstractContextManager[Pool]:
    """Each task is a call of `work`, which is sent to each worker once."""
    return _processes(work, workers) if scheduler is None else _cluster(work, scheduler)


def finished(futures: Sequence[Any]) -> Any:
    """The first that is done. It waits in short turns, since Ctrl-C ends no wait on Windows."""
    while True:
        for future in futures:
            if future.done():
                return future
        with suppress(TimeoutError):
            futures[0].exception(_WAIT_SECONDS)
