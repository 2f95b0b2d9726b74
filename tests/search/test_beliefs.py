"""What `search` learns about its opponents from `view.moves`."""

import random

import numpy as np
import pytest

import agents
from agents.search.beliefs import past_decisions, weigh_models
from fool_env import Game, Rules
from fool_env.compiled import state_of
from fool_env.engine import state as word
from fool_env.players.roster import Roster

MODELS = ["master", "heuristic", "greedy"]
PLACES = [*range(word.MAX_PLAYERS), word.LEAD, word.PENDING, word.DRAWN, word.PLAYER, word.LEGAL]


def views_of(names, rules, seed):
    """Seat 0's view before each step."""
    game, players = Game(rules, seed), [agents.make(name, seed) for name in names]
    while (seat := game.current_player) is not None:
        yield game.view(0)
        game.step(players[seat].act(game.view(seat)))


def shares_late_in(names, rules):
    """The mean over some games, at the fiftieth step or the last."""
    models = Roster(MODELS, rules)
    views = [list(views_of(names, rules, seed))[:50][-1] for seed in range(20)]
    return np.mean([weigh_models(view, models) for view in views], axis=0)


@pytest.mark.parametrize("rules", [Rules(), Rules(players=4, deck=52)], ids=str)
def test_with_open_hands_every_past_decision_is_found_again(rules):
    for seed in range(8):
        game, rng, real = Game(rules, seed), random.Random(seed), []
        while not game.is_over and len(real) < 90:
            if len(real) % 7 == 0:
                found = [(s[PLACES].tolist(), action) for s, action in past_decisions(game.view(0))]
                assert found == real[::-1]
            real.append((state_of(game)[PLACES].tolist(), rng.choice(game.legal_actions())))
            game.step(real[-1][1])


def test_it_tells_which_model_it_plays():
    shares = np.array([shares_late_in(["ppo", name], Rules())[1] for name in MODELS])
    assert (shares.diagonal() > 0.7).all()


def test_hidden_cards_leave_enough_to_learn_from():
    rules = Rules(stock="refill", ninth_card="count")
    shares = np.array([shares_late_in(["ppo", name], rules)[1] for name in MODELS])
    assert shares.argmax(axis=0).tolist() == [0, 1, 2]


def test_each_seat_is_judged_by_its_own_moves():
    shares = shares_late_in(["ppo", "greedy", "heuristic"], Rules(players=3, deck=52))
    assert shares[1:].argmax(axis=1).tolist() == [2, 1]


@pytest.mark.parametrize("stranger", ["ppo", "random"])
def test_a_stranger_is_not_taken_for_a_weak_model(stranger):
    assert shares_late_in(["ppo", stranger], Rules())[1, 0] > 0.5


@pytest.mark.parametrize("stock", ["aside", "refill"])
@pytest.mark.parametrize("ninth_card", ["centre", "added", "count"])
def test_a_history_may_start_anywhere(stock, ninth_card):
    rules, rng = Rules(players=3, stock=stock, ninth_card=ninth_card), np.random.default_rng(0)
    models = Roster(MODELS, rules)
    for view in list(views_of(["random"] * 3, rules, 4))[:60:3]:
        game = view.sample(rng)
        for _ in range(rng.integers(1, 25)):
            if not game.is_over:
                game.step(int(rng.choice(game.legal_actions())))
        assert weigh_models(game.view(0), models).sum(axis=1) == pytest.approx(1)
