"""TensorBoard's log, written on the calling thread, where a full disk can be noticed."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

Scalar = tuple[str, float, int]


class Log:
    """A log that cannot be written is given up, since the run is worth more."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._path = folder / f"events.out.tfevents.{time.time_ns()}"
        self._has_failed = False
        # The second event hides what an earlier start logged after its last checkpoint.
        restart = SessionLog(status=SessionLog.START)
        self._write(
            [_event(file_version="brain.Event:2"), _event(step=first_step, session_log=restart)]
        )

    def add(self, scalars: list[Scalar]) -> None:
        self._write(
            [
                _event(
                    step=step, summary=Summary(value=[Summary.Value(tag=tag, simple_value=value)])
                )
                for tag, value, step in scalars
            ]
        )

    def _write(self, events: list[Any]) -> None:
        if self._has_failed or not events:
            return
        try:
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                for event in events:
                    RecordWriter(file).write(event.SerializeToString())
        except OSError as error:
            self._has_failed = True
            with suppress(OSError):
                print(f"round-fool: going on without {self._path}: {error}", file=sys.stderr)


def _event(**content: Any) -> Any:
    return Event(wall_time=time.time(), **content)
