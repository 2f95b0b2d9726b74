"""What a search needs of a `Game`: the stock, a chosen draw, and a key."""

import random

import numpy as np
import pytest

from fool_env import Game, IllegalAction, InputError, Record
from tests.engine.support import SOME_RULES, assert_agrees, label, positions, referee_of


def with_chosen_draws(rules, seed):
    chance, game = random.Random(seed), Game(rules, seed)
    while not game.is_over:
        action, stock = chance.choice(game.legal_actions()), game.stock
        drawn = chance.sample(stock, game.draws(action))
        game.step(action, draw=drawn)
        assert game.stock == tuple(card for card in stock if card not in drawn)
        if game.phase == "ring":
            assert [game.drawn] == drawn
        yield game


@pytest.mark.parametrize("rules", SOME_RULES, ids=label)
def test_chosen_draws_make_a_real_game_that_can_be_recorded(rules):
    *_, game = with_chosen_draws(rules, 1)
    again = Record.parse(str(Record(game))).game
    assert (again.key(), again.stock, again.history) == (game.key(), game.stock, game.history)
    referee = referee_of(game)
    for action in game.history:
        referee.step(game.action_name(action))
    assert_agrees(game, referee)


@pytest.mark.parametrize("rules", SOME_RULES, ids=label)
def test_undo_takes_back_the_draw_and_spares_clones(rules):
    start = Game(rules, 2)
    clones = [start, *(game.clone() for game in with_chosen_draws(rules, 2))]
    expected = [(clone.key(), clone.stock, str(Record(clone))) for clone in clones]
    game = clones[-1].clone()
    for earlier in reversed(expected[:-1]):
        game.undo()
        assert (game.key(), game.stock, str(Record(game))) == earlier
    assert [(clone.key(), clone.stock, str(Record(clone))) for clone in clones] == expected


def test_the_stock_is_top_first_and_no_view_has_it():
    game = Game(seed=3)
    first, *rest = game.stock
    game.step(game.legal_actions()[0])
    assert (game.drawn, game.stock) == (first, tuple(rest))
    assert not any(hasattr(game.view(0), name) for name in ("stock", "draws", "key"))


def test_a_bad_draw_changes_nothing():
    text = "6S / 7S 8S trump=D attacker=0 stock=refill face_down=6H,7H,8H,9H,TH,JH,QH,KH,AH,AC"
    game = Game.parse_position(text)
    game.step("6S")
    before, stock = (game.key(), game.stock), list(game.stock)
    assert (game.draws("7S"), game.draws("pass")) == (9, 7)
    for draw, message in (
        (stock[:6], "draws 7 cards, but draw names 6"),
        (stock[:8], "draws 7 cards, but draw names 8"),
        ([*stock[:6], "8S"], "8S: it is not in the stock"),
        ([*stock[:6], "6H"], "6H: it is named twice"),
        ([*stock[:6], "XX"], "not a card"),
        (7, "not a list of cards"),
    ):
        with pytest.raises(InputError, match=message):
            game.step("pass", draw=draw)
    with pytest.raises(IllegalAction, match="does not hold it"):
        game.step("AS", draw=stock[:9])
    assert (game.key(), game.stock) == before


def standing(game):
    table = game.ring, game.centre, game.drawn, game.sweeping, game.lead, game.to_answer
    seats = game.current_player, game.attacker, game.defender
    cards = game.hands, game.discards, frozenset(game.stock), frozenset(game.answers)
    return game.rules, game.trump, game.phase, game.quiet_bouts, table, seats, cards


def test_games_that_stand_differently_have_different_keys():
    seen = {}
    for rules in SOME_RULES:
        for seed in range(5):
            for game in positions(rules, seed):
                assert seen.setdefault(game.key(), standing(game)) == standing(game)
    assert len(seen) > 1000


@pytest.mark.parametrize("rules", SOME_RULES, ids=label)
def test_the_key_ignores_history(rules):
    starts = [
        game.clone() for game in positions(rules, 4) if game.phase == "lead" and not game.lead
    ]
    assert starts
    for game in starts:
        assert Game.parse_position(game.position()).key() == game.key()


def test_the_key_ignores_the_order_of_the_stock_and_of_a_lead():
    game = Game(seed=5)
    action, other = game.legal_actions()[0], game.clone()
    game.step(action, draw=[game.stock[3]])
    other.step(action, draw=[other.stock[5]])
    assert game.key() != other.key()
    assert game.view(0).sample(np.random.default_rng(0)).key() == game.key()
    one, two = (Game.parse_position("6S 6H AD 9C / 7S KD 8C trump=D attacker=0") for _ in "12")
    for card, swapped in (("6S", "6H"), ("6H", "6S")):
        one.step(card)
        two.step(swapped)
    assert one.key() == two.key()
