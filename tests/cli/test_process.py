"""Stop signals, standard streams and shell quoting."""

import errno
import io
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from tqdm import tqdm

from agents.process import (
    STOP_SIGNALS,
    flush_output,
    interrupt,
    on_stop_signals,
    safe_streams,
    shell_command,
)


@pytest.mark.parametrize("number", STOP_SIGNALS)
def test_a_stop_signal_interrupts_unless_it_is_ignored(number):
    before = signal.signal(number, signal.SIG_DFL)
    try:
        with pytest.raises(KeyboardInterrupt), on_stop_signals(interrupt):
            signal.raise_signal(number)
        assert signal.signal(number, signal.SIG_IGN) == signal.SIG_DFL
        with on_stop_signals(interrupt):
            assert signal.getsignal(number) == signal.SIG_IGN
    finally:
        signal.signal(number, before)


def test_a_repeated_signal_does_not_cut_the_saving_short():
    saved = []

    def work():
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            signal.raise_signal(signal.SIGTERM)
            saved.append(True)

    with pytest.raises(KeyboardInterrupt), on_stop_signals(interrupt):
        work()
    assert saved


def test_off_the_main_thread_the_signals_are_left_alone():
    def look():
        with on_stop_signals(interrupt):
            return signal.getsignal(signal.SIGTERM)

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(look).result() == signal.getsignal(signal.SIGTERM)


class ClosedTerminal(io.StringIO):
    def write(self, text):
        raise OSError(errno.EIO, "Input/output error")


def test_a_closed_terminal_stops_no_work_but_lost_results_are_known(monkeypatch):
    monkeypatch.setattr(sys, "stdout", ClosedTerminal())
    monkeypatch.setattr(sys, "stderr", ClosedTerminal())
    with safe_streams():
        print("progress", file=sys.stderr)
        assert sum(tqdm(range(4))) == 6
        flush_output()
        print("results")
        with pytest.raises(OSError, match="Input/output"):
            flush_output()


def test_letters_that_the_encoding_lacks_are_escaped(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", stream)
    with safe_streams():
        print("é б", end="")
    assert stream.buffer.getvalue() == b"\xe9 \\u0431"


@pytest.mark.parametrize(
    ("platform", "wanted"),
    [
        ("linux", r"""fool 'runs\a' 'my runs\' 'a&b' 'x:a=1,b=2 '"""),
        ("win32", r'''fool runs\a "my runs\\" "a&b" "x:a=1,b=2 "'''),
    ],
)
def test_a_command_is_quoted_for_the_shell(monkeypatch, platform, wanted):
    monkeypatch.setattr(sys, "platform", platform)
    assert shell_command("fool", "runs\\a", "my runs\\", "a&b", "x:a=1,b=2 ") == wanted
