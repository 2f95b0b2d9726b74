"""The solver, the search and the arena on the largest and smallest hands.

Kernels have scratch arrays of fixed sizes, so `test_compilation.py` runs this with bounds checks.
"""

import random

import pytest

import agents
from agents.arena import Blunders
from fool_env import Game, Rules
from tests.referee import pack

SEARCH = "search:simulations=2"


@pytest.mark.parametrize("attackers_cards", [1, 5, 26, 47, 51])
def test_any_split_of_the_full_pack_can_be_played_and_searched(attackers_cards):
    cards = random.Random(attackers_cards).sample(pack(52), 52)
    hands = cards[:attackers_cards], cards[attackers_cards:]
    game = Game.from_position(Rules(deck=52), hands, "S", 0)
    master, search = agents.make("master"), agents.make(SEARCH, seed=0)
    while (seat := game.current_player) is not None and len(game.history) < 24:
        view = game.view(seat)
        assert search.act(view) in view.legal_actions()
        assert search.estimates(view).keys() == set(view.legal_actions())
        assert agents.action_values(game, nodes=20_000).keys() == set(view.legal_actions())
        game.step(master.act(view))


@pytest.mark.parametrize(
    "rules",
    [Rules(), Rules(deck=16), Rules(stock="refill"), Rules(players=6, deck=52, stalemate_after=9)],
    ids=str,
)
def test_whole_games_in_the_arena(rules):
    judged = Blunders(max_cards=16, nodes=2000)
    compiled = agents.match("master", "random", rules, games=120, seed=0, blunders=judged)
    assert compiled.fool_rate.high < 1 / rules.players
    assert agents.match(SEARCH, "greedy", rules, games=6, seed=0).games == 6


@pytest.mark.parametrize("stock", ["aside", "refill"])
def test_hints_can_play_every_seat_of_the_largest_table(stock):
    game, search = Game(Rules(players=6, deck=52, stock=stock), seed=0), agents.make(SEARCH, seed=0)
    while (seat := game.current_player) is not None:
        game.step(search.hint(game.view(seat)))
    assert game.ending
