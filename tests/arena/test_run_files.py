"""Nothing is lost, and a bad file is named."""

import errno
import json
import os
import shutil
from contextlib import ExitStack, suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agents.arena import Comparison, Sprt, runfile
from agents.network.model import tensor_bytes
from agents.players.greedy import Greedy, greedy_policy
from fool_env import InputError, Rules
from tests.arena.support import DATA, Dice, Fuse, Lowest, quietly, untimed

PAIR = ["greedy", "random"]
SAVED = DATA / "arena_run_v1.jsonl"


class Weighted(Greedy):
    def __init__(self):
        super().__init__()
        self.weights = np.zeros(3, np.float32)

    def policy(self, rules):
        return greedy_policy, self.weights


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run.jsonl"


def test_an_interrupted_run_goes_on_from_its_finished_deals(run):
    with pytest.raises(KeyboardInterrupt):
        quietly([Fuse(500), "random"], deals=40, save=run)
    kept, before = Comparison.load(run).deals, run.read_bytes()
    assert 0 < kept < 40
    resumed = quietly([Fuse(), "random"], deals=40, save=run, resume=True)
    assert untimed(resumed) == untimed(quietly([Fuse(), "random"], deals=40))
    assert run.read_bytes().startswith(before)
    assert untimed(quietly([Fuse(), "random"], deals=40, save=run, resume=True)) == untimed(resumed)
    assert quietly([Fuse(), "random"], deals=7, save=run, resume=True).deals == 7
    assert [path.name for path in run.parent.iterdir()] == [run.name]


def test_a_run_killed_at_any_byte_can_be_resumed(run):
    expected = untimed(quietly(PAIR, deals=30, save=run))
    whole = run.read_bytes()
    for size in range(whole.index(b"\n") + 1, len(whole), 397):
        run.write_bytes(whole[:size])
        quietly(PAIR, deals=30, save=run, resume=True)
        assert untimed(Comparison.load(run)) == expected


def test_a_sequential_test_resumes_to_the_same_verdict(run):
    options = {"sprt": Sprt(5), "save": run}
    assert quietly(PAIR, deals=25, **options).sprt["verdict"] == "undecided"
    expected = untimed(quietly(PAIR, sprt=Sprt(5)))
    assert untimed(quietly(PAIR, resume=True, **options)) == expected
    assert untimed(Comparison.load(run)) == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rules": Rules(deck=52)}, "deck=36, not 52"),
        ({"seed": 1}, "seed=0, not 1"),
        ({"series": 2}, "series=1, not 2"),
        ({"entrants": ["random", "greedy"]}, "entrants="),
        ({"entrants": {"greedy": "heuristic", "random": "random"}}, "another greedy"),
    ],
)
def test_another_run_cannot_be_resumed(run, change, message):
    quietly(PAIR, deals=2, save=run)
    before = run.read_bytes()
    with pytest.raises(InputError, match=message):
        quietly(**{"entrants": PAIR} | change, save=run, resume=True)
    assert run.read_bytes() == before


def test_a_network_that_has_changed_cannot_be_resumed(run):
    player = Weighted()
    quietly([player, "random"], deals=2, save=run)
    player.weights[0] += 1
    with pytest.raises(InputError, match="Weighted, which had other weights"):
        quietly([player, "random"], save=run, resume=True)


BOT = "import {0}\nclass Bot:\n    def act(self, view): return view.legal_actions()[{0}.INDEX]\n"


def test_a_player_may_move_but_not_change(run, tmp_path):
    def entrants(folder, index):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "bot.py").write_text(BOT.format("bot_choice"))
        (tmp_path / folder / "bot_choice.py").write_text(f"INDEX = {index}")
        shutil.copytree(DATA / "run_v1", tmp_path / folder / "model")
        return [f"{tmp_path / folder / 'bot.py'}:Bot", tmp_path / folder / "model"]

    quietly(entrants("first", 0), deals=2, save=run)
    moved = entrants("moved", 0)
    assert quietly(moved, deals=4, save=run, resume=True).deals == 4
    (tmp_path / "moved" / "bot_choice.py").write_text("INDEX = -1")
    with pytest.raises(InputError, match=r"another .*bot.py:Bot, which made other moves"):
        quietly(moved, deals=6, save=run, resume=True)
    assert Comparison.load(run).deals == 4


WEIGHTED_BOT = """
from pathlib import Path
class Bot:
    def __init__(self, weights):
        self.file, self.home, self.log = Path(weights), Path(__file__).parent, "bot.log"
    def act(self, view):
        Path(self.log).touch()
        return view.legal_actions()[int(self.file.read_text())]
"""


def test_a_file_that_a_setting_names_may_move_but_not_change(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "bot.py").write_text(WEIGHTED_BOT)
    (tmp_path / "a" / "w").write_text("0")
    quietly(["a/bot.py:Bot:weights=a/w", "greedy"], deals=1, save=run)
    (tmp_path / "a").rename("b")
    moved = ["b/bot.py:Bot:weights=b/w", "greedy"]
    assert quietly(moved, deals=2, save=run, resume=True).deals == 2
    (tmp_path / "b" / "w").write_text("-1")
    with pytest.raises(InputError, match="cannot resume"):
        quietly(moved, deals=3, save=run, resume=True)


NET = """
import torch
class Net(torch.nn.Module):
    def __init__(self, rules, sign=1):
        super().__init__()
        self.factor, self.bias = sign, torch.nn.Parameter(torch.arange(54.0))
    def forward(self, observations, masks):
        return self.factor * self.bias[:53] + 0 * masks, self.bias[53] * torch.ones(len(masks))
"""


def test_a_model_of_a_users_class_may_move(run, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DATA / "run_module_v2", "a")
    (tmp_path / "a" / "net.py").write_text(NET)
    (tmp_path / "a" / "model.safetensors").write_bytes(
        tensor_bytes({"bias": np.arange(54, dtype=np.float32)})
    )
    quietly(["model:path=a,network=a/net.py:Net", "greedy"], deals=1, save=run)
    (tmp_path / "a").rename("b")
    moved = "model:path=b,network=b/net.py:Net"
    assert quietly([moved, "greedy"], deals=2, save=run, resume=True).deals == 2
    with pytest.raises(InputError, match="cannot resume"):
        quietly([f"{moved}:sign=-1", "greedy"], deals=3, save=run, resume=True)


def test_an_object_resumes_whatever_its_own_run_has_changed_in_it(run):
    class Scoring:
        def __init__(self):
            self.weights, self.scores = np.arange(1.0, 54), np.zeros(53)

        def act(self, view):
            return np.multiply(self.weights, view.action_mask(), out=self.scores).argmax()

    player = Scoring()
    for deals in (1, 2, 3):
        assert quietly([player, "greedy"], deals=deals, save=run, resume=deals > 1).deals == deals
    player.weights[:] = player.weights[::-1]
    with pytest.raises(InputError, match="another Scoring"):
        quietly([player, "greedy"], deals=4, save=run, resume=True)


@pytest.fixture
def same_search(monkeypatch):
    """The stored files have the `search` of their releases. All else in them must still fit."""
    differs = runfile.plays_differently

    def but_for_search(entry, *arguments):
        return type(entry.player).__name__ != "Search" and differs(entry, *arguments)

    monkeypatch.setattr(runfile, "plays_differently", but_for_search)


@pytest.mark.parametrize("name", ["fingerprints", "networks"])
def test_stored_runs_go_on(run, name, monkeypatch, same_search):
    shutil.copy(DATA / f"arena_run_v1_{name}.jsonl", run)
    entrants = {one.name: one.spec or Lowest() for one in runfile.read_run(run).plan.entrants}
    monkeypatch.chdir(DATA.parents[1])
    assert quietly(entrants, deals=2, save=run, resume=True).deals == 2


def test_a_run_file_of_release_0_2_goes_on(run, same_search):
    shutil.copy(DATA / "arena_run_v1_search.jsonl", run)
    entrants = {"it": Dice(), "search": "search:simulations=2", "ppo": "ppo"}
    stored = Comparison.load(run).games()
    resumed = quietly(entrants, Rules(deck=20), deals=3, save=run, resume=True).games()
    fresh = quietly(entrants, Rules(deck=20), deals=3).games()
    is_new = fresh["deal"] > stored["deal"].max()
    assert is_new.any()
    for name, column in resumed.items():
        assert column[~is_new].tolist() == stored[name].tolist()
        assert column[is_new].tolist() == fresh[name][is_new].tolist()


def test_games_of_an_older_search_open_but_are_not_mixed_with_new_ones(run):
    shutil.copy(DATA / "arena_run_v1_networks.jsonl", run)
    entrants = {"it": Lowest(), "ppo": "ppo", "search": "search:simulations=2", "random": "random"}
    with pytest.raises(InputError, match="another search, which made other moves"):
        quietly(entrants, save=run, resume=True)
    assert Comparison.load(run).deals == 1
    quietly(PAIR, deals=1, save=run, overwrite=True)
    assert quietly(PAIR, deals=2, save=run, resume=True).deals == 2


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.rstrip(b"\n"),
        lambda text: text.replace(b"\n", b"\n\n") + b" ",
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")[:-1],
    ],
)
def test_an_editors_line_ends_lose_no_deal(run, change):
    quietly(PAIR, deals=6, save=run)
    run.write_bytes(change(run.read_bytes()))
    assert Comparison.load(run).deals == 6
    resumed = quietly(PAIR, deals=9, save=run, resume=True)
    assert untimed(Comparison.load(run)) == untimed(resumed) == untimed(quietly(PAIR, deals=9))


def test_an_old_run_stays_until_there_are_deals_to_replace_it(run):
    quietly(PAIR, deals=3, save=run)
    with pytest.raises(InputError, match="Fuse failed in deal 0"):
        quietly([Fuse(1, KeyError), "random"], save=run, overwrite=True)
    assert quietly(PAIR, deals=2, save=run, resume=True, overwrite=True).deals == 2
    assert quietly(PAIR, deals=2, overwrite=True).deals == 2
    assert Comparison.load(run).deals == 3


def test_a_lock_on_a_file_that_was_just_removed_does_not_count(run, monkeypatch):
    fcntl = pytest.importorskip("fcntl")
    flock = fcntl.flock
    with ExitStack() as first, ExitStack() as third:
        first.enter_context(runfile.reserved(run))

        def overtaken(*arguments):
            monkeypatch.setattr(fcntl, "flock", flock)
            first.close()
            third.enter_context(runfile.reserved(run))
            flock(*arguments)

        monkeypatch.setattr(fcntl, "flock", overtaken)
        with pytest.raises(InputError, match="in use by another run"), runfile.reserved(run):
            pass


def test_a_run_file_is_replaced_only_when_asked(run):
    quietly(PAIR, deals=3, save=run)
    with pytest.raises(InputError, match="resume or to overwrite"):
        quietly(PAIR, deals=2, save=run)
    with pytest.raises(InputError, match="unknown player"):
        quietly(["gredy", "random"], save=run, overwrite=True)
    assert Comparison.load(run).deals == 3
    quietly(PAIR, deals=2, save=run, overwrite=True)
    assert Comparison.load(run).deals == 2


@pytest.mark.parametrize("name", ["folder/../{}", "link"])
def test_two_runs_cannot_share_a_file_even_under_another_name(run, name):
    alias = run.parent / name.format(run.name)
    run.with_name("folder").mkdir()
    if name == "link":
        with suppress(OSError):
            alias.symlink_to(run)
        if not alias.is_symlink():
            pytest.skip("needs symbolic links")

    class Intruder(Lowest):
        refusals = 0

        def act(self, view):
            with pytest.raises(InputError, match="in use by another run"):
                quietly(PAIR, save=alias, overwrite=True)
            self.refusals += 1
            return super().act(view)

    intruder = Intruder()
    quietly([intruder, "greedy"], deals=1, save=run)
    assert intruder.refusals > 0
    assert Comparison.load(run).deals == 1


def test_a_full_disk_is_named_and_the_file_stays_usable(run, monkeypatch):
    quietly(PAIR, deals=5, save=run)

    def half_written(descriptor):
        if (size := os.fstat(descriptor).st_size) > before:
            os.ftruncate(descriptor, (before + size) // 2)
            raise OSError(errno.ENOSPC, "No space left on device")

    before = run.stat().st_size
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", half_written)
        with pytest.raises(InputError, match=r"cannot write .*No space left"):
            quietly(PAIR, deals=9, save=run, resume=True)
    assert Comparison.load(run).deals == 5
    assert quietly(PAIR, deals=9, save=run, resume=True).deals == 9


def edited(line, **changes):
    lines = SAVED.read_text().splitlines()
    lines[line] = json.dumps(json.loads(lines[line]) | changes)
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: "", "cut off"),
        (lambda: SAVED.read_text()[:50], "cut off"),
        (lambda: SAVED.read_text().splitlines(keepends=True)[0], "no finished deal"),
        (lambda: (DATA / "arena_results_v1.json").read_text(), "not a round-fool arena run"),
        (lambda: "[" * 100 + "\n", "nested"),
        (lambda: edited(0, version=2), "newer than this release"),
        (lambda: edited(0, seed=99), "line 2: the moves do not fit"),
        (lambda: edited(0, entrants=[]), "corrupt in line 1"),
        (lambda: edited(1, crc32=0), "line 2: its checksum"),
        (lambda: edited(2, start=0), "line 3: deal 1 should come next"),
    ],
)
def test_a_bad_file_is_named(run, content, message):
    run.write_text(content())
    with pytest.raises(InputError, match=message):
        Comparison.load(run)


def test_a_huge_file_is_refused_unread(run):
    with run.open("wb") as file:
        file.truncate(runfile.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="too large"):
        Comparison.load(run)


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(max_examples=150, suppress_health_check=list(HealthCheck))
@given(data=st.data(), value=_VALUES)
def test_any_value_anywhere_gives_results_or_our_error(run, data, value):
    lines = [json.loads(line) for line in SAVED.read_text().splitlines()]
    place = data.draw(
        st.sampled_from([lines[0], lines[0]["rules"], lines[0]["entrants"][0], lines[1]])
    )
    place[data.draw(st.sampled_from(sorted(place)))] = value
    run.write_text("".join(json.dumps(line) + "\n" for line in lines))
    try:
        result = Comparison.load(run)
    except InputError as error:
        message = str(error)
    else:
        result.save_report(run.with_suffix(".html"), overwrite=True)
        message = f"{run}\n{result}"
    assert str(run) in message


def is_bound_of_a_rare_rate(key, row):
    """The stored intervals of those rested on too few events."""
    name, _, end = key.rpartition("_")
    is_rate = name.endswith(("_rate", "_share", "score", "_return"))
    return is_rate and end in ("low", "high") and abs((row[name] or 0) - 0.5) > 0.2


def test_the_saved_files_of_version_1_still_agree(tmp_path):
    result = Comparison.load(SAVED)
    result.save_csv(tmp_path / "games.csv")
    assert (tmp_path / "games.csv").read_text() == (DATA / "arena_games_v1.csv").read_text()
    saved = (DATA / "arena_results_v1.json").read_text()
    nearly = json.loads(saved, parse_float=lambda text: pytest.approx(float(text), rel=1e-5))
    now = json.loads(result.to_json())
    for table in ("standings", "pairs", "seats", "blunders"):
        for row, stored in zip(now.pop(table), nearly.pop(table), strict=True):
            kept = [key for key in stored if not is_bound_of_a_rare_rate(key, row)]
            assert {key: row[key] for key in kept} == {key: stored[key] for key in kept}
    assert now == nearly
