"""Share tasks among threads, processes or the workers of a Dask cluster."""

import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from multiprocessing import Pipe
from multiprocessing.connection import wait
from typing import Any, NamedTuple

import cloudpickle

from agents.process import STOP_SIGNALS, output_to_errors
from fool_env.errors import InputError, require_extra, shown, whole_number

MAX_WORKERS = 1024
_CONNECT_SECONDS = 10
_WAIT_SECONDS = 0.05
# loky would restart a worker that grows by 300 MB, as one does that fills the solver's tables.
_NEVER_RESTART = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}

Work = Callable[[Any], Any]


class Pool(NamedTuple):
    submit: Callable[[Any], Any]  # Takes a task, and returns the future of `work(task)`.
    room: Callable[[], int]  # How many tasks to have under way, so that no worker is idle.


class WorkerDied(InputError):
    """A process ended in the middle of its task. The pool starts another for the next task."""


def checked_workers(workers: Any, scheduler: Any) -> int:
    workers = whole_number("workers", workers, 1, MAX_WORKERS)
    if scheduler is not None and not isinstance(scheduler, str):
        raise InputError(f"scheduler must be an address, not {shown(scheduler)}")
    if scheduler is not None and workers > 1:
        raise InputError("give workers or a scheduler, not both: a cluster has its own workers")
    return workers


def pickled(run: Any) -> bytes:
    try:
        return cloudpickle.dumps(run)
    except Exception as error:  # Pickling runs the user's own code.
        raise InputError(f"cannot send the run to workers: {error}") from error


def unpickled(data: Any) -> Any:
    try:
        return pickle.loads(data)
    except (ImportError, AttributeError) as error:
        raise InputError(f"a worker cannot load the run: {error}") from error


def sendable(error: Exception) -> Exception:
    """The error itself if it survives pickling, or else one with its text."""
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:  # Pickling runs the error's own code.
        if isinstance(error, InputError):
            return InputError(str(error))
        return RuntimeError(f"{type(error).__name__}: {error}")
    return error


def finished(futures: Sequence[Any]) -> Any:
    """The first future that is done. It polls, because on Windows Ctrl-C does not end a wait."""
    while True:
        for future in futures:
            if future.done():
                return future
        with suppress(TimeoutError):
            futures[0].exception(_WAIT_SECONDS)


@contextmanager
def thread_pool(work: Work, workers: int) -> Iterator[Pool]:
    """Threads of this process. On leaving, queued tasks are dropped and none is waited for."""
    executor = ThreadPoolExecutor(workers, "round-fool")
    try:
        yield Pool(lambda task: executor.submit(work, task), lambda: 2 * workers)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def remote_pool(work: Work, workers: int, scheduler: str | None) -> AbstractContextManager[Pool]:
    """Processes, or the Dask cluster at `scheduler`. `work` is sent to each worker once."""
    return _process_pool(work, workers) if scheduler is None else _cluster_pool(work, scheduler)


@contextmanager
def _process_pool(work: Work, workers: int) -> Iterator[Pool]:
    with closing(_Processes(work)) as processes, thread_pool(processes.run, workers) as pool:
        yield pool


class _Processes:
    """Runs tasks in processes, and starts one whenever none is idle.

    Each process has its own executor, because a death fails all the tasks of an executor.
    """

    def __init__(self, work: Work) -> None:
        self._work = cloudpickle.dumps(work)
        self._idle: list[Executor] = []
        self._all: list[Any] = []
        self._lock, self._is_closed = threading.Lock(), False
        # Nothing is sent. The workers see this pipe close when this process ends, however it does.
        self._workers_end, self._own_end = Pipe(duplex=False)

    def run(self, task: Any) -> Any:
        from loky.process_executor import TerminatedWorkerError

        with self._lock:
            if self._is_closed:
                raise CancelledError
            if self._idle:
                executor, work = self._idle.pop(), None
            else:
                executor, work = _new_executor(self._workers_end), self._work
                self._all.append(executor)
        try:
            future = executor.submit(_run_in_worker, work, task)
            if not isinstance(future.exception(), TerminatedWorkerError):
                self._idle.append(executor)
            return future.result()
        except TerminatedWorkerError:
            raise WorkerDied(
                "a worker process died. It crashed or was killed, perhaps for lack of memory"
            ) from None

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        with self._workers_end, self._own_end:
            for executor in self._all:
                executor.shutdown(kill_workers=True)


def _new_executor(parent: Any) -> Executor:
    from loky import ProcessPoolExecutor

    with ExitStack() as stack:
        # This starts loky's resource tracker, which inherits the mask. If a scheduler's signal to
        # all our processes ended the tracker, its tracebacks would bury the hint on how to resume.
        if sys.platform != "win32":
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        return ProcessPoolExecutor(
            1, initializer=partial(_start_worker, parent), env=_NEVER_RESTART
        )


def _start_worker(parent: Any) -> None:
    def end_with_parent() -> None:
        wait([parent])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # At Ctrl-C, the parent kills its workers.
    threading.Thread(target=end_with_parent, daemon=True).start()


_received: dict[str, Any] = {}  # In a worker: the pickled work, and the work once it has loaded.


def _run_in_worker(work: bytes | None, task: Any) -> Any:
    """`work` comes with a worker's first task only."""
    _received.setdefault("pickled", work)
    try:
        with output_to_errors():
            if "work" not in _received:
                _received["work"] = pickle.loads(_received["pickled"])
            return _received["work"](task)
    except Exception as error:
        if (sent := sendable(error)) is error:
            raise
        raise sent from error


def _run_on_cluster(release: str, work: Work, task: Any) -> Any:
    if release != (ours := version("round-fool")):
        raise InputError(f"a worker has round-fool {ours}, not {release}")
    return work(task)


@contextmanager
def _cluster_pool(work: Work, address: str) -> Iterator[Pool]:
    require_extra("cluster", "a run on a Dask cluster", "distributed")
    import distributed
    from distributed.comm import CommClosedError

    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {shown(address)}: {error}") from None
    with client, warnings.catch_warnings():
        # Scattered data, which Dask advises instead, would die with the worker that holds it.
        warnings.filterwarnings("ignore", "Sending large graph")
        if not client.nthreads():
            print(f"round-fool: waiting for workers to join {address}", file=sys.stderr)
        sent = client.submit(pickle.loads, cloudpickle.dumps(work), pure=False)
        # Not `client.get_executor()`, whose futures fail if a worker dies as its result is fetched.
        submit = partial(client.submit, _run_on_cluster, version("round-fool"), sent, pure=False)
        try:
            yield Pool(submit, lambda: 2 * max(1, sum(client.nthreads().values())))
        except (distributed.KilledWorker, CancelledError, CommClosedError) as error:
            raise InputError(f"the cluster gave up: {' '.join(str(error).split())}") from None
