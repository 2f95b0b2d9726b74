"""Intervals and error rates, by seeded simulation."""

import math

import numpy as np
import pytest

from agents.arena import Sprt
from agents.arena.statistics import ELO, PairedTest, Ratings, SequentialTest
from agents.report.intervals import deals_needed, mean_share, paired_difference, share
from fool_env import Rules
from tests.arena.support import by_name, quietly, untimed


def chosen_figures(result):
    row = by_name(result.standings())["random"]
    pair, seat = result.pairs()[0], result.seats()[0]
    found = [
        (row, "fool_rate"),
        (row, "mean_return"),
        (row, "rating"),
        (pair, "score"),
        (seat, "fool_rate"),
    ]
    return [[row[name + end] for end in ("", "_low", "_high")] for row, name in found]


@pytest.mark.parametrize("rules", [Rules(2), Rules(4, goal="first_out")], ids=repr)
@pytest.mark.slow
def test_the_intervals_of_real_runs_cover_the_truth_about_95_percent_of_the_time(rules):
    entrants = ["random", "greedy", "greedy"]
    figures = chosen_figures(quietly(entrants, rules, deals=20_000, seed=10**6))
    truth = np.array(figures)[:, 0]
    runs = np.array(
        [chosen_figures(quietly(entrants, rules, deals=150, seed=seed)) for seed in range(300)]
    )
    coverage = np.mean((runs[..., 1] <= truth) & (truth <= runs[..., 2]), axis=0)
    assert coverage == pytest.approx([0.95] * 5, abs=0.035)
    assert coverage.mean() == pytest.approx(0.95, abs=0.02)


def test_the_variance_saved_is_what_shuffling_tables_among_deals_would_cost():
    result = quietly(["heuristic", "greedy"], deals=4000)
    games = result.games()
    fools = np.where(games["entrant_0"] == "heuristic", games["fool_0"], games["fool_1"])
    first, second = fools.reshape(-1, 2).T
    apart = np.mean([np.var(first + np.roll(second, shift)) for shift in range(1, 50)])
    saved = by_name(result.standings())["heuristic"]["variance_saved"]
    assert saved == pytest.approx(1 - np.var(first + second) / apart, abs=0.01)
    assert saved > 0.05


@pytest.mark.parametrize("rate", [0.1, 0.3, 0.5])
def test_games_that_go_together_count_as_one_deal(rate):
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 20, (2000, 150))
    sums = rng.binomial(counts, rng.beta(rate, 1 - rate, counts.shape))
    estimates = [share(*run) for run in zip(sums, counts, strict=True)]
    assert np.mean([e.low <= rate <= e.high for e in estimates]) == pytest.approx(0.95, abs=0.025)


def test_never_losing_is_not_certainty():
    estimate = share(np.zeros(100), np.full(100, 2))
    assert (estimate.value, estimate.low) == (0, 0)
    assert estimate.high > 1 - 0.05 ** (1 / 100)


def test_entrants_that_win_or_lose_every_game_get_finite_ratings():
    by_deal = np.tile(2 * np.triu(np.ones((4, 4)), 1), (50_000, 1, 1))
    gaps = [Ratings(by_deal).above(entrant, 3) for entrant in range(3)]
    assert gaps[0].value > gaps[1].value > gaps[2].value > 1000
    assert all(gap.low > 0 and math.isfinite(gap.high) for gap in gaps)


def test_ratings_recover_the_strengths_that_made_the_games():
    elo = np.array([0, 150, -200, 30])
    chances = 1 / (1 + np.exp((elo - elo[:, None]) / ELO))
    won = np.triu(np.random.default_rng(0).binomial(2, chances, (5000, 4, 4)), 1)
    ratings = Ratings(won + np.tril(2.0 - won.transpose(0, 2, 1), -1))
    assert [ratings.above(index, 0).value for index in range(4)] == pytest.approx(elo, abs=10)


@pytest.mark.parametrize(("elo", "wrong", "rate"), [(0, "accepted", 0.05), (40, "rejected", 0.1)])
def test_the_sequential_test_keeps_its_error_rates(elo, wrong, rate):
    rng, verdicts = np.random.default_rng(0), []
    lead = 2 / (1 + math.exp(-elo / ELO)) - 1
    for _ in range(1500):
        test = SequentialTest(Sprt(40, alpha=0.05, beta=0.1))
        while test.verdict == "undecided":
            won = rng.choice(3, 500, p=[0.2 - lead / 2, 0.6, 0.2 + lead / 2])
            test.add(np.stack([0 * won, won, 2 - won, 0 * won], axis=1).reshape(-1, 2, 2))
        verdicts.append(test.verdict)
    assert rate / 2 < verdicts.count(wrong) / len(verdicts) < rate * 1.15


@pytest.mark.parametrize(
    ("entrants", "verdict"),
    [
        (["heuristic", "greedy"], "accepted"),
        (["greedy", "heuristic"], "rejected"),
        (["greedy", "greedy"], "rejected"),
    ],
)
def test_a_sequential_run_stops_at_the_deal_that_decides(entrants, verdict):
    result = quietly(entrants, sprt=Sprt(10))
    assert result.sprt["verdict"] == verdict
    assert verdict.upper() in str(result)
    assert untimed(quietly(entrants, sprt=Sprt(10), workers=2)) == untimed(result)
    assert quietly(entrants, sprt=Sprt(10), deals=result.deals - 1).sprt["verdict"] == "undecided"


def test_fewer_blunders_never_get_a_higher_bound():
    counts = np.array([3] * 44 + [1, 2, 2, 3, 4, 30, 40])
    assert counts.sum() == 214
    highs = [share(1.0 * (np.arange(len(counts)) < k), counts).high for k in range(12)]
    assert highs == sorted(highs)
    assert 3 / 214 < highs[0] < 0.04


def test_a_paired_difference_is_of_the_same_deals():
    result = quietly(["heuristic", "ppo", "ppo"], against="greedy", deals=200)
    pairs = {(row["entrant"], row["opponent"]): row for row in result.pairs()}
    rates = {name: row["fool_rate"] for name, row in by_name(result.standings()).items()}
    pair, twins = pairs["heuristic", "ppo"], pairs["ppo", "ppo #2"]
    assert pair["fool_rate_gap"] == pytest.approx(rates["heuristic"] - rates["ppo"])
    assert pair["told_apart"]
    assert not twins["told_apart"]
    assert twins["fool_rate_gap"] == 0 < twins["fool_rate_gap_high"] < 0.01
    assert "Paired by deal" in str(result)
    assert "To detect a gap of one point in fool rate takes about 390 deals." in str(result)


def test_the_deals_for_a_gap_find_it_in_four_runs_of_five():
    rng = np.random.default_rng(0)

    def differences(deals):
        return rng.choice([-0.5, 0, 0.5], deals, p=[0.1, 0.72, 0.18])

    deals = deals_needed(differences(100_000), 0.04, 2)
    runs = [paired_difference(differences(deals)) for _ in range(1500)]
    assert np.mean([run.low > 0 for run in runs]) == pytest.approx(0.8, abs=0.04)
    assert np.mean([run.low <= 0.04 <= run.high for run in runs]) == pytest.approx(0.95, abs=0.02)


def test_a_long_run_of_equal_games_does_not_make_a_gap_look_easy_to_find():
    deals, rng = deals_needed(np.zeros(20_000), 0.01, 2), np.random.default_rng(0)
    runs = [paired_difference(0.5 * (rng.random(deals) < 0.02)) for _ in range(500)]
    assert np.mean([run.low > 0 for run in runs]) >= 0.8


@pytest.mark.parametrize("deals", [10, 50, 300])
def test_the_interval_of_exact_shares_covers_their_mean_and_is_not_much_wider(deals):
    samples = np.random.default_rng(0).beta(0.6, 8.4, (1000, deals))  # As skewed as ppo's layouts.
    found = [mean_share(sample) for sample in samples]
    assert np.mean([one.low <= 0.6 / 9 <= one.high for one in found]) > 0.92
    assert np.mean([one.high - one.low for one in found]) < 8 * samples.mean(axis=1).std()


@pytest.mark.parametrize(("elo", "wrong"), [(0, "accepted"), (60, "rejected")])
def test_the_paired_test_keeps_its_error_rates(elo, wrong):
    rng, verdicts = np.random.default_rng(0), []
    scores = np.array([1 / (1 + math.exp(-(250 + lead) / ELO)) for lead in (elo, 0)])
    for _ in range(600):
        test = PairedTest(Sprt(60))
        while test.verdict == "undecided":
            luck = rng.random((300, 2, 2))
            luck[:, 0, 1] = luck[:, 0, 0]  # In one game of each deal, both have the same.
            won, by_deal = (luck < scores).sum(axis=1), np.zeros((300, 3, 3))
            by_deal[:, :2, 2], by_deal[:, 2, :2] = won, 2 - won
            test.add(by_deal)
        verdicts.append(test.verdict)
    assert 0.02 < verdicts.count(wrong) / len(verdicts) < 0.07


def test_two_entrants_against_a_third_can_have_a_sequential_test():
    for entrants, verdict in (
        (["ppo", "heuristic"], "accepted"),
        (["heuristic", "ppo"], "rejected"),
    ):
        result = quietly(entrants, against="greedy", sprt=Sprt(30))
        assert result.sprt["verdict"] == verdict
        assert f'"{entrants[0]} is stronger than {entrants[1]} by 30 Elo"' in str(result)
