"""Several seeds: here, on worker processes and on a cluster."""

import os
import weakref
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import agents
from agents.training import Run, Runs
from agents.training.checkpoint import CurvePoint
from agents.training.results import mean_over_seeds
from fool_env import InputError, Rules
from tests.training.support import SMALL, Net, train, weights


def test_the_table_is_the_mean_and_its_interval_over_seeds(pictures):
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


def test_a_list_of_seeds_resumes_without_filling_its_gaps():
    train(rules=SMALL, seeds=[9, 2], out="runs")
    assert [run.seed for run in train(out="runs", resume=True)] == [2, 9]
    assert [run.seed for run in train(out="runs", resume=True, seeds=(0, 2, 9))] == [0, 2, 9]


def test_each_seed_is_evaluated_on_deals_of_its_own():
    still = {"init": "ppo", "learning_rate": lambda progress: 0, "evaluations": 1, "steps": 1}
    runs = train(stalemate_after=99, seeds=3, evaluation_games=200, **still)
    np.testing.assert_equal(weights(runs[0]), weights(runs[1]))
    for table in (Run.curve, Run.results):
        assert len({tuple(row["fool_rate"] for row in table(run)) for run in runs}) == 3


def test_seeds_that_agree_by_luck_give_no_interval_of_zero_width():
    (mean,) = mean_over_seeds([[CurvePoint(0, "x", 0, 0, 0.25)]] * 3, by_share=False)
    assert (mean.fool_rate, mean.low, mean.high) == (0, 0, 0.25)


class Unlucky(Exception):
    pass


def test_a_seed_that_diverges_is_named_and_spares_the_others():
    def diverge(training):
        if training.seed == 1:
            training.network.head.bias.register_hook(lambda gradient: gradient * np.nan)

    with pytest.raises(InputError, match=r"^seed 1 failed: the network gives NaN"):
        train(rules=SMALL, network=Net, seeds=3, callback=diverge, out="runs")
    runs = Runs.load("runs")
    assert [bool(run.results()) for run in runs] == [True, False, True]
    assert "These seeds have not finished: 1." in repr(runs)
    assert train(network=Net, out="runs", resume=True).results()


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_users_error_spares_the_other_seeds_unless_it_is_the_callbacks(workers):
    def mark(training):
        training.network.fails = training.seed == 1

    def loss(network, samples, ppo_loss):
        if getattr(network, "fails", False):
            raise Unlucky("mine")
        return ppo_loss

    def refuse(training):
        raise Unlucky("mine")

    options = {"rules": SMALL, "network": Net, "workers": workers}
    with pytest.raises(Unlucky) as caught:
        train(seeds=3, loss=loss, callback=mark, out="runs", **options)
    assert caught.value.args == ("mine",)
    assert "seed 1 failed" in caught.value.__notes__[-1]
    assert [run.steps for run in Runs.load("runs")] == [256, 128, 256]

    with pytest.raises(Unlucky):
        train(seeds=5, callback=refuse, out="stopped", **options)
    steps = [run.steps for run in Runs.load("stopped")]
    assert (max(steps), steps[-1]) == (128, 0)


def test_only_the_seed_whose_turn_it_is_has_a_network():
    networks, alive = [], []

    def count(training):
        networks.append(weakref.ref(training.network))
        alive.append(len({id(network()) for network in networks if network() is not None}))
        assert not Path("runs/seed-2/model.json").exists() or training.seed == 2

    train(rules=SMALL, seeds=3, callback=count, out="runs")
    assert alive == [1] * 6


def test_seeds_that_stop_at_different_steps_have_a_table():
    runs = train(rules=SMALL, seeds=2, callback=lambda training: training.seed or training.stop())
    rates = [run.results()[0]["fool_rate"] for run in runs]
    assert [run.steps for run in runs] == [128, 256]
    assert runs.results()[0]["fool_rate"] == pytest.approx(np.mean(rates))
    assert "on average on 192 samples" in repr(runs)


def test_seeds_that_wait_keep_the_budget_of_a_resume_that_was_interrupted():
    def interrupt(training):
        raise KeyboardInterrupt

    train(rules=SMALL, seeds=2, out="runs")
    with pytest.raises(KeyboardInterrupt):
        train(out="runs", resume=True, steps=512, seeds=3, callback=interrupt)
    runs = agents.train(out="runs", resume=True, progress=False)
    assert [run.steps for run in runs] == [512] * 3


def test_timed_runs_are_averaged_at_the_same_share_of_their_budget():
    first = [CurvePoint(steps, "x", rate, 0, 1) for steps, rate in ((0, 1), (50, 0.5), (100, 0.25))]
    second = [CurvePoint(steps, "x", rate, 0, 1) for steps, rate in ((0, 1), (300, 0.5))]
    means = mean_over_seeds([first, second], by_share=True)
    assert [(p.steps, p.fool_rate) for p in means] == [(0, 1), (100, 0.625), (200, 0.375)]


@pytest.mark.slow
def test_a_killed_worker_loses_no_run_and_changes_no_weight(tmp_path):
    parent, marker = os.getpid(), tmp_path / "killed"

    class Local(Net):
        """As a class from a notebook's cell, it cannot be imported."""

    def die_once(training):
        training.log("my/seed", training.seed)
        if os.getpid() != parent and training.steps == 256 and not marker.exists():
            marker.touch()
            os._exit(1)

    options = {"network": Local, "opponents": "self", "seeds": 2, "checkpoint_seconds": 0}
    options["callback"] = die_once
    options["starts"] = lambda rng: rng.choice(["6S 6H AD / 7S KD trump=D attacker=0", None])
    shared, here = train(workers=2, keep_checkpoints=True, **options), train(**options)
    assert marker.exists()
    np.testing.assert_equal(list(map(weights, shared)), list(map(weights, here)))
    assert shared.curve() == here.curve()
    assert list(shared[1].checkpoints()) == [0, 128, 256]
    logged = EventAccumulator(str(shared[1].folder / "tensorboard")).Reload().Scalars("my/seed")
    assert [(event.step, event.value) for event in logged] == [(128, 1), (256, 1)]


@pytest.mark.slow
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
