"""Flags and messages that the commands share."""

import argparse
import os
import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NoReturn

from agents.process import flag_for
from agents.report.words import listed, short_names
from fool_env import Record
from fool_env.errors import InputError, suggestion, whole_number
from fool_env.positions import write_rules
from fool_env.rules import CHOICES, FIELDS, Rules

PLAYER_HELP = "a name, name:key=value, a saved model's path, module:Class or file.py:Class"
_RULE_HELP = {
    "players": "2 to 6",
    "deck": "36 or 52; or 24, 20 or 16, which suit two players",
    **{name: " or ".join(choices) for name, choices in CHOICES.items()},
    "stalemate_after": "bouts in a row without a discard that end the game",
}


class Parser(argparse.ArgumentParser):
    """Raises `InputError` with one line, and suggests the nearest flag."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)  # A new flag would break abbreviations.

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")

    def parse_flags(self, words: Sequence[str]) -> argparse.Namespace:
        """Parse a subcommand's arguments. Its flags may stand between the others."""
        flags = [*re.findall(r"--[\w-]+", self.format_usage()), "--help"]
        for word in takewhile(lambda word: word != "--", words):
            flag = word.partition("=")[0]
            if flag.startswith("--") and flag not in flags:
                raise InputError(f"unknown flag {flag}; {suggestion(flag, flags)}")
        return self.parse_intermixed_args(words)


def add_rules(parser: argparse.ArgumentParser) -> None:
    """A flag for every field of `Rules`. One that is not given is None."""
    group = parser.add_argument_group("rules")
    for name in FIELDS:
        default = getattr(Rules(), name)
        group.add_argument(
            flag_for(name),
            type=type(default),
            metavar="N" if isinstance(default, int) else "NAME",
            help=f"{_RULE_HELP[name]} (default: {default})",
        )


def given_rules(arguments: argparse.Namespace) -> dict[str, Any]:
    """The fields of `Rules` that were typed."""
    return {name: value for name in FIELDS if (value := getattr(arguments, name)) is not None}


def check_separate_files(arguments: argparse.Namespace, *names: str) -> None:
    paths = [path for name in names if (path := getattr(arguments, name)) is not None]
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise InputError(f"{listed(list(map(flag_for, names)))} each need a file of their own")


def add_search_model(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "--model", metavar="PATH", help=f"a saved model, to guide {purpose} in place of master"
    )
    parser.add_argument("--network", metavar="FILE.py:CLASS", help="its class, if that is your own")
    parser.add_argument("--any-rules", action="store_true", help="use it under other rules too")


def search_model(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those flags, as arguments of a `Judge`."""
    return {name: getattr(arguments, name) for name in ("model", "network", "any_rules")}


def add_record(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a record, or a series from `fool play`")
    parser.add_argument(
        "--game", type=int, metavar="N", help="which game of a series, from 1 (default: the last)"
    )


def chosen_record(arguments: argparse.Namespace) -> tuple[Record, str]:
    """The record, and a heading that says which it is."""
    records = Record.load_all(arguments.file)
    given = len(records) if arguments.game is None else arguments.game
    number = whole_number("--game", given, 1, len(records))
    record = records[number - 1]
    heading = f"Game {number} of {len(records)} (--game picks another)" if records[1:] else "Game"
    names = ", ".join(short_names(record.players))
    return record, f"{heading}: {names}\nRules: {write_rules(record.game.rules)}"
