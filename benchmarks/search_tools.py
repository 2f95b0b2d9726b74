"""`Batch`'s tools for search, each beside the fastest way that we have of doing the same work."""

import agents
from benchmarks import workloads
from benchmarks.timing import Burst, median_rates, one_core
from fool_env import Batch, Rules

_TARGET = 0.5
_ARENA_DEALS = 1024


def _dealt() -> Batch:
    batch = Batch(size=workloads.BATCH_SIZE, seed=0, autoreset=False)
    batch.reset()
    return batch


def _steps_of_a_playout() -> float:
    """Counted on random play from the same games."""
    batch, steps = _dealt(), 0
    while playing := int((~batch.observe().done).sum()):
        batch.step(batch.random_actions())
        steps += playing
    return steps


def _playouts() -> Burst:
    batch, steps = _dealt(), _steps_of_a_playout()

    def burst() -> float:
        batch.playout("random")
        return steps

    return burst


def _choices() -> Burst:
    """Whole games, as in the arena, and so with the steps between the choices."""
    batch = Batch(size=workloads.BATCH_SIZE, seed=0)
    batch.reset()

    def burst() -> float:
        batch.step(batch.actions_of("ppo"))
        return batch.size

    for _ in range(100):
        burst()
    return burst


def _arena() -> Burst:
    def burst() -> float:
        run = agents.compare(["ppo"], against="ppo", deals=_ARENA_DEALS, progress=False)
        return run.games()["moves"].sum()

    return burst


def report(seconds: float) -> None:
    pairs = {
        'playout("random")': (_playouts(), "compiled playouts", workloads.playouts(Rules())),
        'actions_of("ppo")': (_choices(), "the arena", _arena()),
    }
    print(f"Search through a Batch of {workloads.BATCH_SIZE:,} games")
    for name, (ours, other_name, other) in pairs.items():
        with one_core():
            rates = median_rates({name: ours, other_name: other}, seconds)
        ratio = rates[name] / rates[other_name]
        verdict = "" if ratio >= _TARGET else "  MISSED"
        print(f"  {name}: {rates[name]:,.0f} steps/s, {ratio:.2f}x {other_name}{verdict}")
