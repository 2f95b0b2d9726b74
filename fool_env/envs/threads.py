"""Share a kernel's games among threads.

These are Python's threads, not Numba's, whose pools break after a fork or clash with PyTorch's.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any

MAX_THREADS = 256
_GAMES_WORTH_A_THREAD = 512


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, "round-fool")  # Threads start only when needed.


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def run_in_parts(kernel: Callable[..., Any], games: int, threads: int, *arguments: Any) -> None:
    """Call `kernel(start, stop, *arguments)` on ranges that cover all the games."""
    parts = min(threads, games // _GAMES_WORTH_A_THREAD)
    if parts <= 1:
        kernel(0, games, *arguments)
        return
    edges = [games * part // parts for part in range(parts + 1)]
    others = [_pool().submit(kernel, *edges[p : p + 2], *arguments) for p in range(1, parts)]
    try:
        kernel(0, edges[1], *arguments)
    finally:
        wait(others)
    for other in others:
        other.result()
