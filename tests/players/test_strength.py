"""Seeded samples, in which a broken network or search stands out. Figures are in benchmarks/."""

import random

import numpy as np
import pytest

import agents
from agents.search.bouts import EQUAL, BoutTree, fallible
from fool_env import Game, Rules
from fool_env.compiled import state_of
from fool_env.players.roster import Roster
from tests.referee import pack

pytestmark = pytest.mark.slow

SHIPPED = [*(Rules(players=n) for n in range(2, 7)), Rules(stock="refill")]


@pytest.mark.parametrize("rules", SHIPPED, ids=str)
@pytest.mark.parametrize(
    ("better", "worse"), [("heuristic", "greedy"), ("ppo", "heuristic"), ("master", "heuristic")]
)
def test_the_players_rank_in_order(better, worse, rules):
    rate = agents.match(better, worse, rules, games=1800, seed=0).fool_rate
    assert rate.high < 0.9 / rules.players


@pytest.mark.parametrize(
    "rules",
    [
        *SHIPPED,
        Rules(players=4, goal="first_out"),
        Rules(players=4, stock="refill"),
        Rules(stalemate_after=2),
        Rules(players=3, deck=52, ninth_card="count"),
    ],
    ids=str,
)
def test_master_beats_ppo(rules):
    rate = agents.match("master", "ppo", rules, games=3000, seed=0).fool_rate
    assert rate.value < 1 / rules.players


def test_master_solves_more_puzzles_than_ppo():
    assert agents.puzzle_score("master").solved.low > agents.puzzle_score("ppo").solved.high


def test_the_heuristic_does_not_choose_a_sweep_that_lets_its_opponent_out():
    player, tempted = agents.make("heuristic"), 0
    for seed in range(300):
        game = Game(seed=seed)
        while game.phase == "ring":
            seat = game.current_player
            options = set(map(game.action_name, game.legal_actions()))
            action = game.action_name(player.act(game.view(seat)))
            if not game.hands[1 - seat] and game.centre in options and len(options) > 1:
                tempted += 1
                assert action != game.centre
            game.step(action)
    assert tempted > 5


def small_bouts(games, cards=14):
    rng = random.Random(0)
    for _ in range(games):
        dealt = rng.sample(pack(36), cards)
        yield Game.from_position(Rules(), [dealt[::2], dealt[1::2]], "D", 0)


def test_in_bouts_search_errs_less_than_master_even_without_the_solver(monkeypatch):
    monkeypatch.setattr("agents.players.search.why_unsolvable", lambda view: "it is switched off")
    players, errors = [agents.make("search:simulations=100", seed=0), agents.make("master")], [0, 0]
    for game in small_bouts(1000):
        while (seat := game.current_player) is not None:
            values = agents.action_values(game)
            if len(set(values.values())) > 1:
                for index, player in enumerate(players):
                    errors[index] += values[player.act(game.view(seat))] < max(values.values())
            game.step(max(values, key=values.get))
    assert errors[0] < 0.75 * errors[1] < 50


def test_the_tree_of_whole_turns_plays_for_the_errors_of_its_models():
    greedy, rng = agents.make("greedy"), np.zeros(1, np.uint64)
    models = Roster(["master", "heuristic", greedy], Rules())
    lost = [game for game in small_bouts(200, 16) if agents.solve(game) == -1]

    def wins(opponent):
        won = 0
        for game in map(Game.clone, lost):
            while game.current_player is not None:
                if game.current_player == 0:
                    tree = BoutTree(state_of(game), 0, models, opponent, rng, nodes=10_000)
                    tree.grow(200)
                game.step(greedy.act(game.view(1)) if game.current_player else tree.best_action())
            won += game.returns[0] > 0
        return won

    assert wins(fallible(np.array([0.0, 0.0, 1.0]))) > 1.3 * wins(EQUAL) > 0


def test_in_lost_positions_search_sets_more_traps_than_master():
    lost = [game for game in small_bouts(800, 16) if agents.solve(game) == -1]

    def wins(name):
        players, won = (agents.make(name, seed=0), agents.make("greedy")), 0
        for game in map(Game.clone, lost):
            while (seat := game.current_player) is not None:
                game.step(players[seat].act(game.view(seat)))
            won += game.returns[0] > 0
        return won

    assert wins("search:simulations=100") > 1.1 * wins("master") > 0


def exact_action_values(game):
    """In the ring, for the player to move."""
    values = {}
    for action in game.legal_actions():
        outcomes = []
        for draw in [[card] for card in game.stock] if game.draws(action) else [[]]:
            after = game.clone()
            after.step(action, draw=draw)
            if after.is_over:
                outcomes.append(after.returns[game.current_player])
            else:
                sign = 1 if after.current_player == game.current_player else -1
                outcomes.append(sign * agents.expected_value(after))
        values[action] = np.mean(outcomes)
    return values


def test_in_the_ring_of_the_solved_game_search_gives_away_less_than_master():
    players = [agents.make(name, seed=0) for name in ("search:simulations=64", "master", "random")]
    lost = np.zeros(len(players))
    for seed in range(80):
        game = Game(Rules(deck=16), seed)
        while game.phase == "ring":
            values = exact_action_values(game)
            actions = [player.act(game.view(game.current_player)) for player in players]
            lost += [max(values.values()) - values[action] for action in actions]
            game.step(actions[-1])
    assert lost[0] < lost[1] < lost[2] / 4


@pytest.mark.parametrize("rules", [Rules(players=3), Rules(stock="refill")], ids=str)
def test_with_more_players_or_hidden_cards_search_beats_greedy(rules):
    rate = agents.match("search:simulations=24", "greedy", rules, games=60, seed=0).fool_rate
    assert rate.high < 1 / rules.players
