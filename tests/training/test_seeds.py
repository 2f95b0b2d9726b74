"""Several seeds: here, on worker processes and on a cluster."""

import os
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import agents
from agents.training import Run, Runs
from agents.training.checkpoint import CurvePoint
from agents.training.curve import mean_over_seeds
from fool_env import InputError, Rules
from tests.training.support import Net, train, weights


def test_the_table_is_the_mean_and_its_interval_over_seeds():
    runs = train(seeds=3, seed=4, out="runs", evaluation_games=100)
    assert [run.seed for run in runs] == [4, 5, 6]
    np.testing.assert_equal(weights(runs[1]), weights(train(seed=5, out="alone")))
    rates, row = [run.results()[0]["fool_rate"] for run in runs], runs.results()[0]
    interval = stats.t.interval(0.95, 2, np.mean(rates), stats.sem(rates))
    assert (row["fool_rate_low"], row["fool_rate_high"]) == pytest.approx(np.clip(interval, 0, 1))
    assert row["fool_rate"] == pytest.approx(np.mean(rates))
    assert Runs.load("runs").curve() == runs.curve()
    assert {"curve.png", "curve.csv", "results.csv"} < {path.name for path in runs.folder.iterdir()}
    assert "over seeds" in repr(runs)
    with pytest.raises(InputError, match=r"Runs\.load"):
        Run.load("runs")


def test_a_resume_extends_all_seeds_and_may_add_some():
    train(seeds=2, out="runs", players=3, network=partial(Net, width=3))
    with pytest.raises(InputError, match="has 2 seeds"):
        agents.train(out="runs", resume=True, seeds=1)
    runs = agents.train(out="runs", resume=True, seeds=3, steps=768, network=Net, progress=False)
    assert [(run.seed, run.steps, run.rules) for run in runs] == [
        (n, 768, Rules(3)) for n in range(3)
    ]
    assert weights(runs[2])["head.weight"].shape == (54, 3)
    assert sorted({row["steps"] for row in runs.curve()}) == [0, 384, 768]


def test_timed_runs_are_averaged_at_the_same_share_of_their_budget():
    first = [CurvePoint(steps, "x", rate, 0, 1) for steps, rate in ((0, 1), (50, 0.5), (100, 0.25))]
    second = [CurvePoint(steps, "x", rate, 0, 1) for steps, rate in ((0, 1), (300, 0.5))]
    means = mean_over_seeds([first, second], timed=True)
    assert [(p.steps, p.fool_rate) for p in means] == [(0, 1), (100, 0.625), (200, 0.375)]


def test_a_killed_worker_loses_no_run_and_changes_no_weight(tmp_path):
    parent, marker = os.getpid(), tmp_path / "killed"

    class Local(Net):
        """As a class from a notebook's cell, it cannot be imported."""

        def forward(self, observations, masks):
            if os.getpid() != parent and self.body[1].num_batches_tracked and not marker.exists():
                marker.touch()
                os._exit(1)
            return super().forward(observations, masks)

    options = {"network": Local, "opponents": "self", "seeds": 2, "checkpoint_seconds": 0}
    options["starts"] = lambda rng: rng.choice(["6S 6H AD / 7S KD trump=D attacker=0", None])
    shared, here = train(workers=2, keep_checkpoints=True, **options), train(**options)
    assert marker.exists()
    np.testing.assert_equal(list(map(weights, shared)), list(map(weights, here)))
    assert shared.curve() == here.curve()
    assert list(shared[1].checkpoints()) == [0, 128, 256]


def test_runs_on_a_cluster_end_up_in_the_callers_folder():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, processes=False, **options
    ) as cluster:
        runs = train(seeds=2, scheduler=cluster.scheduler_address, out="far", opponents="self")
    assert sorted(path.parent.name for path in Path("far").glob("*/model.json")) == [
        "seed-0",
        "seed-1",
    ]
    np.testing.assert_equal(weights(runs[1]), weights(train(seed=1, opponents="self")))
