"""Drive trainers to their end, here or on workers, and keep their folders up to date."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
from tqdm import tqdm

from agents.network.modules import Blueprint
from agents.process import on_stop_signals
from agents.training.checkpoint import RunState
from agents.training.folder import LOGS, Output, write_files
from agents.training.logs import Log
from agents.training.trainer import Trainer
from agents.workers import Pool, WorkerDied, finished, remote_pool
from fool_env.errors import InputError

_SLICE_SECONDS = 10  # The most that a killed worker or an interrupt costs a run on workers.
_MOST_DEATHS_IN_A_ROW = 3
_GRACE_SECONDS = 15  # Schedulers usually kill 30 seconds after their warning.


class Stop:
    """Notes the stop signals, so that an update can finish. A stuck one is cut short."""

    def __init__(self) -> None:
        self.signals: list[int] = []
        self._is_working = self._at_once = False
        self._timer = threading.Timer(_GRACE_SECONDS, self._insist)
        self._timer.daemon = True

    def note(self, number: int, frame: object) -> None:
        self.signals.append(number)
        if self._at_once or self.signals.count(signal.SIGINT) >= 3:
            self._at_once = False
            raise KeyboardInterrupt
        if len(self.signals) == 1 and self._is_working:
            self._timer.start()

    def _insist(self) -> None:
        self._at_once = self._is_working
        if hasattr(signal, "pthread_kill"):  # Only a real signal ends a sleep.
            signal.pthread_kill(threading.main_thread().ident or 0, self.signals[0])
        else:
            _thread.interrupt_main(signal.SIGINT)

    @contextmanager
    def working(self, at_once: bool) -> Iterator[None]:
        """`at_once` is for work that loses nothing by being cut short. Saving is never cut."""
        self._is_working, self._at_once = True, at_once
        try:
            if self.signals:
                raise KeyboardInterrupt
            yield
        finally:
            self._is_working = self._at_once = False
            if self.signals:
                self._timer.cancel()


@dataclass
class Job:
    """A run and its folder. `state` is as the folder was last told."""

    folder: Path
    trainer: Trainer
    blueprint: Blueprint | None
    state: RunState = field(init=False)
    _log: Log | None = None

    def __post_init__(self) -> None:
        self.state = self.trainer.state
        self._first_step = self.state.steps + 1 if self.state.curve else 0

    def write(self, output: Output) -> None:
        write_files(self.folder, output.files)
        self._log = self._log or Log(self.folder / LOGS, self._first_step)
        self._log.add(output.scalars)


class _Bar:
    def __init__(self, jobs: list[Job], shown: bool) -> None:
        layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        self._jobs = jobs
        self.bar = tqdm(
            total=1.0, initial=self._progress(), bar_format=layout, mininterval=1, disable=not shown
        )

    def _progress(self) -> float:
        return min(1.0, sum(job.state.progress for job in self._jobs) / len(self._jobs))

    def show(self, latest: RunState) -> None:
        points = [point for point in latest.curve if point.steps == latest.curve[-1].steps]
        rates = ", ".join(f"{point.opponent} {point.fool_rate:.1%}" for point in points)
        self.bar.set_postfix_str(rates, refresh=False)
        steps = sum(job.state.steps for job in self._jobs)
        self.bar.set_description_str(f"{steps:,} samples", refresh=False)
        self.bar.n = self._progress()
        self.bar.update(0)


def _run_here(job: Job, bar: _Bar, stop: Stop) -> None:
    trainer, saved_at = job.trainer, time.perf_counter()
    try:
        while not trainer.is_finished:
            had_budget = trainer.state.progress < 1
            with stop.working(at_once=trainer.evaluates_next):
                trainer.advance()
            is_due = time.perf_counter() - saved_at >= trainer.state.settings.checkpoint_seconds
            if is_due or (had_budget and trainer.state.progress == 1):
                job.write(trainer.take_output(checkpoint=True))
                saved_at = time.perf_counter()
            else:
                job.write(trainer.take_output(checkpoint=False))
            bar.show(job.state)
    finally:
        if trainer.is_sound:
            job.write(trainer.take_output(checkpoint=True))


class _Slice(NamedTuple):
    trainer: bytes | None  # None once it has finished
    state: RunState
    output: Output


def _advance_packed(packed: bytes) -> _Slice:
    """The whole trainer travels, so a run is the same on any number of workers."""
    try:
        trainer: Trainer = cloudpickle.loads(packed)
    except (ImportError, AttributeError) as error:
        raise InputError(f"a worker cannot load the run: {error}") from error
    seconds = min(_SLICE_SECONDS, trainer.state.settings.checkpoint_seconds)
    deadline = time.perf_counter() + seconds
    trainer.advance()
    while not trainer.is_finished and time.perf_counter() < deadline:
        trainer.advance()
    output = trainer.take_output(checkpoint=True)
    return _Slice(
        None if trainer.is_finished else cloudpickle.dumps(trainer), trainer.state, output
    )


def packed(trainer: Trainer) -> bytes:
    try:
        return cloudpickle.dumps(trainer)
    except Exception as error:  # Pickling runs the user's own code.
        raise InputError(f"cannot send the run to workers: {error}") from error


def _run_on(pool: Pool, jobs: list[Job], bar: _Bar, stop: Stop) -> None:
    under_way: dict[Any, tuple[Job, bytes, int]] = {}

    def submit(job: Job, trainer: bytes, deaths: int = 0) -> None:
        under_way[pool.submit(trainer)] = job, trainer, deaths

    for job in jobs:
        submit(job, packed(job.trainer))
    while under_way:
        with stop.working(at_once=True):
            future = finished(list(under_way))
        job, trainer, deaths = under_way.pop(future)
        try:
            done: _Slice = future.result()
        except WorkerDied:
            if deaths + 1 == _MOST_DEATHS_IN_A_ROW:
                raise
            print(f"round-fool: a worker died; {job.folder} goes on with another", file=sys.stderr)
            submit(job, trainer, deaths + 1)
            continue
        job.write(done.output)
        job.state = done.state
        bar.show(job.state)
        if done.trainer:
            submit(job, done.trainer)


def run_jobs(
    jobs: list[Job], workers: int, scheduler: str | None, progress: bool, stop: Stop
) -> None:
    """Raises KeyboardInterrupt for a stop signal, once all is saved."""
    bar = _Bar(jobs, progress)
    with on_stop_signals(stop.note), bar.bar:
        if workers == 1 and scheduler is None:
            for job in jobs:
                _run_here(job, bar, stop)
        else:
            with remote_pool(_advance_packed, min(workers, len(jobs)), scheduler) as pool:
                _run_on(pool, jobs, bar, stop)
