"""A worker's failure is told by its true cause."""

import os
import subprocess
import sys
import threading

import pytest

from agents.workers import Remote, WorkerDied


class TwoPartError(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def work(task):
    if task == "die":
        os._exit(1)
    if task == "lock":
        raise ValueError("locked", threading.Lock())
    if task == "parts":
        raise TwoPartError("this", "that")
    return threading.Lock()


def test_what_cannot_be_pickled_comes_as_text_and_a_death_at_work_blames_no_script():
    remote = Remote(work)
    try:
        for task, text in (("lock", "locked"), ("parts", "this and that"), ("", "cannot pickle")):
            with pytest.raises((RuntimeError, TypeError), match=text):
                remote(task)
        with pytest.raises(WorkerDied, match="memory"):
            remote("die")
    finally:
        remote.kill()
        remote.join()


def test_a_script_without_a_guard_gets_the_hint(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("from agents.workers import Remote\nRemote(abs)(1)\n")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert "__main__" in done.stderr.splitlines()[-1]
