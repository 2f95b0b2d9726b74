"""A mistake explains itself: in words, by the line that punishes it, and in a picture."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest

import agents
from agents.evaluation.mistakes import mistake_in
from fool_env import Game


def mistake(position, *moves, player="Mine"):
    game = Game.parse_position(position)
    for move in moves[:-1]:
        game.step(move)
    values = np.full(53, np.nan, np.float32)
    for action, value in agents.action_values(game).items():
        values[action] = value
    return mistake_in(player, game, game.action_id(moves[-1]), values)


def test_the_line_is_best_play_to_the_end_that_the_solver_foretold():
    missed = agents.puzzle_score("random", puzzles=60).missed(None)
    assert {one.value - one.loss for one in missed} == {0, -1}
    for one in missed:
        game, seat = one.game.clone(), one.game.current_player
        for move in (one.action, *one.line[:-1]):
            game.step(move)
            assert agents.solve(game) * (1 if game.current_player == seat else -1) == (
                one.value - one.loss
            )
        game.step(one.line[-1])
        assert game.returns[seat] == one.value - one.loss
        assert not re.search(r"\b[2-9TJQKA][SHDC]\b|pass", repr(one))


def test_it_reads_as_sentences():
    assert repr(mistake("TD 6H / JD trump=S attacker=0", "TD")).splitlines() == [
        "Mine chose to start its lead with 10♦, which loses. It could have won by choosing to "
        "start its lead with 6♥.",
        "Trumps were ♠. It held 6♥ 10♦, and the opponent J♦.",
        "The solver played on from there:",
        "  Mine led 10♦; the opponent beat 10♦ with J♦.",
        "  Mine was the fool, left with 6♥.",
    ]
    assert repr(mistake("TD / JD trump=S attacker=0", "TD", "pass")).startswith(
        "Facing the lead 10♦, Mine chose to take 10♦, which loses. It could have drawn by choosing "
        "to beat 10♦ with J♦."
    )


@pytest.mark.parametrize(
    ("position", "moves", "notes"),
    [
        ("JD / TD 6H trump=S attacker=1", ["TD"], {"TD": "played", "6H": "better"}),
        ("TD / JD trump=S attacker=0", ["TD", "pass"], {"TD": "taken", "JD": "better"}),
    ],
)
def test_the_picture_marks_both_moves_and_has_the_player_at_the_bottom(position, moves, notes):
    found = mistake(position, *moves, player="<Mine>")
    for svg in found._pictures().values():
        table = ElementTree.fromstring(svg)
        cards = table.findall(".//*[@data-card]")
        assert {card.get("data-card"): card[-1].text for card in cards if card[-1].text} == notes
        (name,) = (text for text in table.iter() if text.text == "<Mine>")
        assert float(name.get("y")) > float(table.get("viewBox").split()[-1]) / 2
    assert "<Mine>" not in found._repr_html_()
