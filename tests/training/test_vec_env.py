"""`make_sb3_env`, beside Stable-Baselines3's own `DummyVecEnv`."""

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

import agents
from agents.training import CardPolicy
from fool_env import Game, IllegalAction, InputError, Rules
from tests.engine.support import shuffled
from tests.envs.support import ID, frozen

TINY = {"n_steps": 32, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}, "seed": 0}


def story(envs):
    """All that it says in a run with illegal moves, a curriculum and a reset in mid-game."""
    envs.seed(5)
    said, rng = [envs.reset(), list(envs.reset_infos)], np.random.default_rng(0)
    for turn in range(200):
        if turn == 50:
            envs.env_method("set_wrapper_attr", "opponents", "heuristic", indices=[1, 3])
        if turn == 150:
            envs.set_options({"dealer": 1})
            said.append(envs.reset())
        masks = np.stack(envs.env_method("action_masks"))
        actions = ((masks | (rng.random((4, 1)) < 0.01)) * rng.random(masks.shape)).argmax(1)
        step = envs.step(actions)
        for info in step[3]:
            assert info.get("episode", {"t": 0}).pop("t") >= 0
        said += [masks, step, list(envs.reset_infos), envs.get_attr("seat", [2, 0])]
    return [*said, envs.get_attr("opponents"), envs.get_attr("action_masks", 1)[0]()]


@pytest.mark.parametrize("limit", [None, 12])
def test_it_equals_a_dummy_vec_env_of_monitors(limit):
    options = {"players": 3, "opponents": ["greedy", "random"], "max_episode_steps": limit}
    ours = story(agents.make_sb3_env(4, strict=False, **options))
    theirs = story(DummyVecEnv([lambda: Monitor(gymnasium.make(ID, **options))] * 4))
    assert frozen(ours) == frozen(theirs)
    ends = [info for step in ours if type(step) is tuple for info in step[3] if "episode" in info]
    assert {info["illegal_action"] for info in ends} == {False, True}
    assert any(info["TimeLimit.truncated"] for info in ends) == bool(limit)


def test_with_the_mask_in_the_observation_it_trains_but_is_no_player(tmp_path):
    envs = agents.make_sb3_env(4, strict=False, mask_in_observation=True)
    dummy = DummyVecEnv([lambda: Monitor(gymnasium.make(ID, mask_in_observation=True))] * 4)
    assert frozen(story(envs)) == frozen(story(dummy))
    model = MaskablePPO("MultiInputPolicy", envs, **TINY).learn(128)
    for call in (
        lambda: agents.from_model(model),
        lambda: agents.save_model(model, tmp_path / "model"),
        lambda: MaskablePPO(CardPolicy, envs),
    ):
        with pytest.raises(InputError, match="mask_in_observation"):
            call()


def test_an_illegal_action_raises_by_default():
    envs = agents.make_sb3_env(2)
    envs.reset()
    with pytest.raises(IllegalAction):
        envs.step(envs.action_masks().argmin(axis=1))


def test_under_vec_normalize_ppo_learns_from_floats_and_reports_true_returns():
    envs = VecNormalize(agents.make_sb3_env(8))
    model = MaskablePPO("MlpPolicy", envs, **TINY).learn(512)
    stored = model.rollout_buffer.observations
    assert (stored != stored.round()).any()
    assert model.ep_info_buffer
    assert {game["r"] for game in model.ep_info_buffer} <= {-1, 0, 1}
    assert set(evaluate_policy(model, envs, 8, return_episode_rewards=True)[0]) <= {-1, 0, 1}


@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
def test_a_vec_monitor_on_top_still_works():
    model = MaskablePPO("MlpPolicy", VecMonitor(agents.make_sb3_env(8)), **TINY)
    assert model.learn(512).ep_info_buffer


def test_a_model_that_was_saved_with_int8_observations_goes_on(tmp_path):
    old, new = agents.make_sb3_env(4, dtype="int8"), agents.make_sb3_env(4)
    MaskablePPO("MlpPolicy", old, **TINY).save(path := tmp_path / "old.zip")
    MaskablePPO.load(path, old).learn(128)
    spaces = {"observation_space": new.observation_space}
    model = MaskablePPO.load(path, new, custom_objects=spaces).learn(128)
    assert model.rollout_buffer.observations.dtype == np.float32


def test_set_attr_changes_the_opponents_of_all_games_or_of_some():
    envs, fresh = VecNormalize(agents.make_sb3_env(3)), agents.make_sb3_env(3, opponents="random")
    envs.set_attr("opponents", "random")
    for one in (envs.venv, fresh):
        one.seed(0)
        one.reset()
    for _ in range(30):
        actions = fresh.action_masks().argmax(1)
        assert frozen(envs.venv.step(actions)[:3]) == frozen(fresh.step(actions)[:3])
    envs.set_attr("opponents", ["greedy", "heuristic"], indices=-1)
    assert envs.get_attr("opponents") == ["random", "random", ("greedy", "heuristic")]


def test_with_starts_it_equals_a_dummy_vec_env():
    short, other = "6S 6H AD / 7S KD trump=D attacker=0", "7S 8S / 9S 6H trump=C attacker=1"
    options = {"starts": [short, other, None]}
    envs = agents.make_sb3_env(4, strict=False, **options)
    theirs = story(DummyVecEnv([lambda: Monitor(gymnasium.make(ID, **options))] * 4))
    assert frozen(story(envs)) == frozen(theirs)
    envs.set_attr("starts", [other])
    envs.set_options({"position": short})
    for expected in (short, other):
        envs.reset()
        assert {game.key() for game in envs.get_attr("game")} == {
            Game.parse_position(expected).key()
        }


def test_a_list_of_equal_options_is_taken():
    envs = agents.make_sb3_env(2, seat=0)
    envs.set_options([{"cards": np.array(shuffled(Rules(), 0)), "dealer": 1} for _ in range(2)])
    np.testing.assert_array_equal(*envs.reset())


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda envs: envs.set_attr("strict", True), "cannot be changed"),
        (lambda envs: envs.set_attr("render_mode", "ansi", 0), "only opponents can differ"),
        (lambda envs: envs.set_attr("opponents", "random", 2), "index"),
        (lambda envs: envs.env_method("reset", indices=[0]), "the vector's own reset"),
        (lambda envs: envs.set_options([{"dealer": 0}, {"dealer": 1}]), "share their options"),
        (lambda envs: envs.set_options([{"dealer": 0}]), "a list of 2"),
        (lambda envs: agents.make_sb3_env(2, autoreset_mode="NextStep"), "always 'SameStep'"),
    ],
)
def test_what_cannot_take_effect_is_refused(call, reason):
    with pytest.raises(InputError, match=reason):
        call(agents.make_sb3_env(2, autoreset_mode="SameStep"))
