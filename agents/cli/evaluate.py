"""`fool evaluate`: tell how good one player is."""

import argparse
import sys

from agents.arena import PlayerFailure
from agents.cli.arguments import PLAYER_HELP, add_rules, check_separate_files, given_rules
from agents.evaluation.evaluate import DEALS, GAMES, evaluate
from agents.evaluation.exploit import NODES
from agents.evaluation.puzzles import COSTLY_COUNT, COUNT
from agents.evaluation.result import Evaluation
from agents.process import (
    Interrupted,
    flush_output,
    output_to_errors,
    print_document,
    shell_command,
)
from fool_env.files import check_writable
from fool_env.rules import Rules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("player", metavar="PLAYER", help=PLAYER_HELP)
    add(
        "--games",
        type=int,
        metavar="N",
        help=f"against each fixed player (default: {GAMES:,}, or few for a language model)",
    )
    add(
        "--puzzles",
        type=int,
        metavar="N",
        help=f"a fixed sample (default: all {COUNT:,}, or {COSTLY_COUNT} for a language model)",
    )
    add(
        "--deals",
        type=int,
        metavar="N",
        help=f"against the best response (default: {DEALS}, or fewer for a slow player)",
    )
    add(
        "--nodes",
        type=int,
        metavar="N",
        help=f"the best response's budget for a game (default: {NODES:,})",
    )
    add("--seed", type=int, default=0, metavar="S", help="default: 0")
    add("--workers", type=int, default=1, metavar="N", help="use N cores (default: 1)")
    add_rules(parser)

    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print JSON instead of a table")
    add("--report", metavar="FILE.html", help="write one page, with pictures of the mistakes")
    add("--mistakes", metavar="FILE", help="write the mistakes as records, for `fool analyse`")
    add("--overwrite", action="store_true", help="replace files that exist")


def _save(result: Evaluation, arguments: argparse.Namespace) -> None:
    if arguments.report is not None:
        result.save_report(arguments.report, overwrite=arguments.overwrite)
    if arguments.mistakes is None:
        return
    if result.mistakes:
        result.save_mistakes(arguments.mistakes, overwrite=arguments.overwrite)
        command = shell_command("fool", "analyse", arguments.mistakes, "--game", "1")
        print(f"fool: open the first mistake with {command}", file=sys.stderr)
    elif "mistakes" in result.unfinished:
        print(f"fool: {arguments.mistakes} is not written: no mistake yet", file=sys.stderr)
    else:
        print(f"fool: there is no mistake to write to {arguments.mistakes}", file=sys.stderr)


def _write(result: Evaluation, arguments: argparse.Namespace) -> None:
    try:
        print_document(f"{result.to_json() if arguments.json else result}\n")
        flush_output()
    finally:  # The files are written even if the output is a closed pipe.
        _save(result, arguments)


def run(arguments: argparse.Namespace) -> int:
    check_separate_files(arguments, "report", "mistakes")
    for path in (arguments.report, arguments.mistakes):
        if path is not None:
            check_writable(path, overwrite=arguments.overwrite)
    names = ("games", "puzzles", "deals", "nodes", "seed", "workers")
    options = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    rules = Rules(**given) if (given := given_rules(arguments)) else None
    try:
        with output_to_errors():  # What a player prints must not spoil the results.
            result = evaluate(arguments.player, rules, **options)
    except PlayerFailure as failure:
        print(failure.record, file=sys.stderr)
        if failure.result is not None:
            _write(failure.result, arguments)
        raise
    except Interrupted as stop:
        if stop.result is not None:  # In this block, a repeated stop signal is ignored.
            _write(stop.result, arguments)
        kept = "before any result" if stop.result is None else "so the results are unfinished"
        print(f"fool: interrupted, {kept}", file=sys.stderr)
        return 128 + stop.signal_number
    _write(result, arguments)
    return 0
