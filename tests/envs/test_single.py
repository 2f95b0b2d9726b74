"""The Gymnasium environment."""

import pickle
import random
from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from fool_env import IllegalAction, InputError, View
from tests.engine.support import (
    SOME_RULES,
    assert_encodes,
    label,
    referee_of,
    run_python,
    stacked,
)
from tests.envs.support import COPIES, ID, Dice, frozen, illegal, layers, pick


def play(env, steps=2**63):
    said = []
    while len(said) < steps and (mask := env.unwrapped.action_masks()).any():
        said.append(env.step(pick(mask, len(said))))
    return said


def episodes(env, seed, count=3):
    return frozen([[env.reset(seed=None if n else seed), play(env)] for n in range(count)])


@pytest.mark.parametrize("options", [{}, {"players": 6, "opponents": "random", "memory": False}])
def test_gymnasium_accepts_it(options):
    check_env(gymnasium.make(ID, **options).unwrapped, skip_render_check=True)


@pytest.mark.parametrize("skip_forced", [False, True])
@pytest.mark.parametrize("rules", SOME_RULES, ids=label)
def test_the_learner_sees_the_referees_game_and_gets_its_own_return(rules, skip_forced):
    options = {"opponents": ["random", Dice()], "skip_forced": skip_forced, "dtype": "int8"}
    env = gymnasium.make(ID, **options, **vars(rules))
    for seed in range(4):
        observation, info = env.reset(seed=seed)
        game, seat, reward, ended = env.unwrapped.game, info["seat"], 0, False
        referee, replayed = referee_of(game), 0
        if game.is_over:  # test_early_endings.py has these.
            continue
        while True:
            for action in game.history[replayed:]:
                referee.step(game.action_name(action))
            replayed = len(game.history)
            assert_encodes(observation, info["action_mask"], referee, seat)
            assert frozen(env.unwrapped.action_masks()) == frozen(info["action_mask"])
            assert (reward, ended) == (referee.returns[seat], referee.ending is not None)
            assert info.keys() == {"action_mask", "seat", "illegal_action"}
            if ended:
                break
            assert info["action_mask"].sum() > skip_forced
            observation, reward, ended, _, info = env.step(pick(info["action_mask"], replayed))


def test_reset_always_gives_the_learner_a_move_from_any_seat():
    # Here many games are over before every seat has moved.
    options = {"players": 6, "goal": "first_out", "ninth_card": "added"}
    for seat, expected in [(None, set(range(6))), (4, {4})]:
        env = gymnasium.make(ID, seat=seat, **options)
        infos = [env.reset(seed=seed)[1] for seed in range(200)]
        assert all(info["action_mask"].any() for info in infos)
        assert {info["seat"] for info in infos} == expected
    with pytest.raises(AttributeError):
        env.unwrapped.seat = 9


class Spy(Dice):
    def __init__(self, log):
        self.log = log

    def act(self, view):
        self.log.append((self, view))
        return super().act(view)


def test_one_opponent_of_the_list_fills_all_other_seats_of_a_game():
    log, drawn = [], Counter()
    env = gymnasium.make(ID, opponents=[Spy(log), Spy(log)], players=3)
    for seed in range(30):
        env.reset(seed=seed)
        log.clear()
        play(env, 5)
        drawn.update(spies := {spy for spy, _ in log})
        assert len(spies) <= 1
        assert all(type(view) is View and view.seat != env.unwrapped.seat for _, view in log)
    assert len(drawn) == 2
    assert min(drawn.values()) > 5


def test_an_illegal_action_loses_and_says_so():
    env = gymnasium.make(ID)
    first, info = env.reset(seed=0)
    observation, *result, info = env.step(illegal(info["action_mask"]))
    assert result == [-1, True, False]
    assert frozen(observation) == frozen(first)
    assert info["illegal_action"]
    assert not info["action_mask"].any()
    with pytest.raises(ResetNeeded):
        env.step(52)


@pytest.mark.parametrize("strict", [False, True])
def test_a_refused_call_changes_nothing(strict):
    env, fresh = (gymnasium.make(ID, opponents="random", seat=1, strict=strict) for _ in range(2))
    with pytest.raises(ResetNeeded):
        env.unwrapped.step(0)
    mask = env.reset(seed=3)[1]["action_mask"]
    fresh.reset(seed=3)
    for action in [-1, 53, 1.5, None, [1], np.array([1, 2]), *[illegal(mask)] * strict]:
        with pytest.raises(IllegalAction):
            env.step(action)
    for arguments in ({"seed": -1}, {"options": {"cards": "AS"}}, {"options": {"seat": 0}}):
        with pytest.raises(InputError):
            env.reset(**arguments)
    assert frozen(play(env)) == frozen(play(fresh))
    assert episodes(env, None) == episodes(fresh, None)


def test_given_cards_are_dealt_even_if_they_leave_the_learner_no_move():
    deal = {"cards": stacked("6H 7H 8H 9H TH JH QH KH 6S AS"), "dealer": 1}
    env = gymnasium.make(ID, seat=0)
    env.reset(options=deal)
    assert env.step("6S")[1:3] == (-1, True)
    deal["cards"] = stacked("7S 8S 9S TS JS QS KS AS 6H 7H")
    env.reset(options=deal)
    assert env.unwrapped.game.drawn == "7H"

    class Sweeper:
        def act(self, view):
            return view.centre

    env = gymnasium.make(ID, seat=1, opponents=Sweeper())
    env.reset(options=deal)
    assert env.step("pass")[1:3] == (1, True)


@pytest.mark.parametrize("answer", [None, 99, 0.5, "2C"])
def test_an_opponents_illegal_move_is_an_error_that_points_to_the_masks(answer):
    class Cheat:
        def act(self, view):
            return answer

    env = gymnasium.make(ID, opponents=Cheat(), seat=0)
    env.reset(seed=0, options={"dealer": 1})
    with pytest.raises(IllegalAction, match=r"Cheat returned .* action masks"):
        play(env)
    with pytest.raises(ResetNeeded):
        env.step(52)


@pytest.mark.parametrize("level", range(3))
def test_after_a_reset_at_any_point_it_equals_a_fresh_one(level):
    def make():
        env = gymnasium.make(ID, opponents=["random", Dice()], max_episode_steps=1000)
        return layers(gymnasium.wrappers.RecordEpisodeStatistics(env))[level]

    def episode(env):
        said = [env.reset(seed=5), *play(env)]
        said[-1][-1].get("episode", {}).pop("t", None)
        return frozen([*said, env.reset()])

    env, expected = make(), episode(make())
    for steps in [*range(0, len(expected), 4), len(expected)]:
        for forfeit in (False, True):
            env.reset(seed=5)
            play(env, steps)
            if forfeit and (mask := env.unwrapped.action_masks()).any():
                env.step(illegal(mask))
            assert episode(env) == expected


@pytest.mark.parametrize("duplicate", COPIES)
@pytest.mark.parametrize("opponents", ["random", "heuristic", Dice()])
def test_a_copy_in_mid_bout_keeps_state_and_generators(opponents, duplicate):
    env = gymnasium.make(ID, opponents=opponents, players=3, stock="refill")
    env.reset(seed=1)
    while not env.unwrapped.game.lead:
        assert play(env, 1)
    twin = duplicate(env)
    assert frozen(play(twin)) == frozen(play(env))
    assert episodes(twin, None) == episodes(env, None)


def test_a_seed_and_a_pickle_give_the_same_games_in_another_process(tmp_path):
    env = gymnasium.make(ID, opponents=["random", "greedy", Dice()], players=3)
    env.reset(seed=1)
    (tmp_path / "env").write_bytes(pickle.dumps(env))
    script = (
        "import pickle, sys; from tests.envs.test_single import episodes\n"
        "env = pickle.load(open(sys.argv[1], 'rb')); print(episodes(env, None), episodes(env, 9))"
    )
    printed = run_python("-c", script, tmp_path / "env", PYTHONHASHSEED=123)
    assert printed == f"{episodes(env, None)} {episodes(env, 9)}\n"
    assert episodes(env, 9) != episodes(env, 10)


def test_global_generators_and_old_arrays_are_left_alone():
    before = frozen([random.getstate(), np.random.get_state()])
    env = gymnasium.make(ID, opponents="random")
    first = env.reset(seed=0)
    kept = frozen(first)
    assert play(env)
    env.reset()
    assert frozen(first) == kept
    assert frozen([random.getstate(), np.random.get_state()]) == before


def test_rendering_shows_only_the_learners_view():
    env = gymnasium.make(ID, render_mode="ansi", stock="refill")
    seat = env.reset(seed=0)[1]["seat"]
    assert env.render() == str(env.unwrapped.game.view(seat))


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"oponents": "greedy"}, "did you mean 'opponents'"),
        ({"opponents": "gredy"}, "did you mean 'greedy'"),
        ({"opponents": []}, "empty"),
        ({"opponents": None}, "not a player"),
        ({"seat": 2}, "seat must be .* from 0 to 1"),
        ({"seat": -1}, "seat"),
        ({"strict": "no"}, "strict"),
        ({"memory": None}, "memory"),
    ],
)
def test_a_bad_option_names_its_cause(make, options, reason):
    with pytest.raises(InputError, match=reason):
        make(ID, **options)


def test_an_opponent_may_refuse_the_rules():
    class Duellist(Dice):
        def check_rules(self, rules):
            raise InputError(f"not with {rules.players}")

    with pytest.raises(InputError, match="not with 3"):
        gymnasium.make(ID, opponents=Duellist(), players=3)
