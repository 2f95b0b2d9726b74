"""`search`: its budgets, what it may know, and the models that guide it."""

import copy
import itertools
import pickle
import random
import time
from pathlib import Path

import numpy as np
import pytest

import agents
from agents.players.identity import weights_of
from agents.players.ppo import FOLDER
from agents.players.random import Random
from agents.players.search import Search
from agents.search.race import Race
from agents.solver.prover import Prover
from agents.solver.relaxed import NODES
from fool_env import Game, InputError, Rules
from fool_env.game import View
from tests.referee import pack

SEARCH = "search:simulations=16"


@pytest.mark.parametrize(
    "rules",
    [
        Rules(),
        Rules(stock="refill", ninth_card="added"),
        Rules(players=3, stock="refill", goal="first_out", ninth_card="count"),
        Rules(players=6, deck=52, stalemate_after=2),
    ],
    ids=str,
)
def test_it_plays_alike_in_games_that_its_seat_cannot_tell_apart(rules):
    game, rng, differed = Game(rules, seed=3), np.random.default_rng(0), False
    while (seat := game.current_player) is not None:
        twin = game.view(seat).sample(rng)
        differed |= twin._state.tobytes() != game._state.tobytes()
        action = agents.make(SEARCH, seed=5).act(game.view(seat))
        with_same_moves = View(rules, twin._state, seat, game.view(seat)._log)
        assert action == agents.make(SEARCH, seed=5).act(with_same_moves)
        game.step(action)
    assert differed


def test_it_makes_no_blunder_where_the_solver_reaches_whatever_its_budget():
    rng, player, mattered = random.Random(0), agents.make("search:simulations=1", seed=0), 0
    for _ in range(25):
        cards = rng.sample(pack(36), 14)
        game = Game.from_position(Rules(), [cards[:7], cards[7:]], "D", 0)
        while (seat := game.current_player) is not None:
            values, action = agents.action_values(game), player.act(game.view(seat))
            assert values[action] == max(values.values())
            mattered += len(set(values.values())) > 1
            game.step(action)
    assert mattered > 30


def test_estimates_cover_every_action_and_find_the_win():
    game = Game.from_position(Rules(), [["6H", "AS"], ["7H"]], "S", 0)
    estimates = agents.make("search:simulations=64", seed=0).estimates(game.view(0))
    assert estimates.keys() == set(game.legal_actions())
    assert estimates[game.action_id("AS")] > 0.5 > -0.5 > estimates[game.action_id("6H")]


@pytest.mark.parametrize("rules", [Rules(stock="refill"), Rules(players=3)], ids=str)
def test_the_estimates_of_all_seats_average_zero(rules):
    """Weak opponents, or the network's own values, would each add about 0.1."""
    search, master, values = agents.make("search:simulations=40", 0), agents.make("master"), []
    for seed in range(40):
        game = Game(rules, seed)
        for _ in range(rules.players):  # In the ring, the seats take turns.
            if game.phase == "ring":
                view = game.view(game.current_player)
                game.step(action := master.act(view))
                values.append(search.estimates(view)[action])
    assert abs(np.mean(values)) < 0.035


def test_the_weak_models_change_its_moves_but_not_its_hints_or_estimates(monkeypatch):
    game, master, views = Game(Rules(stock="refill"), seed=0), agents.make("master"), []
    while game.stock_size:
        views.append(game.view(game.current_player))
        game.step(master.act(views[-1]))

    def answers():
        search = agents.make("search:simulations=40", 0)
        methods = search.hint, search.estimates, search.act
        return [list(map(method, views)) for method in methods]

    hints, estimates, moves = answers()
    monkeypatch.setattr("agents.players.search.Greedy", Random)
    monkeypatch.setattr("agents.players.search.Heuristic", Random)
    *others, other_moves = answers()
    assert others == [hints, estimates]
    assert other_moves != moves


def test_it_is_recorded_with_the_weights_that_it_plays():
    def weights(name, players=2):
        return weights_of(agents.make(name), Rules(players))

    assert weights("search") == weights("master") != weights("ppo")
    assert weights("search", players=3) == weights("master")
    assert weights(f"search:model={MODEL}") == weights(str(MODEL))


def test_seats_share_it_but_not_the_notes_of_a_wrapper_or_a_subclass():
    class Wrapper:
        def __init__(self):
            self.search, self.notes = agents.make(SEARCH), []

    class Subclass(Search):
        def __init__(self):
            super().__init__(simulations=1)
            self.notes = []

    wrapper, subclass = Wrapper(), Subclass()
    assert copy.deepcopy(wrapper).search is wrapper.search
    for player in (wrapper, subclass):
        copy.deepcopy(player).notes.append("seen")
        assert player.notes == []


def test_a_tiny_budget_in_seconds_still_gives_a_legal_move():
    game = Game(seed=1)
    while (seat := game.current_player) is not None:
        game.step(agents.make("search:seconds=1e-9").act(game.view(seat)))
    assert game.ending


@pytest.mark.parametrize(
    ("settings", "cause"),
    [("seconds=0", "above 0"), ("simulations=1.5", "whole"), ("seconds=1,simulations=2", "both")],
)
def test_a_bad_budget_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        agents.make(f"search:{settings}")


HARD = "6S 8S 2H 5H 8H QH AH 3D 6D 7D 4C 8C JC / TS 3H 9D TD QD KD KC trump=S attacker=0 deck=52"


@pytest.mark.parametrize("budget", ["seconds=0.1", "simulations=1"])
def test_the_budget_holds_in_a_small_position_that_is_hard_to_solve(budget, monkeypatch):
    """On a clock that ticks whenever it is read. The whole proof takes far more nodes."""
    provers, settle = [], Prover.settle
    monkeypatch.setattr(time, "perf_counter", itertools.count(step=0.01).__next__)
    monkeypatch.setattr(Prover, "settle", lambda me, asked: provers.append(me) or settle(me, asked))
    game = Game.parse_position(HARD)
    assert agents.make(f"search:{budget}").act(game.view(0)) in game.legal_actions()
    assert 0 < provers[0].task[NODES] < 1_100_000


def test_simulations_end_although_the_game_need_not():
    rules = Rules(players=6, stalemate_after=10**12)
    for seed in range(12):
        game = Game(rules, seed=seed)
        while game.phase == "ring":
            game.step(game.legal_actions()[0])
        if not game.is_over:
            estimates = agents.make("search:simulations=400", 0).estimates(game.view(game.attacker))
            assert estimates.keys() == set(game.legal_actions())


MODEL = Path(__file__).parents[1] / "data" / "run_v1"
WON = "6H AS / 7H trump=S attacker=0"


def test_a_saved_model_guides_the_search():
    view = next(
        view for seed in itertools.count() if len((view := first_view(seed)).legal_actions()) > 2
    )

    def estimates(settings):
        return agents.make(f"search:simulations=40{settings}", seed=0).estimates(view)

    guided = estimates(f",model={MODEL}")
    assert guided == estimates(f",model={MODEL}")
    assert guided != estimates(f",model={FOLDER / '2-players'}")
    assert guided != estimates("")


def first_view(seed):
    game = Game(seed=seed)
    return game.view(game.current_player)


@pytest.mark.slow
def test_search_makes_a_weak_model_stronger():
    guided = f"search:model={MODEL},simulations=32"
    assert agents.match(guided, str(MODEL), games=60, seed=0).fool_rate.high < 0.5


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("model=nowhere", "nowhere"),
        ("model=3", "folder"),
        ("network=mine.py:Net", "give search model=PATH"),
        (f"model={MODEL.with_name('run_module_v2')}", "only if you name it: give search network="),
    ],
)
def test_a_bad_model_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        agents.make(f"search:{settings}")


def test_a_model_of_other_rules_is_refused_before_the_first_move():
    with pytest.raises(InputError, match="trained with players=2"):
        agents.match(f"search:model={MODEL}", "greedy", Rules(players=3), games=3)
    with pytest.raises(InputError, match=r"give search any_rules=true.*--any-rules"):
        agents.analyse(Game(Rules(players=3)), model=MODEL)
    assert agents.analyse(Game(Rules(players=3)), model=MODEL, any_rules=True) == []
    player = agents.make(f"search:model={MODEL},any_rules=true,simulations=2")
    assert agents.match(player, "greedy", Rules(players=3), games=3).games == 3


def test_a_player_that_has_searched_can_be_copied_to_a_worker():
    player, game = agents.make(SEARCH, seed=0), Game.parse_position(WON)
    estimates = player.estimates(game.view(0))
    assert pickle.loads(pickle.dumps(player)).estimates(game.view(0)) == estimates


def test_a_network_in_pytorch_guides_plain_playouts():
    net = pytest.importorskip("tests.training.support").Net
    stored = MODEL.with_name("run_module_v2")
    player, game = Search(0, simulations=64, model=stored, network=net), Game.parse_position(WON)
    estimates = player.estimates(game.view(0))
    assert estimates[game.action_id("AS")] == 1 > estimates[game.action_id("6H")]
    assert player.act(view := first_view(1)) in view.legal_actions()


def test_estimates_are_possible_returns():
    for seed in range(20):
        game = Game(Rules(deck=16, stock="refill"), seed)
        estimates = agents.make("search:simulations=8", 0).estimates(game.view(game.current_player))
        assert all(-1 <= value <= 1 for value in estimates.values())


def test_slow_simulations_keep_to_a_budget_in_seconds(monkeypatch):
    class Slow:
        noise, spent = 1.0, 0.0

        def __call__(self, actions, worlds):
            self.spent += 0.004 * len(actions) * len(worlds)
            return np.zeros((len(actions), len(worlds)))

    slow = Slow()
    monkeypatch.setattr(time, "perf_counter", lambda: slow.spent)
    Race(list(range(8)), slow, np.random.default_rng(0), seconds=0.1).winner(np.full(53, 1 / 8))
    assert 0.05 < slow.spent <= 0.1
