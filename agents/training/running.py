"""Drive the runs to their end, here or on workers, and keep their folders up to date."""

import gc
import sys
import time
import traceback
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from agents.process import GracefulStop, on_stop_signals
from agents.training.checkpoint import (
    CHECKPOINT_FILE,
    RunState,
    checkpoint_bytes,
    empty_checkpoints,
    load_checkpoint,
)
from agents.training.folder import LOGS, remove, write_files
from agents.training.parts import Parts, Plan
from agents.training.trainer import Output, Trainer
from agents.workers import Pool, WorkerDied, finished, pickled, remote_pool, sendable, unpickled
from fool_env.errors import InputError
from fool_env.files import explained

_SLICE_SECONDS = 10  # The most that a killed worker or an interrupt costs a run on workers.
_MOST_DEATHS_IN_A_ROW = 3
_BAR: dict[str, Any] = {
    "total": 1.0,
    "mininterval": 1,
    "bar_format": "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}",
}


@dataclass
class Job:
    """One run and its folder. It has a trainer only while it is its turn."""

    folder: Path
    state: RunState
    parts: Parts
    callback: Any
    trainer: Trainer | None = None
    _log: SummaryWriter | None = None

    def build(self) -> Trainer:
        """From the folder's checkpoint, if the run has begun."""
        if self.trainer is None:
            stored = load_checkpoint(self.folder)[1] if self.state.architecture else {}
            self.trainer = Trainer(
                self.state, self.parts.for_run(self.state), stored, self.callback
            )
        return self.trainer

    def open_log(self) -> None:
        """TensorBoard then hides what an earlier start logged after its last checkpoint."""
        first_step = self.state.steps + 1 if self.state.curve else 0
        with explained("write", self.folder / LOGS):
            self._log = SummaryWriter(self.folder / LOGS, purge_step=first_step)

    def write(self, output: Output) -> None:
        assert self._log
        write_files(self.folder, output.files)
        with explained("write", self.folder / LOGS):
            for name, value, steps in output.scalars:
                self._log.add_scalar(name, value, steps)
            self._log.flush()

    def free_trainer(self) -> None:
        if self.trainer:
            self.trainer.learner.close()
            self.trainer = None

    def close(self) -> None:
        self.free_trainer()
        if self._log:
            with suppress(OSError):  # `write` has reported it.
                self._log.close()
            self._log = None


class _Task(NamedTuple):
    """A pickled trainer on its way to a worker, and how many workers in a row have died on it."""

    job: Job
    trainer: bytes
    deaths: int = 0


class _Slice(NamedTuple):
    """What a worker sends back after some seconds of a run."""

    trainer: bytes | None  # None once the run has ended
    state: RunState
    output: Output
    error: Exception | None
    callback_failed: bool


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _work_on(data: bytes) -> _Slice:
    """The whole trainer is sent, so a run is the same on any number of workers."""
    trainer: Trainer = unpickled(data)
    state = trainer.state
    deadline = time.perf_counter() + min(_SLICE_SECONDS, state.settings.checkpoint_seconds)
    try:
        trainer.advance()
        while not (state.is_finished or trainer.has_new_point) and time.perf_counter() < deadline:
            trainer.advance()
    except Exception as error:
        output = Output({}, [])
        with suppress(Exception):  # The first error is the one to tell.
            output = trainer.take_output(checkpoint=True)
        trace, sent = traceback.format_exc(), sendable(error)
        sent.add_note(f"In a worker:\n{trace}")
        return _Slice(None, state, output, sent, trainer.callback_failed)
    output = trainer.take_output(checkpoint=True)
    return _Slice(None if state.is_finished else pickled(trainer), state, output, None, False)


class Runner:
    """Runs the jobs. If one fails, the others go on, unless its callback raised."""

    def __init__(
        self, folder: Path, plan: Plan, callback: Any, workers: int, scheduler: str | None
    ) -> None:
        self.folder, self.stop = folder, GracefulStop()
        self.jobs = [Job(path, state, parts, callback) for path, (state, parts) in plan.items()]
        self.jobs.sort(key=lambda job: not job.state.architecture)  # Runs that have begun go first.
        if folder in plan:  # A single run's learner starts its own workers.
            self.jobs[0].parts.workers, workers = workers, 1
        self._workers, self._scheduler = workers, scheduler
        self._uses_pool = workers > 1 or scheduler is not None
        self._first_error: Exception | None = None
        self._failed: list[str] = []

    def prepare(self, replaced: list[Path]) -> None:
        """Try one trainer. Only then write every run's checkpoint, and remove the old files."""
        folder, (first, *others) = self.folder, self.jobs
        try:
            trainer = first.build()
            if self._uses_pool:
                pickled(trainer)
            files = trainer.take_output(checkpoint=True).files
            paths = {first.folder.relative_to(folder) / name: data for name, data in files.items()}
            waiting = {job.folder: job.state for job in others if not job.state.architecture}
            paths |= empty_checkpoints(folder, waiting)
            write_files(folder, paths)  # A full disk shows now, and not after the first work.
            for job in others:
                if job.state.architecture:  # It stores its new budget, and keeps its tensors.
                    data = checkpoint_bytes(job.state, load_checkpoint(job.folder)[1])
                    write_files(job.folder, {CHECKPOINT_FILE: data})
            remove([file for file in replaced if file.relative_to(folder) not in paths], folder)
        except BaseException:
            first.close()
            raise

    def run(self, progress: bool) -> None:
        """Raises KeyboardInterrupt for a stop signal, once all is saved."""
        self._bar = tqdm(**_BAR, initial=self._progress(), disable=not progress)
        with on_stop_signals(self.stop.note), self._bar, ExitStack() as stack:
            for job in self.jobs:
                stack.enter_context(closing(job))
                if job.state.is_finished:
                    job.close()
            waiting = [job for job in self.jobs if not job.state.is_finished]
            if not self._uses_pool:
                for job in waiting:
                    self._run_here(job)
                    job.close()
                    if job is not waiting[-1]:
                        gc.collect()  # A learner has cycles, and its arrays are large.
            elif waiting:
                workers = min(self._workers, len(waiting))
                with remote_pool(_work_on, workers, self._scheduler) as pool:
                    self._run_on(pool, waiting)
        self._raise_failures()

    def _begin(self, job: Job) -> Trainer | None:
        """Build its trainer and open its log. None if that fails."""
        try:
            with self.stop.working(at_once=True):
                trainer = job.build()
            job.open_log()
        except Exception as error:
            self._note_failure(job, error)
            return None
        return trainer

    def _run_here(self, job: Job) -> None:
        if (trainer := self._begin(job)) is None:
            return
        saved_at = time.perf_counter()
        try:
            while not job.state.is_finished:
                with self.stop.working(at_once=trainer.evaluates_next):
                    trainer.advance()
                is_due = time.perf_counter() - saved_at >= job.state.settings.checkpoint_seconds
                checkpoint = is_due or trainer.has_new_point or job.state.is_finished
                job.write(trainer.take_output(checkpoint))
                if checkpoint:
                    saved_at = time.perf_counter()
                self._show(job.state)
        except Exception as error:
            with suppress(Exception):  # The first error is the one to tell.
                job.write(trainer.take_output(checkpoint=True))
            self._note_failure(job, error, trainer.callback_failed)
        except BaseException:
            job.write(trainer.take_output(checkpoint=True))
            raise

    def _run_on(self, pool: Pool, waiting: list[Job]) -> None:
        under_way: dict[Any, _Task] = {}
        while waiting or under_way:
            if waiting and len(under_way) < pool.room():
                task = self._first_task(waiting.pop(0))
            else:
                with self.stop.working(at_once=True):
                    future = finished(list(under_way))
                task = self._next_task(under_way.pop(future), future)
            if task:
                under_way[pool.submit(task.trainer)] = task

    def _first_task(self, job: Job) -> _Task | None:
        task = _Task(job, pickled(job.trainer)) if self._begin(job) else None
        job.free_trainer()
        gc.collect()
        return task

    def _next_task(self, task: _Task, future: Any) -> _Task | None:
        """Store what a worker has done. None if the run has ended."""
        job = task.job
        try:
            done: _Slice = future.result()
            job.write(done.output)
        except WorkerDied as death:
            if task.deaths + 1 < _MOST_DEATHS_IN_A_ROW:
                notice = f"round-fool: a worker died; {job.folder} goes on with another"
                self._bar.write(notice, file=sys.stderr)
                return task._replace(deaths=task.deaths + 1)
            self._note_failure(job, death)
        except InputError as error:
            self._note_failure(job, error)
        else:
            job.state = done.state
            self._show(job.state)
            if done.trainer:
                return _Task(job, done.trainer)
            if done.error is not None:
                self._note_failure(job, done.error, done.callback_failed)
        job.close()
        return None

    def _note_failure(self, job: Job, error: Exception, stops_all: bool = False) -> None:
        if stops_all or len(self.jobs) == 1:
            raise error
        self._failed.append(seed := f"seed {job.state.settings.seed}")
        self._bar.write(f"round-fool: {seed} failed: {_cause(error)}", file=sys.stderr)
        if self._first_error is None:  # Only one is kept, since it keeps its trainer in memory.
            self._first_error = error

    def _raise_failures(self) -> None:
        if (error := self._first_error) is None:
            return
        first, *others = self._failed
        too = f" (and so did {', '.join(others)})" if others else ""
        if isinstance(error, InputError):
            raise InputError(f"{first} failed{too}: {error}") from error
        error.add_note(f"With this error, {first} failed{too}.")
        raise error

    def _progress(self) -> float:
        shares = [job.state.progress if job.state.is_learning else 1 for job in self.jobs]
        return min(1.0, sum(shares) / len(shares))

    def _show(self, latest: RunState) -> None:
        points = [point for point in latest.curve if point.steps == latest.curve[-1].steps]
        rates = ", ".join(f"{point.opponent} {point.fool_rate:.1%}" for point in points)
        steps = sum(job.state.steps for job in self.jobs)
        self._bar.set_postfix_str(rates, refresh=False)
        self._bar.set_description_str(f"{steps:,} samples", refresh=False)
        self._bar.n = self._progress()
        self._bar.update(0)
