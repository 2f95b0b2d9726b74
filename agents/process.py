"""What commands need from the system: stop signals, standard streams and shell quoting."""

import _thread
import ctypes
import io
import os
import re
import shlex
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from types import FrameType
from typing import Any

# Ctrl-C, `kill`, a closed terminal, the warnings of batch schedulers, and Ctrl-Break on Windows.
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGXCPU", "SIGBREAK")
STOP_SIGNALS = tuple(getattr(signal, name) for name in _NAMES if hasattr(signal, name))
_GRACE_SECONDS = 15  # Schedulers usually kill 30 seconds after their warning.


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or a stop signal ended a measurement early. The message shows what was finished.

    It is a `KeyboardInterrupt`, so a loop over several players stops too.

    Attributes:
        result: What the call would have returned, as far as it got. None if nothing was finished.
        signal_number: The signal that came, which for Ctrl-C is SIGINT.
    """

    def __init__(self, result: Any = None, signal_number: int = signal.SIGINT) -> None:
        super().__init__(result, signal_number)
        self.result, self.signal_number = result, signal_number

    def __str__(self) -> str:
        if self.result is None:
            return "nothing was finished"
        return (
            f"this much was finished:\n\n{self.result}\n\n"
            "It is this error's `result`. In a notebook: import sys; sys.last_value.result"
        )


def _is_stopping() -> bool:
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def interrupt(number: int, frame: FrameType | None) -> None:
    """Raise KeyboardInterrupt, as Ctrl-C does. Ignore a repeated signal while work is saved."""
    if number == signal.SIGINT or not _is_stopping():
        raise KeyboardInterrupt


@contextmanager
def on_stop_signals(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    """Handle the stop signals within this block. Off the main thread, this does nothing.

    A signal that is ignored, as under `nohup`, or that C code handles, is left alone.
    """
    before = {}
    try:
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    before[number] = signal.signal(number, handler)
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


class GracefulStop:
    """Holds stop signals back until a piece of work is done. Work that is stuck is cut short.

    Give `note` to `on_stop_signals`, and do each piece of work within `working`.
    """

    def __init__(self) -> None:
        self._signals: list[int] = []
        self._is_working = self._at_once = False
        self._timer = threading.Timer(_GRACE_SECONDS, self._cut_short)
        self._timer.daemon = True

    @property
    def signal_number(self) -> int:
        """The first that came. A KeyboardInterrupt from elsewhere counts as SIGINT."""
        return self._signals[0] if self._signals else signal.SIGINT

    def note(self, number: int, frame: object) -> None:
        self._signals.append(number)
        if self._at_once or self._signals.count(signal.SIGINT) >= 3:
            self._at_once = False
            raise KeyboardInterrupt
        if len(self._signals) == 1 and self._is_working:
            self._timer.start()

    def _cut_short(self) -> None:
        self._at_once = self._is_working
        if hasattr(signal, "pthread_kill"):  # Only a real signal ends a sleep.
            signal.pthread_kill(threading.main_thread().ident or 0, self._signals[0])
        else:
            _thread.interrupt_main(signal.SIGINT)

    @contextmanager
    def working(self, at_once: bool) -> Iterator[None]:
        """`at_once` is for work that loses nothing by being cut short. Saving is never cut."""
        self._is_working, self._at_once = True, at_once
        try:
            if self._signals:
                raise KeyboardInterrupt
            yield
        finally:
            self._is_working = self._at_once = False
            if self._signals:
                self._timer.cancel()


class _SafeStream:
    """A stream that keeps an error from writing in `failure`, and raises only those in `fatal`."""

    def __init__(self, stream: Any, fatal: tuple[type[OSError], ...]) -> None:
        self._stream, self._fatal = stream, fatal
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _try(self, method: Callable[..., Any], *arguments: str) -> None:
        try:
            method(*arguments)
        except OSError as error:
            self.failure = error
            if isinstance(error, self._fatal):
                raise

    def write(self, text: str) -> int:
        self._try(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._try(self._stream.flush)


@contextmanager
def _made_safe(stream: Any, *fatal: type[OSError]) -> Iterator[Any]:
    stream = stream or io.StringIO()  # It is None if it was closed before Python started.
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    try:
        yield _SafeStream(stream, fatal)
    finally:
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, and change the exit status.
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def safe_streams() -> Iterator[None]:
    """Let work go on, and be saved, after its terminal is closed.

    In this block, printing raises only for a broken pipe on the standard output; `flush_output`
    reports other failures. Letters that the encoding lacks are escaped.
    """
    with (
        _made_safe(sys.stderr) as errors,
        redirect_stderr(errors),
        _made_safe(sys.stdout, BrokenPipeError) as output,
        redirect_stdout(output),
    ):
        yield


def flush_output() -> None:
    """Raise OSError unless all that was printed has reached the standard output."""
    sys.stdout.flush()
    if isinstance(sys.stdout, _SafeStream) and sys.stdout.failure:
        raise sys.stdout.failure


def print_document(text: str) -> None:
    """Print text that may be redirected to a file, which like all our files must be UTF-8."""
    if hasattr(sys.stdout, "reconfigure") and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    print(text, end="")


def _flush_buffers() -> None:
    """Flush both Python's and C's buffer of the standard output."""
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


def _windows_word(word: str) -> str:
    """`subprocess.list2cmdline` would leave `&` and `,` unquoted, which the shells act on."""
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    # Backslashes are doubled only before a quote, the closing one included.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'


def shell_command(*words: object) -> str:
    """A command that the user can paste into a shell."""
    quote = _windows_word if sys.platform == "win32" else shlex.quote
    return " ".join(quote(str(word)) for word in words)


def flag_for(name: str) -> str:
    return f"--{name.replace('_', '-')}"
