"""The learner: its environment, its policy and its league."""

import numpy as np
import pytest
import torch

import agents
from agents.network.model import load_model
from agents.network.shipped import FOLDER
from agents.training.learner import Learner
from agents.training.settings import Settings
from fool_env import Game, Rules

SMALL = {"num_envs": 64, "rollout_steps": 16, "minibatch": 256}


def test_it_learns_and_repeats_with_one_seed():
    def trained(seed, updates):
        learner = Learner(Rules(), Settings(seed=seed, **SMALL))
        for update in range(updates):
            learner.update(update / updates)
        return learner.player()

    assert agents.match(trained(0, 40), "greedy", games=1000, seed=0).fool_rate.high < 0.5
    np.testing.assert_array_equal(trained(1, 2).weights, trained(1, 2).weights)
    assert not np.array_equal(trained(1, 2).weights, trained(2, 2).weights)


def test_forced_moves_are_no_samples_and_returns_follow_one_seat():
    learner = Learner(Rules(players=3), Settings(gae_lambda=1.0, **SMALL | {"rollout_steps": 64}))
    learner.update(0)
    buffer = learner.ppo.rollout_buffer
    assert buffer.action_masks.sum(-1).min() >= 2
    to_act = buffer.observations[:, learner.env.envs.observation_slices["to_act"]]
    assert (to_act == [1, 0, 0]).all()
    # Every decision of a finished game gets that game's reward, with its sign unchanged.
    returns, checked = buffer.returns.reshape(64, 64), 0
    for game in range(64):
        starts = np.flatnonzero(buffer.episode_starts[:, game])
        for start, end in zip(starts, starts[1:], strict=False):  # noqa: RUF007
            np.testing.assert_allclose(
                returns[game, start:end], buffer.rewards[end - 1, game], atol=1e-5
            )
            checked += 1
    assert checked > 64


@pytest.mark.parametrize("rules", [Rules(), Rules(players=5, deck=52, stock="refill")], ids=str)
def test_the_kernel_computes_what_pytorch_does(rules):
    learner = Learner(rules, Settings(**SMALL))
    for _ in range(3):
        learner.update(0)
    game, player = Game(rules, seed=0), learner.player()
    while (seat := game.current_player) is not None:
        view = game.view(seat)
        with torch.no_grad():
            values, _, ids, log_probs = learner.policy._run(
                torch.tensor(view.observation()[None]), view.action_mask()
            )
        np.testing.assert_allclose(
            player.probabilities(view)[ids.numpy()], log_probs.exp(), atol=1e-4
        )
        assert player.value(view) == pytest.approx(values.clamp(-1, 1).item(), abs=1e-4)
        game.step(player.act(view))


@pytest.mark.parametrize("scale", [1.0, 1e9, 1e30])
def test_one_legal_action_and_extreme_logits_give_no_nan(scale):
    learner = Learner(Rules(), Settings(**SMALL))
    learner.policy.layers["score"].weight.data *= scale
    observations, masks = torch.tensor(learner.env.reset()), learner.env.action_masks()
    masks[::2] = np.eye(53, dtype=bool)[masks[::2].argmax(1)]
    actions, _, log_probs = learner.policy(observations, action_masks=masks)
    _, again, entropy = learner.policy.evaluate_actions(observations, actions, masks)
    assert masks[np.arange(len(masks)), actions].all()
    assert torch.isfinite(log_probs).all()
    assert torch.isfinite(entropy).all()
    torch.testing.assert_close(log_probs, again)


def test_new_snapshots_reach_the_games_being_played():
    def games_after(renew):
        learner = Learner(Rules(), Settings(opponents=("self",), **SMALL))
        learner.env.reset()
        if renew:
            learner.league.follow(shipped, update=2)
        steps = [learner.env.step(learner.env.action_masks().argmax(1)) for _ in range(150)]
        return np.sum([rewards for _, rewards, _, _ in steps])

    shipped = load_model(FOLDER / "2-players").tensors
    assert games_after(renew=True) < games_after(renew=False) - 50


def test_each_update_renews_the_newest_snapshot_and_older_ones_lag():
    learner = Learner(Rules(), Settings(opponents=("self",), **SMALL))
    for _ in range(3):
        learner.update(0)
    newest, *older = learner.league.weights()
    np.testing.assert_array_equal(newest, learner.player().weights)
    assert not any(np.array_equal(newest, weights) for weights in older)


def test_stored_tensors_restore_the_optimiser_and_the_league():
    settings = Settings(opponents=("self",), **SMALL)
    first = Learner(Rules(), settings)
    for _ in range(3):
        first.update(0)
    second = Learner(Rules(), settings, first.tensors(), first.steps)
    np.testing.assert_equal(second.tensors(), first.tensors())
    assert second.update(0.75)["train/learning_rate"] == pytest.approx(settings.learning_rate / 4)
    assert second.tensors()["adam.value.bias.step"] == 4 * 4
    assert second.steps == 4 * settings.rollout
