"""Marks on the cards of a table."""

from xml.etree import ElementTree

from fool_env import Game
from fool_env.drawing.pictures import Mark, pictures
from fool_env.drawing.snapshot import snapshot


def test_a_note_in_the_second_row_leaves_the_suits_above_in_sight():
    game = Game.parse_position("6D 7D 8D JS QD AS TH JH KH AH / 6C 7C trump=H attacker=0")
    shown = pictures(snapshot(game, None), {"7D": Mark(None, "26%"), "TH": Mark(None, "74%")})
    table = ElementTree.fromstring(shown["narrow"])

    def tops(name):
        paper, tab = table.findall(f"*[@data-card='{name}']/{{*}}rect")
        return float(paper.get("y")), float(tab.get("y"))

    (first_row, first_note), (second_row, second_note) = tops("7D"), tops("TH")
    assert first_note < first_row < second_row < second_note
