"""The kernels' cache, and the kernels under other compiler settings."""

import os
import pickle
import shutil

import numba
import pytest

from fool_env import Game
from fool_env.engine.dealing import conceal
from fool_env.jit import TRIED_RELEASES
from tests.engine.support import ROOT, run_python

# Two kernels of another package, of which the outer one does not name the engine.
INNER = """
from fool_env.engine.bitboards import rank_of
from fool_env.jit import inline
from mine.constants import BONUS

@inline
def inner(card):
    return rank_of(card) + BONUS
"""
OUTER = """
from fool_env.jit import kernel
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
    for folder in ("fool_env/engine", "fool_env/jit"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=skip)
    shutil.copy(ROOT / "fool_env/arrays.py", tmp_path / "fool_env")
    (tmp_path / "fool_env/__init__.py").touch()
    (tmp_path / "mine").mkdir()
    sources = {"__init__": "", "constants": "BONUS = 100", "inner": INNER, "outer": OUTER}
    for name, source in sources.items():
        (tmp_path / f"mine/{name}.py").write_text(source)
    return tmp_path


def call(install, first="", **options):
    """The kernel's result, and whether it came from the cache."""
    options = {"NUMBA_CACHE_DIR": None, "NUMBA_BOUNDSCHECK": None} | options
    result, hits = run_python("-B", "-c", first + CALL, cwd=install, **options).split()
    return int(result), hits == "1"


def call_on_terminal(install, **options):
    """The same, and what the terminal showed."""
    terminal = "import sys; sys.stderr.isatty = lambda: True; "
    with (install / "screen").open("w") as screen:
        result = call(install, first=terminal, stderr=screen, **options)
    return *result, (install / "screen").read_text().strip()


def edit(path, old, new):
    """Keep the file's size and time, as an upgrade from a reproducible wheel may."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.slow
def test_the_cache_is_used_until_a_callee_or_a_constant_changes(install):
    message = "round-fool: compiling kernels for this machine, once..."
    assert call_on_terminal(install) == (101, False, message)
    assert call_on_terminal(install) == (101, True, "")
    edit(install / "mine/constants.py", "100", "200")
    assert call(install) == (201, False)
    edit(install / "fool_env/engine/bitboards.py", "return card - ", "return card + ")
    assert call(install) == (227, False)


@pytest.mark.slow
def test_a_cut_off_cache_is_rebuilt_and_a_pipe_gets_no_message(install):
    with (install / "errors").open("w") as errors:
        assert call(install, stderr=errors) == (101, False)
    assert not (install / "errors").read_text()
    for path in install.rglob("*.nbc"):
        path.write_bytes(path.read_bytes()[:50])
    assert call(install) == (101, False)
    assert call(install) == (101, True)


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="on Windows, no variable moves the user's cache")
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


FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048)); "


@pytest.mark.slow
def test_a_full_disk_does_not_bring_old_code_back(install):
    pytest.importorskip("resource")
    assert call(install) == (101, False)
    edit(install / "mine/constants.py", "100", "200")
    assert call(install, first=FULL_DISK) == (201, False)
    assert call(install) == (201, False)
    assert [path.suffix for path in (install / "mine/__pycache__").iterdir()] == [".nbc"]


@pytest.mark.slow
def test_processors_that_share_a_folder_never_load_each_others_code(install):
    assert call(install) == (101, False)
    (ours,) = install.rglob("*.nbc")
    assert call(install, NUMBA_CPU_NAME="generic") == (101, False)
    assert call(install) == (101, True)
    (theirs,) = set(install.rglob("*.nbc")) - {ours}
    shutil.copy(theirs, ours)
    assert call(install) == (101, False)


@pytest.mark.slow
def test_the_cache_follows_the_loaded_code_and_not_its_file(install):
    (install / "mine/inner.py").write_text(
        INNER.replace("from mine.constants import BONUS", "from . import constants").replace(
            "+ BONUS", "+ constants.BONUS"
        )
    )
    assert call(install) == (101, False)
    assert call(install, first="import mine.constants as c; c.BONUS = 7; ") == (8, False)
    assert call(install) == (101, False)


@pytest.mark.slow
def test_a_constant_that_changes_after_a_first_use_poisons_no_entry(install):
    assert call(install, first="import mine.inner as m; m.inner(1); m.BONUS = 7; ") == (8, False)
    assert call(install) == (101, False)


def test_a_kernel_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(conceal)) is conceal


@pytest.mark.slow
def test_a_kernel_from_the_cache_brings_the_shared_kernel_that_it_calls(install):
    edit(install / "mine/inner.py", "inline", "shared")
    assert [call(install), call(install)] == [(101, False), (101, True)]
    next(install.rglob("inner*.nbc")).unlink()
    assert call(install) == (101, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        "numba.version_info = numba.version_info._replace(short=(0, 99))",
        "del numba.core.compiler.CompileResult._rebuild",
    ],
)
def test_an_unknown_numba_compiles_without_a_cache(install, change):
    with (install / "errors").open("w") as errors:
        assert call(install, first=f"import numba; {change}; ", stderr=errors) == (101, False)
    assert "in every process" in (install / "errors").read_text()
    assert not list(install.rglob("*.nbc"))


def test_the_cap_on_numba_is_the_releases_that_were_tried():
    first, last = TRIED_RELEASES
    assert f'"numba>=0.{first[1]},<0.{last[1] + 1}"' in (ROOT / "pyproject.toml").read_text()


def test_a_users_own_numba_function_can_call_a_kernel():
    state = Game(seed=0)._state
    ours, theirs = state.copy(), state.copy()
    conceal(state, 0, ours)
    numba.njit(lambda state, out: conceal(state, 0, out))(state, theirs)
    assert ours.tolist() == theirs.tolist() != state.tolist()


@pytest.mark.slow
def test_games_are_played_with_numbas_compiler_turned_off(tmp_path):
    code = "import fool_env; g = fool_env.Game(seed=1); print(g.view(0).observation().tolist())"
    printed = run_python("-c", code, NUMBA_DISABLE_JIT=1, NUMBA_CACHE_DIR=tmp_path)
    assert printed.strip() == str(Game(seed=1).view(0).observation().tolist())


EVERY_FINGERPRINT = """
import gc, agents.players.search, fool_env
from fool_env.jit.compiler import Kernel
from fool_env.jit.hashing import fingerprint

def fingerprints():
    found = [one for one in gc.get_objects() if type(one) in (Kernel, *Kernel.__subclasses__())]
    return sorted(fingerprint(one.py_func) for one in found)

before = fingerprints()
fool_env.Game().view(0).observation()
assert fingerprints() == before
print(*before)
"""


@pytest.mark.slow
def test_every_kernel_has_one_fingerprint_in_all_processes(tmp_path):
    cold = run_python("-c", EVERY_FINGERPRINT, PYTHONHASHSEED=1, NUMBA_CACHE_DIR=tmp_path)
    assert cold == run_python("-c", EVERY_FINGERPRINT, PYTHONHASHSEED=2)
    assert len(cold.split()) > 100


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


@pytest.mark.slow
def test_all_kernels_pass_their_tests_with_bounds_checks_on_a_generic_processor(tmp_path):
    settings = {
        "NUMBA_BOUNDSCHECK": 1,
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_OPT": 1,  # It compiles faster.
        "NUMBA_CACHE_DIR": tmp_path,
    }
    files = [f"tests/engine/test_{name}.py" for name in ("rules", "game", "views")]
    files += [f"tests/envs/test_{name}.py" for name in ("batch", "vector")]
    files += [f"tests/players/test_{name}.py" for name in ("baselines", "extremes")]
    options = "-q", "-p", "no:cacheprovider", "-m", "not slow"
    assert " passed" in run_python("-m", "pytest", *options, *files, **settings)
    run_python("-c", OUT_OF_BOUNDS, **settings)  # The settings were really in force.
    checked = {path.name.partition("-")[0] for path in tmp_path.rglob("*.nbc")}
    searches = {"bouts._grow", "tree.try_actions", "rollouts._try_captures"}
    assert {"prover._run_slice", "rollouts.roll_out_each", *searches} < checked
