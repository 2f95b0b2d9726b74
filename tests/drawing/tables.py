"""Games to draw, and ways to read a picture."""

from xml.etree import ElementTree

import numpy as np

from fool_env import PASS, Game, Rules

PACK = [rank + suit for suit in "SHDC" for rank in "AKQJT98765432"]
"""In this order no card beats an earlier one, so the ring only grows."""


def random_steps(rules, seed, limit=120):
    """One game, at the start and after each random step."""
    game, rng = Game(rules, seed), np.random.default_rng(seed)
    yield game
    while not game.is_over and len(game.history) < limit:
        game.step(rng.choice(game.legal_actions()))
        yield game


def large_ring(players, cards):
    game = Game(Rules(players=players, deck=52, ninth_card="added"), cards=PACK, dealer=0)
    while len(game.ring) < cards:
        game.step(PASS)
    return game


def large_hand(players, seat, cards):
    hands = [[card] for card in PACK[cards : cards + players - 1]]
    hands.insert(seat, PACK[:cards])
    return Game.from_position(Rules(players=players, deck=52), hands, "S", 0)


def after(game, actions):
    for action in actions.split():
        game.step(action)
    return game


def cards_in(svg):
    elements = ElementTree.fromstring(svg).iter()
    return [name for element in elements if (name := element.get("data-card"))]


def words_in(svg):
    return list(ElementTree.fromstring(svg).itertext())
