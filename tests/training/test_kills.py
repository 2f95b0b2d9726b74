"""Training that is killed or interrupted loses no more than the time since its checkpoint."""

import multiprocessing
import os
import random
import signal
import time

import pytest

import agents
from agents.cli import main
from agents.training.checkpoint import CHECKPOINT_FILE, load_checkpoint

pytestmark = pytest.mark.slow

ROLLOUT = 128
FLAGS = "--opponents self --num-envs 16 --rollout-steps 8 --evaluations 1 --evaluation-games 10"


@pytest.fixture(scope="module")
def start():
    """Runs are forked from a server that has PyTorch loaded, which saves seconds on each."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["agents.training.running", "torch._dynamo"])
    started = []

    def start(folder, flags):
        arguments = ["train", "--out", str(folder), *FLAGS.split(), *flags.split()]
        code = f"import sys; from agents.cli import main; sys.exit(main({arguments!r}))"
        started.append(context.Process(target=exec, args=(code, {})))
        started[-1].start()
        return started[-1]

    yield start
    for process in started:
        process.kill()


def wait_for(condition, process):
    deadline = time.monotonic() + 240
    while not condition():
        assert process.is_alive()
        assert time.monotonic() < deadline
        time.sleep(0.0005)


def stored_steps(folder):
    return load_checkpoint(folder)[0].steps if (folder / CHECKPOINT_FILE).exists() else -1


def test_twenty_kills_at_random_times(start, tmp_path):
    rng, steps = random.Random(0), 0
    for kill in range(20):
        process = start(tmp_path, "--steps 100000000 --checkpoint-seconds 0 --resume")
        wait_for(lambda: stored_steps(tmp_path) > steps, process)  # noqa: B023
        time.sleep(rng.uniform(0, 0.1))
        if kill % 2:
            wait_for(lambda: any(tmp_path.glob(".*.partial")), process)
        process.kill()
        process.join()

        state, tensors = load_checkpoint(tmp_path)
        assert state.steps > steps
        steps = state.steps
        # One gradient step a rollout: the optimiser has counted through every restart.
        assert tensors["optimizer/value.bias/step"] == steps // ROLLOUT
        assert tensors["league/3/value.weight"].any()
        if (tmp_path / "model.json").exists():
            agents.make(tmp_path)
    assert main(["train", "--out", str(tmp_path), "--resume", "--steps", str(steps + 1)]) == 0
    assert stored_steps(tmp_path) == steps + ROLLOUT
    assert not any(tmp_path.glob(".*.partial"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_saves_first(start, tmp_path, number):
    def has_learnt():
        return any(b"train/loss" in log.read_bytes() for log in tmp_path.glob("tensorboard/*"))

    process = start(tmp_path, "--steps 100000000 --checkpoint-seconds 100000")
    wait_for(has_learnt, process)
    assert stored_steps(tmp_path) == 0
    os.kill(process.pid, number)
    process.join(120)
    assert process.exitcode == 128 + number
    assert stored_steps(tmp_path) > 0
    agents.make(tmp_path)
