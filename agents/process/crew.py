"""Threads and processes that a run can leave at once, even if one of them is stuck.

The pools of `concurrent.futures` wait for their workers, and take only 61 processes on Windows.
"""

import multiprocessing
import os
import pickle
import signal
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing.connection import wait
from queue import SimpleQueue
from typing import Any

from agents.process.streams import output_to_errors
from fool_env.errors import InputError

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
