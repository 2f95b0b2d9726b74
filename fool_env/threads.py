"""Share a kernel's games among threads, in slices short enough for Ctrl-C.

These are Python's threads, not Numba's, whose pools break after a fork or clash with PyTorch's.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from queue import Empty, SimpleQueue
from time import perf_counter
from typing import Any

MAX_THREADS = 256
_GAMES_WORTH_A_THREAD = 512
_PARTS_A_THREAD = 8
_SHORTEST_SLICE, _LONGEST_SLICE = 0.02, 0.1  # Seconds.


@cache
def shared_executor() -> ThreadPoolExecutor:
    """The threads that run kernels. They start only when needed."""
    return ThreadPoolExecutor(MAX_THREADS, "round-fool")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=shared_executor.cache_clear)


def run_in_parts(
    kernel: Callable[..., Any],
    games: int,
    threads: int,
    *arguments: Any,
    cancel: Callable[[], None] = lambda: None,
    smallest_part: int = _GAMES_WORTH_A_THREAD,
) -> None:
    """Call `kernel(start, stop, *arguments)` on ranges that cover all the games.

    After an error or Ctrl-C, `cancel` may tell the other threads to hurry. They are waited for.
    """
    threads = min(threads, games // smallest_part)
    if threads <= 1:
        kernel(0, games, *arguments)
        return
    # Each thread takes the next part when it is free, so that a slow one holds nobody up.
    part = max(smallest_part, games // (threads * _PARTS_A_THREAD))
    starts = SimpleQueue[int]()
    for start in range(0, games, part):
        starts.put(start)

    def work() -> None:
        with suppress(Empty):
            while True:
                start = starts.get_nowait()
                kernel(start, min(start + part, games), *arguments)

    others: list[Future[None]] = []
    try:
        others.extend(shared_executor().submit(work) for _ in range(threads - 1))
        work()
        while wait(others, timeout=0.1).not_done:  # On Windows, Ctrl-C does not end a wait.
            pass
    except BaseException:
        cancel()
        wait(others)
        raise
    for other in others:
        other.result()


class Pace:
    """Learns how many moves fill a slice: a move takes from nanoseconds to seconds."""

    def __init__(self) -> None:
        self.moves = 1

    def run(self, kernel: Callable[..., int], games: range, threads: int, *arguments: Any) -> None:
        """`kernel(start, stop, moves, *arguments)` returns the first game that it left undone."""
        cancelled = False

        def cancel() -> None:
            nonlocal cancelled
            cancelled = True

        def run_part(start: int, stop: int) -> None:
            start, stop = games.start + start, games.start + stop
            while start < stop and not cancelled:
                moves, began = self.moves, perf_counter()
                start = kernel(start, stop, moves, *arguments)
                seconds = perf_counter() - began
                if seconds > _LONGEST_SLICE:
                    self.moves = max(1, moves // 2)
                elif seconds < _SHORTEST_SLICE and start < stop:
                    self.moves = moves * (16 if 16 * seconds < _SHORTEST_SLICE else 2)

        run_in_parts(run_part, len(games), threads, cancel=cancel)
