"""`fool replay`: step through a record."""

import argparse

from agents.cli.arguments import add_record, chosen_record
from agents.play.console import Console
from agents.report.words import narrate, short_names
from fool_env.drawing.text import describe
from fool_env.errors import whole_number
from fool_env.turns import rewound, turns


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_record(parser)
    parser.add_argument("--seat", type=int, metavar="N", help="show only what this seat saw")
    parser.add_argument("--all", action="store_true", help="print every turn without waiting")


def _next_page(console: Console, page: int, last: int) -> int | None:
    while True:
        onward = "Enter: next" if page < last else "Enter: leave"
        entry = console.ask(f"[{onward}, b: back, a turn's number, q: quit] ").lower()
        if entry in ("q", "quit"):
            return None
        if entry in ("", "n", "next"):
            return page + 1 if page < last else None
        if entry in ("b", "back"):
            return max(0, page - 1)
        if entry in map(str, range(last + 1)):
            return int(entry)
        print(f"The turns run from 0 to {last}.")


def run(arguments: argparse.Namespace) -> None:
    record, heading = chosen_record(arguments)
    if arguments.seat is not None:
        whole_number("--seat", arguments.seat, 0, record.game.rules.players - 1)
    console, names = Console(), short_names(record.players)
    played = list(turns(record.game))

    def show(page: int) -> None:
        game = played[page - 1].after if page else rewound(record.game)
        story = narrate(played[page - 1], names, console.card) if page else ["The start."]
        print(f"\nTurn {page} of {len(played)}. " + "\n".join(story))
        table = game if arguments.seat is None else game.view(arguments.seat)
        print(describe(table, names, console.card))
        if page == len(played) and record.forfeit is not None:
            print(f"{names[record.forfeit]} named no legal move here, and so is the fool.")
        elif page == len(played) and not game.is_over:
            print("The record stops here, unfinished.")

    print(heading)
    if arguments.all or not console.interactive:
        for number in range(len(played) + 1):
            show(number)
        return
    page: int | None = 0
    try:
        while page is not None:
            show(page)
            page = _next_page(console, page, len(played))
    except EOFError:
        print()
