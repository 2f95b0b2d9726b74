"""The options of the game."""

import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, TypedDict, TypeVar

import numpy as np

from fool_env.engine.state import (
    DECK,
    FIRST_OUT,
    MAX_PLAYERS,
    NINTH_CARD,
    PLAYERS,
    REFILL,
    STALEMATE_AFTER,
    STATE_SIZE,
    State,
)
from fool_env.errors import InputError, shown, suggestion, suggests_keywords, whole_number

F = TypeVar("F", bound=Callable[..., Any])

DECKS = (36, 52, 24, 20, 16)
CHOICES = {
    "goal": ("last_fool", "first_out"),
    "ninth_card": ("centre", "added", "count"),
    "stock": ("aside", "refill"),
}
_NEVER = 2**62


@dataclass(frozen=True)
class Rules:
    """A rule set. It cannot be changed, and is hashable.

    Args:
        players: The number of seats, from 2 to 6.
        deck: The number of cards: 36 or 52, or the short 24, 20 or 16.
        goal: "last_fool" plays until only one seat has cards, and "first_out" until one has none.
        ninth_card: Which capture sweeps the table: that of the "centre" card, that of a card
            "added" to the ring, or by "count" the ninth.
        stock: After the sweep, the stock is put "aside", or used to "refill" hands to five cards.
        stalemate_after: So many bouts in a row without a discard end the game.
    """

    players: int = 2
    deck: int = 36
    goal: str = "last_fool"
    ninth_card: str = "centre"
    stock: str = "aside"
    stalemate_after: int = 100

    def __post_init__(self) -> None:
        if not isinstance(self.deck, int | np.integer) or self.deck not in DECKS:
            raise InputError(
                f"deck must be 36 or 52, or the short 24, 20 or 16, not {shown(self.deck)}"
            )
        numbers = {
            "players": whole_number("players", self.players, 2, MAX_PLAYERS),
            "deck": int(self.deck),
            "stalemate_after": whole_number("stalemate_after", self.stalemate_after, 1),
        }
        for name, number in numbers.items():
            object.__setattr__(self, name, number)
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if not isinstance(value, str) or value not in choices:
                raise InputError(f"{name} cannot be {shown(value)}; {suggestion(value, choices)}")


FIELDS = tuple(field.name for field in fields(Rules))


class RuleOptions(TypedDict, total=False):
    """The fields of `Rules`, for a function that takes them as keywords."""

    players: int
    deck: int
    goal: str
    ninth_card: str
    stock: str
    stalemate_after: int


def rule_keywords(function: F) -> F:
    """Show the fields of a function's `**rules` to `help`, and refuse any other keyword."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    keyword = inspect.Parameter.KEYWORD_ONLY
    added = [inspect.Parameter(one.name, keyword, default=one.default) for one in fields(Rules)]
    function.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
    return suggests_keywords(function)  # type: ignore[return-value]


def rules_from(options: Mapping[str, Any]) -> Rules:
    """Build rules from the fields that a file or a text states."""
    for name in options:
        if name not in FIELDS:
            raise InputError(f"unknown option {shown(name)}; {suggestion(name, FIELDS)}")
    return Rules(**options)


def checked_rules(rules: Rules | None) -> Rules:
    if rules is None:
        return Rules()
    if not isinstance(rules, Rules):
        raise InputError(f"rules must be a Rules, such as Rules(players=3), not {shown(rules)}")
    return rules


def differences(ours: object, theirs: object, names: Iterable[str] = FIELDS) -> str:
    """Such as "players=2, not 3"; empty if these fields agree."""
    return "; ".join(
        f"{name}={getattr(ours, name)}, not {getattr(theirs, name)}"
        for name in names
        if getattr(ours, name) != getattr(theirs, name)
    )


def every_rule_set() -> list[Rules]:
    """All 300, with the default `stalemate_after`."""
    seats, choices = range(2, MAX_PLAYERS + 1), itertools.product(*CHOICES.values())
    return [
        Rules(players, deck, goal, ninth_card, stock)
        for players, (goal, ninth_card, stock), deck in itertools.product(seats, choices, DECKS)
    ]


def blank_state(rules: Rules) -> State:
    """A state that holds these rules and no cards yet."""
    state = np.zeros(STATE_SIZE, np.int64)
    state[PLAYERS] = rules.players
    state[DECK] = rules.deck
    state[FIRST_OUT] = rules.goal == "first_out"
    state[NINTH_CARD] = CHOICES["ninth_card"].index(rules.ninth_card)
    state[REFILL] = rules.stock == "refill"
    state[STALEMATE_AFTER] = min(rules.stalemate_after, _NEVER)
    return state
