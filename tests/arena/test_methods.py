"""Entrants that have several training seeds."""

import json
import math
import shutil
from collections import Counter
from itertools import product

import numpy as np
import pytest

import agents
from agents.arena import Blunders, Comparison, PlayerFailure, Sprt
from agents.arena.statistics import Seeds
from agents.cli import main
from agents.report.intervals import quantile
from agents.training import Runs
from benchmarks.coverage import coverage
from fool_env import InputError, Rules
from tests.arena.support import Dice, Fuse, Lowest, by_name, quietly, untimed

SMALL = Rules(deck=16)


class Method:
    def __init__(self, *players):
        self.players = players

    def players_by_seed(self):
        return dict(enumerate(self.players))


UNEVEN = Method("random", "greedy", "heuristic")


def width(row, name):
    return row[f"{name}_high"] - row[f"{name}_low"]


@pytest.mark.slow
@pytest.mark.parametrize(("points", "most"), [((0, 0), 1), ((6, 6), 0.99), ((6, 0), 0.98)])
def test_with_three_seeds_the_intervals_hold_the_truth(points, most):
    found = list(coverage((3, 3), points, runs=200, deals=300).values())
    assert min(found) > 0.91
    assert np.mean(found) < most


def test_one_methods_interval_is_students_over_its_seeds():
    rates = np.array([0.2, 0.3, 0.7])
    players = np.tile(np.arange(3), 100)
    found = Seeds(players[:, None]).paired_difference(rates[players] - 0.4)
    assert found.high == pytest.approx(quantile(3) * rates.std(ddof=1) / math.sqrt(3))


def test_seeds_have_equal_turns_and_meet_all_seeds_of_the_other():
    games = quietly({"a": UNEVEN, "b": UNEVEN}, deals=900).games()
    seated = np.column_stack([games["player_0"], games["player_1"]])
    assert (seated[::2] == seated[1::2, ::-1]).all(), "a deal is a duplicate of the same two"
    assert set(Counter(seated.ravel()).values()) == {600}
    meetings = Counter(map(tuple, seated[::2]))
    assert set(meetings) == {(f"a/seed-{i}", f"b/seed-{j}") for i, j in product(range(3), repeat=2)}
    assert min(meetings.values()) > 70


def test_seeds_that_differ_widen_every_interval_that_depends_on_them():
    entrants = {"uneven": UNEVEN, "even": Method(*["greedy"] * 3), "single": "heuristic"}
    result = quietly(entrants, against="greedy", deals=600)
    rows = by_name(result.standings())
    pairs = {(row["entrant"], row["opponent"]): row for row in result.pairs()}
    for name in ("fool_rate", "mean_return", "rating"):
        assert width(rows["uneven"], name) > 5 * width(rows["single"], name)
    assert width(pairs["uneven", "greedy"], "score") > 0.5
    assert width(pairs["uneven", "single"], "fool_rate_gap") > 0.5
    assert not pairs["uneven", "single"]["told_apart"]
    assert pairs["even", "single"]["told_apart"]
    alone = by_name(quietly(["heuristic"], against="greedy", deals=600).standings())["heuristic"]
    assert width(rows["single"], "fool_rate") == width(alone, "fool_rate")
    assert width(rows["even"], "fool_rate") > 0
    assert "over training seeds and deals" in str(result)
    assert "it takes more seeds" in str(result)


def test_a_match_covers_the_seeds_of_either_side():
    for sides in ((UNEVEN, "greedy"), ("greedy", UNEVEN)):
        figures = agents.match(*sides, Rules(players=3), games=900)
        assert figures.fool_rate.high - figures.fool_rate.low > 0.3
        assert "over training seeds and deals" in str(figures)


def test_records_datasets_and_failures_name_the_seed_that_played():
    result = quietly({"m": Method(Lowest(), "random")}, against="greedy", deals=4, series=2)
    games, data = result.games(), agents.dataset(result, values=False)
    for game in games["game"]:
        assert list(result.record(game).players) == [games[f"player_{s}"][game] for s in (0, 1)]
    is_lowest = data["actions"] == data["masks"].argmax(axis=1)
    assert is_lowest[data["player"] == "m/seed-0"].all()
    assert not is_lowest[data["player"] == "m/seed-1"].all()
    assert set(data["entrant"]) == {"m", "greedy"}
    assert len(set(agents.dataset(UNEVEN, games=3, values=False)["player"])) == 3
    with pytest.raises(PlayerFailure, match="m/seed-1 failed"):
        quietly({"m": Method("random", Fuse(3, ValueError)), "other": "greedy"}, deals=2)


def test_a_run_goes_on_in_mid_round_and_only_with_the_same_seeds(tmp_path):
    def play(*players, **options):
        return quietly({"m": Method(*players), "other": UNEVEN}, Rules(players=3), **options)

    path, players = tmp_path / "run.jsonl", (Dice(), Lowest(), "greedy", "random")
    play(*players, deals=5, save=path)
    resumed = play(*players, deals=11, save=path, resume=True)
    assert untimed(resumed) == untimed(Comparison.load(path)) == untimed(play(*players, deals=11))
    with pytest.raises(InputError, match="4 seeds of m, not 3"):
        play(*players[:3], save=path, resume=True)
    with pytest.raises(InputError, match="another m/seed-3"):
        play(*players[:3], "heuristic", save=path, resume=True)


@pytest.mark.parametrize("player", ["random", pytest.param(Dice(), marks=pytest.mark.slow)])
def test_workers_give_the_same_results(player):
    entrants = [Method(player, "greedy"), UNEVEN]
    assert untimed(quietly(entrants, deals=25, workers=2)) == untimed(quietly(entrants, deals=25))


@pytest.mark.parametrize("deals", [1, 2])
def test_a_run_may_be_shorter_than_a_round(deals, tmp_path):
    result = quietly([UNEVEN, "greedy"], SMALL, deals=deals, blunders=Blunders(max_cards=6))
    result.save_report(tmp_path / "page.html")
    assert "nan" not in str(result)
    assert "seed-2" in (tmp_path / "page.html").read_text()


def test_what_cannot_be_measured_is_refused():
    with pytest.raises(InputError, match="sequential test takes single players"):
        quietly([UNEVEN, "greedy"], sprt=Sprt(20))
    with pytest.raises(InputError, match="needs two seeds or more"):
        quietly([Method("random"), "greedy"])


@pytest.mark.slow
def test_trained_runs_their_folder_and_their_checkpoints_enter(tmp_path, monkeypatch, capsys):
    pytest.importorskip("torch")
    from tests.training.support import train

    monkeypatch.chdir(tmp_path)
    runs = train(rules=SMALL, seeds=[3, 7], keep_checkpoints=True, out="ours")
    result = quietly([runs, "greedy"], SMALL, deals=6, save="run.jsonl")
    assert set(result.games()["player_0"]) == {"ours/seed-3", "ours/seed-7", "greedy"}
    main(["arena", "ours", "greedy", "--deck", "16", "--deals", "6", "--json"])
    assert json.loads(capsys.readouterr().out)["pairs"] == json.loads(result.to_json())["pairs"]

    run = runs[0]
    for entrants in (run.checkpoints(), [run.player(steps) for steps in run.checkpoints()]):
        names = by_name(quietly(entrants, SMALL, deals=1).standings())
        assert set(map(int, names)) == set(run.checkpoints())

    shutil.move("ours", "moved")
    moved = [Runs.load("moved"), "greedy"]
    assert quietly(moved, SMALL, deals=8, save="run.jsonl", resume=True).deals == 8
    moved[0][1]._results = []
    with pytest.raises(InputError, match=r"seeds \[7\] of moved have not finished"):
        quietly(moved, SMALL)
