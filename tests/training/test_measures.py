"""The columns of the curve beside the fool rates."""

import csv

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import agents
from agents.arena import Estimate
from agents.training import Run
from agents.training.checkpoint import CurvePoint
from agents.training.results import mean_over_seeds
from fool_env import Rules
from tests.training.support import Net, train


def test_a_measure_joins_a_run_that_began_without_it(monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("agents.training.trainer.PUZZLE_RULES", None)
        before = train(out="run", network=Net).curve()
    run = agents.train(out="run", resume=True, steps=512, network=Net, progress=False)
    *_, last = curve = run.curve()
    expected = agents.puzzle_score(run.player()).solved
    assert curve[: len(before)] == before
    assert list(last.items())[len(before[0]) :] == [
        ("puzzles_solved", expected.value),
        ("puzzles_solved_low", expected.low),
        ("puzzles_solved_high", expected.high),
    ]
    assert Run.load("run").curve() == curve
    assert {row["puzzles_solved"] for row in run.results()} == {expected.value}
    assert f"Puzzles solved: {expected.value:.1%} [" in repr(run)
    with (run.folder / "curve.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert (rows[0]["puzzles_solved"], float(rows[-1]["puzzles_solved"])) == ("", expected.value)
    logged = (
        EventAccumulator(str(run.folder / "tensorboard"))
        .Reload()
        .Scalars("eval/puzzles_solved")[-1]
    )
    assert (logged.step, logged.value) == (512, pytest.approx(expected.value))


@pytest.mark.parametrize("timed", [False, True])
def test_the_mean_over_seeds_has_a_measure_where_every_seed_has_it(timed):
    def curve(*values):
        found = [{} if value is None else {"m": Estimate(value, 0, 1)} for value in values]
        return [CurvePoint(10 * at, "x", 0.5, 0, 1, one) for at, one in enumerate(found)]

    first, *rest = mean_over_seeds([curve(0.1, 0.2, 0.3), curve(None, 0.4, 0.31)], timed)
    assert first.measures == {}
    np.testing.assert_allclose([point.measures["m"].value for point in rest], [0.3, 0.305])
    assert rest[-1].measures["m"].high == pytest.approx(0.305 + 12.706 * 0.005, abs=1e-4)


@pytest.mark.parametrize("network", [None, Net])
def test_the_puzzle_score_is_that_of_each_kept_model(network):
    run = train(network=network, keep_checkpoints=True)
    scores = {row["steps"]: row["puzzles_solved"] for row in run.curve()}
    assert scores == {n: agents.puzzle_score(run.player(n)).solved.value for n in run.checkpoints()}
    assert len(set(scores.values())) > 1


def test_other_rules_have_no_puzzle_score():
    assert "puzzles_solved" not in train(rules=Rules(stock="refill"), network=Net).curve()[0]
