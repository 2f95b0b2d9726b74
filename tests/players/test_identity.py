"""A stored run goes on only with the players that it began with."""

import json
import shutil

import numpy as np
import pytest

import agents
from agents.players.identity import difference, identify
from fool_env import InputError, Rules
from tests.arena.support import DATA, Dice, Lowest, Planner, Unrepeatable, quietly

RULES, RNG = Rules(deck=24), np.random.default_rng(0)
BOT = """
import helper
class Bot:
    def __init__(self, table=None): ...
    def act(self, view):
        return view.legal_actions()[helper.PICK]
"""


@pytest.fixture(params=["arena", "checkpoint"])
def change(request, tmp_path):
    """Stores one player, and gives a function that says what differs in another."""

    def in_arena(first):
        def play(spec, **options):
            quietly({"it": spec, "b": "greedy"}, RULES, save=tmp_path / "run.jsonl", **options)

        def compare(second):
            try:
                play(second, deals=12, resume=True)
            except InputError as error:
                return str(error)
            return ""

        play(first, deals=10, overwrite=True)
        return compare

    def in_checkpoint(first):
        stored = json.loads(json.dumps(identify(first, agents.make(first), RULES)))
        return lambda second: difference(stored, second, agents.make(second), RULES)

    return in_arena if request.param == "arena" else in_checkpoint


def bot_in(folder, pick=0, source=BOT):
    folder.mkdir(exist_ok=True)
    (folder / "helper.py").write_text(f"PICK = {pick}\n")
    (folder / "bot.py").write_text(source)
    return f"{folder / 'bot.py'}:Bot"


def test_a_changed_setting_that_no_attribute_shows_is_found_by_the_moves(change):
    config = {"pick": 0}

    class Bot:
        def act(self, view):
            return view.legal_actions()[config["pick"]]

    compare = change(Bot())
    assert not compare(Bot())
    config["pick"] = -1
    assert "other moves" in compare(Bot())


@pytest.mark.parametrize("kind", [Dice, Planner, Unrepeatable])
def test_chance_and_notes_make_no_other_player(change, kind):
    player = kind()
    compare = change(player)
    assert not compare(player)
    assert not compare(kind())


def test_a_player_that_uses_chance_is_told_from_one_that_plays_otherwise(change):
    config = {"pick": 0}

    class Noisy:
        def act(self, view):
            legal = view.legal_actions()
            return (
                np.random.default_rng().choice(legal)
                if np.random.rand() < 0.05
                else legal[config["pick"]]
            )

    compare = change(Noisy())
    config["pick"] = -1
    assert "other moves" in compare(Noisy())


def test_a_noisier_player_is_another(change):
    config = {"noise": 0.05}

    class Noisy:
        def act(self, view):
            legal = view.legal_actions()
            return RNG.choice(legal) if RNG.random() < config["noise"] else legal[0]

    compare = change(Noisy())
    config["noise"] = 1
    assert "other moves" in compare(Noisy())


def test_a_coin_for_each_game_makes_no_other_player(change):
    class Coin:
        def new_game(self):
            self.pick = RNG.choice([0, -1])

        def act(self, view):
            return view.legal_actions()[self.pick]

    assert not change(Coin())(Coin())


def test_a_dict_is_a_setting_but_what_changes_in_play_is_none(change, tmp_path):
    class Bot:
        def __init__(self, config, turn=0, seen=(), log=str(tmp_path / "log")):
            self.config, self.turn, self.seen, self.log = config, turn, list(seen), log

        def act(self, view):
            self.turn += 1
            self.seen.append(view.seat)
            with open(self.log, "a") as file:  # noqa: PTH123
                file.write("a move")
            return view.legal_actions()[0]

    (tmp_path / "log").touch()
    player = Bot({"depth": 1})
    compare = change(player)
    assert not compare(player)
    assert "other content in config" in compare(Bot({"depth": 2}))


def test_files_may_move_and_get_comments_but_not_change(change, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)  # So that what loading adds to the path is undone.
    for name, content in {"a.txt": "1", "b.txt": "1", "c.txt": "2"}.items():
        (tmp_path / name).write_text(content)
    compare = change(f"{bot_in(tmp_path / 'first')}:table={tmp_path / 'a.txt'}")
    moved = bot_in(tmp_path / "moved", source=f"# a comment\n{BOT}")
    assert not compare(f"{moved}:table={tmp_path / 'b.txt'}")
    assert "other content in table" in compare(f"{moved}:table={tmp_path / 'c.txt'}")
    table = f":table={tmp_path / 'a.txt'}"
    assert "its file" in compare(bot_in(tmp_path / "edited", source=f"{BOT}x = 1") + table)
    assert "other moves" in compare(bot_in(tmp_path / "other_helper", pick=-1) + table)


def test_a_model_is_known_by_its_weights(tmp_path):
    def made(path):
        return str(path), agents.make(path), Rules()

    stored = identify(*made(DATA / "run_v1"))
    assert not difference(stored, *made(shutil.copytree(DATA / "run_v1", tmp_path / "moved")))
    assert difference(stored, *made(DATA / "model_mlp_v1")) == "other weights"


def test_shipped_players_differ_by_name_and_settings(change):
    compare = change("ppo")
    assert not compare("ppo")
    assert "sample=False, not True" in compare("ppo:sample=true")
    assert all(map(compare, ["heuristic", "random", Lowest()]))


def test_search_is_recorded_with_the_weights_that_it_plays():
    result = quietly(["search:simulations=1", "ppo"], Rules(deck=16), deals=1)
    search, ppo = (entrant["weights"] for entrant in json.loads(result.to_json())["entrants"])
    assert search not in (None, ppo)


def test_two_files_each_import_their_own_helper(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    first, last = bot_in(tmp_path / "first"), bot_in(tmp_path / "last", pick=-1)
    result = quietly({"first": first, "last": last}, RULES, deals=3)
    expected = quietly({"first": Lowest(), "last": last}, RULES, deals=3)
    assert result.games()["moves"].tolist() == expected.games()["moves"].tolist()
    assert len(set(result.games()["moves"][:2])) == 2  # Equal players would play equal games.
    late = "class Bot:\n    def act(self, view):\n        import helper\n"
    with pytest.raises(InputError, match="`act` imports helper as it runs"):
        agents.make(bot_in(tmp_path / "late", source=late))
