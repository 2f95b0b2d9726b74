"""In every environment, a setting takes effect or is refused, and copies are what they seem."""

import gc
import weakref

import gymnasium
import numpy as np
import pytest

import agents
import fool_env
from fool_env import InputError
from tests.envs.support import COPIES, ID, Dice, frozen


def make_sb3_env():
    pytest.importorskip("torch")
    return agents.make_sb3_env(2)


MAKERS = {
    "env": fool_env.env,
    "raw_env": fool_env.raw_env,
    "parallel": fool_env.parallel_env,
    "single": lambda: gymnasium.make(ID),
    "vector": lambda: gymnasium.make_vec(ID, 2),
    "sb3": make_sb3_env,
    "batch": lambda: fool_env.Batch(size=2),
}
each_kind = pytest.mark.parametrize("kind", MAKERS)


def start(env):
    """Reset without a seed, and return what shows the deal."""
    said = env.reset()
    return str(env.unwrapped.game.view(0)) if said is None else str(frozen(said))


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_floats_have_the_values_of_bytes(make):
    old, new = make(ID, dtype="int8"), make(ID)
    assert (old.observation_space.dtype, new.observation_space.dtype) == (np.int8, np.float32)
    np.testing.assert_array_equal(old.observation_space.high, new.observation_space.high)
    before, after = old.reset(seed=1), new.reset(seed=1)
    for _ in range(15):
        assert before[0].dtype == np.int8
        assert frozen(after) == frozen([before[0].astype(np.float32), *before[1:]])
        action = before[-1]["action_mask"].argmax(-1)
        before, after = old.step(action), new.step(action)


def test_floats_are_the_same_with_threads():
    one, two = (gymnasium.make_vec(ID, 2048, threads=n).reset(seed=0)[0] for n in (1, 2))
    assert frozen(one) == frozen(two)


@each_kind
@pytest.mark.parametrize("duplicate", COPIES)
def test_copies_differ_until_the_first_reset(kind, duplicate):
    env = MAKERS[kind]()
    assert len({start(duplicate(env)) for _ in range(4)}) == 4
    env.reset()
    assert start(duplicate(env)) == start(env)


def test_copies_of_a_seeded_environment_are_alike():
    envs = make_sb3_env()
    envs.seed(1)
    for env in (envs, fool_env.Batch(size=2, seed=1)):
        assert len({start(duplicate(env)) for duplicate in COPIES}) == 1


@each_kind
def test_what_cannot_change_is_refused_and_what_is_unknown_is_named(kind):
    env = MAKERS[kind]()
    for name in ("players", "memory", "strict", "skip_forced", "seat", "threads", "num_envs"):
        with pytest.raises(InputError, match=f"{name} cannot be changed"):
            setattr(env, name, 7)
    with pytest.warns(UserWarning, match="'difficulty' is not a setting"):
        env.difficulty = 3
    assert env.difficulty == 3
    with pytest.warns(UserWarning, match="np_random has no effect"):
        env.np_random = np.random.default_rng(0)


@pytest.mark.filterwarnings("error")
def test_a_subclass_may_use_any_name():
    class Mine(fool_env.raw_env):
        def __init__(self):
            super().__init__()
            self.memory, self.note = [], 1

    assert Mine().memory == []


@pytest.mark.parametrize("kind", ["env", "parallel", "batch"])
def test_where_every_seat_is_the_callers_there_are_no_opponents(kind):
    with pytest.raises(InputError, match="has no setting 'opponents'"):
        MAKERS[kind]().opponents = "random"


@pytest.mark.parametrize("kind", ["env", "single", "vector", "sb3"])
def test_the_render_mode_can_be_changed(kind):
    env = MAKERS[kind]()
    env.reset()
    env.render_mode = "rgb_array"
    with pytest.raises(InputError, match="did you mean 'ansi'"):
        env.render_mode = "ansii"
    assert np.shape(env.render())[-1] == 3


@pytest.mark.parametrize("kind", ["env", "single", "vector"])
def test_an_unknown_option_of_reset_is_named(kind):
    with pytest.warns(UserWarning, match="ignores the option 'trump'"):
        MAKERS[kind]().reset(options={"trump": "D"})


def test_settings_reach_the_environment_through_wrappers():
    env = gymnasium.make(ID, max_episode_steps=50)
    env.set_wrapper_attr("opponents", ["random", "greedy"])
    assert env.unwrapped.opponents == ("random", "greedy")
    for name, reason in [("strict", "cannot be changed"), ("opponent", "mean 'opponents'")]:
        with pytest.raises(InputError, match=reason):
            env.set_wrapper_attr(name, True)
    with pytest.warns(UserWarning, match="'difficulty' is not a setting"):
        env.set_wrapper_attr("difficulty", 3)


class Counted(Dice):
    moves = 0

    def act(self, view):
        self.moves += 1
        return super().act(view)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_a_game_under_way_keeps_its_opponent(make):
    old, new = Counted(), Counted()
    env = make(ID, opponents=old)
    said = env.reset(seed=0)
    env.opponents, before = new, old.moves
    while (mask := said[-1]["action_mask"]).any():
        said = env.step(mask.argmax(-1))
    assert old.moves > before
    assert not new.moves
    before, said = old.moves, env.reset()
    for _ in range(5):
        said = env.step(said[-1]["action_mask"].argmax(-1))
    assert old.moves == before
    assert new.moves


@pytest.mark.parametrize("kind", ["single", "vector", "sb3"])
def test_refused_opponents_leave_the_old_ones(kind):
    class Choosy(Dice):
        def check_rules(self, rules):
            raise InputError("not these rules")

    env = MAKERS[kind]()
    for opponents in ("gredy", [], Choosy()):
        with pytest.raises(InputError):
            env.opponents = opponents
    assert env.opponents == "greedy"
    env.reset()


def test_a_long_curriculum_lets_go_of_old_opponents():
    envs, alive = gymnasium.make_vec(ID, 2), weakref.WeakSet()
    for _ in range(10):
        envs.opponents = Dice()
        alive.add(envs.opponents)
        envs.reset()
    gc.collect()
    assert len(alive) <= 2


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda envs: envs.set_attr("opponents", ["random"] * 3), "assign envs.unwrapped.opp"),
        (lambda envs: envs.set_attr("render_mode", ["ansi", None]), "only opponents can differ"),
        (lambda envs: envs.set_attr("autoreset_mode", "SameStep"), "cannot be changed"),
        (lambda envs: envs.call("reset"), "the vector's own reset"),
        (lambda envs: envs.call("seat", 1), "takes no arguments"),
    ],
)
def test_a_vector_refuses_what_its_games_cannot_do(call, reason):
    with pytest.raises(InputError, match=reason):
        call(gymnasium.make_vec(ID, 2))


@pytest.mark.parametrize(
    "make",
    [
        fool_env.env,
        fool_env.raw_env,
        fool_env.parallel_env,
        fool_env.Batch,
        lambda **options: fool_env.Batch.from_games([fool_env.Game()], **options),
        lambda **options: gymnasium.make("RoundFool-v1", **options),
        lambda **options: gymnasium.make_vec("RoundFool-v1", **options),
    ],
)
def test_a_misspelt_option_gets_a_suggestion(make):
    with pytest.raises(InputError, match="unknown option 'memroy'; did you mean 'memory'"):
        make(memroy=False)


@pytest.mark.parametrize(
    "make",
    [
        fool_env.env,
        fool_env.parallel_env,
        lambda **options: gymnasium.make("RoundFool-v1", **options),
        lambda **options: gymnasium.make_vec("RoundFool-v1", **options),
    ],
)
def test_every_field_of_the_rules_is_an_option(make):
    rules = fool_env.Rules(3, 52, "first_out", "count", "refill", 7)
    assert make(**vars(rules)).unwrapped.rules == rules
