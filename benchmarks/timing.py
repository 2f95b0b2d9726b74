"""Measure several workloads in alternating windows, so that all meet the same machine."""

import os
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

Burst = Callable[[], float]
"""Does a little work, and returns how many steps that was."""

K = TypeVar("K")


def _rate(burst: Burst, seconds: float) -> float:
    started, steps = time.perf_counter(), 0.0
    while (elapsed := time.perf_counter() - started) < seconds:
        steps += burst()
    return steps / elapsed


def median_rates(bursts: Mapping[K, Burst], seconds: float, windows: int = 7) -> dict[K, float]:
    """Steps a second. The first bursts, which compile, are not timed."""
    for burst in bursts.values():
        burst()
        burst()
    rounds = [{key: _rate(burst, seconds) for key, burst in bursts.items()} for _ in range(windows)]
    return {key: statistics.median(rates[key] for rates in rounds) for key in bursts}


def _pin_threads(cores: set[int]) -> None:
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), cores)


@contextmanager
def one_core() -> Iterator[None]:
    """Keep all threads on one core, so that rates are per core. This needs Linux."""
    if not hasattr(os, "sched_setaffinity"):
        print("This system cannot pin threads, so Pgx may use several cores.")
        yield
        return
    cores = os.sched_getaffinity(0)
    _pin_threads({min(cores)})
    try:
        yield
    finally:
        _pin_threads(cores)
