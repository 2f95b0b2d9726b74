"""The learner: its update, its networks, its optimizer and its league."""

import random

import cloudpickle
import numpy as np
import pytest
import torch

import agents
from agents.network.model import load_model
from agents.network.pytorch import load_into
from agents.players.ppo import FOLDER
from agents.training.checkpoint import group_of
from agents.training.networks import choose, new_network
from agents.training.ppo import thin_out
from agents.training.settings import Settings
from agents.training.soap import Soap
from fool_env import InputError, Rules, observation_size, observation_slices
from tests.training.learners import Recurrent, new_learner, trained
from tests.training.support import Net, views


@pytest.mark.slow
@pytest.mark.parametrize("opponents", ["greedy", "self"])
def test_it_learns(opponents):
    player = trained(40, opponents=opponents, rollout_steps=32).network.player()
    assert agents.match(player, "greedy", games=1000, seed=0).fool_rate.high < 0.5


class Drawing(Net):
    """Draws from every global generator, as it is built and as it learns."""

    def __init__(self, rules):
        super().__init__(rules)
        self.head.bias.data += np.random.normal() + random.random()


def noisy(observations, actions, rewards, next_observations, done):
    return rewards + np.random.normal() + random.random()


def test_one_seed_repeats_and_leaves_the_callers_generators_alone():
    def generators():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    def weights(seed):
        np.random.normal(), random.random(), torch.rand(1)
        before = generators()
        learner = trained(2, seed=seed, network=Drawing, reward=noisy)
        assert generators() == before
        return learner.weights()

    first = weights(1)
    np.testing.assert_equal(first, weights(1))
    assert (first["head.bias"] != weights(2)["head.bias"]).all()


def test_thinning_keeps_the_mean_of_what_it_weighs():
    rng = np.random.default_rng(0)
    advantages = (rng.exponential(size=400_000) ** 2 - 1).astype("f4")
    drawn, weights = thin_out(advantages, 0.5, rng)
    assert 0.2 < len(drawn) / len(advantages) < 0.5
    assert advantages[drawn].mean() > 2 * advantages.mean()
    assert (weights * advantages[drawn]).mean() == pytest.approx(advantages.mean(), rel=0.02)


class Regularised(Net):
    def __init__(self, rules):
        super().__init__(rules)  # It has batch normalisation.
        self.body.append(torch.nn.Dropout(0.5))
        self.head.weight.data *= 20


def test_dropout_and_batch_normalisation_do_not_enter_the_ratio():
    learner = new_learner(network=Regularised, learning_rate=1e-12)
    for _ in range(2):
        metrics = learner.update(0)[0]
        assert metrics["train/clip_fraction"] == 0
        assert metrics["train/approx_kl"] == pytest.approx(0, abs=1e-6)


def test_an_update_computes_no_feature_again(monkeypatch):
    learner, rows = new_learner(epochs=3), []
    features = learner.network._features
    monkeypatch.setattr(
        learner.network, "_features", lambda o, m: rows.append(len(o)) or features(o, m)
    )
    learner.update(0)
    assert sum(rows) == 64 * 16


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
    learner = trained(3, rules=rules, network=network)
    network, player = learner.network, learner.network.player()
    module = (
        network.layers
        if isinstance(network.layers, Net)
        else new_network(network.architecture, rules).layers
    )
    load_into(module, learner.weights())
    for view in views(0, rules):
        observations, masks = view.observation()[None], view.action_mask()[None]
        with torch.no_grad():
            log_probs, value = network(network.encode(observations, masks))
            logits, again = module(torch.tensor(observations).float(), torch.tensor(masks))
        odds = player.probabilities(view)[view.legal_actions()]
        np.testing.assert_allclose(odds, log_probs.exp(), atol=1e-4)
        np.testing.assert_allclose(odds, logits[masks].softmax(0), atol=1e-4)
        assert player.value(view) == pytest.approx(value.clamp(-1, 1).item(), abs=1e-4)
        torch.testing.assert_close(again, value)


@pytest.mark.parametrize("scale", [1.0, 1e9, 1e30])
def test_one_legal_action_and_extreme_logits_give_no_nan(scale):
    learner = new_learner()
    learner.network.layers["score"].weight.data *= scale
    games = learner.ppo.collector.games
    masks = games.masks
    masks[::2] = np.eye(53, dtype=bool)[masks[::2].argmax(1)]
    inputs = learner.network.encode(games.observations, masks)
    log_probs = learner.network(inputs)[0]
    assert masks[np.arange(len(masks)), choose(inputs, log_probs)[0]].all()
    assert torch.isfinite(log_probs).all()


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
        games = learner.ppo.collector.games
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


@pytest.mark.parametrize("network", ["card-scorer", Recurrent])
def test_a_pickled_learner_goes_on_as_the_original_does(network):
    first = trained(2, opponents="self", network=network, num_envs=8)
    second = cloudpickle.loads(cloudpickle.dumps(first))
    assert first.update(0.5)[0] == second.update(0.5)[0]
    np.testing.assert_equal(first.tensors(), second.tensors())


def minibatches(**settings):
    """What a `loss` gets in a learner's first update."""
    calls = []

    def loss(network, samples, ppo_loss):
        calls.append((network, samples, ppo_loss))
        return ppo_loss

    learner = new_learner(loss=loss, **settings)
    learner.update(0)
    return learner, calls


def test_importance_weights_are_on_the_loss_and_not_in_the_targets():
    options = {"gae_lambda": 1.0, "rollout_steps": 64, "minibatch": 10**6, "entropy": 0.3}
    _, [(_, all_, whole)] = minibatches(sample_share=1.0, value_weight=2.0, **options)
    _, [(_, some, thinned)] = minibatches(sample_share=0.6, value_weight=2.0, **options)
    assert len(some.returns) < 0.65 * len(all_.returns)
    assert some.returns.abs().max() == pytest.approx(1)  # The game's own return, at most.

    log_probs = some.logits.log_softmax(1)
    errors, entropies = (some.values - some.returns) ** 2, -(log_probs.exp() * log_probs).sum(1)
    by_hand = (some.weights * (-some.advantages + 2 * errors - 0.3 * entropies)).mean()
    assert thinned.item() == pytest.approx(by_hand.item(), abs=1e-4)
    assert thinned.item() == pytest.approx(whole.item(), rel=0.1)


@pytest.mark.parametrize(("network", "memory"), [("card-scorer", True), (Recurrent, False)])
def test_a_loss_gets_the_module_and_its_outputs_for_the_samples(network, memory):
    rules = Rules(players=3)
    learner, calls = minibatches(
        rules=rules, network=network, memory=memory, opponents="self", league=0.5
    )
    module, samples, _ = calls[0]
    assert module is learner.network.layers
    assert samples.observations.dtype == samples.states.dtype == torch.float32
    assert samples.observations.shape[1] == observation_size(rules, memory)
    assert samples.logits.requires_grad
    assert samples.values.requires_grad
    assert samples.masks.sum(1).min() >= 2
    assert (samples.logits[~samples.masks] == -1e9).all()
    played = samples.logits.log_softmax(1).gather(1, samples.actions[:, None])[:, 0]
    torch.testing.assert_close(played, samples.old_log_probs)

    slices = observation_slices(rules)
    hands = torch.cat([samples.states[:, slices["hand"]], samples.states[:, -2 * 52 :]], 1)
    movers = samples.states[:, slices["to_act"]].argmax(1)
    own = hands.view(-1, 3, 52)[torch.arange(len(movers)), movers]
    assert set(movers.tolist()) == {0, 1, 2}
    assert torch.equal(own, samples.observations[:, slices["hand"]])


def test_what_the_loss_returns_is_minimised():
    def towards_five(network, samples, ppo_loss):
        return (samples.values - 5).square().mean()

    learner = trained(4, network="mlp:hidden=16", loss=towards_five, learning_rate=0.1)
    games = learner.ppo.collector.games
    assert learner.network(learner.network.encode(games.observations, games.masks))[1].mean() > 3


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda network, samples, ppo_loss: None, "a tensor of one number, not None"),
        (lambda network, samples, ppo_loss: samples.values, "not the shape"),
        (lambda network, samples, ppo_loss: ppo_loss.detach(), "does not depend"),
        (lambda network, samples, ppo_loss: ppo_loss * torch.nan, "NaN"),
    ],
)
def test_a_bad_loss_is_named_before_it_spoils_the_network(loss, message):
    learner = new_learner(loss=loss)
    with pytest.raises(InputError, match=message):
        learner.update(0)
    assert learner.is_finite()


@pytest.mark.parametrize("part", ["network", "reward", "loss"])
def test_after_the_trial_the_users_exception_passes_through(part):
    error, armed = LookupError("mine"), []

    def passing(value):
        if armed:
            raise error
        return value

    class Failing(Net):
        def forward(self, observations, masks):
            return passing(super().forward(observations, masks))

    parts = {
        "network": Failing,
        "reward": lambda *a: passing(a[2]),
        "loss": lambda *a: passing(a[2]),
    }
    learner = new_learner(**{part: parts[part]})
    armed.append(True)
    with pytest.raises(LookupError) as raised:
        learner.update(0)
    assert raised.value is error


def test_the_settings_and_schedules_reach_the_update():
    metrics = new_learner(clip_range=1e-9, learning_rate=lambda p: p / 100).update(0.3)[0]
    assert metrics["train/learning_rate"] == pytest.approx(0.003)
    assert metrics["train/clip_fraction"] > 0.3
    assert {"train/value_loss", "train/entropy_loss", "train/explained_variance"} < set(metrics)
