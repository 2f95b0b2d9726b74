"""The names of cards, their ids relative to a trump suit, and the ways people type them."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from fool_env.errors import InputError, shown

RANK_NAMES = "23456789TJQKA"
SUIT_NAMES = "SHDC"
SUIT_SYMBOLS = "♠♥♦♣"
SUIT_WORDS = ("spades", "hearts", "diamonds", "clubs")

ACTION_NAMES = tuple(
    (*(rank + SUIT_NAMES[(trump + suit) % 4] for suit in range(4) for rank in RANK_NAMES), "pass")
    for trump in range(4)
)
"""By trump suit, then by action id."""

ACTION_IDS = tuple({name: action for action, name in enumerate(names)} for names in ACTION_NAMES)

_RUSSIAN_SUITS = "ПЧБТ"
_RANKS = {rank: rank for rank in RANK_NAMES} | {"10": "T"} | dict(zip("ВДКТ", "JQKA", strict=True))
_SUITS = {
    spelling: suit
    for spellings in (SUIT_NAMES, SUIT_SYMBOLS, "♤♡♢♧", _RUSSIAN_SUITS)
    for spelling, suit in zip(spellings, SUIT_NAMES, strict=True)
}
# A Latin T beside a Russian suit may well stand for the Russian ace, which looks the same.
_AMBIGUOUS = {"T" + suit for suit in _RUSSIAN_SUITS}
_RUSSIAN_OR_10 = re.compile(f"10|[ВДКТ{_RUSSIAN_SUITS}]")
_TEN_OR_ACE = "a Latin T is the ten, and a Cyrillic Т the ace; write 10 or A"
_SPELLINGS = {
    rank + suit: _RANKS[rank] + _SUITS[suit]
    for rank in _RANKS
    for suit in _SUITS
    if rank + suit not in _AMBIGUOUS
}
# Phones add a variation selector to a suit symbol, and web pages add spaces of no width.
_INVISIBLE = dict.fromkeys(map(ord, "\ufe0e\ufe0f\ufeff\u200b\u200e\u200f\u2060"))
# Not Unicode normalisation, whose time grows with the square of a run of accents.
_PLAIN_FORMS = (
    _INVISIBLE | {wide: chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)} | {0xA0: " "}
)
_WORD = re.compile(r"[^\s,;]+(?: [♠♥♦♣♤♡♢♧](?!\w))?")


def members(bits: int) -> list[int]:
    """The ids in a bitboard, ascending."""
    return list(_members(int(bits)))


@lru_cache(4096)  # The same few legal actions come up again and again.
def _members(bits: int) -> tuple[int, ...]:
    found = []
    while bits:
        only_lowest = bits & -bits
        found.append(only_lowest.bit_length() - 1)
        bits ^= only_lowest
    return tuple(found)


def card_names(bits: int, trump: int) -> tuple[str, ...]:
    return tuple(ACTION_NAMES[trump][card] for card in members(bits))


def card_label(name: str | None, suits: str = SUIT_SYMBOLS) -> str:
    """A card as people read it, such as "10♦" for "TD". None gives an empty text."""
    return (name or "").translate(str.maketrans(SUIT_NAMES, suits)).replace("T", "10")


def tidy(text: str) -> str:
    """Typed text without invisible marks, and with wide letters and no-break spaces made plain."""
    return text if text.isascii() else text.translate(_PLAIN_FORMS)


def split_words(text: str) -> list[str]:
    """Split at spaces, commas and semicolons, but keep "10 ♥" together."""
    return _WORD.findall(tidy(text))


def _spelling(text: Any) -> str:
    return "".join(tidy(text).upper().split()) if isinstance(text, str) else ""


def parse_suit(text: Any) -> str:
    """A suit's letter, from a letter, a symbol or a word."""
    spelling = _spelling(text)
    for suit, word in zip(SUIT_NAMES, SUIT_WORDS, strict=True):
        if _SUITS.get(spelling) == suit or spelling.lower() in (word, word[:-1]):
            return suit
    raise InputError(f"{shown(text)} is not a suit: write S, H, D or C")


def parse_card(text: Any) -> str:
    """A card's standard name, such as "TD", from that or from "10d", "10♦" or "Д♥"."""
    if type(text) is str and text in _SPELLINGS:
        return _SPELLINGS[text]
    spelling = _spelling(text)
    if spelling in _SPELLINGS:
        return _SPELLINGS[spelling]
    if spelling in _AMBIGUOUS:
        raise InputError(f"{shown(text)} is ambiguous: {_TEN_OR_ACE}")
    if len(spelling) <= 3 and (twins := set(spelling) & set("АСН")):
        raise InputError(f"{shown(text)} is not a card: its {min(twins)} is Cyrillic, not Latin")
    raise InputError(f"{shown(text)} is not a card: write a rank and a suit, such as 10D or AS")


def word_against_latin_t(words: Iterable[str]) -> str | None:
    """The first card with a Russian letter or a 10. Beside it, a Latin T may mean the ace."""
    cards = (word for word in words if _spelling(word) in _SPELLINGS)
    return next((card for card in cards if _RUSSIAN_OR_10.search(_spelling(card))), None)


def check_latin_t(words: Sequence[str], beside: str | None = None) -> None:
    """Refuse a Latin T among cards that are typed so that it may mean the Russian ace.

    `beside` is what `word_against_latin_t` found in other text by the same person.
    """
    for word in words:
        if _spelling(word).startswith("T") and _spelling(word) in _SPELLINGS:
            if other := word_against_latin_t(words) or beside:
                raise InputError(f"{shown(word)} is ambiguous beside {shown(other)}: {_TEN_OR_ACE}")
            return


def _as_words(cards: Any) -> list[Any]:
    if isinstance(cards, str):
        return split_words(cards)
    if not isinstance(cards, Iterable):
        raise InputError(f"{shown(cards)} is not a list of cards")
    return list(cards)


def parse_card_lists(lists: Iterable[Any]) -> list[list[str]]:
    """`parse_cards` for several lists that were typed together, such as a position's hands."""
    typed = [_as_words(cards) for cards in lists]
    names = [[parse_card(word) for word in words] for words in typed]
    if names != typed:
        check_latin_t([word for words in typed for word in words])
    return names


def parse_cards(cards: Any) -> list[str]:
    """Standard names from a collection of names, or from one text that lists them."""
    return parse_card_lists([cards])[0]
