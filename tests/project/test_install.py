"""Install into a clean virtual environment outside the checkout, and use it from there."""

import json
import re
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """The tracked files as they stand: as a repository, and as a wheel built from their sdist."""
    clone, built = tmp_path_factory.mktemp("clone"), tmp_path_factory.mktemp("built")
    for name in run("git", "ls-files", cwd=ROOT).splitlines():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, clone / name)
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for step in (("init",), ("add", "."), ("commit", "--message", "Copy")):
        run(*git, *step, cwd=clone)
    run(sys.executable, "-m", "build", "--outdir", built, cwd=clone)
    return {
        "wheel": next(built.glob("*.whl")),
        "git": f"git+{clone.as_uri()}",
    }


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """One environment for all, since the dependencies are the same and take long to install."""
    home = tmp_path_factory.mktemp("home")
    venv.create(home / "env", with_pip=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUMBA_CACHE_DIR", str(home / "kernels"))
        patch.delenv("PYTHONPATH", raising=False)
        yield home
    shutil.rmtree(home)


def pip(home, *arguments):
    return run(sys.executable, "-m", "pip", "--python", home / "env", *arguments, cwd=home)


def install(home, *requirements):
    pip(home, "uninstall", "--yes", "round-fool")
    pip(home, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", *requirements)


def test_the_wheel_has_types_networks_and_pages(sources):
    names = set(zipfile.ZipFile(sources["wheel"]).namelist())
    tracked = set(run("git", "ls-files", "fool_env", "agents", cwd=ROOT).splitlines())
    assert tracked <= names
    assert {"fool_env/py.typed", "agents/py.typed"} <= names
    assert sum(name.endswith(".safetensors") for name in names) == 7  # with the puzzles
    assert "agents/network/trained/master.npz" in names


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_base_install_plays_ppo_without_pytorch(home, sources, source):
    install(home, sources[source])
    assert "torch" not in pip(home, "list")
    fool = home / "env/bin/fool"
    result = json.loads(run(fool, "arena", "ppo", "greedy", "--deals", 100, "--json", cwd=home))
    assert result["standings"][0]["entrant"] == "ppo"
    refused = subprocess.run([fool, "train"], cwd=home, capture_output=True, text=True)
    assert refused.returncode == 2
    assert "round-fool[train]" in refused.stderr


def test_with_the_train_extra_it_trains(home, sources):
    # The same build of PyTorch as here, from where the Makefile would take it.
    run("make", "-C", ROOT, "--silent", f"VENV={home / 'env'}", home / "env/.torch", cwd=home)
    install(home, f"{sources['wheel']}[train]")
    flags = "--steps", 1, "--evaluation-games", 20
    assert "heuristic" in run(home / "env/bin/fool", "train", *flags, cwd=home)
    assert (home / "runs/run-1/model.safetensors").exists()


def test_the_oldest_pettingzoo_passes_its_own_tests(home, sources):
    install(home, sources["wheel"])
    floor = re.search(r'"pettingzoo>=([\d.]+)', (ROOT / "pyproject.toml").read_text())[1]
    pip(home, "install", "--no-compile", f"pettingzoo=={floor}", "pytest")
    script = (
        "import fool_env; from pettingzoo.test import api_test, parallel_api_test; "
        "api_test(fool_env.env(players=3), 200); parallel_api_test(fool_env.parallel_env(), 200)"
    )
    assert "Passed API test" in run(home / "env/bin/python", "-c", script, cwd=home)
