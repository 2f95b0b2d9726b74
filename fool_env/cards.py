"""The names of cards, and their ids relative to a trump suit."""

from collections.abc import Iterable
from typing import Any

from fool_env.engine.bitboards import CARDS, PASS
from fool_env.errors import InputError, shown

RANK_NAMES = "23456789TJQKA"
SUIT_NAMES = "SHDC"

ACTION_NAMES = tuple(
    (*(rank + SUIT_NAMES[(trump + suit) % 4] for suit in range(4) for rank in RANK_NAMES), "pass")
    for trump in range(4)
)
"""By trump suit, then by action id."""

ACTION_IDS = tuple({name: action for action, name in enumerate(names)} for names in ACTION_NAMES)


def members(bits: int) -> list[int]:
    """The ids in a bitboard, ascending."""
    bits, found = int(bits), []
    while bits:
        found.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return found


def card_names(bits: int, trump: int) -> tuple[str, ...]:
    return tuple(ACTION_NAMES[trump][card] for card in members(bits))


def parse_suit(text: Any) -> str:
    """A suit's letter."""
    suit = text.strip().upper() if isinstance(text, str) else ""
    if len(suit) != 1 or suit not in SUIT_NAMES:
        raise InputError(f"{shown(text)} is not a suit: write S, H, D or C")
    return suit


def parse_card(text: Any) -> str:
    """A card's standard name, such as "TD"."""
    name = text.strip().upper() if isinstance(text, str) else ""
    if ACTION_IDS[0].get(name, PASS) >= CARDS:
        raise InputError(f"{shown(text)} is not a card: write a rank and a suit, such as TD or AS")
    return name


def parse_cards(cards: Any) -> list[str]:
    """Standard names from a collection of names, or from one text that lists them."""
    if isinstance(cards, str):
        cards = cards.replace(",", " ").split()
    if not isinstance(cards, Iterable):
        raise InputError(f"{shown(cards)} is not a list of cards")
    return [parse_card(card) for card in cards]
