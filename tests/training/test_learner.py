"""The learner: its rollouts, its networks, its optimizer and its league."""

import numpy as np
import pytest
import torch

import agents
from agents.network.model import load_model
from agents.players.ppo import FOLDER
from agents.training.advantages import ENDED, UNKNOWN, estimate_advantages, link_decisions, thin_out
from agents.training.checkpoint import RunState, group_of
from agents.training.learner import Learner
from agents.training.parts import Objects, Parts
from agents.training.settings import Settings
from agents.training.soap import Soap
from fool_env import Rules, observation_slices
from tests.training.support import Net, views

SMALL = {"num_envs": 64, "rollout_steps": 16, "minibatch": 256}


def new_learner(rules=None, stored=None, steps=0, **settings):
    objects = Objects()
    state = RunState(rules or Rules(), Settings(**objects.named(SMALL | settings)))
    return Learner(state.rules, state.settings, Parts(state, objects), stored or {}, steps)


def trained(updates, **settings):
    learner = new_learner(**settings)
    for update in range(updates):
        learner.update(update / updates)
    return learner


@pytest.mark.parametrize("opponents", ["greedy", "self"])
def test_it_learns(opponents):
    player = trained(40, opponents=opponents, rollout_steps=32).network.player()
    assert agents.match(player, "greedy", games=1000, seed=0).fool_rate.high < 0.5


def test_one_seed_repeats_and_leaves_the_callers_generators_alone():
    before = torch.get_rng_state(), np.random.get_state()[1]
    np.testing.assert_equal(trained(2, seed=1).weights(), trained(2, seed=1).weights())
    assert (
        trained(2, seed=1).weights()["value.bias"] != trained(2, seed=2).weights()["value.bias"]
    ).all()
    np.testing.assert_equal(
        [state.tolist() for state in before],
        [torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()],
    )


def test_a_decision_is_credited_along_its_own_seat():
    seats, values = (
        np.array([[0, 1, 1, 0, 2, 0, 2]]).T.copy(),
        np.arange(7, dtype="f4")[:, None] / 10,
    )
    done, returns = np.zeros((6, 1), bool), np.zeros((6, 1, 3), "f4")
    done[3], returns[3] = True, [0.5, -1, 0.5]
    following, rewards = np.empty((6, 1), int), np.empty((6, 1), "f4")
    link_decisions(seats, done, returns, following, rewards)
    assert following.ravel().tolist() == [3, 2, ENDED, ENDED, 6, UNKNOWN]
    advantages = estimate_advantages(following, rewards, values, 0.5).ravel()
    np.testing.assert_allclose(advantages, [0.3 + 0.1, 0.1 - 0.6, -1.2, 0.2, 0.2, 0], atol=1e-6)


def test_thinning_keeps_the_mean_of_what_it_weighs():
    rng = np.random.default_rng(0)
    advantages = (rng.exponential(size=400_000) ** 2 - 1).astype("f4")
    drawn, weights = thin_out(advantages, 0.5, rng)
    assert 0.2 < len(drawn) / len(advantages) < 0.5
    assert advantages[drawn].mean() > 2 * advantages.mean()
    assert (weights * advantages[drawn]).mean() == pytest.approx(advantages.mean(), rel=0.02)


def test_self_play_learns_from_every_seat_and_only_from_choices():
    games = new_learner(Rules(players=3), opponents="self").ppo._games
    to_act = observation_slices(Rules(players=3))["to_act"]
    assert set(games.seats) == {0, 1, 2}
    assert games.masks.sum(axis=1).min() >= 2
    assert (games.observations[:, to_act] == [1, 0, 0]).all()


def test_an_update_computes_no_feature_again(monkeypatch):
    learner, rows = new_learner(epochs=3), []
    features = learner.network._features
    monkeypatch.setattr(
        learner.network, "_features", lambda o, m: rows.append(len(o)) or features(o, m)
    )
    learner.update(0)
    assert sum(rows) == 64 * (16 + 1)


@pytest.mark.parametrize(
    ("rules", "network"),
    [
        (Rules(), "card-scorer"),
        (Rules(players=5, deck=52, stock="refill"), "card-scorer:position=150,summary=20,blend=7"),
        (Rules(players=3), "mlp:hidden=70x9,policy=5,activation=gelu"),
        (Rules(deck=16), "mlp:hidden=8,value=4x4,memory=false"),
        (Rules(), Net),
    ],
    ids=str,
)
def test_the_player_computes_what_pytorch_does(rules, network):
    network = trained(3, rules=rules, network=network).network.eval()
    player = network.player()
    for view in views(0, rules):
        with torch.no_grad():
            log_probs, value = network(
                network.encode(view.observation()[None], view.action_mask()[None])
            )
        odds = player.probabilities(view)[view.legal_actions()]
        np.testing.assert_allclose(odds, log_probs.exp(), atol=1e-4)
        assert player.value(view) == pytest.approx(value.clamp(-1, 1).item(), abs=1e-4)


@pytest.mark.parametrize("scale", [1.0, 1e9, 1e30])
def test_one_legal_action_and_extreme_logits_give_no_nan(scale):
    learner = new_learner()
    learner.network.layers["score"].weight.data *= scale
    policy, games = learner.ppo.policy, learner.ppo._games
    observations, masks = torch.tensor(games.observations), games.masks
    masks[::2] = np.eye(53, dtype=bool)[masks[::2].argmax(1)]
    actions, _, log_probs = policy(observations, action_masks=masks)
    _, again, entropy = policy.evaluate_actions(observations, actions, masks)
    assert masks[np.arange(len(masks)), actions].all()
    assert torch.isfinite(log_probs).all()
    assert torch.isfinite(entropy).all()
    torch.testing.assert_close(log_probs, again)


def test_soap_gets_further_than_adam_on_correlated_inputs():
    def loss_after(optimizer):
        torch.manual_seed(0)
        x = torch.randn(256, 16) * torch.logspace(0, -2, 16) @ torch.randn(16, 16)
        y, layer = x @ torch.randn(16, 4), torch.nn.Linear(16, 4)
        optimizer = optimizer(layer.parameters(), lr=0.05)
        for step in range(150):
            optimizer.param_groups[0]["lr"] = 0.1 * (1 - step / 150)
            optimizer.zero_grad()
            (loss := (layer(x) - y).square().mean()).backward()
            optimizer.step()
        return loss.item()

    assert loss_after(Soap) < loss_after(torch.optim.Adam) / 10


def test_new_snapshots_reach_the_games_being_played():
    def total_reward(renew):
        learner = new_learner(opponents="self", league=1)
        games = learner.ppo._games
        if renew:
            learner.league.follow(load_model(FOLDER / "2-players").tensors, update=2)
        return sum(games.step(games.masks.argmax(1))[1].sum() for _ in range(150))

    assert total_reward(renew=True) < total_reward(renew=False) - 50


def test_each_update_renews_the_newest_snapshot_and_older_ones_lag():
    learner = trained(3, opponents="self")
    newest, *older = [group_of(learner.league.tensors(), str(age)) for age in range(4)]
    np.testing.assert_equal(newest, learner.weights())
    assert not any(np.array_equal(newest["value.weight"], old["value.weight"]) for old in older)


@pytest.mark.parametrize(
    "settings", [{"optimizer": "adam"}, {"network": Net}], ids=["adam", "soap"]
)
def test_stored_tensors_restore_the_optimizer_and_the_league(settings):
    first = trained(3, opponents="self", **settings)
    second = new_learner(stored=first.tensors(), steps=first.steps, opponents="self", **settings)
    np.testing.assert_equal(second.tensors(), first.tensors())
    assert second.update(0.75)[0]["train/learning_rate"] == pytest.approx(
        Settings.learning_rate / 4
    )
    assert second.steps == 4 * 64 * 16


def test_the_weights_of_drawn_samples_restore_the_mean_error_of_the_value():
    ppo = new_learner(num_envs=512, rollout_steps=64).ppo
    ppo.collect_rollouts()
    samples = next(ppo.rollout_buffer.get(10**6))
    errors = ppo.rollout_buffer.returns - ppo.rollout_buffer.values
    assert len(samples.returns) <= 0.6 * len(errors)  # The default sample_share.
    assert (samples.returns - samples.old_values).mean() == pytest.approx(errors.mean(), rel=0.05)
    assert abs(samples.advantages.mean()) < 0.05
