"""The pieces of syntax that records and positions share: names, settings and comments."""

import json
import re
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple

from fool_env.cards import tidy
from fool_env.errors import InputError, shown, suggestion
from fool_env.rules import CHOICES, FIELDS, Rules

TITLE = "round-fool record"
VERSION = 1
MAX_BYTES = 2_000_000
UNFINISHED, FORFEIT = "unfinished", "forfeit"
SEAT = re.compile(r"(?:seat\s*+)?([0-9]++)")

# The comments that we write ourselves.
RING_NOTE, CENTRE_NOTE = "# the ring", "# the centre card; the stock follows"
DRAW_NOTE, SWEEP_NOTE, FOOLS_NOTE = "# drew ", ", sweeps", "# lost by seat "

_SETTING = re.compile(r"(?<![\w-])([\w-]++)\s*+=")
_SEPARATORS = " \t\r\n,;"


class Section(IntEnum):
    """The parts of a record, in the order in which we write them."""

    TITLE, RULES, SEATS, DEALER, START, MOVES, END, AFTER_END = range(8)


Place = tuple[Section, int]
"""Where a line is: its section, and its seat or the count of cards or steps up to its end."""


class Comment(NamedTuple):
    """A person's comment. It stands above the line at `place`, or after the text `follows`."""

    place: Place
    text: str
    follows: str = ""


def default_name(seat: int) -> str:
    return f"Seat {seat}"


def write_name(name: str) -> str:
    """A player's name as it is, or as a JSON string if a line could not hold it so."""
    if name and name.isprintable() and name == name.strip() and not set(name) & set('"#'):
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())


def read_name(text: str) -> tuple[str, str]:
    """A player's name, and the comment after it."""
    text = text.strip()
    if not text.startswith('"'):
        return split_comment(text)
    try:
        name, end = json.JSONDecoder().raw_decode(text)
    except ValueError:
        raise InputError(f"the quoted name {shown(text)} is not a whole JSON string") from None
    rest, comment = split_comment(text[end:])
    if rest:
        raise InputError(f"there is text after the quoted name {shown(name)}")
    return name, comment


def split_comment(line: str) -> tuple[str, str]:
    text, mark, comment = line.partition("#")
    return text.strip(), (mark + comment).rstrip()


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
