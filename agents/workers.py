"""Hand tasks to threads, processes or a Dask cluster."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from multiprocessing.connection import wait
from queue import SimpleQueue
from typing import Any, NamedTuple

from agents.process import output_to_errors
from fool_env.errors import InputError, require_extra, shown, whole_number

Work = Callable[[Any], Any]

_PARTING_SECONDS = 1
_DIED_AT_START = (
    "A script that uses workers must be a file, and start its run under "
    '`if __name__ == "__main__":`'
)
_DIED_AT_WORK = "It crashed or was killed, perhaps for lack of memory"


class Crew:
    """Up to `size` threads. Each does the work that a call of `hire` gave it."""

    def __init__(self, size: int, hire: Callable[[], Work]) -> None:
        self._size, self._hire = size, hire
        self._tasks: SimpleQueue[tuple[Future, Any] | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._closed = False

    def submit(self, task: Any) -> Future:
        if len(self._threads) < self._size:
            thread = threading.Thread(target=self._serve, args=(self._hire(),), daemon=True)
            thread.start()
            self._threads.append(thread)
        future: Future = Future()
        self._tasks.put((future, task))
        return future

    def _serve(self, work: Work) -> None:
        while (item := self._tasks.get()) and not self._closed:
            future, task = item
            try:
                future.set_result(work(task))
            except BaseException as error:
                future.set_exception(error)

    def close(self) -> None:
        """Drop the tasks that wait. A thread that does not end soon is left behind."""
        self._closed = True
        for _ in self._threads:
            self._tasks.put(None)
        for thread in self._threads:
            thread.join(_PARTING_SECONDS)
            if thread.is_alive():
                return


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    wait([parent.sentinel])
    os._exit(0)


def _sendable(error: BaseException) -> BaseException:
    """The error, or its text if it would not arrive whole."""
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:  # Pickling runs the error's own code.
        if isinstance(error, InputError):
            return InputError(str(error))
        return RuntimeError(f"{type(error).__name__}: {error}")
    return error


def _answer(work: Work, task: Any) -> bytes:
    try:
        with output_to_errors():
            return pickle.dumps((work(task), None, ""))
    except BaseException as error:
        return pickle.dumps((None, _sendable(error), traceback.format_exc()))


def _serve_parent(connection: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        connection.send("started")
        work = connection.recv()
        while True:
            connection.send_bytes(_answer(work, connection.recv()))


class WorkerDied(InputError):
    """A process ended in the middle of its task."""


class Remote:
    """Work that is done in a process of its own. One that dies is replaced for the next task."""

    def __init__(self, work: Work) -> None:
        self._work, self._is_killed = work, False
        self._lock = threading.Lock()  # Another thread may kill it as it is being replaced.
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._has_started = False
        self._process = context.Process(target=_serve_parent, args=(theirs,))
        with theirs:
            self._process.start()

    def __call__(self, task: Any) -> Any:
        with self._lock:
            if self._connection.closed and not self._is_killed:
                self._start()
        try:
            if not self._has_started:
                self._has_started = bool(self._connection.recv())
                self._connection.send(self._work)
            self._connection.send(task)
            result, error, trace = self._connection.recv()
        except (EOFError, OSError):
            self._connection.close()
            hint = _DIED_AT_WORK if self._has_started else _DIED_AT_START
            raise WorkerDied(f"a worker process died. {hint}") from None
        if error is not None:
            raise error from RuntimeError(f"in a worker:\n{trace}")
        return result

    def kill(self) -> None:
        with self._lock:
            self._is_killed = True
            self._process.kill()

    def join(self) -> None:
        self._process.join(_PARTING_SECONDS)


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
