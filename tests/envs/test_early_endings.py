"""A game that ends before the learner's first move is an episode of one `pass`."""

import gymnasium
import numpy as np
import pytest

from fool_env import PASS, Game, IllegalAction, Rules
from tests.envs.support import ID

WON = Game.from_position(Rules(), [["AS"], ["7H", "8H"]], trump="S", attacker=0)


@pytest.mark.parametrize(("seat", "reward"), [(0, 1), (1, -1)])
def test_its_reward_comes_with_the_pass(seat, reward):
    env = gymnasium.make(ID, starts=WON, seat=seat, skip_forced=True, strict=True)
    _, info = env.reset(seed=0)
    assert np.flatnonzero(info["action_mask"]).tolist() == [PASS]
    assert (env.unwrapped.action_masks() == info["action_mask"]).all()
    with pytest.raises(IllegalAction):
        env.step(0)
    _, given, terminated, truncated, info = env.step(PASS)
    assert (given, terminated, truncated, info["action_mask"].any()) == (reward, True, False, False)


@pytest.mark.parametrize("options", [{"skip_forced": True}, {"ninth_card": "added"}])
def test_the_mean_reward_among_equal_players_is_zero(options):
    size, rng = 6000, np.random.default_rng(0)
    envs = gymnasium.make_vec(ID, size, opponents="random", players=6, dtype="int8", **options)
    (_, info), rewards = envs.reset(seed=0), np.full(size, np.nan)
    while (live := np.isnan(rewards)).any():
        actions = info["action_mask"].argmax(axis=1)
        actions[live] = (rng.random((live.sum(), 53)) + info["action_mask"][live]).argmax(axis=1)
        _, reward, done, _, info = envs.step(actions)
        rewards[live & done] = reward[live & done]
    assert abs(rewards.mean()) < 3 * rewards.std() / size**0.5
