"""What users of OpenSpiel meet first: the public names, the manual and the example."""

import subprocess
import sys

import pytest

from tests.project.test_docstrings import module_gaps
from tests.project.test_public_names import describe
from tests.test_docs import ROOT, SPIEL_PAGE, run_page

pytestmark = pytest.mark.libraries
spiel = pytest.importorskip("fool_env.spiel", exc_type=ImportError)


def test_the_public_names_and_signatures_are_the_pinned_ones():
    lines = {line for name in spiel.__all__ for line in describe(name, getattr(spiel, name))}
    assert sorted(lines) == [
        "RolloutEvaluator(n_rollouts=1, seed=None)",
        "RolloutEvaluator.evaluate(state)",
        "SpielPlayer(agent, game, seed=None)",
        "SpielPlayer.act(view)",
        "SpielPlayer.check_rules(rules)",
        "SpielPlayer.reseed(seed)",
        "load_game(source=None, *, perfect_recall=True)",
        "to_game(state, seed=None)",
        "to_state(game, *, perfect_recall=True)",
    ]


def test_every_public_name_is_explained():
    assert list(module_gaps(spiel)) == []


def test_the_examples_of_the_manual_run(tmp_path, monkeypatch):
    run_page(SPIEL_PAGE, tmp_path, monkeypatch)


@pytest.mark.slow
def test_nfsp_trains_and_enters_the_arena():
    command = [sys.executable, ROOT / "examples/nfsp.py", "--episodes=40", "--games=10"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("Fool rate against random: ")
