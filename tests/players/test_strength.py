"""Seeded samples, in which a broken network or search stands out. Figures are in benchmarks/."""

import random

import numpy as np
import pytest

import agents
from fool_env import Game, Rules
from tests.referee import pack

SHIPPED = [*(Rules(players=n) for n in range(2, 7)), Rules(stock="refill")]


@pytest.mark.parametrize("rules", SHIPPED, ids=str)
@pytest.mark.parametrize(
    ("better", "worse"), [("heuristic", "greedy"), ("ppo", "heuristic"), ("master", "heuristic")]
)
def test_the_players_rank_in_order(better, worse, rules):
    rate = agents.match(better, worse, rules, games=1800, seed=0).fool_rate
    assert rate.high < 0.9 / rules.players


@pytest.mark.parametrize("rules", SHIPPED, ids=str)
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


def test_in_bouts_search_keeps_the_value_without_the_solver(monkeypatch):
    monkeypatch.setattr("agents.search.player.why_unsolvable", lambda view: "it is switched off")
    player, kept = agents.make("search:simulations=50", seed=0), []
    for game in small_bouts(60):
        while (seat := game.current_player) is not None:
            values, action = agents.action_values(game), player.act(game.view(seat))
            if len(set(values.values())) > 1:
                kept.append(values[action] == max(values.values()))
            game.step(action)
    assert len(kept) > 100
    assert np.mean(kept) > 0.95


def test_in_lost_positions_search_sets_more_traps_than_master():
    lost = [game for game in small_bouts(400, 16) if agents.solve(game) == -1]

    def wins(name):
        players, won = (agents.make(name, seed=0), agents.make("greedy")), 0
        for game in map(Game.clone, lost):
            while (seat := game.current_player) is not None:
                game.step(players[seat].act(game.view(seat)))
            won += game.returns[0] > 0
        return won

    assert wins("search:simulations=100") > 1.3 * wins("master") > 0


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


@pytest.mark.parametrize("name", ["master", "search:simulations=64"])
def test_in_the_ring_of_the_solved_game_it_gives_little_away(name):
    player, lost, lost_by_chance = agents.make(name, seed=0), 0, 0
    for seed in range(40):
        game = Game(Rules(deck=16), seed)
        while game.phase == "ring":
            values, action = exact_action_values(game), player.act(game.view(game.current_player))
            lost += max(values.values()) - values[action]
            lost_by_chance += max(values.values()) - np.mean(list(values.values()))
            game.step(action)
    assert lost < lost_by_chance / 4


@pytest.mark.parametrize("rules", [Rules(players=3), Rules(stock="refill")], ids=str)
def test_with_more_players_or_hidden_cards_search_beats_greedy(rules):
    rate = agents.match("search:simulations=24", "greedy", rules, games=60, seed=0).fool_rate
    assert rate.high < 1 / rules.players
