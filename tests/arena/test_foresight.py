"""An entrant cannot foresee the stock by accident."""

import threading
from functools import lru_cache
from typing import ClassVar

import numpy as np
import pytest

import agents
from agents.arena.copies import Copies
from fool_env import Game, Rules
from fool_env.engine.chance import random_word
from fool_env.players.names import seated_player
from fool_env.players.roster import Roster
from fool_env.seeds import new_rng
from tests.arena.support import Dice, Lowest, quietly, untimed


class Remembering(Lowest):
    """Notes each card that it draws, by the dealer, the centre and the size of the stock."""

    foreseen: ClassVar = []

    def __init__(self):
        self.lock = threading.Lock()

    def act(self, view):
        if view.phase == "ring":
            vars(self).setdefault("draws", set())
            draw = view.dealer, view.centre, view.stock_size, view.drawn
            self.foreseen.append(draw in self.draws)
            self.draws.add(draw)
        return super().act(view)


def share_foreseen(entrants, *rules, **options):
    Remembering.foreseen.clear()
    quietly(entrants, *rules, deals=10, **options)
    return np.mean(Remembering.foreseen)


@pytest.mark.filterwarnings("ignore:copies of")
def test_a_player_that_remembers_does_not_meet_a_pack_twice():
    class Single(Remembering):
        def __deepcopy__(self, memo):
            return self

    twice, wrapped = Remembering(), Lowest()
    wrapped.act = Remembering().act
    assert share_foreseen([Single(), "greedy", "random"]) > 0.2
    assert share_foreseen(["greedy"], Rules(4), against=Single()) > 0.2
    assert share_foreseen(["greedy"], Rules(4), against=Remembering()) < 0.02
    for entrants in ([Remembering(), "greedy"], [twice, twice], [wrapped, "greedy"]):
        assert share_foreseen([*entrants, "random"]) < 0.02


def test_an_object_that_only_counts_counts_every_move():
    class Counting(Lowest):
        def __init__(self):
            self.name, self.rng, self.moves = "counting", np.random.default_rng(), 0

        def act(self, view):
            self.moves += 1
            return super().act(view)

    player = Counting()
    assert quietly([player, player], deals=5).games()["moves"].sum() == player.moves


def test_a_log_comes_back_whole_and_a_warning_names_the_rest():
    class Logging(Lowest):
        def __init__(self, log):
            self.log, self.latest, self.n, self.tally = log, [], 0, {"n": 0}
            self.constants = {"n": 1}

        def act(self, view):
            self.log.append(view.seat)
            self.latest[:] = [view.seat, view]
            self.n += 1
            self.tally["n"] += 1
            return super().act(view)

    player = Logging(log := ["start"])
    with pytest.warns(UserWarning, match="keeps in latest, n, tally tells") as caught:
        games = quietly([player, player], deals=3).games()
    assert len(caught) == 1
    assert (log[0], len(log) - 1, len(player.latest)) == ("start", games["moves"].sum(), 2)


def test_copies_share_what_is_large_or_cannot_be_copied():
    player = Lowest()
    player.parts = {"large": np.zeros(2**21), "lock": threading.Lock(), "small": np.zeros(52)}
    copy = Copies(player, "it", 2, Rules())._roster.players[1]
    shared = [name for name, part in player.parts.items() if copy.parts[name] is part]
    assert shared == ["large", "lock"]


def test_an_object_that_cannot_be_copied_plays_with_a_warning():
    class Unique(Lowest):
        def __reduce_ex__(self, protocol):
            raise TypeError("one of a kind")

    with pytest.warns(UserWarning, match=r"Unique cannot be copied \(one of a kind\)"):
        assert quietly([Unique(), "greedy"], deals=2).deals == 2


class Tied:
    """Plays its lowest action, which `tie` makes a way to read from its buffer."""

    def __init__(self, tie):
        self.buffer, self.log = np.zeros(64), []
        self.way = tie(self)

    def first(self, key=None):
        return self.buffer[0]

    def act(self, view):
        self.buffer[0] = view.legal_actions()[0]
        return int(self.way() if callable(self.way) else self.way[0])


@pytest.mark.parametrize(
    "tie",
    [
        lambda self: self.buffer[:53],
        lambda self: np.broadcast_to(self.buffer, 64),
        lambda self: lambda: self.buffer[0],
        lambda self: lambda buffer=self.buffer: buffer[0],
        lambda self: lru_cache(0)(self.first),
        lambda self: iter(self.first, None).__next__,
    ],
)
def test_an_object_that_copying_would_change_is_not_copied(tie):
    with pytest.warns(UserWarning, match="Tied cannot be copied"):
        result = quietly({"Tied": Tied(tie), "other": "greedy"}, deals=2)
    expected = quietly({"Tied": Lowest(), "other": "greedy"}, deals=2)
    assert untimed(result)[1] == untimed(expected)[1]


def test_views_and_functions_that_stand_alone_are_copied():
    player, table = Tied(lambda self: self.first), np.arange(8)
    player.parts = table[:4], table[4:].reshape(2, 2), lambda: table.sum(), threading.Lock()
    assert Copies(player, "it", 2, Rules())._roster.players[1] is not player


def test_only_shipped_players_get_the_generators_own_numbers(monkeypatch):
    search, dice, given = agents.make("search:simulations=1"), Dice(), []
    monkeypatch.setattr(search, "reseed", given.append)
    roster = Roster([search, dice], Rules())
    for index in range(2):
        roster.choose(index, Game(seed=0)._state, new_rng(5))
    assert given == [random_word(new_rng(5))] != [dice.seed]


def test_a_constructor_does_not_get_the_seed_of_the_packs(tmp_path):
    (tmp_path / "seeded.py").write_text(
        "class Bot:\n"
        "    def __init__(self, seed): self.seed = seed\n"
        "    def act(self, view):\n"
        "        assert self.seed != 7\n"
        "        return view.legal_actions()[0]\n"
    )
    spec = f"{tmp_path / 'seeded.py'}:Bot"
    assert quietly([spec, "greedy"], deals=1, seed=7).deals == 1
    assert seated_player(spec, 7).seed == seated_player(spec, 7).seed != seated_player(spec, 8).seed
