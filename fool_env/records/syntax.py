"""What the readers and writers of records and positions agree on."""

import json
import re
from collections.abc import Iterable, Mapping

from fool_env.cards import tidy
from fool_env.errors import InputError, shown, suggestion
from fool_env.rules import CHOICES, FIELDS, Rules

TITLE = "round-fool record"
VERSION = 1
MAX_BYTES = 2_000_000
UNFINISHED = "unfinished"
SEAT = re.compile(r"(?:seat\s*+)?([0-9]++)")

_SETTING = re.compile(r"(?<![\w-])([\w-]++)\s*+=")
_SEPARATORS = " \t\r\n,;"


def default_name(seat: int) -> str:
    return f"Seat {seat}"


def write_name(name: str) -> str:
    """A player's name as it is, or as a JSON string if a line could not hold it so."""
    if name and name.isprintable() and name == name.strip() and not set(name) & set('"#'):
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())


def read_name(text: str) -> str:
    text = text.strip()
    if not text.startswith('"'):
        return text.partition("#")[0].strip()
    try:
        name, end = json.JSONDecoder().raw_decode(text)
    except ValueError:
        raise InputError(f"the quoted name {shown(text)} is not a whole JSON string") from None
    if text[end:].partition("#")[0].strip():
        raise InputError(f"there is text after the quoted name {shown(name)}")
    return name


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
