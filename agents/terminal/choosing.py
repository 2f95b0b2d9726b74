"""Pick one game from a file that may hold a series."""

import argparse

from agents.sitting.names import short_names
from fool_env import Record
from fool_env.errors import whole_number
from fool_env.records.syntax import write_rules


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
