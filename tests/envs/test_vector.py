"""The native vector environment."""

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector as wrappers

from agents.players.greedy import Greedy
from fool_env import Batch, IllegalAction, InputError, Rules, raw_env
from fool_env.envs.single import RoundFoolEnv
from fool_env.envs.vector import RoundFoolVectorEnv
from tests.engine.support import RULE_SETS, label, shuffled, stacked
from tests.envs.support import COPIES, ID, Dice, Picky, frozen, illegal, layers, pick

MODES = [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP]
SIZE = 4


def twins(mode, size=SIZE, **options):
    """Ours, and Gymnasium's loop over the single environment."""
    loop = SyncVectorEnv([lambda: gymnasium.make(ID, **options)] * size, autoreset_mode=mode)
    return gymnasium.make_vec(ID, size, autoreset_mode=mode, **options), loop


def play(envs, steps, mistakes=False):
    core, said = envs.unwrapped, []
    for turn in range(steps):
        masks = core.call("action_masks")
        actions = [
            illegal(mask) if mistakes and (turn + 5 * game) % 41 == 0 else pick(mask, turn + game)
            for game, mask in enumerate(masks)
        ]
        said.append(envs.step(np.array(actions)))
    return said


def assert_same(ours, theirs):
    for turn, (one, other) in enumerate(zip(ours, theirs, strict=True)):
        assert frozen(one) == frozen(other), f"at {turn}"


def test_it_is_native_and_declares_its_mode_and_spaces():
    envs, loop = twins("SameStep")
    assert type(envs) is RoundFoolVectorEnv
    assert envs.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    assert gymnasium.make_vec(ID).metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    assert (envs.observation_space, envs.action_space) == (
        loop.observation_space,
        loop.action_space,
    )
    assert envs.observation_space.contains(envs.reset()[0])


@pytest.mark.parametrize("skip_forced", [False, True])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"opponents": "random", "seat": 1, "memory": False, "stalemate_after": 2},
        {"opponents": ["heuristic", "random", Dice()], "players": 3, "stock": "refill"},
        {"opponents": [Picky(False), Picky(memory=["a replay buffer"])], "ninth_card": "added"},
        {"opponents": [Dice(), "greedy"], "players": 6, "goal": "first_out", "ninth_card": "added"},
        {"mask_in_observation": True},
    ],
    ids=["default", "compiled", "mixed", "batched", "short", "dict"],
)
def test_it_equals_a_loop_over_single_environments(options, mode, skip_forced):
    ours, theirs = (
        [envs.reset(seed=7), *play(envs, 100, mistakes=True), envs.reset(), *play(envs, 20)]
        for envs in twins(mode, skip_forced=skip_forced, **options)
    )
    assert_same(ours, theirs)
    ends = [step[4].get("final_info", step[4]) for step in ours[1:101] if step[2].any()]
    assert {bool(info["illegal_action"].any()) for info in ends} == {False, True}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("steps", [1, 22])
@pytest.mark.parametrize("options", [None, {"dealer": 0}])
def test_max_episode_steps_truncates_as_a_time_limit_does(options, steps, mode):
    ours, theirs = (
        [envs.reset(seed=7, options=options), *play(envs, 150, mistakes=True)]
        for envs in twins(mode, opponents=["greedy", Dice()], max_episode_steps=steps)
    )
    assert_same(ours, theirs)
    endings = {pair for step in ours[1:] for pair in zip(*step[2:4], strict=True)}
    assert {(False, True), (True, steps == 1)} <= endings


@pytest.mark.parametrize("mode", MODES)
def test_members_are_read_and_opponents_set_game_by_game_as_in_the_loop(mode):
    def story(envs):
        said = [envs.reset(seed=3), envs.autoreset_mode]
        for opponents in (
            "random",
            [Dice(), "heuristic", ("random", "greedy"), "random"],
            "greedy",
        ):
            said += play(envs, 45)
            envs.set_attr("opponents", opponents)
            said += [name for name in envs.get_attr("opponents") if not isinstance(name, Dice)]
        envs.set_attr("render_mode", "ansi")
        said += [*play(envs, 45), envs.call("render"), envs.reset(seed=[None, 9, None, None])]
        names = ("seat", "rules", "np_random_seed", "observation_space", "action_space")
        return [*said, *map(envs.get_attr, names), [game.hands for game in envs.get_attr("game")]]

    assert_same(*map(story, twins(mode)))


def test_the_mask_in_an_observation_is_that_of_info_but_never_empty():
    envs, plain = twins("NextStep", mask_in_observation=True)[0], twins("NextStep")[0]
    ours, theirs = ([one.reset(seed=0), *play(one, 60)] for one in (envs, plain))
    for (seen, *rest), (expected, *same) in zip(ours, theirs, strict=True):
        assert envs.observation_space.contains(seen)
        assert frozen([seen["observation"], rest]) == frozen([expected, same])
        for mask, legal in zip(seen["action_mask"], rest[-1]["action_mask"], strict=True):
            assert np.flatnonzero(mask).tolist() == (np.flatnonzero(legal).tolist() or [52])
    assert any(step[2].any() for step in ours[1:])


def test_a_seed_also_seeds_np_random():
    envs = gymnasium.make_vec(ID, SIZE)
    envs.reset(seed=5)
    assert envs.np_random_seed == 5
    assert envs.np_random.random() == np.random.default_rng(5).random()


@pytest.mark.parametrize("rules", RULE_SETS, ids=label)
def test_it_equals_single_environments_under_every_rule_set(rules):
    seed = RULE_SETS.index(rules)
    pair = twins(MODES[seed // 2 % 2], 2, opponents=["random", "greedy"], **vars(rules))
    assert_same(*([envs.reset(seed=seed), *play(envs, 40)] for envs in pair))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "arguments",
    [
        {"seed": [5, None, 2**70, 5]},
        {"seed": 2**64 - 2},
        {"options": {"dealer": 1}},
        {"seed": 3, "options": {"cards": stacked("6H 7H 8H 9H TH JH QH KH AS")}},
    ],
    ids=str,
)
def test_reset_takes_seeds_and_deals_as_the_loop_does(mode, arguments):
    pair = twins(mode, opponents=[Dice(), "random"], players=3, goal="first_out")
    assert_same(*([e.reset(seed=0), e.reset(**arguments), *play(e, 30)] for e in pair))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "wrap",
    [
        wrappers.NormalizeReward,
        wrappers.DictInfoToList,
        wrappers.FlattenObservation,
        lambda envs: wrappers.ClipReward(envs, -0.5, 0.5),
        lambda envs: wrappers.DtypeObservation(envs, np.float32),
        lambda envs: wrappers.RescaleObservation(envs, np.float32(-1), np.float32(1)),
        lambda envs: wrappers.ReshapeObservation(envs, (1, 613)),
        lambda envs: wrappers.TransformObservation(envs, lambda seen: seen / 2),
        lambda envs: wrappers.TransformAction(envs, lambda actions: actions % 53),
        lambda envs: wrappers.TransformReward(envs, lambda rewards: 2 * rewards),
        wrappers.NormalizeObservation,
    ],
)
def test_gymnasiums_wrappers_treat_it_like_the_loop(wrap, mode):
    def outcome(envs):
        try:
            envs = wrap(envs)
        except (AssertionError, ValueError) as error:  # Some wrappers take only one mode.
            assert mode is AutoresetMode.SAME_STEP
            return [str(error)]
        return [envs.reset(seed=1), *play(envs, 60)]

    assert_same(*map(outcome, twins(mode)))


@pytest.mark.parametrize("mode", MODES)
def test_episode_statistics_are_those_of_the_loop(mode):
    def statistics(envs):
        envs = wrappers.RecordEpisodeStatistics(envs)
        envs.reset(seed=1)
        play(envs, 100)
        return list(envs.return_queue), list(envs.length_queue)

    ours, theirs = map(statistics, twins(mode))
    assert ours == theirs
    assert len(ours[0]) > SIZE


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("level", range(3))
def test_after_a_reset_at_any_point_it_equals_a_fresh_one(level, mode):
    def make():
        envs = twins(mode, opponents=["random", Dice()])[0]
        return layers(wrappers.DictInfoToList(wrappers.ClipReward(envs, -1, 1)))[level]

    envs, fresh = make(), make()
    expected = [fresh.reset(seed=2), *play(fresh, 15)]
    for steps in (0, 1, 2, 27, 42):
        envs.reset(seed=steps)
        play(envs, steps, mistakes=True)
        assert_same([envs.reset(seed=2), *play(envs, 15)], expected)


@pytest.mark.parametrize("strict", [False, True])
def test_a_refused_call_changes_nothing(strict):
    class Sweeper:
        def act(self, view):
            return (
                view.centre if view.centre == "6H" == view.sweeping[0] else view.legal_actions()[0]
            )

    envs, fresh = (
        RoundFoolVectorEnv(SIZE, opponents=Sweeper(), seat=1, strict=strict) for _ in "12"
    )
    assert envs.action_masks().tolist() == [[False] * 53] * SIZE
    for call in (lambda: envs.step([0] * SIZE), envs.render):
        with pytest.raises(ResetNeeded):
            call()
    masks = envs.reset(seed=0)[1]["action_mask"]
    fresh.reset(seed=0)
    good = [pick(mask) for mask in masks]
    # The kernel's own orders are small negative numbers.
    for action in [-1, -2, -3, 53, 64, 2**40, *[illegal(masks[2])] * strict]:
        with pytest.raises(IllegalAction, match=r"^game 2: "):
            envs.step([*good[:2], action, good[3]])
    for actions in (None, 3, good[1:], [good], [0.5] * SIZE, [None] * SIZE):
        with pytest.raises(IllegalAction, match="actions must"):
            envs.step(actions)
    for seed in (-1, "1234", 1.5, [1, 2], [1, [2], 3, 4]):
        with pytest.raises(InputError, match="seed"):
            envs.reset(seed=seed)
    for options in ({"dealer": 2}, {"cards": "AS"}, {"reset_mask": masks[:, 0]}):
        with pytest.raises(InputError):
            envs.reset(seed=1, options=options)
    assert_same(play(envs, 60), play(fresh, 60))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"num_envs": 0}, "num_envs"),
        ({"num_envs": 10**9}, "to 4,194,304"),
        ({"threads": 0}, "threads"),
        ({"max_episode_steps": 0}, "max_episode_steps"),
        ({"dtype": "float16"}, "'float32' or 'int8'"),
        ({"autoreset_mode": "Disabled"}, "'NextStep' or 'SameStep'"),
        ({"render_mode": "human"}, "cannot be 'human'"),
    ],
)
def test_a_bad_option_names_its_cause(options, reason):
    with pytest.raises(InputError, match=reason):
        RoundFoolVectorEnv(**options)


@pytest.mark.parametrize(
    "answer", [lambda n: [-1] * n, lambda n: [0.5] * n, lambda n: None, lambda n: [[1], *[2] * n]]
)
def test_a_batched_opponents_bad_answer_never_reaches_the_kernel(answer):
    class Cheat(Dice):
        def act_batch(self, observations, masks):
            return answer(len(masks))

    envs = RoundFoolVectorEnv(SIZE, opponents=Cheat())
    with pytest.raises(IllegalAction, match="Cheat"):
        envs.reset(seed=0)
    with pytest.raises(ResetNeeded):
        envs.step([52] * SIZE)


def test_assigning_an_attribute_cannot_mislead_a_kernel():
    envs, loop = twins("SameStep")
    for owner in (envs, RoundFoolEnv(), raw_env(), Batch()):
        with pytest.raises(AttributeError):
            owner.rules = Rules(6)
    with pytest.raises(AttributeError):
        envs.num_envs = 1000
    envs.single_observation_space = gymnasium.spaces.Box(0, 1, (3,))
    assert_same(envs.reset(seed=0), loop.reset(seed=0))


def test_one_seed_fixes_the_choices_of_a_batched_opponent():
    class BatchedDice(Dice):
        def act_batch(self, observations, masks):
            return [self.chance.choice(np.flatnonzero(mask)) for mask in masks]

    envs = RoundFoolVectorEnv(SIZE, opponents=BatchedDice())
    assert_same(*([envs.reset(seed=0), *play(envs, 30)] for _ in range(2)))


def test_compiled_opponents_move_in_the_kernel_unless_act_is_overridden(monkeypatch):
    class Watched(Greedy):
        calls = 0

        def act(self, view):
            self.calls += 1
            return super().act(view)

    def run(opponent):
        envs = RoundFoolVectorEnv(SIZE, opponents=opponent)
        return [envs.reset(seed=0), *play(envs, 30)]

    expected = run(watched := Watched())
    assert watched.calls
    monkeypatch.delattr(RoundFoolVectorEnv, "_serve")
    assert_same(run("greedy"), expected)


@pytest.mark.parametrize("duplicate", COPIES)
@pytest.mark.parametrize("mode", MODES)
def test_a_copy_keeps_states_and_generators(mode, duplicate):
    envs = twins(mode, opponents=["random", Dice()])[0]
    envs.reset(seed=0)
    while not play(envs, 1)[0][2].any():
        pass
    twin = duplicate(envs)
    assert_same(play(twin, 60), play(envs, 60))


@pytest.mark.parametrize("mode", MODES)
def test_arrays_belong_to_the_caller(mode):
    envs, fresh = twins(mode)
    kept = [envs.reset(seed=0, options={"cards": shuffled(envs.rules, 0)})]
    fresh.reset(seed=0, options={"cards": shuffled(envs.rules, 0)})
    for _ in range(60):
        (ours,), (theirs,) = play(envs, 1), play(fresh, 1)
        assert frozen(ours) == frozen(theirs)
        for array in [*ours[:4], *ours[4].values(), envs.action_masks()]:
            if isinstance(array, np.ndarray):
                array.fill(1)
        kept.append(ours)
    assert all(step[0].all() and step[2].all() and step[4]["seat"].all() for step in kept[1:])
