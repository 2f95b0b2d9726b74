"""The start of a bout as one line: "6S 6H AD / 7S KD / - trump=D attacker=0 deck=52"."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from fool_env.cards import SUIT_NAMES, card_names, split_words, tidy
from fool_env.engine.state import ATTACKER, HANDS, LEAD, LEADING, PHASE, QUIET_BOUTS, TRUMP, State
from fool_env.errors import InputError, shown, suggestion
from fool_env.rules import CHOICES, FIELDS, Rules, differences, rules_from
from fool_env.setups import state_from_position, stock_names

MAX_LENGTH = 10_000
_EXAMPLE = "6S 6H AD / 7S KD trump=D attacker=0"
_NO_CARDS = ("-", "–", "—")
_OPTIONS = ("trump", "attacker", "face_down", "quiet_bouts", *FIELDS)
_SETTING = re.compile(r"(?<![\w-])([\w-]++)\s*+=")
_SEPARATORS = " \t\r\n,;"


def read_number(name: str, text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 1000):
        raise InputError(f"{name} must be a whole number, not {shown(text)}")
    return int(text)


def read_settings(text: str, known: Iterable[str]) -> tuple[str, dict[str, str]]:
    """Split "some text a=1 b=x y" into "some text" and {"a": "1", "b": "x y"}."""
    before, *parts = (part.strip(_SEPARATORS) for part in _SETTING.split(tidy(text)))
    settings: dict[str, str] = {}
    for typed, value in zip(parts[::2], parts[1::2], strict=True):
        name = typed.lower().replace("-", "_")
        if name not in known:
            raise InputError(f"unknown option {shown(typed)}; {suggestion(name, known)}")
        if name in settings:
            raise InputError(f"{name} is given twice")
        settings[name] = value
    return before, settings


def rule_values(settings: Mapping[str, str]) -> dict[str, int | str]:
    """Those settings that are fields of `Rules`, each in its type."""
    return {
        name: text.lower().replace("-", "_") if name in CHOICES else read_number(name, text)
        for name, text in settings.items()
        if name in FIELDS
    }


def write_rules(rules: Rules, names: Iterable[str] = FIELDS) -> str:
    return " ".join(f"{name}={getattr(rules, name)}" for name in names)


def write_position(rules: Rules, state: State, *, with_rules: bool = True) -> str:
    if state[PHASE] != LEADING or state[LEAD]:
        raise InputError(
            "only the start of a bout has a one-line form; a Record holds a game at any point"
        )
    trump = state[TRUMP]
    hands = (card_names(hand, trump) for hand in state[HANDS : HANDS + rules.players])
    parts = [
        " / ".join(" ".join(hand) or "-" for hand in hands),
        f"trump={SUIT_NAMES[trump]} attacker={state[ATTACKER]}",
    ]
    if stock := stock_names(state):
        parts.append("face_down=" + ",".join(stock))
    if state[QUIET_BOUTS]:
        parts.append(f"quiet_bouts={state[QUIET_BOUTS]}")
    usual = Rules(rules.players)
    unusual = [name for name in FIELDS if getattr(rules, name) != getattr(usual, name)]
    if with_rules and unusual:
        parts.append(write_rules(rules, unusual))
    return " ".join(parts)


def _hand(text: str) -> list[str]:
    words = split_words(text)
    if not words:
        raise InputError(
            "the position is ambiguous: a / has no hand beside it; remove the /, or write - for "
            "an empty hand"
        )
    return [] if text.strip() in _NO_CARDS else words


def read_position(text: Any, stated: dict[str, Any] | None = None) -> tuple[Rules, State]:
    """`stated` are the rules that are known already, such as from a record's line `rules:`."""
    if not isinstance(text, str):
        raise InputError(f"a position is a line such as {_EXAMPLE!r}, not {shown(text)}")
    if len(text) > MAX_LENGTH:
        raise InputError(f"the position is too long: the limit is {MAX_LENGTH:,} characters")
    cards, settings = read_settings(text, _OPTIONS)
    for name in ("trump", "attacker"):
        if name not in settings:
            raise InputError(f"the position does not give {name}=; write it as {_EXAMPLE!r}")
    hands = [_hand(text) for text in cards.split("/")] if "/" in cards else []
    if not hands:
        raise InputError(f"put a / between the hands, as in {_EXAMPLE!r}")
    stated = stated or {}
    rules = rules_from({"players": len(hands), **stated, **rule_values(settings)})
    if conflict := differences(rules, replace(rules, **stated)):
        raise InputError(f"the position disagrees with the rules: it has {conflict}")
    return rules, state_from_position(
        rules,
        hands,
        settings["trump"],
        read_number("attacker", settings["attacker"]),
        stock=split_words(settings.get("face_down", "")),
        quiet_bouts=read_number("quiet_bouts", settings.get("quiet_bouts", "0")),
    )
