"""Games that start from a position, in every environment."""

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import fool_env
from fool_env import Batch, Game, InputError, Record, Rules
from tests.envs.support import COPIES, ID, Dice, frozen
from tests.envs.test_vector import MODES, assert_same, play, twins

SHORT = "6S 6H AD / 7S KD trump=D attacker=0"
OTHER = "7S 8S 8H / 9S 6H TD trump=C attacker=1"
FORCED = "6S / 7H trump=D attacker=0"

MAKERS = {
    "env": fool_env.env,
    "parallel": fool_env.parallel_env,
    "single": lambda **options: gymnasium.make(ID, **options),
    "vector": lambda **options: gymnasium.make_vec(ID, 3, **options),
    "batch": lambda starts=None, **rules: Batch(Rules(**rules), 3, starts=starts),
}
each_kind = pytest.mark.parametrize("kind", MAKERS)


def game_of(env):
    if isinstance(env, Batch):
        return env.game(2)
    return env.get_attr("game")[2] if hasattr(env, "num_envs") else env.unwrapped.game


def move(env):
    game = game_of(env)
    action = game.legal_actions()[0]
    if isinstance(env, fool_env.parallel_env):
        return env.step({f"player_{game.current_player}": action})
    return env.step([action] * 3 if isinstance(env, Batch) or hasattr(env, "num_envs") else action)


def story(env, resets, seed=None):
    keys = []
    for number in range(resets):
        env.reset(seed=None if number else seed)
        keys.append(game_of(env).key())
    return keys


def key_of(text):
    return Game.parse_position(text).key()


def some_steps_in(rng):
    game = Game(Rules(), rng.integers(1000))
    for _ in range(rng.integers(40)):
        if not game.is_over:
            game.step(rng.choice(game.legal_actions()))
    return None if game.is_over else game


@each_kind
def test_a_text_takes_the_rules_of_the_environment_for_one_reset(kind):
    env = MAKERS[kind](stock="refill", deck=52)
    env.reset(options={"position": OTHER})
    assert game_of(env).key() == key_of(f"{OTHER} stock=refill deck=52")
    env.reset()
    assert game_of(env).phase == "ring"


@each_kind
@pytest.mark.parametrize("phase", ["ring", "lead", "defence"])
def test_a_game_goes_on_from_any_phase_and_is_not_changed(kind, phase):
    game = Game(Rules(3, stock="refill"), seed=1)
    while game.phase != phase or len(game.history) < 2:
        game.step(game.legal_actions()[0])
    before, env = game.clone(), MAKERS[kind](players=3, stock="refill", starts=[game])
    for options in ({"position": game}, None, None):
        env.reset(options=options)
        assert (game_of(env).key(), game_of(env).stock) == (before.key(), before.stock)
        assert game_of(env).view(0) == before.view(0)
        move(env)
    assert (game.key(), game.history) == (before.key(), before.history)
    game.step(game.legal_actions()[0])
    assert story(env, 1) == [before.key()]


def test_one_game_keeps_its_history_and_so_has_a_record():
    game, env = Game(seed=1), fool_env.env()
    game.step(game.legal_actions()[0])
    env.reset(options={"position": game})
    assert str(Record(env.unwrapped.game)) == str(Record(game))


@each_kind
@pytest.mark.parametrize(
    "starts", [[SHORT, Game.parse_position(OTHER), None], some_steps_in], ids=["list", "function"]
)
def test_the_seed_fixes_the_starts_and_copies_go_on_alike(kind, starts):
    env = MAKERS[kind](starts=starts)
    first = story(env, 20, seed=1)
    assert first == story(env, 20, seed=1) != story(env, 20, seed=2)
    assert len(set(first)) > 3
    assert callable(starts) or {key_of(SHORT), key_of(OTHER)} < set(first)
    for duplicate in COPIES:
        assert story(duplicate(env), 5) == story(env, 5)


@each_kind
def test_starts_can_be_assigned_and_taken_away(kind):
    env = MAKERS[kind]()
    deals = story(env, 3, seed=0)
    env.starts = [SHORT]
    with pytest.raises(InputError, match="start 1: "):
        env.starts = [OTHER, "6S"]
    assert (env.starts, story(env, 2)) == ((SHORT,), [key_of(SHORT)] * 2)
    env.reset(options={"dealer": 1})
    assert game_of(env).phase == "ring"
    env.starts = None
    assert story(env, 3, seed=0) == deals


@pytest.mark.parametrize("skip_forced", [False, True])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "options",
    [
        {"starts": [SHORT, OTHER, FORCED, None], "opponents": ["random", Dice()]},
        {"starts": [SHORT, FORCED], "opponents": Dice(), "seat": 1, "max_episode_steps": 2},
        {"starts": some_steps_in, "opponents": "random"},
    ],
    ids=["list", "seated", "function"],
)
def test_the_vector_equals_a_loop_over_single_environments(options, mode, skip_forced):
    def told(envs):
        said = [envs.reset(seed=7), *play(envs, 40, mistakes=True)]
        envs.set_attr("starts", OTHER)
        return [*said, *play(envs, 30), envs.reset(options={"position": SHORT}), *play(envs, 5)]

    assert_same(*map(told, twins(mode, skip_forced=skip_forced, **options)))


@pytest.mark.parametrize("kind", ["single", "vector"])
def test_the_learner_has_the_seat_to_act_unless_it_has_another(kind):
    seats = {int(np.max(MAKERS[kind](starts=OTHER).reset(seed=n)[1]["seat"])) for n in range(8)}
    assert seats == {1}
    env = MAKERS[kind](starts=OTHER, seat=0)
    assert not np.any(env.reset()[1]["seat"])
    assert game_of(env).phase == "defence"


@pytest.mark.parametrize("skip_forced", [False, True])
def test_a_batch_starts_a_finished_game_again_and_reports_the_old_ones_returns(skip_forced):
    starts, seen = [SHORT, OTHER, FORCED], set()
    batch = Batch(size=8, seed=0, starts=starts, skip_forced=skip_forced)
    out = batch.reset()
    assert not out.done.any()
    assert not out.returns.any()
    for _ in range(20):
        games, actions = [batch.game(index) for index in range(8)], batch.random_actions()
        out = batch.step(actions)
        for index, game in enumerate(games):
            game.step(actions[index])
            while skip_forced and len(game.legal_actions()) == 1:
                game.step(game.legal_actions()[0])
            assert out.done[index] == game.is_over
            if game.is_over:
                assert tuple(out.returns[index]) == game.returns
                seen.add(batch.game(index).key())
        assert frozen(out[:3]) == frozen(batch.observe()[:3])
    assert seen == set(map(key_of, starts[:2] if skip_forced else starts))
    assert batch.select([0]).starts == batch.starts


def test_without_autoreset_a_batch_uses_starts_only_in_reset():
    batch = Batch(size=2, starts=FORCED, autoreset=False)
    batch.reset()
    for _ in range(3):
        out = batch.step(batch.random_actions())
    assert out.done.all()
    assert batch.game(0).is_over


def test_a_batch_refuses_a_start_without_a_choice_and_changes_nothing():
    env, fresh = (Batch(size=3, skip_forced=True) for _ in range(2))
    for one in (env, fresh):
        one.reset(seed=0)
    with pytest.raises(InputError, match="before anyone had a choice"):
        env.reset(options={"position": FORCED})
    assert game_of(env).key() == game_of(fresh).key()
    assert story(env, 2) == story(fresh, 2)


@pytest.mark.parametrize("kind", ["vector", "batch"])
def test_after_an_error_of_the_function_in_a_step_a_reset_is_needed(kind):
    env = MAKERS[kind](starts=FORCED)
    env.reset()
    env.starts = lambda rng: 1 / 0
    if kind == "batch":
        env.step(env.random_actions())
    else:
        move(env)
    with pytest.raises(ZeroDivisionError):
        env.step([52] * 3)
    with pytest.raises(ResetNeeded):
        env.step([52] * 3)


def finished():
    game = Game.parse_position(FORCED)
    game.step("6S")
    game.step("pass")
    return game


@each_kind
@pytest.mark.parametrize(
    ("start", "reason"),
    [
        (f"{SHORT} deck=52", "deck=52, not 36"),
        ("6S / 7S / 8S trump=D attacker=0", "2 players need 2 hands"),
        (Game(Rules(stock="refill")), "other rules: stock=refill, not aside"),
        (finished(), "is over"),
        (Game(seed=0).view(0), r"view\.sample"),
    ],
)
def test_a_bad_start_names_its_cause_and_changes_nothing(kind, start, reason):
    env, fresh = MAKERS[kind](), MAKERS[kind]()
    assert story(env, 1, seed=0) == story(fresh, 1, seed=0)
    with pytest.raises(InputError, match=reason):
        MAKERS[kind](starts=[start])
    with pytest.raises(InputError, match=reason):
        env.reset(options={"position": start})
    env.starts = lambda rng: start
    with pytest.raises(InputError, match=reason):
        env.reset()
    env.starts = None
    assert story(env, 2) == story(fresh, 2)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: fool_env.env(starts=[]), "is empty"),
        (lambda: fool_env.env(starts={SHORT}), "must be a list"),
        (lambda: fool_env.env(start=[SHORT]), "did you mean 'starts'"),
        (lambda: fool_env.env().reset(options={"starts": [SHORT]}), "assign"),
        (lambda: fool_env.env().reset(options={"position": SHORT, "dealer": 0}), "not both"),
    ],
)
def test_a_bad_option_names_its_cause(call, reason):
    with pytest.raises(InputError, match=reason):
        call()
