"""One run in several processes."""

import os
import signal
import subprocess
import sys
from contextlib import closing

import numpy as np
import psutil
import pytest
import torch

import agents
from agents.training import Run
from agents.training.settings import new_settings
from fool_env import InputError
from tests.training.learners import new_learner
from tests.training.support import TINY, train

pytestmark = pytest.mark.slow


class Noting:
    """A loss whose gradient is `pull`, on one bias. Each process leaves a note in a file."""

    def __init__(self):
        self.pull, self.parent = 0.1, os.getpid()

    def __call__(self, network, samples, ppo_loss):
        is_worker = os.getpid() != self.parent
        if is_worker and self.pull is None:
            raise LookupError("mine")
        torch.save((network.state_dict(), samples.observations), f"{is_worker}.pt")
        return ppo_loss + (self.pull or 0) * is_worker * network["score"].bias.sum()


def test_two_processes_train_one_network_on_games_of_their_own():
    loss = Noting()
    with closing(new_learner(workers=2, loss=loss, opponents="self", sample_share=1)) as learner:
        assert learner.ppo.collector.games.size == 32
        learner.update(0)
        (weights, seen), (their_weights, their_seen) = map(torch.load, ("False.pt", "True.pt"))
        torch.testing.assert_close(weights, their_weights, rtol=0, atol=0)
        assert not torch.equal(seen[:10], their_seen[:10])
        assert len(seen) + len(their_seen) <= 256 + 1
        assert learner.steps == 64 * 16

        steps = [tensor for name, tensor in learner.tensors().items() if name.endswith("/step")]
        assert len(steps) == len(weights)  # Rank 0 has the optimizer's state of every share.
        assert len(np.unique(steps)) == 1 < steps[0]
        # PPO has no gradient for this bias, so only the worker's loss moves it.
        bias = learner.weights()["score.bias"]
        assert bias < -0.005
        loss.pull = -0.4  # As a callback might.
        learner.update(0), learner.update(0)
        assert learner.weights()["score.bias"] > bias

        children = psutil.Process().children()
        sockets = [
            one for process in (psutil.Process(), *children) for one in process.net_connections()
        ]
        assert {one.laddr.ip for one in sockets} == {"127.0.0.1"}

        loss.pull = None
        with pytest.raises(LookupError, match="mine"):
            learner.update(0)


def test_a_killed_worker_leaves_a_checkpoint_that_resumes_without_workers():
    parent = os.getpid()

    def loss(network, samples, ppo_loss):
        if os.getpid() != parent and os.path.exists("kill"):  # noqa: PTH110
            os.kill(os.getpid(), signal.SIGKILL)
        return ppo_loss

    def callback(training):
        open("kill", "w").close()  # noqa: PTH123

    with pytest.raises(InputError, match="a worker process died"):
        train(out="run", workers=3, loss=loss, callback=callback, steps=512)
    assert Run.load("run").steps == 128
    run = agents.train(out="run", resume=True, loss=loss, progress=False)
    assert run.steps == 512


def test_more_workers_than_games_are_refused():
    with pytest.raises(InputError, match="3 workers cannot share 2 games"):
        new_learner(workers=3, num_envs=2)


def test_the_same_script_runs_under_torchrun(tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, agents\n"
        "def loss(network, samples, ppo_loss):\n"
        "    open('rank-' + os.environ['RANK'], 'w').close()\n"
        "    return ppo_loss\n"
        f"agents.train(out='run', steps=256, loss=loss, progress=False, **{TINY})\n"
    )
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    address = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([*launcher, *address, "script.py"], env=environment, check=True, timeout=300)
    assert (tmp_path / "rank-1").exists()
    assert Run.load("run").steps == 256


def test_workers_get_more_games_but_the_same_rollout_unless_its_size_is_given():
    alone, shared = new_settings({}), new_settings({}, workers=2)
    assert (shared.num_envs, shared.rollout) == (2 * alone.num_envs, alone.rollout)
    assert new_settings({"num_envs": 8}, workers=2) == new_settings({"num_envs": 8})
