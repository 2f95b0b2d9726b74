"""From typed text to games. Every refusal names its line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from fool_env.cards import parse_cards, tidy
from fool_env.errors import InputError, shown, suggestion, whole_number
from fool_env.files import normalise_lines
from fool_env.game import Game
from fool_env.records.moves import play_line
from fool_env.records.positions import read_position
from fool_env.records.syntax import (
    MAX_BYTES,
    SEAT,
    TITLE,
    UNFINISHED,
    VERSION,
    default_name,
    read_name,
    read_number,
    read_settings,
    rule_values,
)
from fool_env.rules import FIELDS, rules_from
from fool_env.setups import checked_deck

_TITLE = re.compile(r"round[\s_-]*+fool\s++record\b[\s:]*+(.*)", re.IGNORECASE)
_KEYS = ("rules", "dealer", "deal", "position", "moves", "end")
_LONG_FIELDS = ("rules", "deal", "position", "moves")


class _Line(NamedTuple):
    number: int
    text: str
    raw: str
    """With its comment and untidied, because a name may hold any character."""


_Fields = dict[str, list[_Line]]


@contextmanager
def _at(line: _Line) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"line {line.number}: {error}") from None


def _lines(text: str) -> Iterator[_Line]:
    for number, raw in enumerate(normalise_lines(text).split("\n"), 1):
        if content := tidy(raw.partition("#")[0]).strip():
            yield _Line(number, content, raw)


def _key(line: _Line) -> str:
    return " ".join(line.text.partition(":")[0].lower().split())


def _check_title(line: _Line) -> None:
    title = _TITLE.fullmatch(line.text)
    if not title:
        if TITLE.startswith(line.text):
            raise InputError("the record is cut off in its first line")
        raise InputError(f"{shown(line.text)} is not the start of a record: '{TITLE} {VERSION}'")
    if not re.fullmatch(r"[1-9][0-9]{0,8}", title[1]):
        raise InputError(f"the record is cut off or corrupt: its version is {shown(title[1])}")
    if int(title[1]) > VERSION:
        raise InputError(
            f"the record has format version {title[1]}, which is newer than this release can "
            f"read ({VERSION}); upgrade round-fool"
        )


def _records(text: str) -> Iterator[list[_Line]]:
    """The lines of each record, from its title to its end."""
    lines: list[_Line] = []
    for line in _lines(text):
        if lines and _TITLE.fullmatch(line.text):
            break
        if not lines:
            with _at(line):
                _check_title(line)
        lines.append(line)
        if _key(line) == "end":
            yield lines
            lines = []
    if lines:
        raise InputError(
            f"line {lines[-1].number}: the record is cut off here; a whole one closes with 'end'"
        )


def _fields(lines: list[_Line]) -> _Fields:
    """By key, the text after its colon and the lines that continue it."""
    fields: _Fields = {}
    current = ""
    for line in lines:
        key, (_, colon, value) = _key(line), line.text.partition(":")
        seat = SEAT.fullmatch(key) if colon else None
        if key in _KEYS or (seat and key.startswith("seat") and current != "moves"):
            current = f"seat {seat[1].lstrip('0') or 0}" if seat else key
            if current in fields:
                raise InputError(f"line {line.number}: {shown(current)} is given twice")
            fields[current] = [line._replace(text=value.strip())]
        elif seat and current != "moves":
            raise InputError(f"line {line.number}: a move must come after the line 'moves:'")
        elif colon and not seat:
            hint = suggestion(key, (*_KEYS, "seat 0"))
            raise InputError(f"line {line.number}: unknown heading {shown(key)}; {hint}")
        elif current in _LONG_FIELDS:
            fields[current].append(line)
        else:
            raise InputError(f"line {line.number}: write 'heading: value', not {shown(line.text)}")
    return fields


def _joined(lines: list[_Line]) -> str:
    return " ".join(line.text for line in lines)


def _stated_rules(fields: _Fields) -> dict[str, Any]:
    if "rules" not in fields:
        return {}
    with _at(fields["rules"][0]):
        stray, settings = read_settings(_joined(fields["rules"]), FIELDS)
        if stray:
            raise InputError(f"write a rule as name=value, such as deck=52, not {shown(stray)}")
        stated = rule_values(settings)
        rules_from(stated)
    return stated


def _start(fields: _Fields, title: _Line) -> Game:
    stated = _stated_rules(fields)
    given = fields.keys() & {"deal", "dealer", "position"}
    if given == {"position"}:
        with _at(fields["position"][0]):
            return read_position(_joined(fields["position"]), stated)
    if given != {"deal", "dealer"}:
        raise InputError(
            f"line {title.number}: a record needs 'deal:' and 'dealer:', or else 'position:'; "
            f"this one has {' and '.join(sorted(given)) or 'none of them'}"
        )
    rules, cards = rules_from(stated), []
    for line in fields["deal"]:
        with _at(line):
            cards += parse_cards(line.text)
    with _at(fields["deal"][0]):
        checked_deck(rules, cards)
    with _at(line := fields["dealer"][0]):
        dealer = read_number("dealer", line.text.lower().removeprefix("seat").strip())
        return Game(rules, 0, cards=cards, dealer=dealer)


def _players(fields: _Fields, game: Game) -> list[str]:
    names = [default_name(seat) for seat in range(game.rules.players)]
    for key, (line, *_) in fields.items():
        if key.startswith("seat "):
            with _at(line):
                seat = whole_number("the seat", read_number("the seat", key[5:]), 0, len(names) - 1)
                names[seat] = read_name(re.split("[:：]", line.raw, maxsplit=1)[-1])
    return names


def _check_end(game: Game, text: str) -> None:
    ending = game.ending or UNFINISHED
    if text and text.lower() != ending:
        raise InputError(
            f"the record is cut off or corrupt: it ends with {shown(text)}, but its moves give "
            f"{ending!r}. If you changed the moves, write just 'end'"
        )


def read_records(text: Any) -> list[tuple[Game, list[str]]]:
    """Each game of the text, with its players."""
    if not isinstance(text, str):
        raise InputError(f"a record is text, not {shown(text)}")
    if len(text) > MAX_BYTES:
        raise InputError(f"the record is too large: the limit is {MAX_BYTES:,} characters")
    games = []
    for title, *lines in _records(text):
        fields = _fields(lines)
        game = _start(fields, title)
        players = _players(fields, game)
        for line in fields.get("moves", ()):
            with _at(line):
                play_line(game, line.text)
        with _at(end := fields["end"][0]):
            _check_end(game, end.text)
        games.append((game, players))
    if not games:
        raise InputError(f"the record is empty or cut off; it should begin '{TITLE} {VERSION}'")
    return games
