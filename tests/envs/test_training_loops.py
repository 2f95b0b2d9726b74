"""The Gymnasium environment in Stable-Baselines3's own loops."""

from functools import partial

import gymnasium
import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

from tests.envs.support import ID

TINY = {"n_steps": 128, "n_epochs": 1, "policy_kwargs": {"net_arch": [16]}, "seed": 0}


def strict(opponents):
    """With `strict`, a single move outside the mask fails the test."""
    return partial(gymnasium.make, ID, opponents=opponents, strict=True)


def learn(model, **options):
    """Train a little, and return the results of the games that were played."""
    before = model.policy.parameters_to_vector()
    model.learn(256, **options)
    after = model.policy.parameters_to_vector()
    assert np.isfinite(after).all()
    assert (after != before).any()
    assert model.ep_info_buffer
    return list(model.ep_info_buffer)


@pytest.mark.filterwarnings("error")
def test_stable_baselines_accepts_it():
    check_env(gymnasium.make(ID, players=3))


@pytest.mark.parametrize("opponents", ["greedy", "ppo"])
def test_maskable_ppo_trains_in_one_process_and_is_evaluated(opponents):
    envs, held_out = (VecMonitor(DummyVecEnv([strict(opponents)] * 2)) for _ in range(2))
    callback = MaskableEvalCallback(held_out, n_eval_episodes=4, eval_freq=64, verbose=0)
    games = learn(MaskablePPO("MlpPolicy", envs, **TINY), callback=callback)
    assert {game["r"] for game in games} <= {-1, 0, 1}
    assert -1 <= callback.best_mean_reward <= 1


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_maskable_ppo_trains_in_workers_against_a_network(method):
    def results(envs):
        try:
            games = learn(MaskablePPO("MlpPolicy", VecMonitor(envs), **TINY))
        finally:
            envs.close()
        return [(game["r"], game["l"]) for game in games]

    makers = [strict("ppo")]
    expected = results(DummyVecEnv(makers))
    assert results(SubprocVecEnv(makers, method)) == expected


def test_plain_ppo_runs_and_loses_by_illegal_moves():
    games = learn(PPO("MlpPolicy", gymnasium.make(ID), **TINY))
    assert {game["r"] for game in games} == {-1}
    assert np.mean([game["l"] for game in games]) < 2


def test_extreme_logits_and_forced_moves_give_no_illegal_move():
    model = MaskablePPO("MlpPolicy", strict("greedy")(), **TINY)
    with torch.no_grad():
        model.policy.action_net.bias.copy_(torch.linspace(-1e4, 1e4, 53))
    learn(model)
    assert (model.rollout_buffer.action_masks.sum(-1) == 1).any()
