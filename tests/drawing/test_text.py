import random
import re

import numpy as np
import pytest

from agents.report.words import narrate
from fool_env import Game, Rules
from fool_env.turns import turns


def cards_in(text):
    return set(re.findall(r"\b[2-9TJQKA][SHDC]\b", text))


@pytest.mark.parametrize("rules", [Rules(3, 52, stock="refill"), Rules(6, ninth_card="added")])
def test_a_game_shows_every_card_in_play_and_a_view_no_secret(rules):
    game, choices, rng = Game(rules, seed=2), random.Random(0), np.random.default_rng(0)
    while not game.is_over:
        text, view = str(game), game.view(0)
        assert cards_in(text) >= {*game.ring, *game.lead, *sum(game.hands, ())}
        assert f"> Seat {game.current_player}" in text
        assert text.isascii()
        assert max(map(len, text.splitlines())) < 80
        secret = set(sum(game.hands, ())) - set(sum(view.known_hands, ()))
        assert not secret & cards_in(str(view))
        assert ("unseen" in str(view)) == bool(secret)
        assert str(view.sample(rng).view(0)) == str(view)
        game.step(choices.choice(game.legal_actions()))
    assert re.search("The fools?: Seat|A draw|A stalemate", str(game))


def test_a_defence_is_shown_and_told():
    game = Game.parse_position("6S 6H AD / 7S KD 9C trump=D attacker=0 face_down=TH stock=refill")
    for action in ("6S", "6H", "AD", "pass", "7S"):
        game.step(action)
    assert str(game).splitlines()[-4:] == [
        "  Led: AD  taken",
        "  Led: 6S  beaten by 7S",
        "  Led: 6H  to answer now",
        "Seat 1 to beat or take 6H.",
    ]
    game.step("KD")
    assert [line for turn in turns(game) for line in narrate(turn, ["Ann", "Bo"], str)] == [
        "Ann led 6S 6H AD.",
        "Bo took AD, then beat 6S with 7S and 6H with KD.",
        "Ann drew 1 card from the stock.",
    ]


def test_without_a_refill_nobody_is_said_to_draw_from_the_stock():
    for seed in range(10):
        game, choices = Game(Rules(4), seed), random.Random(seed)
        while not game.is_over:
            game.step(choices.choice(game.legal_actions()))
        story = "\n".join(line for turn in turns(game) for line in narrate(turn, "ABCD", str))
        assert "from the stock" not in story
        assert story.count("swept") == 1
        assert story.count("went out") == game.hand_sizes.count(0)
