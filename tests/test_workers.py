"""Worker processes: what comes back from them, and when they end."""

import os
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from agents.workers import WorkerDied, remote_pool


class TwoPartError(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


class Calls:
    """Work that calls its task, and counts its tasks."""

    count = 0

    def __call__(self, task):
        self.count += 1
        return task(), self.count


def fail(kind, *arguments):
    raise kind(*arguments)


def test_a_worker_keeps_its_work_prints_to_standard_error_and_sends_errors_back(capfd):
    class Pruned(Exception):  # A worker cannot import it, like a class in a notebook.
        pass

    with remote_pool(Calls(), 1, None) as pool:
        assert pool.submit(lambda: os.write(1, b"from C")).result() == (6, 1)
        pid, count = pool.submit(os.getpid).result()
        assert count == 2
        with pytest.raises(Pruned) as caught:
            pool.submit(lambda: fail(Pruned, "at step", 3)).result()
        assert caught.value.args == ("at step", 3)
        for task, text in [
            (lambda: fail(ValueError, "locked", threading.Lock()), "ValueError: .*locked"),
            (lambda: fail(TwoPartError, "this", "that"), "TwoPartError: this and that"),
            (lambda: threading.Lock(), "cannot pickle"),
        ]:
            with pytest.raises((RuntimeError, TypeError), match=text):
                pool.submit(task).result()
    assert capfd.readouterr() == ("", "from C")
    assert not psutil.pid_exists(pid)


@pytest.mark.slow
def test_a_death_fails_only_its_own_task(tmp_path):
    def outlast_the_death():
        while not (tmp_path / "died").exists():
            threading.Event().wait(0.01)
        return "spared"

    with remote_pool(lambda task: task(), 2, None) as pool:
        running, dying = pool.submit(outlast_the_death), pool.submit(lambda: os._exit(1))
        queued = pool.submit(lambda: "done by a new worker")
        with pytest.raises(WorkerDied, match="memory"):
            dying.result()
        assert queued.result() == "done by a new worker"
        (tmp_path / "died").touch()
        assert running.result() == "spared"


SCRIPT = """
import os, time
from agents.workers import finished, remote_pool

def work(seconds):
    time.sleep(seconds)
    return os.getpid()

with remote_pool(work, 1, None) as pool:
    print(pool.submit(0).result(), flush=True)
    finished([pool.submit(1000)])
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_the_workers_of_a_script_without_a_main_guard_end_with_it(name, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], **pipes) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        assert not worker.net_connections()
        parent.send_signal(getattr(signal, name))
        try:
            parent.communicate(timeout=60)  # The pipes close when the worker has ended too.
        except subprocess.TimeoutExpired:
            parent.kill()
            worker.kill()
            raise
    assert parent.returncode == -getattr(signal, name)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_a_schedulers_signal_to_all_processes_prints_no_traceback(tmp_path):
    (tmp_path / "script.py").write_text(
        "import signal, sys\nsignal.signal(signal.SIGUSR1, lambda *_: sys.exit(3))\n" + SCRIPT
    )
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], **options) as parent:
        parent.stdout.readline()
        os.killpg(parent.pid, signal.SIGUSR1)
        assert parent.communicate(timeout=60)[1] == b""
    assert parent.returncode == 3
