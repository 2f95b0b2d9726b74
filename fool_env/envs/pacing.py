"""Run a kernel in short slices, because Python notices Ctrl-C only between calls."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

from fool_env.envs.threads import run_in_parts

_SHORTEST_SLICE, _LONGEST_SLICE = 0.02, 0.1  # Seconds.


class Pace:
    """Learns how many moves fill a slice: a move takes from nanoseconds to seconds."""

    def __init__(self) -> None:
        self._moves = 1

    def run(self, kernel: Callable[..., int], games: int, threads: int, *arguments: Any) -> None:
        """`kernel(start, stop, moves, *arguments)` returns the first game that it left undone."""
        cancelled = False

        def cancel() -> None:
            nonlocal cancelled
            cancelled = True

        def run_part(start: int, stop: int) -> None:
            while start < stop and not cancelled:
                moves, began = self._moves, perf_counter()
                start = kernel(start, stop, moves, *arguments)
                seconds = perf_counter() - began
                if seconds > _LONGEST_SLICE:
                    self._moves = max(1, moves // 2)
                elif seconds < _SHORTEST_SLICE and start < stop:
                    self._moves = moves * (16 if 16 * seconds < _SHORTEST_SLICE else 2)

        run_in_parts(run_part, games, threads, cancel=cancel)
