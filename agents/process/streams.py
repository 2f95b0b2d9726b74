"""Standard streams that cost no work, whatever their encoding and even if the terminal is gone."""

import ctypes
import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any


class _Forgiving:
    """A stream that notes a failure to write, and raises only the kinds in `fatal`."""

    def __init__(self, stream: Any, fatal: tuple[type[OSError], ...]) -> None:
        self._stream, self._fatal = stream, fatal
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = error
            if isinstance(error, self._fatal):
                raise

    def write(self, text: str) -> int:
        with self._noting():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._noting():
            self._stream.flush()


@contextmanager
def _forgiving(stream: Any, *fatal: type[OSError]) -> Iterator[Any]:
    if stream is None:  # It was closed before Python started.
        stream = io.StringIO()
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    try:
        yield _Forgiving(stream, fatal)
    finally:
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, and change the exit status.
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def safe_streams() -> Iterator[None]:
    """Within this block a print raises only if the reader of the standard output has left.

    Letters that the encoding lacks are escaped. `flush_output` tells of other failures.
    """
    with (
        _forgiving(sys.stderr) as errors,
        redirect_stderr(errors),
        _forgiving(sys.stdout, BrokenPipeError) as output,
        redirect_stdout(output),
    ):
        yield


def flush_output() -> None:
    """Raise OSError unless all that was printed has reached the standard output."""
    sys.stdout.flush()
    if isinstance(sys.stdout, _Forgiving) and sys.stdout.failure:
        raise sys.stdout.failure


def print_document(text: str) -> None:
    """Our files are UTF-8, also those that the shell makes of the standard output."""
    if hasattr(sys.stdout, "reconfigure") and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    print(text, end="")


def _flush_buffers() -> None:
    """Python's and C's, for file descriptor 1."""
    if sys.__stdout__:
        with suppress(OSError, ValueError):
            sys.__stdout__.flush()
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)


@contextmanager
def output_to_errors() -> Iterator[None]:
    """Send all that is printed to the standard error, also from C and from child processes."""
    with ExitStack() as stack:
        _flush_buffers()
        with suppress(OSError):  # A stream may be closed.
            output = os.dup(1)
            stack.callback(os.close, output)
            stack.callback(os.dup2, output, 1)
            os.dup2(2, 1)
        stack.callback(_flush_buffers)
        stack.enter_context(redirect_stdout(sys.stderr))
        yield
