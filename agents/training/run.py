"""A training run, from its first update to its table of results."""

import platform
import re
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from agents.arena import match
from agents.network.model import Model, save_model
from agents.training.checkpoint import CurvePoint, RunState, save_checkpoint
from agents.training.curve import plot_curve
from agents.training.folder import CURVE_FILE, LOGS
from agents.training.learner import Learner

CURVE_OPPONENTS = ("greedy", "heuristic")
FINAL_OPPONENTS = ("random", "greedy", "heuristic")
_CURVE_GAMES = 1000
# The curve guides tuning, so the final table has deals of its own.
_CURVE_SEED, _FINAL_SEED = 1_000_001, 2_000_002


class Stopped(Exception):
    """A signal ended the run, after it was saved."""

    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM, so that the run can stop between updates."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        if received.count(signal.SIGINT) >= 2:  # The third Ctrl-C does not wait.
            raise KeyboardInterrupt
        received.append(number)

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _processor() -> str:
    with suppress(OSError):
        if name := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return name[1]
    return platform.processor() or platform.machine()


def _evaluate(
    learner: Learner, state: RunState, opponents: tuple[str, ...], games: int, seed: int
) -> list[CurvePoint]:
    rates = {o: match(learner.player(), o, state.rules, games=games, seed=seed) for o in opponents}
    return [
        CurvePoint(state.steps, name, m.fool_rate.value, m.fool_rate.low, m.fool_rate.high)
        for name, m in rates.items()
    ]


def _save(folder: Path, learner: Learner, state: RunState, results: list[CurvePoint]) -> None:
    save_checkpoint(folder, state, learner.tensors())
    details = {
        "command": " && ".join(state.commands),
        "seed": state.settings.seed,
        "steps": state.steps,
        "seconds": round(state.seconds, 1),
        "hardware": f"{_processor()}, {state.settings.threads} thread(s)",
        "package_version": version("round-fool"),
        "settings": asdict(state.settings),
        "results": [asdict(result) for result in results],
    }
    save_model(folder, Model(state.rules, learner.policy.tensors(), details))


def _extend_curve(learner: Learner, state: RunState, log: SummaryWriter, bar: tqdm) -> None:
    games = min(_CURVE_GAMES, state.settings.evaluation_games)
    points = _evaluate(learner, state, CURVE_OPPONENTS, games, _CURVE_SEED)
    state.curve += points
    for point in points:
        log.add_scalar(f"fool_rate/{point.opponent}", point.fool_rate, state.steps)
    bar.set_postfix_str(", ".join(f"{p.opponent} {p.fool_rate:.1%}" for p in points))


def _learn(folder: Path, learner: Learner, state: RunState, signals: list[int]) -> None:
    settings, saved_at = state.settings, time.monotonic()
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    with (
        SummaryWriter(folder / LOGS, purge_step=state.steps + 1, flush_secs=1) as log,
        tqdm(total=1.0, initial=state.progress, bar_format=layout, mininterval=1) as bar,
    ):
        if not state.curve:
            _extend_curve(learner, state, log, bar)
        while state.progress < 1 and not signals:
            before, started = state.progress, time.monotonic()
            metrics = learner.update(before)
            state.steps = learner.steps
            state.seconds += time.monotonic() - started
            metrics["time/samples_per_second"] = settings.rollout / (time.monotonic() - started)
            for name, value in metrics.items():
                log.add_scalar(name, value, state.steps)
            if int(state.progress * settings.evaluations) > int(before * settings.evaluations):
                _extend_curve(learner, state, log, bar)
            if time.monotonic() - saved_at >= settings.checkpoint_seconds:
                _save(folder, learner, state, [])
                saved_at = time.monotonic()
            bar.set_description_str(f"{state.steps:,} samples", refresh=False)
            bar.update(state.progress - bar.n)


def train(folder: Path, learner: Learner, state: RunState) -> list[CurvePoint]:
    """Train to the end of the budget, and return the final fool rates."""
    with _deferred_signals() as signals:
        save_checkpoint(folder, state, learner.tensors())
        _learn(folder, learner, state, signals)
        _save(folder, learner, state, [])
        plot_curve(folder / CURVE_FILE, state)
    if signals:
        raise Stopped(signals[0])
    games = state.settings.evaluation_games
    results = _evaluate(learner, state, FINAL_OPPONENTS, games, _FINAL_SEED)
    _save(folder, learner, state, results)
    return results
