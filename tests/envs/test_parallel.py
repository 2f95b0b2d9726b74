"""PettingZoo's parallel environment, and the state for centralised critics."""

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from pettingzoo import test as checks
from pettingzoo.test.state_test import state_test

import fool_env
from fool_env import PASS, InputError
from tests.envs.support import COPIES, frozen, illegal, pick


def play(env, seen):
    said = []
    while env.agents:
        said.append(env.step({one: pick(seen[one]["action_mask"], len(said)) for one in seen}))
        seen = said[-1][0]
    return said


@pytest.mark.filterwarnings("ignore:reset ignores the option 'options'")
@pytest.mark.filterwarnings("error::UserWarning:pettingzoo")
@pytest.mark.parametrize(
    "options", [{}, {"players": 3, "dtype": "float32"}, {"players": 6, "memory": False}]
)
def test_pettingzoo_accepts_it(options):
    checks.parallel_api_test(fool_env.parallel_env(**options), num_cycles=200)
    checks.parallel_seed_test(lambda: fool_env.parallel_env(**options))
    state_test(fool_env.env(**options), fool_env.parallel_env(**options))


def test_it_plays_the_aec_game_and_ignores_the_seats_that_wait():
    env, turns = fool_env.parallel_env(players=3), fool_env.env(players=3)
    seen, infos = env.reset(seed=3)
    turns.reset(seed=3)
    while env.agents:
        mover = turns.agent_selection
        for agent in env.agents:
            expected = turns.observe(agent)
            expected["action_mask"][PASS] |= agent != mover
            assert frozen(seen[agent]) == frozen(expected)
            assert infos[agent] == {"to_act": agent == mover, "illegal_action": False}
        action = pick(seen[mover]["action_mask"], len(env.game.history))
        actions = dict.fromkeys(env.agents, 0) | {mover: action}
        seen, rewards, terminated, truncated, infos = env.step(actions)
        turns.step(action)
        assert (rewards, terminated) == (turns.rewards, turns.terminations)
        assert not any(truncated.values())
    assert any(rewards.values())
    assert all(np.flatnonzero(one["action_mask"]).tolist() == [PASS] for one in seen.values())
    assert not any(info["to_act"] for info in infos.values())
    with pytest.raises(ResetNeeded):
        env.step(actions)


@pytest.mark.parametrize("make", [fool_env.env, fool_env.parallel_env])
def test_the_state_has_every_hand_even_without_memory(make):
    env = make(players=3, stock="refill", memory=False)
    with pytest.raises(ResetNeeded):
        env.state()
    env.reset(seed=1)
    game, had_secrets = env.game, False
    while not game.is_over:
        seen, hands = np.split(env.state(), [fool_env.observation_size(game.rules)])
        np.testing.assert_array_equal(seen, game.view(0).observation())
        names = [tuple(map(game.action_name, np.flatnonzero(row))) for row in hands.reshape(2, 52)]
        assert tuple(names) == game.hands[1:]
        had_secrets |= game.view(0).known_hands != game.hands
        action = game.legal_actions()[0]
        env.step(action if make is fool_env.env else {f"player_{game.current_player}": action})
    assert had_secrets
    assert env.state_space.shape == (449 + 108 * 3,)


def test_an_illegal_action_loses():
    env = fool_env.parallel_env()
    seen, infos = env.reset(seed=0)
    other, offender = sorted(infos, key=lambda agent: infos[agent]["to_act"])
    _, rewards, terminated, _, infos = env.step({offender: illegal(seen[offender]["action_mask"])})
    assert (rewards, env.agents) == ({offender: -1, other: 1}, [])
    assert all(terminated.values())
    assert [agent for agent in infos if infos[agent]["illegal_action"]] == [offender]


def test_max_cycles_counts_steps():
    env = fool_env.parallel_env(max_cycles=3)
    for _ in range(2):
        said = play(env, env.reset(seed=1)[0])
        assert [set(step[3].values()) for step in said] == [{False}, {False}, {True}]


@pytest.mark.parametrize("duplicate", COPIES)
def test_a_refused_step_changes_nothing(duplicate):
    env = fool_env.parallel_env()
    seen, _ = env.reset(seed=1)
    twin = duplicate(env)
    for actions, reason in [
        ([0, 0], "a dict by agent"),
        ({}, "is to act"),
        ({"player_0": 0, "player_2": 0}, "unknown agent 'player_2'"),
        (dict.fromkeys(seen, 53), "53"),
    ]:
        with pytest.raises(InputError, match=reason):
            env.step(actions)
    assert frozen(play(env, seen)) == frozen(play(twin, seen))
