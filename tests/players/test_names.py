"""From a name, settings, a path or `module:Class` to a player."""

import sys
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agents
from fool_env import Game, InputError
from fool_env.players import names as specs
from fool_env.players.names import is_harmless
from tests.engine.support import play_out

BOTS = """
class Bot:
    def __init__(self, seed=None, depth=1, name=None):
        self.settings = seed, depth, name

    def act(self, view):
        return view.legal_actions()[0]

class Needy(Bot):
    def __init__(self, weights): ...

class Idle: ...

number = 3
"""


@pytest.fixture(scope="module", autouse=True)
def own_modules(tmp_path_factory):
    """A working folder with a few modules, which are the only ones that a spec can import."""
    folder = tmp_path_factory.mktemp("bots")
    sources = {"my_bots": BOTS, "my_broken": "1 / 0", "my_script": "raise SystemExit(3)"}
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source)
    find = specs._users_class

    def confined(module, name):
        if module.removesuffix(".py") not in (*sources, "my_missing"):
            raise InputError("not a module of this test")
        return find(module, name)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(sys, "path", sys.path.copy())
        patch.setattr(specs, "_users_class", confined)
        yield folder
    sys.modules.pop("my_bots", None)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("my_bots:Bot", (7, 1, None)),
        ("my_bots.py:Bot:depth=0.5", (7, 0.5, None)),
        ("my_bots:Bot: seed = 3, depth=True, name=a:b=c,", (3, True, "a:b=c")),
        ("my_bots:Bot:seed=none", (None, 1, None)),
    ],
)
def test_a_class_gets_its_settings_and_the_seed(spec, expected):
    assert agents.make(spec, seed=7).settings == expected


def test_an_object_that_acts_is_a_player():
    player = agents.make("greedy")
    assert agents.make(player) is player


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("gredy", "unknown player 'gredy'; did you mean 'greedy'"),
        ("Greedy:seed=1", "did you mean 'greedy'"),
        ("", "choose from .*greedy"),
        ("random:sed=1", "did you mean 'seed'"),
        ("random:seed", "name=value"),
        ("random:seed=1,seed=2", "twice"),
        ("random:seed=-1", "seed must be"),
        ("runs/missing", "no saved model at runs/missing"),
        (r"C:\runs\typo", "no saved model at C:"),
        ("C:/runs/typo", "no saved model at C:"),
        ("gredy:path=runs/a", "unknown player 'gredy'"),
        (Path("greedy"), "no saved model at greedy"),
        ("my_missing:Bot", "cannot load 'my_missing'"),
        ("my_missing.py:Bot", "cannot load 'my_missing.py'"),
        ("my_broken:Bot", "ZeroDivisionError"),
        ("my_script.py:Bot", "SystemExit"),
        ("my_bots:Bott", "did you mean 'Bot'"),
        ("my_bots:Needy", "weights"),
        ("my_bots:Idle", "no method act"),
        ("my_bots:Idle:x=1", "it has none"),
        ("my_bots:number", "not a class of players"),
        pytest.param("x" * 5000, "at most 4096", id="long"),
        (None, "not a player"),
        (dict, "is a class"),
    ],
)
def test_a_bad_spec_names_its_cause(spec, reason):
    with pytest.raises(InputError, match=reason):
        agents.make(spec)


def test_other_packages_add_players_and_a_broken_one_is_named(monkeypatch, own_modules):
    targets = {"theirs": "my_bots:Bot", "broken": "my_missing:Bot"}
    points = {name: EntryPoint(name, to, specs.ENTRY_POINTS) for name, to in targets.items()}
    monkeypatch.setattr(specs, "_registered", lambda: points)
    monkeypatch.syspath_prepend(own_modules)
    assert agents.make("theirs:depth=2").settings == (None, 2, None)
    with pytest.raises(InputError, match="cannot load the player 'broken' from my_missing:Bot"):
        agents.make("broken")


def test_a_player_acts_only_on_a_view_whose_turn_it_is():
    game, player = Game(seed=0), agents.make("greedy")
    for table, reason in [
        (game, "acts on a view"),
        (game.view(1 - game.current_player), "is to act"),
        (play_out(game.clone()).view(0), "the game is over"),
    ]:
        with pytest.raises(InputError, match=reason):
            player.act(table)


NAMES = st.sampled_from(["random", "greedy", "heuristic", "model", "my_bots:Bot", "my_bots.py:Bot"])
KEYS = st.sampled_from(["seed", "depth", "path", "sample", "self", ""]) | st.text(max_size=3)
VALUES = (
    st.sampled_from(["true", "none", "nan", "-inf", "1e999", "9" * 2000, "\0", "my_bots.py"])
    | st.integers().map(str)
    | st.text("abc=,: 1-", max_size=5)
)
SETTINGS = st.lists(st.builds("{}={}".format, KEYS, VALUES), max_size=3).map(",".join)
NOISE = st.text(st.characters(exclude_characters="/\\"), max_size=12)


@settings(max_examples=300)
@given(st.builds("{}:{}".format, NAMES | NOISE, SETTINGS | NOISE) | NOISE)
def test_any_spec_gives_a_player_or_our_error(spec):
    try:
        player = agents.make(spec)
    except InputError:
        return
    game = Game(seed=1)
    assert player.act(game.view(game.current_player)) in game.legal_actions()


@pytest.mark.parametrize("settings", ["path=m,network=a.py:N", ",network=a.py:N", " network = a:N"])
def test_a_model_with_a_class_of_the_users_is_not_harmless(settings):
    assert is_harmless("model:path=m")
    assert not is_harmless(f"model:{settings}")
