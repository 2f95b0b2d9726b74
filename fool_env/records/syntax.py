"""The pieces of syntax that reading and writing records share: sections, names and comments."""

import json
import re
from enum import IntEnum
from typing import NamedTuple

from fool_env.errors import InputError, shown

TITLE = "round-fool record"
VERSION = 1
MAX_BYTES = 2_000_000
UNFINISHED, FORFEIT = "unfinished", "forfeit"
SEAT = re.compile(r"(?:seat\s*+)?([0-9]++)")

# The comments that we write ourselves.
RING_NOTE, CENTRE_NOTE = "# the ring", "# the centre card; the stock follows"
DRAW_NOTE, SWEEP_NOTE, FOOLS_NOTE = "# drew ", ", sweeps", "# lost by seat "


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
