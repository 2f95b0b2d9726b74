"""Results do not depend on threads, wherever these run."""

import threading

import pytest

from fool_env.envs.seating import advance_games
from fool_env.envs.stepping import advance
from fool_env.threads import run_in_parts
from tests.engine.support import run_python
from tests.envs.threaded import digest


@pytest.fixture(scope="module")
def expected():
    return digest(1)


@pytest.mark.parametrize("threads", [2, 3, 256])
def test_any_count_gives_the_same_results(threads, expected):
    assert digest(threads) == expected


def test_the_parts_cover_all_games_at_once_without_the_gil():
    parts, busy, together = [], set(), threading.Barrier(3, timeout=60)

    def note(start, stop):
        parts.append((start, stop))
        if threading.get_ident() not in busy:
            busy.add(threading.get_ident())
            together.wait()

    run_in_parts(note, 2000, 3)
    assert sorted(game for part in parts for game in range(*part)) == list(range(2000))
    assert advance.targetoptions["nogil"]
    assert advance_games.targetoptions["nogil"]


def test_an_error_in_another_thread_reaches_the_caller():
    caller, together = threading.get_ident(), threading.Barrier(2, timeout=60)

    def fail_elsewhere(start, stop):
        together.wait()
        return 1 / (threading.get_ident() == caller)

    with pytest.raises(ZeroDivisionError):
        run_in_parts(fail_elsewhere, 1024, 2)


def test_forked_and_spawned_workers_get_the_same_results(expected):
    results = dict(map(str.split, run_python("-m", "tests.envs.threaded").splitlines()))
    assert {"parent", "spawn"} <= results.keys()
    assert set(results.values()) == {expected}


def test_pytorchs_threads_do_no_harm(expected):
    torch = pytest.importorskip("torch")
    stop, products = threading.Event(), []

    def multiply():
        while not (products and stop.is_set()):
            products.append((torch.ones(256, 256) @ torch.ones(256, 256)).mean().item())

    before, other = torch.get_num_threads(), threading.Thread(target=multiply)
    torch.set_num_threads(2)
    other.start()
    try:
        assert digest(2) == expected
    finally:
        stop.set()
        other.join()
        torch.set_num_threads(before)
    assert set(products) == {256}
