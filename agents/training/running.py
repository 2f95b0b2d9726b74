"""Drive the runs to their end, here or on workers, and keep their folders up to date."""

import _thread
import gc
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from agents.process import on_stop_signals
from agents.training.checkpoint import RunState, load_checkpoint
from agents.training.folder import LOGS, write_files
from agents.training.parts import Parts
from agents.training.trainer import Output, Trainer
from agents.workers import Pool, WorkerDied, finished, remote_pool
from fool_env.errors import InputError
from fool_env.files import explained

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
            with suppress(OSError):  # `write` has told of it.
                self._log.close()
            self._log = None


class _Task(NamedTuple):
    """A pickled trainer on its way to a worker, and how many workers it has outlived."""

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


def pickled(trainer: Trainer) -> bytes:
    try:
        return cloudpickle.dumps(trainer)
    except Exception as error:  # Pickling runs the user's own code.
        raise InputError(f"cannot send the run to workers: {error}") from error


def _sendable(error: Exception) -> Exception:
    """The error with its traceback as a note, or its text if it cannot be pickled."""
    trace = "".join(traceback.format_exception(error))
    try:
        error = cloudpickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    error.add_note(f"In a worker:\n{trace}")
    return error


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _work_on(data: bytes) -> _Slice:
    """The whole trainer travels, so a run is the same on any number of workers."""
    try:
        trainer: Trainer = cloudpickle.loads(data)
    except (ImportError, AttributeError) as error:
        raise InputError(f"a worker cannot load the run: {error}") from error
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
        return _Slice(None, state, output, _sendable(error), trainer.callback_failed)
    output = trainer.take_output(checkpoint=True)
    return _Slice(None if state.is_finished else pickled(trainer), state, output, None, False)


class Runner:
    """Runs the jobs. One that fails spares the others, unless its callback raised."""

    def __init__(self, jobs: list[Job], progress: bool) -> None:
        self.stop, self._jobs = Stop(), jobs
        self._first_error: Exception | None = None
        self._failed: list[str] = []
        layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        self._bar = tqdm(
            total=1.0,
            initial=self._progress(),
            bar_format=layout,
            mininterval=1,
            disable=not progress,
        )

    def run(self, workers: int, scheduler: str | None) -> None:
        """Raises KeyboardInterrupt for a stop signal, once all is saved."""
        with on_stop_signals(self.stop.note), self._bar, ExitStack() as stack:
            for job in self._jobs:
                stack.enter_context(closing(job))
                if job.state.is_finished:
                    job.close()
            waiting = [job for job in self._jobs if not job.state.is_finished]
            if workers == 1 and scheduler is None:
                for job in waiting:
                    self._run_here(job)
                    job.close()
                    if job is not waiting[-1]:
                        gc.collect()  # A learner has cycles, and its arrays are large.
            elif waiting:
                with remote_pool(_work_on, min(workers, len(waiting)), scheduler) as pool:
                    self._run_on(pool, waiting)
        self._raise_failures()

    def _run_here(self, job: Job) -> None:
        try:
            with self.stop.working(at_once=True):
                trainer = job.build()
            job.open_log()
        except Exception as error:
            self._note_failure(job, error)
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
        try:
            with self.stop.working(at_once=True):
                trainer = pickled(job.build())
            job.open_log()
        except Exception as error:
            self._note_failure(job, error)
            return None
        finally:
            job.free_trainer()
            gc.collect()
        return _Task(job, trainer)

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
        if stops_all or len(self._jobs) == 1:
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
        shares = [job.state.progress if job.state.is_learning else 1 for job in self._jobs]
        return min(1.0, sum(shares) / len(shares))

    def _show(self, latest: RunState) -> None:
        points = [point for point in latest.curve if point.steps == latest.curve[-1].steps]
        rates = ", ".join(f"{point.opponent} {point.fool_rate:.1%}" for point in points)
        steps = sum(job.state.steps for job in self._jobs)
        self._bar.set_postfix_str(rates, refresh=False)
        self._bar.set_description_str(f"{steps:,} samples", refresh=False)
        self._bar.n = self._progress()
        self._bar.update(0)
