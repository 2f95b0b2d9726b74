"""The `fool` command as a whole."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FOOL = Path(sys.executable).with_name("fool")


def fool(*arguments, **variables):
    return subprocess.run(
        [FOOL, *arguments], capture_output=True, text=True, env=os.environ | variables
    )


@pytest.mark.parametrize("file", ["agents/__init__.py", "agents.py"])
def test_it_tells_when_another_package_has_the_name_agents(tmp_path, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("raise SystemExit('the other package ran')")
    done = fool("arena", "greedy", "random", PYTHONPATH=str(tmp_path))
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert str(tmp_path / file) in line
    assert "virtual environment" in line


def test_a_misspelt_command_gets_the_nearest_one():
    done = fool("analyze")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "fool: error: unknown command 'analyze'; did you mean 'analyse'?\n"
