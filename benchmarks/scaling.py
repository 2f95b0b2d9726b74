"""How speed and memory change with threads and with the number of games."""

import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks import workloads
from benchmarks.timing import Burst, median_rates
from fool_env import Batch, Rules

_LARGE_BATCH = 131_072


def _unrelated_playouts(rules: Rules, size: int, threads: int) -> Burst:
    """Threads that share nothing and write nothing: the most that this machine's cores give."""
    bursts, pool = [workloads.playouts(rules) for _ in range(threads)], ThreadPoolExecutor(threads)
    return lambda: sum(pool.map(lambda burst: sum(burst() for _ in range(20)), bursts))


def threads(seconds: float) -> None:
    builders: dict[str, Callable[..., Burst]] = {
        "Batch": workloads.batch,
        "Batch, reuse_buffers": partial(workloads.batch, reuse_buffers=True),
        "vector environment": workloads.vector,
        "unrelated playouts": _unrelated_playouts,
    }
    bursts = {
        (name, n): build(Rules(), _LARGE_BATCH, threads=n)
        for name, build in builders.items()
        for n in (1, 2)
    }
    rates = median_rates(bursts, seconds, windows=15)
    print(f"Two threads over one, with {_LARGE_BATCH:,} games")
    for name in builders:
        one, two = rates[name, 1], rates[name, 2]
        print(f"  {name}: {one:,.0f} to {two:,.0f} steps/s, {two / one:.2f}x")


def _bytes_a_game(size: int) -> float:
    """At the peak of a step, without the output arrays. NumPy reports to tracemalloc."""
    tracemalloc.start()
    batch = Batch(Rules(), size, seed=0)
    output = sum(array.nbytes for array in batch.reset())
    batch.step(batch.random_actions())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak - output) / size


def _leak(steps: int) -> int:
    """The bytes that so many calls of `step` leave behind."""
    burst = workloads.batch(Rules(), size=1)
    tracemalloc.start()
    burst()
    before = tracemalloc.get_traced_memory()[0]
    for _ in range(steps):
        burst()
    grown = tracemalloc.get_traced_memory()[0] - before
    tracemalloc.stop()
    return grown


def growth(seconds: float) -> None:
    sizes = (1024, 32_768, 1_000_000)
    rates = median_rates({size: workloads.batch(Rules(), size) for size in sizes}, seconds)
    print("Growth of Batch")
    for size, rate in rates.items():
        print(
            f"  {size:>9,} games: {1e9 / rate:.0f} ns a step, {rates[sizes[0]] / rate:.2f}x; "
            f"{_bytes_a_game(size):.0f} bytes a game beyond the output"
        )
    print(f"  A million calls of step leave {_leak(1_000_000)} bytes behind")
