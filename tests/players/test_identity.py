"""A player is known by its content."""

import shutil
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import agents
from agents.players.greedy import greedy_policy
from agents.players.identity import fingerprint
from fool_env import Game, Rules, raw_env

MODEL = Path(__file__).parents[1] / "data" / "run_v1"
BOT = """
from parts import choice

class Bot:
    def __init__(self, level=0):
        pass

    def act(self, view):
        return view.legal_actions()[choice.INDEX]
"""
NOTEBOOK = """
LIMITS = [{}]
def pick(legal):
    return legal[{}]
class Bot:
    def act(self, view):
        return pick(view.legal_actions()[: LIMITS[0]])
"""


def known(spec):
    return fingerprint(agents.make(spec), Rules(), spec)


def test_shipped_players_differ_by_kind_and_settings_but_not_by_seed():
    names = "random greedy heuristic montecarlo ppo ppo:sample=true search search:simulations=9"
    assert len(set(map(known, names.split()))) == 8
    assert known("search:seed=1") == known("search:seconds=0.1")


def test_a_model_is_known_by_its_weights(tmp_path):
    shutil.copytree(MODEL, tmp_path / "moved")
    assert known(tmp_path / "moved") == known(f"model:path={MODEL},any_rules=true") != known("ppo")


def test_a_class_is_known_by_its_source_its_imports_and_its_settings(tmp_path):
    def bot(folder, index, source=BOT, settings=""):
        (tmp_path / folder / "parts").mkdir(parents=True)
        (tmp_path / folder / "parts" / "choice.py").write_text(f"INDEX = {index}")
        (tmp_path / folder / f"{folder}.py").write_text(source)
        spec = f"{tmp_path / folder / folder}.py:Bot{settings}"
        return known(spec)

    first = bot("a", 0)
    assert bot("b", 0, "# Moved.\n" + BOT) == first
    edits = bot("c", -1), bot("d", 0, BOT.replace("[c", "[-c")), bot("e", 0, settings=":level=1")
    assert len({first, *edits}) == 4


def test_a_notebooks_class_is_known_by_the_code_and_constants_that_it_uses():
    def bot(limit, index, rest=""):
        names = {"__name__": "__main__"}
        exec(rest + NOTEBOOK.format(limit, index), names)
        return known(names["Bot"]())

    assert bot(3, 0) == bot(3, 0, "resume = True\n")
    assert len({bot(3, 0), bot(4, 0), bot(3, -1)}) == 3


def test_a_function_is_known_by_its_code_and_what_it_holds():
    def linear(weights):
        return lambda observation, mask: (weights * mask).argmax()

    def nth(observation, mask, n):
        return np.flatnonzero(mask)[n]

    def functions():
        yield from (lambda _, mask: mask.argmax(), lambda _, mask: np.flatnonzero(mask)[-1])
        yield from (linear(np.ones(53)), linear(np.arange(1.0, 54)))
        yield from (partial(nth, n=0), partial(nth, n=-1))

    first, again = ([known(agents.from_function(f)) for f in functions()] for _ in range(2))
    assert first == again
    assert len(set(first)) == 6


def test_what_a_player_notes_as_it_plays_does_not_count():
    class Noting:
        def __init__(self, index):
            self.index, self.views, self.moves, self.rng = index, [], 0, np.random.default_rng()

        def act(self, view):
            self.views.append(view)
            self.moves += 1
            return view.legal_actions()[self.index]

    player, game = Noting(0), Game(seed=0)
    player.act(game.view(game.current_player))
    assert known(player) == known(Noting(0)) != known(Noting(-1))


def test_a_model_in_memory_is_known_by_its_weights():
    ppo = pytest.importorskip("sb3_contrib").MaskablePPO
    models = (ppo("MlpPolicy", agents.make_sb3_env(1), seed=seed) for seed in (0, 0, 1))
    first, same, other = (known(agents.from_model(model)) for model in models)
    assert first == same != other


def test_an_attribute_that_only_the_constructor_stores_is_a_setting():
    class Tally:
        def __init__(self):
            self.moves = 0

    class Bot:
        def __init__(self, last=False, depth=1, **keywords):
            self.index, self.max_depth, self.options = -1 if last else 0, depth, keywords
            self.tally = Tally()

        def act(self, view):
            self.tally.moves += 1

    played = Bot()
    played.act(None)
    assert known(played) == known(Bot())
    assert len({known(bot) for bot in (Bot(), Bot(last=True), Bot(depth=2), Bot(width=2))}) == 4


def test_our_private_names_do_not_count(monkeypatch):
    before, player = known("greedy"), agents.make("search")
    monkeypatch.setattr(greedy_policy.py_func, "__qualname__", "renamed")
    player._table = np.ones(3)
    assert (known("greedy"), known(player)) == (before, known("search"))


def test_of_parsed_arguments_those_count_that_the_player_reads():
    def with_arguments(**values):
        arguments = Namespace(**values)
        return known(agents.from_function(lambda seen, mask: mask.nonzero()[0][arguments.index]))

    assert with_arguments(index=0, deals=5) == with_arguments(index=0, deals=9)
    assert with_arguments(index=0, deals=5) != with_arguments(index=-1, deals=5)


def test_an_environment_that_a_player_holds_counts_as_in_stored_runs():
    assert fingerprint(raw_env(deck=52), Rules()).startswith("7628beaece8e6b05")
    assert fingerprint(raw_env(deck=52), Rules()) != fingerprint(raw_env(), Rules())


def test_search_is_known_by_its_model():
    other = MODEL.with_name("model_mlp_v1")
    assert (
        len({known("search"), known(f"search:model={MODEL}"), known(f"search:model={other}")}) == 3
    )
