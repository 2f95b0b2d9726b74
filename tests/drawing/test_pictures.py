import re
import runpy
import subprocess
import sys
from itertools import combinations, islice
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageColor

from fool_env import Game, InputError, Rules, to_rgb, to_svg
from fool_env.drawing import narrow
from fool_env.drawing.scene import (
    ASPECT,
    BACK,
    HEIGHT,
    WIDTH,
    Card,
    corner,
    index_size,
    suit_colour,
)
from fool_env.drawing.snapshot import snapshot
from fool_env.drawing.wide import lay_out_wide
from tests.drawing.tables import after, cards_in, large_hand, large_ring, random_steps, words_in


def open_cards(table):
    return [item for item in lay_out_wide(snapshot(table)) if isinstance(item, Card) and item.name]


def assert_every_corner_shows(table):
    assert_corners_show(open_cards(table), WIDTH, HEIGHT)


def assert_corners_show(cards, table_width, table_height):
    for card in cards:
        assert 0 < card.x < table_width - card.width
        assert 0 < card.y < table_height - card.width * ASPECT
    for under, over in combinations(cards, 2):
        width, height = corner(under.width)
        across = min(under.x + width, over.x + over.width) - max(under.x, over.x)
        down = min(under.y + height, over.y + over.width * ASPECT) - max(under.y, over.y)
        assert min(across, down) < 0.01, f"{over.name} covers {under.name}"


@pytest.mark.parametrize("players", range(2, 7))
def test_each_open_card_is_drawn_once_with_its_corner_in_sight(players):
    for game in islice(random_steps(Rules(players=players, deck=52), players), 0, None, 3):
        on_table = [*game.ring, game.centre, game.drawn, *game.lead, *game.answers]
        expected = {*on_table, *sum(game.hands, ())} - {None, "pass"}
        assert sorted(cards_in(game._repr_svg_())) == sorted(expected)
        assert_every_corner_shows(game)


@pytest.mark.parametrize("players", range(2, 7))
def test_a_huge_hand_stays_readable_in_any_seat(players):
    for seat in range(players):
        forty = large_hand(players, seat, 40)
        assert_every_corner_shows(forty)
        assert min(index_size(card.width) for card in open_cards(forty)) >= 14
        assert_every_corner_shows(large_hand(players, seat, 53 - players))


@pytest.mark.parametrize("players", [2, 6])
def test_a_ring_of_any_size_lies_round_the_centre_card(players):
    for size in (8, 13, 22, 23, 35, 50):
        game = large_ring(players, size)
        assert_every_corner_shows(game)
        places = {card.name: (card.x, card.y) for card in open_cards(game)}
        middle = np.mean([places[card] for card in game.ring], axis=0)
        assert middle == pytest.approx(places[game.centre], abs=4)


@pytest.mark.parametrize("players", [2, 5])
def test_a_view_looks_the_same_in_games_that_its_seat_cannot_tell_apart(players):
    rng, differed = np.random.default_rng(0), 0
    for seed in range(4):
        rules = Rules(players=players, deck=52, stock="refill")
        for game in islice(random_steps(rules, seed, 60), 0, None, 6):
            seat = seed % players
            twin = game.view(seat).sample(rng)
            assert to_svg(twin.view(seat)) == to_svg(game.view(seat))
            if twin.hands != game.hands:
                differed += 1
                assert to_svg(twin) != to_svg(game)
                assert np.array_equal(to_rgb(twin.view(seat)), to_rgb(game.view(seat)))
    assert differed


@pytest.mark.parametrize("players", [2, 6])
def test_the_narrow_layout_shows_every_card_at_a_readable_size(players):
    games = [large_hand(players, seat, 53 - players) for seat in (0, 1)]
    games += [large_ring(players, size) for size in (10, 11, 50)]
    for game in games + [step.clone() for step in random_steps(Rules(players), 1)][::4]:
        scene, height = narrow.lay_out_narrow(snapshot(game))
        cards = [item for item in scene if isinstance(item, Card)]
        assert {card.name for card in cards} == {card.name for card in open_cards(game)}
        assert min(index_size(card.width) for card in cards) >= 12
        assert_corners_show(cards, narrow.WIDTH, height)


def test_a_view_shows_the_back_of_a_card_drawn_from_the_stock():
    rules = Rules(stock="refill")
    game = Game.from_position(rules, ["6S 7S", "8S 9S"], "D", 0, stock="AH KH QH JH TH")
    svg = after(game, "6S 8S").view(1)._repr_svg_()
    assert sorted(cards_in(svg)) == ["7S", "9S", "TH"]
    assert svg.count(f'fill="{BACK}"') == to_svg(game).count(f'fill="{BACK}"') + 2 * 4


def test_an_answer_lies_on_the_card_that_it_beats():
    game = Game.from_position(Rules(), ["6S 6H 7S 7H 9C AC", "8S 8H TH JC QC"], "D", 0)
    after(game, "6S 6H 7S 7H 9C JC pass 8S")
    cards = {card.name: card for card in open_cards(game)}
    for led, answer in (("9C", "JC"), ("7S", "8S")):
        assert abs(cards[answer].x - cards[led].x) < 10 < cards[answer].y - cards[led].y
    assert [name for name, card in cards.items() if card.glow] == [game.to_answer]
    assert {"taken", "Seat 1 beats the marked card, or takes it"} <= set(words_in(to_svg(game)))


@pytest.mark.parametrize(
    ("rules", "hands", "actions", "words"),
    [
        (Rules(), ["6S", "7S 8S"], "6S 7S", "Seat 1 is the fool"),
        (Rules(), ["6S", "7S"], "6S 7S", "A draw"),
        (Rules(stalemate_after=1), ["6S 6H", "7S"], "6S pass", "Stalemate"),
        (Rules(players=3, goal="first_out"), ["6S", "7S", "8S"], "6S pass", "2 fools"),
    ],
)
def test_each_ending_is_told(rules, hands, actions, words):
    assert words in words_in(to_svg(after(Game.from_position(rules, hands, "D", 0), actions)))


@pytest.mark.parametrize(
    ("you", "actions", "words"),
    [
        (0, "", "You lead against seat 1"),
        (1, "", "Seat 0 leads against you"),
        (1, "6S", "You beat the marked card, or take it"),
        (1, "6S pass", "You and seat 2 still hold cards"),
    ],
)
def test_the_table_speaks_to_the_seat_named_you(you, actions, words):
    game = Game.from_position(Rules(players=3, goal="first_out"), ["6S", "7S", "8S"], "D", 0)
    names = ["You" if seat == you else "Ann" for seat in range(3)]
    shown = words_in(to_svg(after(game, actions), players=names))
    assert {words, "You"} <= set(shown)
    assert f"Seat {you}" not in shown


def test_pictures_on_one_page_cannot_affect_each_other():
    assert not re.search(r"\bid=|\bclass=|url\(|href|<style", to_svg(Game(seed=1)))


def test_any_name_is_only_text():
    game, names = Game(seed=1), ['<b>&"\0\ud800', "Борис" * 99]
    words = words_in(to_svg(game, players=names))
    assert '<b>&"' in words
    assert any(word.startswith("Борис") and len(word) < 120 for word in words)
    assert not np.array_equal(to_rgb(game, players=names), to_rgb(game))


def test_pixels_show_each_suit_where_the_layout_puts_it():
    game = Game(Rules(players=6), seed=1)
    pixels = to_rgb(game)
    assert (pixels.shape, pixels.dtype) == ((672, 960, 3), np.uint8)
    for card in open_cards(game):
        pip = next(shape for shape in reversed(card.shapes()) if card.name[1] in shape)
        assert tuple(pixels[int(pip.y), int(pip.x)]) == ImageColor.getrgb(suit_colour(card.name[1]))


@pytest.mark.parametrize("draw", [to_svg, to_rgb])
def test_bad_input(draw):
    with pytest.raises(InputError, match="only a Game or a View"):
        draw(Rules())
    for players in ("ab", ["a"], [1, 2], 2):
        with pytest.raises(InputError, match="2 names"):
            draw(Game(), players=players)


def test_imports_stay_light():
    code = (
        "import sys; from agents import *; print(*{'PIL', 'anywidget', 'tkinter'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_the_docs_pictures_are_those_that_the_script_makes(tmp_path):
    docs = Path(__file__).parents[2] / "docs"
    runpy.run_path(str(docs / "make_pictures.py"))["make_tables"](tmp_path)
    made = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert made == {file.name: file.read_text() for file in docs.glob("images/table*.svg")}
