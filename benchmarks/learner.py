"""The learner's samples a second: by the number of games at once, and with several workers.

`python -m benchmarks.learner` measures the workers alone. Use an idle machine.
"""

import argparse
import os
import statistics
import time
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from agents.training.checkpoint import RunState
from agents.training.learner import Learner
from agents.training.parts import Objects, Parts
from agents.training.settings import Settings, new_settings
from agents.workers import remote_pool
from fool_env import Rules

_ROLLOUT = Settings().rollout
_TARGET, _WINDOWS, _WINDOW_SECONDS = 0.85, 3, 3.0
_SIZES = {"the default run": Settings().steps, "a run of 5 million samples or more": 5_000_000}


def new_learner(rules: Rules, workers: int = 1, **settings: Any) -> Learner:
    state = RunState(rules, Settings(**settings))
    parts = Parts(state, Objects())
    parts.workers = workers
    return Learner(rules, state.settings, parts, {}, 0)


def _charge(owner: Any, method: str, account: str, spent: Counter[str]) -> None:
    original = getattr(owner, method)

    def timed(*args: Any, **kwargs: Any) -> Any:
        started = time.perf_counter_ns()
        result = original(*args, **kwargs)
        spent[account] += time.perf_counter_ns() - started
        return result

    setattr(owner, method, timed)


def _report_games(seconds: float) -> None:
    print(f"The learner, with {_ROLLOUT:,} samples between updates")
    for games in (1, 8, 64, 1024):
        learner = new_learner(Rules(), num_envs=games, rollout_steps=_ROLLOUT // games)
        learner.update(0.0)
        spent: Counter[str] = Counter()
        _charge(learner.ppo.collector.games, "step", "games", spent)
        _charge(learner.network, "encode", "features", spent)
        _charge(learner.ppo.collector, "_choose", "choosing", spent)
        _charge(learner.ppo, "train", "updates", spent)
        started, first = time.perf_counter_ns(), learner.steps
        while (total := time.perf_counter_ns() - started) < 7e9 * seconds:
            learner.update(0.0)
        spent["the rest"] = total - spent.total()
        shares = ", ".join(f"{name} {ns / total:.0%}" for name, ns in spent.items())
        print(f"  {games:>5} games: {(learner.steps - first) * 1e9 / total:>7,.0f}/s ({shares})")


def _warm_learner(size: str, workers: int) -> Learner:
    learner = new_learner(Rules(), workers, **vars(new_settings({"steps": _SIZES[size]}, workers)))
    for _ in range(3):  # SOAP's first steps take longer.
        learner.update(0.0)
    return learner


def _rate(learner: Learner, seconds: float) -> float:
    started, first = time.perf_counter(), learner.steps
    learner.update(0.0)
    while time.perf_counter() - started < seconds:
        learner.update(0.0)
    return (learner.steps - first) / (time.perf_counter() - started)


def _separate_rate(learners: dict[str, Learner], task: tuple[str, float]) -> float:
    """In a process of its own, which keeps its `learners` between the windows."""
    size, seconds = task
    if size not in learners:
        learners[size] = _warm_learner(size, 1)
    return _rate(learners[size], seconds)


def report_workers(workers: int) -> None:
    print(f"One run with {workers} workers, beside {workers} separate runs; target {_TARGET:.0%}")
    with ExitStack() as stack:
        work = partial(_separate_rate, {})
        pools = [stack.enter_context(remote_pool(work, 1, None)) for _ in range(workers)]

        def separately(size: str, seconds: float) -> float:
            futures = [pool.submit((size, seconds)) for pool in pools]
            return sum(future.result() for future in futures)

        for size in _SIZES:
            separately(size, 0)
            with closing(_warm_learner(size, workers)) as learner:
                windows = [
                    (_rate(learner, _WINDOW_SECONDS), separately(size, _WINDOW_SECONDS))
                    for _ in range(_WINDOWS)
                ]
            shared, apart = map(statistics.median, zip(*windows, strict=True))
            verdict = "" if shared / apart >= _TARGET else "  MISSED"
            print(f"  {size}: {shared:,.0f}/s of {apart:,.0f}/s, {shared / apart:.0%}{verdict}")


def _cores() -> int:
    return max(2, min(4, os.cpu_count() or 1))


def report(seconds: float) -> None:
    _report_games(seconds)
    report_workers(_cores())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=_cores())
    report_workers(parser.parse_args().workers)
