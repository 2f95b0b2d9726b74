"""Speed beside another checkout, such as the last release.

Each checkout runs this file in a process of its own, and the two take turns. So this file may use
only public names, and those functions of `benchmarks` that both checkouts have.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any

import gymnasium

import agents
import fool_env
from benchmarks import workloads
from benchmarks.arena_speed import Lowest, lowest
from benchmarks.timing import Burst

_WINDOWS = 7
_RULES = fool_env.Rules()


def _gymnasium() -> Burst:
    env = gymnasium.make("RoundFool-v1")
    env.reset(seed=0)

    def burst() -> float:
        info, steps, is_over = env.reset()[1], 0, False
        while not is_over:
            _, _, is_over, _, info = env.step(info["action_mask"].argmax())
            steps += 1
        return steps

    return burst


def _arena(entrants: list[Any], deals: int, players: int = 2) -> Burst:
    def burst() -> float:
        result = agents.compare(entrants, fool_env.Rules(players), deals=deals, progress=False)
        result.to_json()
        return len(result.games()["game"])

    return burst


_WORKLOADS: dict[str, Callable[[], Burst]] = {
    "PettingZoo": lambda: workloads.turn_by_turn(fool_env.env()),
    "PettingZoo, int8": lambda: workloads.turn_by_turn(fool_env.env(dtype="int8")),
    "Gymnasium": _gymnasium,
    "vector environment": lambda: workloads.vector(_RULES, workloads.BATCH_SIZE, threads=1),
    "Batch": lambda: workloads.batch(_RULES),
    "compiled playouts": lambda: workloads.playouts(_RULES),
    "arena: greedy, random": lambda: _arena(["greedy", "random"], 20_000),
    "arena: the same, 6 players": lambda: _arena(["greedy", "random"], 5000, players=6),
    "arena: heuristic, greedy": lambda: _arena(["heuristic", "greedy"], 2000),
    "arena: ppo, greedy": lambda: _arena(["ppo", "greedy"], 500),
    "arena: a batched function": lambda: _arena(
        [agents.from_function(lowest, batched=True), "greedy"], 3000
    ),
    "arena: a Python class": lambda: _arena([Lowest(), "greedy"], 500),
    "training": lambda: workloads.training(_RULES),
}


@cache
def _warm_burst(name: str) -> Burst:
    burst = _WORKLOADS[name]()
    burst()
    return burst


def _serve(seconds: float) -> None:
    """For each name on standard input, print that workload's rate in one window of CPU time."""
    for line in sys.stdin:
        with redirect_stdout(sys.stderr):
            burst = _warm_burst(line.strip())
            started, steps = time.process_time(), 0.0
            while (elapsed := time.process_time() - started) < seconds:
                steps += burst()
        print(steps / elapsed, flush=True)


def _server(checkout: Path, seconds: float) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", Path(__file__).resolve(), str(seconds)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": str(checkout.resolve()), "OMP_NUM_THREADS": "1"},
    )


def _rate(server: subprocess.Popen[str], name: str) -> float:
    assert server.stdin
    assert server.stdout
    print(name, file=server.stdin, flush=True)
    if not (answer := server.stdout.readline()):
        sys.exit(f"a checkout failed at {name!r}")
    return float(answer)


def report(other: Path, seconds: float) -> None:
    print(f"Steps, samples or the arena's games in a CPU second, beside {other}")
    print(f"{'':28}{'here':>13}{'there':>13}{'ratio':>7}  its range in {_WINDOWS} turns")
    with ExitStack() as stack:
        checkouts = Path(__file__).parents[1], other
        servers = [stack.enter_context(_server(checkout, seconds)) for checkout in checkouts]
        for name in _WORKLOADS:
            turns = [[_rate(server, name) for server in servers] for _ in range(_WINDOWS)]
            here, there = map(statistics.median, zip(*turns, strict=True))
            ratios = [ours / theirs for ours, theirs in turns]
            rates = f"{here:>13,.0f}{there:>13,.0f}{statistics.median(ratios):>7.2f}"
            print(f"{name:28}{rates}  {min(ratios):.2f} to {max(ratios):.2f}", flush=True)


if __name__ == "__main__":
    _serve(float(sys.argv[1]))
