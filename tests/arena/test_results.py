"""The figures, checked against the games' records."""

import itertools
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import agents
from agents.arena import Blunders, Sprt
from fool_env import InputError, Record, Rules
from fool_env.engine.dealing import next_dealer
from tests.arena.support import Lowest, Unrepeatable, by_name, quietly, untimed


def records(result):
    return [result.record(number) for number in result.games()["game"]]


def fool_shares(game):
    losers = [value < 0 for value in game.returns]
    sharing = losers if any(losers) else [True] * len(losers)
    return [shares / sum(sharing) for shares in sharing]


def start(game):
    game = game.clone()
    while game.history:
        game.undo()
    return game


def pack(game):
    """The record's lines of cards."""
    return str(Record(game)).partition("deal:")[2].partition("moves:")[0]


@pytest.mark.parametrize("players", range(2, 7))
@pytest.mark.parametrize("entrants", [2, 3, 4, 7])
def test_in_each_deal_each_entrant_has_each_seat_equally_often(players, entrants):
    result = quietly(["random"] * entrants, Rules(players), deals=3)
    frame = pd.DataFrame(result.games())
    packs = set()
    for _, games in frame.groupby("deal"):
        (same,) = {(pack(result.record(n).game), result.record(n).game.dealer) for n in games.game}
        packs.add(same)
        for seat in range(players):
            counts = Counter(games[f"entrant_{seat}"])
            assert len(counts) == entrants
            assert len(set(counts.values())) == 1
    assert len(packs) == 3
    seated = frame.filter(like="entrant_").nunique(axis=1)
    assert set(seated) == {min(players, entrants)}


def test_every_order_of_neighbours_comes_up():
    games = quietly(["random"] * 4, Rules(4), deals=100).games()
    assert len(set(zip(*(games[f"entrant_{seat}"] for seat in range(4)), strict=True))) == 24


@pytest.mark.parametrize(
    "rules",
    [Rules(), Rules(3, stalemate_after=2), Rules(5, goal="first_out", ninth_card="added")],
    ids=repr,
)
def test_the_figures_follow_from_the_records(rules):
    result = quietly(["greedy", "random", Lowest()], rules, deals=25, seed=3)
    played = records(result)
    seats = pd.DataFrame(
        {
            "entrant": name,
            "game": number,
            "position": (seat - record.game.dealer) % rules.players or rules.players,
            "fool_rate": fool_shares(record.game)[seat],
            "mean_return": record.game.returns[seat],
            "draw_rate": record.game.ending == "draw",
            "stalemate_rate": record.game.ending == "stalemate",
        }
        for number, record in enumerate(played)
        for seat, name in enumerate(record.players)
    )
    for row in result.standings():
        own = seats[seats.entrant == row["entrant"]]
        assert row["games"] == own.game.nunique()
        for name in ("fool_rate", "mean_return", "draw_rate", "stalemate_rate"):
            assert row[name] == pytest.approx(own[name].mean())
            assert row[f"{name}_low"] <= row[name] <= row[f"{name}_high"]
    for row in result.seats():
        own = seats[(seats.entrant == row["entrant"]) & (seats.position == row["position"])]
        assert (row["games"], row["fool_rate"]) == pytest.approx((len(own), own.fool_rate.mean()))
    for row in result.pairs():
        met = seats[seats.entrant == row["entrant"]].merge(
            seats[seats.entrant == row["opponent"]], on="game"
        )
        theirs, ours = met.fool_rate_y.sum(), met.fool_rate_x.sum()
        assert row["score"] == pytest.approx(theirs / (theirs + ours))


def test_the_rows_of_games_follow_from_the_records():
    result = quietly(["greedy", "random"], Rules(4, ninth_card="added"), deals=30)
    frame = pd.DataFrame(result.games())
    for row, record in zip(frame.to_dict("records"), records(result), strict=True):
        game, ring = record.game, start(record.game)
        for action in itertools.takewhile(lambda _, g=ring: g.phase == "ring", game.history):
            ring.step(action)
        assert (row["dealer"], row["ending"], row["moves"]) == (
            game.dealer,
            game.ending,
            len(game.history),
        )
        assert row["out_before_first_bout"] == ring.hand_sizes.count(0)
        for name, values in {
            "entrant": record.players,
            "return": game.returns,
            "fool": fool_shares(game),
            "cards_after_ring": ring.hand_sizes,
            "cards_at_end": game.hand_sizes,
        }.items():
            assert tuple(row[f"{name}_{seat}"] for seat in range(4)) == tuple(values)
    assert 0 < (frame.out_before_first_bout > 0).mean() < 1


def test_each_seat_is_played_by_the_entrant_named_in_the_record():
    players = {"greedy": agents.make("greedy"), "Lowest": Lowest()}
    for record in records(quietly(["greedy", Lowest()], Rules(3), deals=4, series=2)):
        game = start(record.game)
        for action in record.game.history:
            seat = game.current_player
            assert players[record.players[seat]].act(game.view(seat)) == action
            game.step(action)


def test_a_record_has_the_real_moves_of_a_player_that_does_not_repeat(monkeypatch):
    monkeypatch.setattr(Unrepeatable, "__deepcopy__", lambda self, memo: self, raising=False)
    player = Unrepeatable()
    made = []
    for record in records(quietly([player, "greedy"], deals=4)):
        game = start(Record.parse(str(record)).game)
        for action in record.game.history:
            made += [action] * (record.players[game.current_player] == "Unrepeatable")
            game.step(action)
    assert made == player.moves


def test_in_a_series_the_loser_deals_and_the_packs_stay_duplicates():
    result = quietly(["greedy", "random"], Rules(3), deals=5, series=4)
    games = np.array([record.game for record in records(result)]).reshape(5, 2, 4)
    for series in games.reshape(-1, 4):
        assert len({pack(game) for game in series}) == 4
        for last, game in itertools.pairwise(series):
            assert game.dealer == next_dealer(last._state)
            assert last.ending != "decided" or last.returns[game.dealer] < 0
    assert [pack(game) for game in games[:, 0].flat] == [pack(game) for game in games[:, 1].flat]


@pytest.mark.parametrize("rules", [Rules(), Rules(4, goal="first_out"), Rules(6)], ids=repr)
def test_equal_players_score_one_in_players(rules):
    figures = agents.match("greedy", "greedy", rules, games=599)
    assert figures.games == 600
    assert figures.fool_rate.value == pytest.approx(1 / rules.players)
    assert figures.variance_saved.value == pytest.approx(1)


def test_a_match_is_the_arena_against_copies_whoever_else_enters():
    figures = agents.match("random", "greedy", Rules(3), games=300, seed=5)
    result = quietly(["heuristic", "random"], Rules(3), against="greedy", deals=100, seed=5)
    row = by_name(result.standings())["random"]
    assert (row["games"], row["fool_rate"], row["fool_rate_low"]) == (
        300,
        figures.fool_rate.value,
        figures.fool_rate.low,
    )
    assert set((pd.DataFrame(result.games()).filter(like="entrant_") == "greedy").sum(axis=1)) == {
        2
    }
    assert f"{figures.fool_rate:.0%}".count("%") == 3


def test_greedy_has_its_known_fool_rate_and_anchors_the_ratings():
    result = quietly(["random", "greedy"], deals=5000)
    greedy, random = result.standings()
    assert greedy["fool_rate"] == pytest.approx(0.11, abs=0.01)
    assert greedy["rating"] == greedy["rating_high"] == 0
    odds = greedy["fool_rate"] / random["fool_rate"]
    assert random["rating"] == pytest.approx(400 * math.log10(odds), abs=1)


def test_without_greedy_the_mean_rating_is_zero():
    rows = quietly(["random", "heuristic", Lowest()], deals=10).standings()
    assert sum(row["rating"] for row in rows) == pytest.approx(0, abs=1e-6)


def test_the_output_says_who_cannot_be_told_apart():
    result = quietly(["greedy", "greedy", "random"], against="heuristic", deals=200)
    alike = {(row["entrant"], row["opponent"]) for row in result.pairs() if not row["told_apart"]}
    assert alike == {("greedy", "greedy #2"), ("greedy #2", "greedy")}
    assert "Against heuristic, greedy shares the lead with greedy #2" in str(result)


def test_time_goes_to_the_player_that_spent_it(monkeypatch):
    monkeypatch.setattr("fool_env.players.loop.perf_counter", itertools.count().__next__)
    rows = by_name(quietly([Lowest(), "montecarlo"], deals=2).standings())
    assert rows["Lowest"]["seconds_per_move"] == 1
    assert 0 < rows["montecarlo"]["seconds_per_move"] < 1


def test_seeds_repeat_and_differ_and_a_longer_run_starts_with_the_shorter():
    def games(**options):
        return untimed(quietly(["random", "greedy"], **options))[1]["moves"]

    assert games(deals=50, seed=1) == games(deals=80, seed=1)[:100]
    assert games(deals=50, seed=1)[2:] != games(deals=49, seed=2)
    summary, rows = untimed(quietly(["random", "greedy"], deals=20, seed=None))
    assert games(deals=20, seed=summary["seed"]) == rows["moves"]


@pytest.mark.parametrize(("entrants", "players"), [(2, 2), (3, 6), (32, 3)])
def test_a_single_deal_gives_results_that_claim_nothing(entrants, players, tmp_path):
    result = quietly(["random"] * entrants, Rules(players), deals=1)
    assert not any(row["told_apart"] for row in result.pairs())
    assert all(math.isfinite(row["rating"]) for row in result.standings())
    result.save_report(tmp_path / "report.html")
    assert "NaN" not in result.to_json()
    assert "nan" not in str(result) + (tmp_path / "report.html").read_text()


def test_a_game_without_an_end_stops_the_run():
    with pytest.raises(InputError, match="lower stalemate_after"):
        quietly(["random", "greedy"], Rules(6, stalemate_after=10**12), against="greedy")


@pytest.mark.parametrize(
    ("entrants", "options", "message"),
    [
        (["greedy"], {}, "needs two entrants"),
        ("greedy", {}, "must be a list"),
        (["greedy"] * 33, {}, "at most 32"),
        (["gredy", "random"], {}, "did you mean 'greedy'"),
        ([min, "random"], {}, "from_function"),
        ({"a\nb": "greedy", "c": "random"}, {}, "one line of text"),
        (None, {"deals": 0}, "deals must be"),
        (None, {"deals": 10**9}, "to 5,000,000"),
        (None, {"seed": -1}, "seed must be"),
        (None, {"series": 1.5}, "series must be"),
        (None, {"workers": 0}, "workers must be"),
        (None, {"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "not both"),
        (None, {"resume": True}, "name the file"),
        (None, {"save": 3}, "not a file's path"),
        (None, {"blunders": "yes"}, "blunders must be"),
        (None, {"sprt": 20}, "Sprt"),
        (None, {"rules": 3}, "rules must be"),
        (["greedy"] * 3, {"sprt": Sprt(20)}, "two entrants, not 3"),
    ],
)
def test_bad_arguments_are_named(entrants, options, message):
    with pytest.raises(InputError, match=message):
        quietly(entrants or ["greedy", "random"], **options)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (Sprt, "margin", 0),
        (Sprt, "margin", math.nan),
        (Blunders, "max_cards", 53),
        (Blunders, "nodes", 0),
        (Blunders, "seconds", "1"),
    ],
)
def test_bad_settings_are_named(kind, name, value):
    with pytest.raises(InputError, match=name):
        kind(**{name: value})
