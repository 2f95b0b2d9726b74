"""No call of an environment lasts for ever, and Ctrl-C is noticed."""

import threading
from itertools import count

import gymnasium
import pytest
from gymnasium.error import ResetNeeded

from fool_env import threads
from fool_env.envs import vector
from fool_env.envs.seating import advance_games
from fool_env.players import loop
from fool_env.threads import Pace
from tests.envs.support import ID, Picky
from tests.envs.test_vector import MODES, assert_same, play, twins

NEVER = {"players": 6, "stalemate_after": 10**12}


def last_step(make, **rules):
    """Of a game in which the learner goes out, and the others hand their cards round."""
    env = make(ID, **rules)
    said = env.reset(seed=2996)
    while (mask := said[-1]["action_mask"]).any():
        said = env.step(mask.argmax(-1))
    return said[1:4]


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_a_game_that_cannot_end_is_truncated_with_a_warning(make):
    with pytest.warns(UserWarning, match="stalemate_after"):
        assert last_step(make, **NEVER) == (0, False, True)
    assert last_step(make, players=6, stalemate_after=20_000) == (0, True, False)


@pytest.mark.filterwarnings("ignore:a game was truncated")
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("skip_forced", [False, True])
def test_single_and_vector_truncate_alike(skip_forced, mode, monkeypatch):
    monkeypatch.setattr(loop, "_QUIET_BOUTS_OF_AN_ENDLESS_GAME", 4)
    pair = twins(mode, opponents=["greedy", Picky(True)], skip_forced=skip_forced, **NEVER)
    ours, theirs = ([envs.reset(seed=0), *play(envs, 60)] for envs in pair)
    assert_same(ours, theirs)
    assert any(step[3].any() for step in ours[1:])


@pytest.mark.parametrize("mode", MODES)
def test_pausing_after_every_move_changes_no_result(mode, monkeypatch):
    def results():
        envs = gymnasium.make_vec(ID, 4, opponents="random", players=4, autoreset_mode=mode)
        return [envs.reset(seed=0), *play(envs, 80, mistakes=True)]

    def counted(*arguments):
        next(calls)
        return advance_games(*arguments)

    expected, calls = results(), count()
    monkeypatch.setattr(threads, "_SHORTEST_SLICE", -1)
    monkeypatch.setattr(vector, "advance_games", counted)
    assert_same(results(), expected)
    assert next(calls) > 4 * 80


@pytest.mark.parametrize("seconds_a_move", [1e-7, 1e-3, 1.0])
def test_slices_are_short_however_long_a_move_takes(seconds_a_move, monkeypatch):
    slices = []

    def kernel(start, stop, moves):
        slices.append(moves * seconds_a_move)
        return start + 1

    monkeypatch.setattr(threads, "perf_counter", lambda: sum(slices))
    Pace().run(kernel, range(40), 1)
    assert 0.01 < slices[-1] <= max(slices) <= max(0.1, seconds_a_move)


def test_ctrl_c_stops_every_thread_and_asks_for_a_reset(monkeypatch):
    caller, together, calls = threading.get_ident(), threading.Event(), count()

    def never_done(start, stop, *arguments):
        if threading.get_ident() == caller:
            together.wait(60)
            raise KeyboardInterrupt
        together.set()
        return start if next(calls) < 10**6 else stop

    envs = gymnasium.make_vec(ID, 2048, threads=2)
    actions = envs.reset(seed=0)[1]["action_mask"].argmax(1)
    monkeypatch.setattr(vector, "advance_games", never_done)
    monkeypatch.setattr(threads, "_SHORTEST_SLICE", -1)
    with pytest.raises(KeyboardInterrupt):
        envs.step(actions)
    assert 0 < next(calls) < 10**6
    with pytest.raises(ResetNeeded):
        envs.step(actions)
