"""A model gets the input that it learnt from, or is refused."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.vec_env import VecFrameStack, VecMonitor, VecNormalize

import agents
from fool_env import Batch, Game, InputError, Rules
from tests.envs.support import ID

HIGH = gymnasium.make(ID).observation_space.high


@pytest.fixture(scope="module")
def games():
    batch = Batch(size=256, seed=0)
    batch.reset()
    return [batch.step(batch.random_actions()) for _ in range(20)][-1]


def trained(env, steps=32):
    sizes = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}
    model = MaskablePPO("MlpPolicy", env, seed=0, **sizes)
    return model.learn(steps) if steps else model


def reloaded(model, folder, env=None):
    model.save(folder / "model.zip")
    return MaskablePPO.load(folder / "model.zip", env)


def assert_plays(player, model, games, change=None):
    def own(observations):
        return model.predict(observations, action_masks=games.action_mask, deterministic=True)[0]

    expected = own(change(games.observation) if change else games.observation)
    np.testing.assert_array_equal(player.act_batch(*games[:2]), expected)
    assert change is None or (expected != own(games.observation)).any()


def scaled(space):
    return wrappers.TransformObservation(gymnasium.make(ID), lambda seen: seen / HIGH, space)


@pytest.mark.parametrize(
    "make",
    [
        lambda: agents.make_sb3_env(2),
        lambda: agents.make_sb3_env(2, dtype="int8"),
        lambda: VecNormalize(agents.make_sb3_env(2), norm_obs=False),
        lambda: VecMonitor(agents.make_sb3_env(2)),
    ],
    ids=["floats", "int8", "rewards", "monitored"],
)
@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
def test_unchanged_observations_need_nothing_until_the_model_is_loaded(make, games, tmp_path):
    model = trained(make())
    assert_plays(agents.from_model(model), model, games)
    with pytest.raises(InputError, match="normalise=False"):
        agents.from_model(reloaded(model, tmp_path))
    assert_plays(agents.from_model(reloaded(model, tmp_path), False), model, games)


def test_a_callback_can_make_a_player_at_any_step():
    model, players = trained(agents.make_sb3_env(2)), []
    model.learn(128, ConvertCallback(lambda *_: not players.append(agents.from_model(model))))
    assert len(players) == 64


class Halved(gymnasium.Wrapper):
    """Changes the observations, and is no `ObservationWrapper`."""

    def step(self, action):
        observation, *rest = super().step(action)
        return observation / 2, *rest


class Forgetful(gymnasium.ObservationWrapper):
    """Its observations look like ours."""

    def observation(self, observation):
        return observation * (np.arange(len(observation)) < 52)


@pytest.mark.parametrize("wrapper", [Halved, Forgetful])
def test_a_wrapper_of_the_users_is_refused_also_after_loading(wrapper, tmp_path):
    model = trained(wrapper(gymnasium.make(ID)))
    for one in (model, reloaded(model, tmp_path, wrapper(gymnasium.make(ID)))):
        with pytest.raises(InputError, match="normalise="):
            agents.from_model(one)


def test_a_models_own_vec_normalize_is_used_and_followed(games):
    envs = VecNormalize(agents.make_sb3_env(2), clip_obs=2)
    player = agents.from_model(model := trained(envs))
    model.learn(64)
    for one in (player, pickle.loads(pickle.dumps(player))):
        assert_plays(one, model, games, envs.normalize_obs)


def test_a_loaded_model_needs_its_vec_normalize(games, tmp_path):
    model = trained(envs := VecNormalize(agents.make_sb3_env(2)))
    envs.save(tmp_path / "statistics")
    for env in (None, agents.make_sb3_env(2), VecNormalize(agents.make_sb3_env(2))):
        with pytest.raises(InputError, match=r"VecNormalize\.load"):
            agents.from_model(reloaded(model, tmp_path, env))
    stored = VecNormalize.load(tmp_path / "statistics", agents.make_sb3_env(2))
    for player in (
        agents.from_model(reloaded(model, tmp_path), normalise=stored),
        agents.from_model(reloaded(model, tmp_path, stored)),
    ):
        assert_plays(player, model, games, envs.normalize_obs)


@pytest.mark.parametrize("steps", [0, 32])
@pytest.mark.parametrize("space", [None, gymnasium.spaces.Box(0, 1, HIGH.shape)], ids=str)
def test_scaled_observations_need_their_function(space, steps, games, tmp_path):
    model = trained(scaled(space), steps)
    with pytest.raises(InputError, match="pass normalise="):
        agents.from_model(model)
    if steps:
        with pytest.raises(InputError, match="normalise="):
            agents.from_model(reloaded(model, tmp_path))
    player = agents.from_model(model, normalise=lambda seen: seen / HIGH)
    assert_plays(player, model, games, lambda seen: seen / HIGH)


def test_gymnasiums_normalisation_is_taken_and_left_as_it_is(games):
    model = trained(env := wrappers.NormalizeObservation(gymnasium.make(ID)))
    with pytest.raises(InputError, match="NormalizeObservation"):
        agents.from_model(model)
    seen = env.obs_rms.count
    agents.from_model(model, env).act_batch(*games[:2])
    assert env.obs_rms.count == seen
    env.update_running_mean = False
    assert_plays(agents.from_model(model, env), model, games, env.observation)


def test_stacked_frames_and_two_normalisations_are_refused():
    for env, reason in [
        (VecFrameStack(agents.make_sb3_env(2), 2), "stack of frames"),
        (wrappers.FrameStackObservation(gymnasium.make(ID), 2), "stack of frames"),
        (VecNormalize(VecNormalize(agents.make_sb3_env(2))), "pass normalise="),
    ]:
        with pytest.raises(InputError, match=reason):
            agents.from_model(trained(env))


def test_a_normalisation_that_does_not_fit_is_refused(games):
    model, used = trained(agents.make_sb3_env(2)), VecNormalize(agents.make_sb3_env(2))
    used.reset()
    for normalise, reason in [
        ("statistics.pkl", "must be a VecNormalize"),
        (VecNormalize(agents.make_sb3_env(2, players=3)), "of shape"),
        (used, "as they are"),
        (lambda seen: seen[0], "keep the observations' shape"),
    ]:
        with pytest.raises(InputError, match=reason):
            agents.from_model(model, normalise).act_batch(*games[:2])


def test_other_rules_are_refused_as_for_a_saved_model(tmp_path):
    model = reloaded(trained(agents.make_sb3_env(2, deck=16), steps=0), tmp_path)
    view = (game := Game(seed=0)).view(game.current_player)
    with pytest.raises(InputError, match=r"deck=16, not 36.*any_rules=True"):
        agents.from_model(model).act(view)
    assert agents.from_model(model, any_rules=True).act(view) in view.legal_actions()
    with pytest.raises(InputError, match="no other length"):
        agents.from_model(model, any_rules=True).check_rules(Rules(players=3))
    with pytest.raises(InputError, match="deck=16, not 52"):
        agents.from_model(model, rules=Rules(deck=52))


def test_a_model_that_does_not_tell_its_rules_must_be_given_them(tmp_path):
    model = reloaded(trained(scaled(gymnasium.spaces.Box(0, 1, HIGH.shape)), steps=0), tmp_path)
    with pytest.raises(InputError, match=r"rules=Rules"):
        agents.from_model(model, normalise=False)
    with pytest.raises(InputError, match="deck=52, not 36"):
        agents.from_model(model, normalise=False, rules=Rules(deck=52)).check_rules(Rules())
