"""The kernels' cache, and the kernels under other compiler settings."""

import ast
import os
import shutil
from contextlib import suppress

import pytest

from tests.engine.support import ROOT, run_python

# Two kernels of another package, of which the outer one does not name the engine.
INNER = """
from fool_env.engine.bitboards import rank_of
from fool_env.engine.jit import inline
from mine.constants import BONUS

@inline
def inner(card):
    return rank_of(card) + BONUS
"""
OUTER = """
from fool_env.engine.jit import kernel
from mine.inner import inner

@kernel
def outer(card):
    return inner(card)
"""
CALL = "from mine.outer import outer; print(outer(14), sum(outer.stats.cache_hits.values()))"


@pytest.fixture
def install(tmp_path):
    """A copy of the engine that a test may edit, without the environments' slow imports."""
    skip = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "fool_env/engine", tmp_path / "fool_env/engine", ignore=skip)
    (tmp_path / "fool_env/__init__.py").touch()
    (tmp_path / "mine").mkdir()
    sources = {"__init__": "", "constants": "BONUS = 100", "inner": INNER, "outer": OUTER}
    for name, source in sources.items():
        (tmp_path / f"mine/{name}.py").write_text(source)
    return tmp_path


def call(install, **options):
    """The kernel's result, and whether it came from the cache."""
    options = {"NUMBA_CACHE_DIR": None, "NUMBA_BOUNDSCHECK": None} | options
    result, hits = run_python("-B", "-c", CALL, cwd=install, **options).split()
    return int(result), hits == "1"


def call_on_terminal(install, **options):
    """The same, and what the terminal showed."""
    screen, terminal = pytest.importorskip("pty").openpty()
    result, text = call(install, stderr=terminal, **options), b""
    os.set_blocking(screen, False)
    with suppress(BlockingIOError):
        text = os.read(screen, 10_000)
    os.close(terminal)
    os.close(screen)
    return *result, text.decode().strip()


def edit(path, old, new):
    """Keep the file's size and time, as an upgrade from a reproducible wheel may."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_the_cache_is_used_until_a_callee_or_a_constant_changes(install):
    message = "round-fool: compiling kernels for this machine, once..."
    assert call_on_terminal(install) == (101, False, message)
    assert call_on_terminal(install) == (101, True, "")
    edit(install / "mine/constants.py", "100", "200")
    assert call(install) == (201, False)
    edit(install / "fool_env/engine/bitboards.py", "return card - (", "return card + (")
    assert call(install) == (227, False)


def test_a_cut_off_cache_is_rebuilt_and_a_pipe_gets_no_message(install):
    with (install / "errors").open("w") as errors:
        assert call(install, stderr=errors) == (101, False)
    assert not (install / "errors").read_text()
    for path in install.rglob("*.nb[ic]"):
        path.write_bytes(path.read_bytes()[: 0 if "outer" in path.name else 50])
    assert call(install) == (101, False)
    assert call(install) == (101, True)


def test_a_read_only_install_caches_elsewhere_or_not_at_all(install):
    # A file in the folder's place stops even the superuser.
    for blocked in ("fool_env/engine/__pycache__", "mine/__pycache__", "nowhere"):
        (install / blocked).touch()
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], install / "home")
    assert call(install, **home) == (101, False)
    assert call(install, **home) == (101, True)
    *result, text = call_on_terminal(install, **dict.fromkeys(home, install / "nowhere"))
    assert result == [101, False]
    assert "set NUMBA_CACHE_DIR" in text


def test_files_with_kernels_import_in_the_way_that_the_cache_can_follow():
    packages = ("fool_env", "agents")
    paths = [path for package in packages for path in (ROOT / package).rglob("*.py")]
    paths = [path for path in paths if b"from fool_env.engine.jit import" in path.read_bytes()]
    assert len(paths) > 10
    for path in paths:
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.Import):
                assert not any(name.name.startswith(packages) for name in node.names), path
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, path
                folder = ROOT / node.module.replace(".", "/")
                assert not any((folder / f"{name.name}.py").exists() for name in node.names), path


OUT_OF_BOUNDS = """
import numpy as np, pytest
from fool_env import Game
from fool_env.observation import write_both
from numba.core.registry import cpu_target

with pytest.raises(IndexError):
    write_both(Game()._state, 0, np.empty(100, np.int8), np.empty(53, np.int8))
assert write_both.stats.cache_hits
assert "+bmi2" not in cpu_target.target_context.codegen().magic_tuple()[2]
"""


def test_the_engines_tests_pass_with_bounds_checks_on_a_generic_processor(tmp_path):
    settings = {"NUMBA_BOUNDSCHECK": 1, "NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": tmp_path}
    files = [f"tests/engine/test_{name}.py" for name in ("rules", "game", "views")]
    files += [f"tests/envs/test_{name}.py" for name in ("batch", "vector", "v0")]
    files += ["tests/players/test_baselines.py"]
    printed = run_python("-m", "pytest", "-q", "-p", "no:cacheprovider", *files, **settings)
    assert " passed" in printed
    run_python("-c", OUT_OF_BOUNDS, **settings)  # Both settings were really in force.
