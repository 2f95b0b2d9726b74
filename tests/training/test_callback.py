"""`callback=`: what it sees, and how it ends a run."""

import csv
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import agents
from agents.training import Run
from fool_env import InputError
from tests.training.support import SMALL, Net, train, weights


def test_it_sees_each_update_and_the_curve_as_it_grows():
    seen = []

    def watch(training):
        with Path("run/curve.csv").open() as file:
            assert len(list(csv.DictReader(file))) == len(training.curve())
        assert Run.load("run").curve() == training.curve()
        seen.append((training.steps, training.curve()[-1]["steps"]))
        training.log("my/metric", torch.tensor(training.steps / 2, requires_grad=True))

    train(rules=SMALL, opponents="self", steps=512, callback=watch, out="run")
    assert seen == [(128, 0), (256, 256), (384, 256), (512, 512)]
    logged = EventAccumulator("run/tensorboard").Reload().Scalars("my/metric")
    assert [(event.step, event.value) for event in logged] == [(n, n / 2) for n, _ in seen]


def test_its_network_is_the_one_that_is_trained_and_saved():
    def change(training):
        assert isinstance(training.network, Net)
        training.network.head.bias.data.fill_(training.steps)

    assert (weights(train(rules=SMALL, network=Net, callback=change))["head.bias"] == 256).all()


def test_a_stopped_run_is_finished_until_it_gets_another_budget():
    run = train(rules=SMALL, steps=10_000, callback=lambda training: training.stop(), out="run")
    assert run.steps == run.curve()[-1]["steps"] == run.results()[0]["steps"] == 128
    assert train(out="run", resume=True, steps=10_000).results() == run.results()
    assert train(out="run", resume=True, steps=384).steps == 384


def test_its_exception_passes_unchanged_and_the_run_is_saved():
    error = FloatingPointError("mine")

    def fail(training):
        if training.steps == 384:
            raise error

    with pytest.raises(FloatingPointError) as caught:
        train(rules=SMALL, steps=512, evaluations=1, callback=fail, out="run")
    assert caught.value is error
    assert Run.load("run").steps == 384
    assert agents.train(out="run", resume=True, progress=False).results()


@pytest.mark.slow
def test_it_runs_in_the_callers_process_when_workers_share_one_run():
    seen = []

    def stop_early(training):
        seen.append(training.steps)
        if training.steps == 256:
            training.stop()

    run = train(rules=SMALL, opponents="self", steps=512, callback=stop_early, workers=2, out="run")
    assert (seen, run.steps) == ([128, 256], 256)
    assert train(out="run", resume=True, steps=384).steps == 384


def test_only_a_number_can_be_logged():
    with pytest.raises(InputError, match="one number for my/metric"):
        train(rules=SMALL, callback=lambda training: training.log("my/metric", torch.ones(2)))


def test_the_optuna_example_prunes(monkeypatch):
    optuna = pytest.importorskip("optuna")
    from examples.optuna_sweep import sweep

    monkeypatch.setattr(optuna.Trial, "should_prune", lambda trial: trial.number == 1)
    small = {"num_envs": 16, "rollout_steps": 8, "evaluations": 2, "evaluation_games": 10}
    whole, pruned = sweep(2, Path("sweep"), rules=SMALL, steps=512, **small).trials
    assert (whole.state.name, list(whole.intermediate_values)) == ("COMPLETE", [256, 512])
    assert (pruned.state.name, Run.load("sweep/trial-1").steps) == ("PRUNED", 256)
