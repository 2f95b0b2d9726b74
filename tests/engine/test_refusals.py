"""The fields of IllegalAction."""

import pickle

import pytest

from fool_env import Batch, Game, IllegalAction, Rules
from tests.drawing.tables import PACK, after


def bout(actions=""):
    return after(Game.parse_position("6S 6H TS AD / 7S 8H 9C trump=D attacker=0"), actions)


def ring():
    """The drawn ace of hearts beats the king, and not the spades."""
    top = ["6S", "7S", "8S", "9S", "TS", "JS", "QS", "KH", "6D", "AH"]
    cards = top + [card for card in PACK if card not in top]
    return Game(Rules(deck=52), cards=cards, dealer=1)


def refused(call, *arguments):
    with pytest.raises(IllegalAction) as caught:
        call(*arguments)
    return caught.value


@pytest.mark.parametrize(
    ("game", "action", "kind"),
    [
        (ring(), "pass", "must_capture"),
        (ring(), "2C", "not_open"),
        (ring(), "6S", "does_not_beat"),
        (bout(), "7S", "not_held"),
        (bout(), "pass", "bad_lead"),
        (bout("6S TS"), "AD", "bad_lead"),
        (bout("TS pass"), "7S", "does_not_beat"),
        (after(Game.parse_position("6S / 7S trump=D attacker=0"), "6S 7S"), "6S", "game_over"),
    ],
)
def test_a_refusal_has_its_parts_as_fields(game, action, kind):
    error = pickle.loads(pickle.dumps(refused(game.step, action)))
    assert (error.action, error.seat, error.kind) == (action, game.current_player, kind)
    assert error.legal == tuple(map(game.action_name, game.legal_actions()))
    assert str(error).startswith(f"cannot play {action}: {error.reason}")


def test_a_batch_keeps_the_fields():
    game = bout()
    error = refused(Batch.from_games([game], seed=0).step, [game.action_id("7S")])
    assert str(error).startswith("game 0: cannot play 7S")
    assert vars(error) == vars(refused(game.step, "7S"))


def test_a_malformed_action_has_only_a_message():
    for error in (refused(bout().step, "6X"), IllegalAction("mine")):
        assert (error.action, error.kind, error.reason, error.legal) == (None, None, None, ())
