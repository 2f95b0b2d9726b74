import pytest

from fool_env import Game, IllegalAction, InputError
from fool_env.cards import parse_card, parse_cards, parse_suit


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("TH", ["10h", "TH", "th", "10♥", "10♥\ufe0f", "10♡", " 10 ♥ ", "１０Ｈ", "10ч"]),
        ("JS", ["В♠", "вs", "Вп"]),
        ("QD", ["Д♦", "дб"]),
        ("KC", ["К♣", "кт", "kc"]),
        ("AH", ["Т♥", "тh", "Тч", "\ufeffah"]),
    ],
)
def test_cards_are_read_as_people_type_them(name, spellings):
    assert {parse_card(spelling) for spelling in spellings} == {name}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Tч", "ambiguous"),
        ("7С", "Cyrillic"),
        ("1H", "not a card"),
        ("", "not a card"),
        ("pass", "not a card"),
        (7, "not a card"),
    ],
)
def test_what_is_no_card_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_card(text)


def test_lists_take_any_separator():
    assert parse_cards("6s,7h; 10 ♦\r\n\tТ♣\u00a0ks,") == ["6S", "7H", "TD", "AC", "KS"]


def test_suits():
    assert [parse_suit(suit) for suit in ("s", "♥\ufe0f", "Diamonds", "т")] == list("SHDC")
    with pytest.raises(InputError, match="not a suit"):
        parse_suit("SH")


def test_a_game_reads_typed_cards():
    game = Game.parse_position("10h Т♥ / 6s 7s trump=♠ attacker=0")
    with pytest.raises(IllegalAction, match="ambiguous"):
        game.step("Tч")
    game.step("10♥")
    assert (game.lead, game.hands[0]) == (("TH",), ("AH",))
