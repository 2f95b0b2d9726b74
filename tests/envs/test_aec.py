"""The PettingZoo environment."""

from collections import Counter

import pettingzoo
import pytest
from gymnasium.error import ResetNeeded
from pettingzoo import test as checks
from pettingzoo.utils.wrappers import TerminateIllegalWrapper

import fool_env
from fool_env import Game, IllegalAction, InputError, Rules
from tests.engine.support import SOME_RULES, assert_encodes, label, referee_of, stacked
from tests.envs.support import COPIES, frozen, illegal, needs_registry, pick

MAKERS = [fool_env.env, fool_env.raw_env]


def play(env, steps=2**63):
    """Play on, and return all that the environment said."""
    said = []
    for agent in env.agent_iter(steps):
        turn = env.last()
        said.append([agent, turn, env.rewards.copy(), env.terminations.copy(), env.infos.copy()])
        env.step(None if turn[2] else pick(turn[0]["action_mask"], len(said)))
    return said


@pytest.mark.filterwarnings("ignore::UserWarning")  # Advice against masks in a Dict, and the like.
@pytest.mark.parametrize("players", range(2, 7))
def test_pettingzoo_accepts_it(players, monkeypatch):
    def make(**options):
        return fool_env.env(players=players, **options)

    monkeypatch.setattr("time.sleep", lambda seconds: None)
    checks.api_test(make(), num_cycles=50)
    checks.seed_test(make, num_cycles=50)
    checks.render_test(make)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_default_floats_have_the_values_of_bytes():
    old, new = fool_env.env(dtype="int8"), fool_env.env()
    checks.api_test(new, num_cycles=50)
    assert str(new) == "round_fool_v1"
    for env in (old, new):
        env.reset(seed=1)
    before, after = old.last()[0], new.last()[0]
    assert before["observation"].dtype == "int8"
    assert frozen(after) == frozen(before | {"observation": before["observation"].astype("f4")})


def retire(env):
    """Play to the end. Return the number of moves, and each agent's last reward and flags."""
    moves, ends = 0, {}
    for agent in env.agent_iter(1000):
        seen, reward, terminated, truncated, _ = env.last()
        if terminated or truncated:
            ends[agent] = reward, terminated, truncated
            env.step(None)
        else:
            moves += 1
            env.step(pick(seen["action_mask"]))
    assert not env.agents
    return moves, ends


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("flags", ["terminations", "truncations"])
def test_a_wrapper_may_end_the_game(make, flags):
    env = make(players=3)
    env.reset(seed=1)
    setattr(env, flags, dict.fromkeys(env.agents, True))
    with pytest.raises(IllegalAction, match="only action is None"):
        env.step(env.unwrapped.game.legal_actions()[0])
    end = 0, flags == "terminations", flags == "truncations"
    assert retire(env) == (0, dict.fromkeys(env.possible_agents, end))


def test_if_a_wrapper_ends_one_agent_the_others_are_truncated_at_its_turn():
    env = fool_env.env(players=3)
    env.reset(seed=1)
    waiting = next(agent for agent in env.agents if agent != env.agent_selection)
    env.terminations[waiting] = True
    moves, ends = retire(env)
    assert moves
    assert ends == dict.fromkeys(env.possible_agents, (0, False, True)) | {
        waiting: (0, True, False)
    }


def test_pettingzoos_own_wrapper_punishes_an_illegal_action():
    env = TerminateIllegalWrapper(fool_env.raw_env(), illegal_reward=-1)
    env.reset(seed=1)
    offender = env.agent_selection
    env.step(illegal(env.observe(offender)["action_mask"]))
    assert retire(env)[1][offender][0] == -1


def test_max_cycles_truncates_after_so_many_steps_for_each_seat():
    env = fool_env.env(max_cycles=2, players=3)
    for cycles in (2, 3):
        env.reset(seed=1)
        assert retire(env) == (3 * cycles, dict.fromkeys(env.possible_agents, (0, False, True)))
        env.max_cycles = cycles + 1
    env.max_cycles = None
    env.reset(seed=1)
    assert {end[1:] for end in retire(env)[1].values()} == {(True, False)}


@needs_registry
@pytest.mark.parametrize(
    ("api", "kind"), [("aec", pettingzoo.AECEnv), ("parallel", pettingzoo.ParallelEnv)]
)
def test_it_is_in_the_registry(api, kind):
    env = pettingzoo.make(api, "fool_env/round_fool-v1", players=3, max_cycles=2)
    assert isinstance(env, kind)
    assert (env.possible_agents, env.max_cycles) == (["player_0", "player_1", "player_2"], 2)
    assert env.observation_space("player_0")["observation"].dtype == "float32"
    assert str(env) == env.metadata["name"] == "round_fool_v1"


@pytest.mark.parametrize("memory", [True, False])
@pytest.mark.parametrize("rules", SOME_RULES, ids=label)
def test_every_seat_observes_the_referees_game(rules, memory):
    env = fool_env.env(**vars(rules), memory=memory, dtype="int8")
    env.reset(seed=2)
    assert env.unwrapped.game.view(0) == Game(rules, 2).view(0)
    referee = referee_of(env.unwrapped.game)
    for turn, mover in enumerate(env.agent_iter(150)):
        for seat, agent in enumerate(env.possible_agents):
            seen = env.observe(agent)
            assert_encodes(seen["observation"], seen["action_mask"], referee, seat, memory)
        assert env.observation_space(mover).contains(env.observe(mover))
        if referee.ending:
            break
        assert (mover, env.last()[1:]) == (f"player_{referee.player}", (0, False, False, {}))
        action = pick(env.observe(mover)["action_mask"], turn)
        referee.step(env.unwrapped.game.action_name(action))
        env.step(action)


def test_each_seat_gets_its_return_once_and_one_last_step():
    never_acted = out_early = 0
    for rules in SOME_RULES:
        env = fool_env.env(**vars(rules))
        for seed in range(8):
            env.reset(seed=seed)
            game, summed, last, moves, ends = env.unwrapped.game, *(Counter() for _ in range(4))
            for turn, agent in enumerate(env.agent_iter()):
                observation, reward, ended, truncated, _ = env.last()
                last[agent] += reward
                (ends if ended else moves)[agent] += 1
                assert (ended, truncated) == (game.is_over, False)
                out_early += game.phase == "lead" and 0 in game.hand_sizes
                env.step(None if ended else pick(observation["action_mask"], turn))
                summed.update(env.rewards)
            for agent, expected in zip(env.possible_agents, game.returns, strict=True):
                assert (summed[agent], last[agent], ends[agent]) == (expected, expected, 1)
                never_acted += not moves[agent]
    assert never_acted
    assert out_early


def test_an_illegal_action_loses_behind_the_wrapper(caplog):
    env = fool_env.env(players=3)
    env.reset(seed=0)
    offender = env.agent_selection
    env.step(illegal(env.last()[0]["action_mask"]))
    assert f"{offender} loses" in caplog.text
    turns = {agent: turn for agent, turn, *_ in play(env)}
    assert len(turns) == 3
    for agent, (observation, *rest) in turns.items():
        assert not observation["action_mask"].any()
        lost = [-1, True, False, {"illegal_action": True}]
        assert rest == (lost if agent == offender else [0.5, True, False, {}])


@pytest.mark.parametrize("make", MAKERS)
def test_a_refused_call_changes_nothing(make):
    env, fresh = make(), make()
    env.reset(seed=1)
    fresh.reset(seed=1)
    calls = [(env.step, action) for action in (-1, 53, 1.5, None, [1], "XX", True)]
    calls += [(env.reset, -1), (env.reset, None, {"cards": ["AS"]}), (env.reset, 5, {"dealer": 2})]
    calls += [(ask, "player_2") for ask in (env.observe, env.action_space, env.observation_space)]
    if make is fool_env.raw_env:
        calls.append((env.step, illegal(env.last()[0]["action_mask"])))
    for call, *arguments in calls:
        with pytest.raises(InputError):
            call(*arguments)
    for _ in range(2):
        assert frozen(play(env)) == frozen(play(fresh))
        env.reset()
        fresh.reset()


@pytest.mark.parametrize("make", MAKERS)
def test_calls_out_of_order_are_refused(make):
    env = make()
    for call in (lambda: env.step(0), env.last, env.agent_iter, lambda: env.observe("player_0")):
        with pytest.raises(ResetNeeded):
            call()
    env.reset(options={"cards": stacked("6H 7H 8H 9H TH JH QH KH 6S AS"), "dealer": 1})
    with pytest.raises(InputError, match="must call step"):
        list(env.agent_iter())
    env.step("6S")
    with pytest.raises(IllegalAction, match="only action is None"):
        env.step(52)
    assert [turn[1] for _, turn, *_ in play(env)] == [-1, 1]
    with pytest.raises(ResetNeeded):
        env.step(None)


@pytest.mark.parametrize("make", MAKERS)
def test_after_a_reset_at_any_point_it_equals_a_fresh_one(make):
    env, fresh = make(players=3), make(players=3)
    fresh.reset(seed=6)
    expected = frozen(play(fresh))
    assert env.unwrapped.rules == Rules(3)
    for steps in [*range(0, len(expected), 9), *range(len(expected) - 4, len(expected) + 1)]:
        for dead_steps in (None, 0, 1):
            env.reset(seed=6)
            play(env, steps)
            if dead_steps is not None and make is fool_env.env and not env.game.is_over:
                env.step(illegal(env.last()[0]["action_mask"]))
                play(env, dead_steps)
            env.reset(seed=6)
            assert frozen(play(env)) == expected


@pytest.mark.parametrize("duplicate", COPIES)
@pytest.mark.parametrize("make", MAKERS)
def test_a_copy_in_mid_bout_keeps_state_and_generator(make, duplicate):
    env = make(players=3, stock="refill")
    env.reset(seed=1)
    while not env.unwrapped.game.answers:
        play(env, 1)
    twin = duplicate(env)
    for _ in range(2):
        assert frozen(play(twin)) == frozen(play(env))
        env.reset()
        twin.reset()


def test_arrays_belong_to_the_caller():
    env = fool_env.env()
    env.reset(seed=0)
    first = env.last()[0]
    before = frozen(first)
    env.last()[0]["action_mask"][:] = 0
    assert frozen(env.last()[0]) == before
    play(env)
    assert frozen(first) == before


def test_text_shows_the_cards():
    env = fool_env.env(render_mode="ansi")
    env.reset(seed=0)
    before = env.render()
    assert before == str(env.unwrapped.game)
    play(env, 1)
    assert env.render() != before


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: fool_env.env(player=3), "did you mean 'players'"),
        (lambda: fool_env.env(memroy=False), "did you mean 'memory'"),
        (lambda: fool_env.env(max_cycles=0), "max_cycles"),
        (lambda: fool_env.env(memory="false"), "True or False"),
        (lambda: fool_env.env(render_mode="ansii"), "did you mean 'ansi'"),
        (lambda: fool_env.env().reset(options={"card": []}), "did you mean 'cards'"),
        (lambda: fool_env.env().reset(options={"players": 3}), "when the environment is made"),
        (lambda: fool_env.env().reset(options=[1]), "must be a dict"),
    ],
)
def test_a_bad_option_names_its_cause(call, reason):
    with pytest.raises(InputError, match=reason):
        call()
