"""`CardPolicy` and `save_model`, in plain Stable-Baselines3 calls."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

import agents
from agents.network.model import load_model
from agents.training import CardPolicy
from fool_env import PASS, Batch, InputError, Rules, observation_size
from tests.training.support import DATA, SMALL, Net, train, views

QUICK = {"n_steps": 32, "n_epochs": 2, "learning_rate": 0.01, "seed": 0}


def assert_plays_as(model, player, rules, seen=lambda observation: observation, memory=True):
    for view in views(3, rules):
        observation, mask = seen(view.observation(memory).astype("f4")), view.action_mask()
        assert (
            player.act(view) == model.predict(observation, action_masks=mask, deterministic=True)[0]
        )
        with torch.no_grad():
            tensor = model.policy.obs_to_tensor(observation)[0]
            odds = model.policy.get_distribution(tensor, mask).distribution.probs[0]
            value = model.policy.predict_values(tensor).clamp(-1, 1).item()
        np.testing.assert_allclose(player.probabilities(view), odds, atol=1e-4)
        assert player.value(view) == pytest.approx(value, abs=1e-4)


def test_card_policy_learns_saves_loads_and_predicts():
    rules = Rules(players=3, deck=52, stock="refill")
    envs = agents.make_sb3_env(8, strict=True, max_episode_steps=20, **vars(rules))
    MaskablePPO(CardPolicy, envs, **QUICK).learn(256).save("model")
    model = MaskablePPO.load("model")
    assert model.policy.network.rules == rules
    assert_plays_as(model, agents.make(agents.save_model(model, "folder")), rules)
    assert model.predict(envs.reset())[0].shape == (8,)
    assert agents.match(agents.from_model(model), "greedy", rules, games=6).games == 6
    model.policy.save("policy")
    assert CardPolicy.load("policy").network.rules == rules
    MaskablePPO.load("model", envs).learn(256)


@pytest.mark.parametrize(
    ("envs", "options", "cause"),
    [
        (lambda: VecNormalize(agents.make_sb3_env(2)), {}, "norm_obs=False"),
        (lambda: agents.make_sb3_env(2, memory=False), {}, "with memory"),
        (lambda: agents.make_sb3_env(2), {"net_arch": [8]}, "sizes="),
        (lambda: agents.make_sb3_env(2), {"rules": Rules(deck=52)}, "deck=36, not 52"),
    ],
)
def test_card_policy_refuses_what_it_would_misread(envs, options, cause):
    with pytest.raises(InputError, match=cause):
        MaskablePPO(CardPolicy, envs(), policy_kwargs=options, **QUICK).learn(64)


@pytest.mark.parametrize(
    ("activation", "layers"),
    [
        ("Tanh", [64, 64]),
        ("ReLU", {"pi": [100, 3], "vf": []}),
        *((name, [9]) for name in ("LeakyReLU", "ELU", "SiLU", "GELU")),
        ("Tanh", []),
    ],
)
def test_a_saved_mlp_chooses_as_the_model_does_with_its_normalisation(activation, layers):
    envs = VecNormalize(agents.make_sb3_env(8, deck=52), clip_obs=3)
    options = {"net_arch": layers, "activation_fn": getattr(torch.nn, activation)}
    model = MaskablePPO("MlpPolicy", envs, policy_kwargs=options, **QUICK).learn(256)
    player = agents.make(agents.save_model(model, "folder"))
    assert_plays_as(model, player, Rules(deck=52), envs.normalize_obs)
    with pytest.raises(InputError, match="deck=52, not 36"):
        agents.match(player, "greedy")
    with pytest.raises(InputError, match="no other length"):
        agents.match("model:path=folder,any_rules=true", "greedy", Rules(players=3))


def test_a_scaling_function_is_saved_and_anything_else_refused():
    env = gymnasium.make("fool_env:RoundFool-v1", memory=False)
    high = env.observation_space.high

    def scaled(observations):
        return 2 * observations / high - 1

    space = gymnasium.spaces.Box(-1, 1, high.shape)
    model = MaskablePPO("MlpPolicy", gymnasium.wrappers.TransformObservation(env, scaled, space))
    with pytest.raises(InputError, match="normalise="):
        agents.save_model(model, "folder")
    with pytest.raises(InputError, match="only shift and scale"):
        agents.save_model(model, "folder", normalise=np.sqrt)
    agents.save_model(model, "folder", normalise=scaled)
    assert_plays_as(model, agents.make("folder"), Rules(), scaled, memory=False)
    with pytest.raises(InputError, match="overwrite=True"):
        agents.save_model(model, "folder", normalise=scaled)


def test_an_activation_that_would_be_lost_is_refused():
    options = {"activation_fn": lambda: torch.nn.LeakyReLU(0.2)}
    model = MaskablePPO("MlpPolicy", agents.make_sb3_env(2), policy_kwargs=options)
    with pytest.raises(InputError, match="no activation LeakyReLU"):
        agents.save_model(model, "folder")


def test_layers_that_the_settings_do_not_describe_are_refused():
    model = MaskablePPO("MlpPolicy", agents.make_sb3_env(2), seed=0)
    model.policy.mlp_extractor.policy_net[1] = torch.nn.ReLU()
    with pytest.raises(InputError, match="not those that its settings describe"):
        agents.save_model(model, "folder")
    assert not Path("folder").exists()


def test_a_model_that_was_saved_with_int8_observations_is_saved_and_plays():
    MaskablePPO("MlpPolicy", agents.make_sb3_env(2, dtype="int8"), **QUICK).learn(64).save("model")
    model = MaskablePPO.load("model")
    assert_plays_as(
        model, agents.make(agents.save_model(model, "folder", normalise=False)), Rules()
    )


@pytest.mark.parametrize("rules", [Rules(), Rules(players=5, stock="refill", goal="first_out")])
def test_card_policy_passes_in_a_finished_game(rules):
    policy = MaskablePPO(CardPolicy, agents.make_sb3_env(1, **vars(rules))).policy
    batch = Batch(rules, 20, seed=0, autoreset=False)
    out = batch.reset()
    while not out.done.all():
        out = batch.step(batch.actions_of("greedy"))
    seen = [
        batch.game(n).view(seat).observation() for n in range(20) for seat in range(rules.players)
    ]
    masks = np.tile(np.arange(53) == PASS, (len(seen), 1))
    actions, values, log_probs = policy(torch.tensor(np.array(seen)).float(), action_masks=masks)
    assert (actions == PASS).all()
    assert values.isfinite().all()
    assert (log_probs == 0).all()


def test_a_stored_mlp_judges_as_it_did():
    player = agents.make(DATA / "model_mlp_v1")
    values = [player.value(view) for view in views(1)]
    np.testing.assert_allclose(values, np.loadtxt(DATA / "model_mlp_v1" / "values.txt"), atol=1e-4)


@pytest.mark.parametrize("network", ["card-scorer", "mlp:hidden=8"])
def test_the_module_of_a_built_in_network_is_saved_and_trained_as_that_network(network):
    module = train(rules=SMALL, network=network, out="run").module()
    agents.save_model(module, "saved")
    again = train(rules=SMALL, network=module, learning_rate=1e-9, out="again").folder
    trained = load_model("run")
    for model in (load_model("saved"), load_model(again)):
        assert model.architecture == trained.architecture
        for name, tensor in trained.tensors.items():
            assert np.allclose(model.tensors[name], tensor, atol=1e-5)


def test_the_wrong_kind_of_observation_is_named():
    with pytest.raises(InputError, match="Give its constructor"):
        train(rules=SMALL, network=Net, memory=False)

    class Short(Net):
        def __init__(self, rules):
            super().__init__(rules)
            self.body = torch.nn.Linear(observation_size(rules, memory=False), 8)

    with pytest.raises(InputError, match="Give memory=False"):
        agents.save_model(Short(SMALL), "short", rules=SMALL)
