"""`Batch`, in which every seat is the caller's."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from scipy.stats import chisquare

from fool_env import Batch, IllegalAction, InputError, Rules
from fool_env.envs.vector import RoundFoolVectorEnv
from tests.engine.support import RULE_SETS, assert_encodes, label, play_out, referee_of
from tests.envs.support import COPIES, frozen, illegal


def play(batch, steps):
    return [frozen(batch.step(batch.random_actions())) for _ in range(steps)]


def started(size=6, seed=0, **options):
    batch = Batch(Rules(3, stock="refill"), size, seed, **options)
    return batch, batch.reset()


@pytest.mark.parametrize("rules", RULE_SETS, ids=label)
def test_it_plays_the_referees_games(rules):
    seed = RULE_SETS.index(rules)
    memory = seed % 5 > 0
    batch = Batch(replace(rules, stalemate_after=[2, 100][seed // 2 % 2]), 2, seed, memory=memory)
    out, finished = batch.reset(), 0
    assert not out.done.any()
    assert not out.returns.any()
    referees = [referee_of(batch.game(index)) for index in range(2)]
    while finished < 2:
        actions = batch.random_actions()
        for index, referee in enumerate(referees):
            assert out.player[index] == referee.player
            row = out.observation[index], out.action_mask[index]
            assert_encodes(*row, referee, referee.player, memory)
            referee.step(batch.game(index).action_name(actions[index]))
        out = batch.step(actions)
        for index, referee in enumerate(referees):
            assert out.returns[index].tolist() == np.float32(referee.returns).tolist()
            assert out.done[index] == (referee.ending is not None)
            if referee.ending:
                referees[index], finished = referee_of(batch.game(index)), finished + 1


def test_a_seed_fixes_each_game_whatever_the_size():
    small, large, other = started(3)[1], started(50)[1], started(50, seed=1)[1]
    assert frozen(small.observation) == frozen(large.observation[:3])
    assert len({row.tobytes() for row in (*large.observation, *other.observation)}) == 100


def test_a_reset_with_a_seed_equals_a_fresh_batch_and_one_without_deals_anew():
    (batch, _), (fresh, first) = started(seed=1), started(seed=2)
    play(batch, 30)
    assert frozen(batch.reset(seed=2)) == frozen(first)
    assert play(batch, 200) == play(fresh, 200)
    assert frozen(batch.reset()) != frozen(first)


def test_random_actions_are_uniform_and_leave_the_deals_alone():
    (batch, out), (fresh, _) = started(50), started(50)
    game = out.action_mask.sum(1).argmax()
    counts = np.bincount([batch.random_actions()[game] for _ in range(2000)], minlength=53)
    assert np.array_equal(counts > 0, out.action_mask[game])
    assert chisquare(counts[counts > 0]).pvalue > 0.001
    assert frozen(batch.reset()) == frozen(fresh.reset())


def read_only(actions):
    return np.frombuffer(actions.tobytes(), np.int64)


@pytest.mark.parametrize(
    "convert",
    [
        *(
            lambda a, kind=kind: a.astype(kind)
            for kind in ["i1", "u1", "i2", "u2", "i4", "u4", "u8", ">i8"]
        ),
        np.ndarray.tolist,
        tuple,
        read_only,
        lambda actions: np.repeat(actions, 2)[::2],
        lambda actions: actions[::-1].copy()[::-1],
    ],
)
def test_integers_of_any_width_and_layout_work(convert):
    batch, fresh = started()[0], started()[0]
    actions = fresh.random_actions()
    assert frozen(batch.step(convert(actions))) == frozen(fresh.step(actions))


@pytest.mark.parametrize("reuse_buffers", [False, True])
def test_a_refused_call_changes_nothing(reuse_buffers):
    (batch, out), (fresh, expected) = started(reuse_buffers=reuse_buffers), started()
    good = out.action_mask.argmax(1).tolist()
    for action in (illegal(out.action_mask[4]), -1, 53, 63, 64 + good[4], good[4] - 64, -(2**63)):
        with pytest.raises(IllegalAction, match=r"^game 4: "):
            batch.step([*good[:4], action, good[5]])
    with pytest.raises(IllegalAction, match=f"^game 5: .* not {2**64 - 1}"):
        batch.step(np.array([*good[:5], 2**64 - 1], np.uint64))
    malformed = [None, 3, [], good[1:], [good], [*good[1:], [1]], [*good[1:], 2**70], "pass"]
    for actions in [*malformed, np.float32(good), np.bool_(good), [None] * 6]:
        with pytest.raises(IllegalAction, match="actions must"):
            batch.step(actions)
    for call in (lambda: batch.reset(-1), lambda: batch.game(6), lambda: batch.game(-1)):
        with pytest.raises(InputError):
            call()
    assert frozen(out) == frozen(expected)
    assert play(batch, 100) == play(fresh, 100)


def test_it_needs_a_reset():
    batch = Batch(size=1)
    for call in (lambda: batch.step([52]), batch.random_actions, lambda: batch.game(0)):
        with pytest.raises(ResetNeeded):
            call()


@pytest.mark.parametrize(
    "options",
    [{"size": 0}, {"size": 2**22 + 1}, {"size": 2.0}, {"threads": 257}, {"rules": 2}, {"seed": -1}],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=f"^{next(iter(options))} must be"):
        Batch(**options)


def test_arrays_are_overwritten_only_when_asked():
    (plain, kept), (reusing, overwritten) = started(), started(reuse_buffers=True)
    before = frozen(kept)
    for _ in range(300):
        for array in overwritten:
            array.fill(1)  # What the caller leaves in the buffers has no effect.
        play_out(reusing.game(0))
        assert play(reusing, 1) == play(plain, 1) == [frozen(overwritten)]
    assert frozen(kept) == before


@pytest.mark.parametrize("reuse_buffers", [False, True])
@pytest.mark.parametrize("duplicate", COPIES)
def test_a_copy_keeps_states_and_generators(duplicate, reuse_buffers):
    batch = started(reuse_buffers=reuse_buffers)[0]
    play(batch, 25)
    twin = duplicate(batch)
    assert play(twin, 200) == play(batch, 200)


def bytes_kept(work):
    tracemalloc.start()
    try:
        _alive = work()
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "make", [lambda n: Batch(Rules(6), n), lambda n: RoundFoolVectorEnv(n, players=6, dtype="int8")]
)
def test_a_game_takes_at_most_512_bytes(make):
    def start(size):
        (games := make(size)).reset()
        return games

    start(1)
    assert 20_000 * 300 < bytes_kept(lambda: start(20_000)) <= 20_000 * 512


def test_a_million_steps_leak_nothing():
    batch = started(1000)[0]
    play(batch, 1)
    assert bytes_kept(lambda: all(batch.step(batch.random_actions()) for _ in range(1000))) < 8000


def test_recycled_memory_is_never_one_that_the_caller_still_sees():
    batch = Batch(Rules(), 4096, seed=0, threads=2)
    batch.reset()
    kept, addresses = [], set()
    for step in range(12):
        observation = batch.step(batch.random_actions()).observation
        addresses.add(observation.ctypes.data)
        if step % 3 == 0:
            holder = (observation[7:9].T, memoryview(observation))[step % 2]
            kept.append((holder, np.array(holder)))
        del observation
    assert len(addresses) == len(kept) + 1
    for holder, then in kept:
        np.testing.assert_array_equal(holder, then)


@pytest.mark.parametrize("players", [2, 5])
def test_with_skip_forced_each_step_is_a_choice_and_no_result_is_lost(players):
    batch, ended = Batch(Rules(players=players), 8, seed=0, skip_forced=True), 0
    out = batch.reset()
    for _ in range(150):
        assert out.action_mask.sum(axis=1).min() >= 2
        games, actions = [batch.game(index) for index in range(8)], batch.random_actions()
        out = batch.step(actions)
        for index, game in enumerate(games):
            game.step(actions[index])
            while len(legal := game.legal_actions()) == 1:
                game.step(legal[0])
            assert out.done[index] == game.is_over
            np.testing.assert_allclose(out.returns[index], game.returns)
            assert game.is_over or game.hands == batch.game(index).hands
            ended += game.is_over
    assert ended > 8
