"""The two pieces of the examples that could be wrong and still learn something."""

import numpy as np
import pytest
import torch

import agents
from examples import alphazero, ppo_self_play
from fool_env import Batch, Game, Rules

pytestmark = pytest.mark.libraries


def test_advantages_follow_each_seat_and_stop_at_the_end_of_a_game():
    movers = torch.tensor([0, 1, 1, 0, 1, 0, 1])[:, None]
    values = torch.tensor([0.1, 0.2, 0.4, 0.8, 0.3, 0.5, -0.3])[:, None]
    returns, done = torch.zeros(7, 1, 2), torch.zeros(7, 1, dtype=torch.bool)
    returns[3, 0], done[3] = torch.tensor([1, -1]), True
    decay = ppo_self_play.GAE_LAMBDA
    first_game = [0.7 + decay * 0.2, 0.2 + decay * -1.4, -1.4, 0.2]
    unfinished_game = [-0.6, 0, 0]
    found = ppo_self_play.seat_advantages(values, movers, returns, done)
    assert found[:, 0].tolist() == pytest.approx(first_game + unfinished_game, abs=1e-6)


def ignorant(out):
    return out.action_mask / out.action_mask.sum(1, keepdims=True), np.zeros_like(out.returns)


def test_the_search_alone_finds_the_solvers_moves():
    games, values = [], []
    for seed in range(400):
        game, player = Game(Rules(), seed), agents.make("greedy")
        while not game.is_over and (game.phase == "ring" or sum(game.hand_sizes) > 6):
            game.step(player.act(game.view(game.current_player)))
        if not game.is_over and len(set((exact := agents.action_values(game)).values())) > 1:
            games.append(game)
            values.append(exact)
    assert len(games) > 20
    shares = alphazero.search(Batch.from_games(games, 0, skip_forced=True), ignorant, 400)
    kept = [
        exact[row.argmax()] == max(exact.values())
        for exact, row in zip(values, shares, strict=True)
    ]
    assert np.mean(kept) >= 0.95


def test_the_search_meets_each_draw_and_not_only_the_true_one():
    game = Game(Rules(), seed=1)
    while len(game.legal_actions()) > 1 or not game.draws(game.legal_actions()[0]):
        game.step(game.legal_actions()[0])
    forest = alphazero.Forest(Batch.from_games([game], 0), ignorant, 400)
    for _ in range(400):
        forest.simulate()
    assert sum(parent == 0 for parent, *_ in forest.children) == len(game.stock) > 10
