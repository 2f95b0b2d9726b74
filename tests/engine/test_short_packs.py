"""The short packs work in every part that meets cards."""

from itertools import islice

import pytest

import agents
from agents.cli import main
from fool_env import Game, InputError, Record, Rules, to_rgb
from tests.drawing.tables import cards_in
from tests.engine.support import ALL_RULES, label, positions

SHORT = [
    Rules(deck=24, ninth_card="count"),
    Rules(deck=20, players=3, stock="refill", goal="first_out"),
    Rules(deck=16, players=6, stock="refill"),
    Rules(deck=16),
]


@pytest.mark.parametrize(("deck", "ranks"), [(24, "9TJQKA"), (20, "TJQKA"), (16, "JQKA")])
def test_a_short_pack_has_the_highest_ranks(deck, ranks):
    game = Game(Rules(deck=deck), seed=deck)
    cards = [*game.ring, game.centre, game.drawn, *game.stock]
    assert sorted(cards) == sorted(rank + suit for rank in ranks for suit in "SHDC")
    with pytest.raises(InputError, match=f"not in the deck of {deck} cards: 8S"):
        Game.parse_position(f"8S / AS trump=S attacker=0 deck={deck}")


def test_records_and_positions_keep_the_pack():
    for seed, rules in enumerate([rules for rules in ALL_RULES if rules.deck < 36][::13]):
        for game in islice(positions(rules, seed), 0, 30, 3):
            loaded = Record.parse(str(Record(game))).game
            assert (loaded.rules, loaded.key(), loaded.stock) == (rules, game.key(), game.stock)
            if game.phase == "lead" and not game.lead and rules.stock == "aside":
                assert Game.parse_position(game.position()).key() == game.key()


@pytest.mark.parametrize("rules", SHORT, ids=label)
def test_each_open_card_is_drawn(rules):
    for game in islice(positions(rules, 1), 0, 40, 4):
        on_table = [*game.ring, game.centre, game.drawn, *game.lead, *game.answers]
        expected = {*on_table, *sum(game.hands, ())} - {None, "pass"}
        assert sorted(cards_in(game._repr_svg_())) == sorted(expected)
    assert to_rgb(game).shape == to_rgb(Game()).shape


@pytest.mark.parametrize("rules", SHORT, ids=label)
def test_every_player_finishes_its_games(rules):
    for name in ("greedy", "heuristic", "montecarlo", "ppo", "master", "search:simulations=2"):
        assert agents.match(name, "random", rules, games=12).games == 12


def test_the_help_names_them(capsys):
    with pytest.raises(SystemExit):
        main(["arena", "--help"])
    assert "24, 20 or 16, which suit two players" in " ".join(capsys.readouterr().out.split())
