"""Threads, processes and a real Dask cluster give the results of one process."""

import _thread
import multiprocessing
import threading
import time

import numpy as np
import pytest

import agents
from agents.arena import Comparison, PlayerFailure
from agents.arena.playing import Host
from fool_env import InputError, Rules
from fool_env.players.loop import Tables
from tests.arena.support import Assassin, Dice, Fuse, Lowest, quietly, untimed


class NoisyBatches(Dice):
    """Its moves depend on which games share a batch."""

    def act_batch(self, observations, masks):
        return (masks * (1 + np.random.default_rng(self.seed).random(masks.shape))).argmax(axis=1)


def test_compiled_players_give_the_same_results_on_any_number_of_workers():
    one, three = (
        quietly(["random", "greedy", "heuristic"], Rules(4), deals=1500, workers=n) for n in (1, 3)
    )
    assert untimed(one) == untimed(three)


@pytest.mark.slow
def test_lambdas_batches_and_files_give_the_same_results_in_processes(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import threading\n"
        "class Locked:\n"
        "    def __init__(self): self.lock = threading.Lock()\n"
        "    def act(self, view): return view.legal_actions()[-1]\n"
    )
    lowest = agents.from_function(lambda observation, mask: mask.argmax())
    entrants = [lowest, Dice(), NoisyBatches(), f"{tmp_path / 'mine.py'}:Locked", "random"]
    one, two = (quietly(entrants, Rules(3), deals=40, workers=n) for n in (1, 2))
    assert untimed(one) == untimed(two)


def test_a_player_that_cannot_travel_is_named():
    player = Lowest()
    player.lock = threading.Lock()
    with pytest.raises(InputError, match="cannot send Lowest to workers"):
        quietly([player, "greedy"], workers=2)


@pytest.mark.slow
def test_a_local_worker_that_dies_stops_the_run_and_its_deals_are_kept(tmp_path):
    run = tmp_path / "run.jsonl"
    with pytest.raises(InputError, match="a worker process died"):
        quietly([Assassin(run), "greedy"], deals=100_000, workers=2, save=run)
    assert Comparison.load(run).deals >= 2


@pytest.mark.slow
def test_bots_with_modules_of_one_name_each_get_their_own(tmp_path):
    def bot(folder, index, late=""):
        files = {
            "bot.py": "import bot_parts.picking\nclass Bot:\n    def act(self, view):\n"
            f"        {late}\n        return bot_parts.picking.pick(view)\n",
            "bot_parts/picking.py": "import bot_index\n"
            "def pick(view): return view.legal_actions()[bot_index.INDEX]\n",
            "bot_index.py": f"INDEX = {index}",
        }
        (tmp_path / folder / "bot_parts").mkdir(parents=True)
        for name, source in files.items():
            (tmp_path / folder / name).write_text(source)
        return f"{tmp_path / folder / 'bot.py'}:Bot"

    def games(low, high, **options):
        return untimed(quietly({"low": low, "high": high}, deals=9, **options))[1]

    bots = bot("low", 0, "import bot_index"), bot("high", -1)
    highest = agents.from_function(lambda _, mask: np.flatnonzero(mask)[-1])
    assert games(*bots) == games(*bots, workers=2) == games(Lowest(), highest)
    with pytest.raises(InputError, match="`act` imports bot_index as it runs"):
        agents.make(bot("late", 0, "import bot_index"))


class Stuck:
    """It holds the interpreter's lock for ever, as C code can, once it has left a mark."""

    def __init__(self, mark):
        self.mark = mark

    def act(self, view):
        self.mark.touch()
        return sum(range(10**18))


def interrupted(condition):
    def watch():
        while not condition():
            time.sleep(0.01)
        _thread.interrupt_main()  # Like Ctrl-C on Windows, this does not end a wait.

    threading.Thread(target=watch, daemon=True).start()
    return pytest.raises(KeyboardInterrupt)


@pytest.mark.slow
def test_ctrl_c_ends_a_stuck_process(tmp_path):
    before = set(multiprocessing.active_children())
    with interrupted((tmp_path / "mark").exists):
        quietly([Stuck(tmp_path / "mark"), "greedy"], deals=1, workers=62)
    assert set(multiprocessing.active_children()) <= before


def test_ctrl_c_leaves_a_stuck_thread(monkeypatch):
    started, freed = threading.Event(), threading.Event()
    monkeypatch.setattr(Host, "play", lambda host, deals: (started.set(), freed.wait()))
    with interrupted(started.is_set):
        quietly(["random", "greedy"], deals=4, workers=2)
    freed.set()


def test_threads_give_up_a_game_that_never_ends(monkeypatch):
    def advance(tables, *arguments):
        if tables.lengths(slice(None)).max() > 2**16:
            endless.add(threading.current_thread())
        return real_advance(tables, *arguments)

    endless, real_advance = set(), Tables.advance
    monkeypatch.setattr(Tables, "advance", advance)
    monkeypatch.setattr("agents.arena.playing.MAX_MOVES", 10**8)
    with interrupted(lambda: endless):
        quietly(["greedy", "greedy"], Rules(6, stalemate_after=10**12), workers=2)
    for thread in list(endless):
        thread.join(60)
        assert not thread.is_alive()


@pytest.fixture(scope="module")
def scheduler():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        import psutil  # Comes with Dask.

        ours = [
            psutil.Process(),
            *(psutil.Process(nanny.pid) for nanny in cluster.workers.values()),
        ]
        sockets = [socket for process in ours for socket in process.net_connections()]
        assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}
        yield cluster.scheduler_address


@pytest.mark.slow
def test_a_cluster_loses_no_deal_and_counts_none_twice_when_a_worker_is_killed(scheduler, tmp_path):
    run = tmp_path / "run.jsonl"
    result = quietly([Assassin(run), "greedy"], deals=300, scheduler=scheduler, save=run)
    assert run.with_suffix(".killed").exists()
    assert untimed(result) == untimed(quietly([Assassin(), "greedy"], deals=300))
    assert untimed(Comparison.load(run)) == untimed(result)


@pytest.mark.slow
def test_a_failure_on_a_cluster_comes_back_with_its_record(scheduler):
    with pytest.raises(PlayerFailure, match="Fuse failed in deal 0") as caught:
        quietly([Fuse(3, ZeroDivisionError), "greedy"], deals=1, scheduler=scheduler)
    record = caught.value.record
    assert record.players[record.game.current_player] == caught.value.entrant == "Fuse"


def test_a_malformed_address_is_named():
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
        quietly(["greedy", "random"], scheduler="pigeon://127.0.0.1:1")
