"""`fool play`: a series of games in the terminal."""

import argparse
from dataclasses import replace
from pathlib import Path

from agents.cli.arguments import add_rules, add_search_model, given_rules, search_model
from agents.evaluation.analysis import Judge
from agents.play.console import Console
from agents.play.session import HINT_SECONDS, Session, seated
from agents.play.terminal import SaveFile, Terminal
from agents.report.words import YOU
from fool_env import InputError, Record, Rules
from fool_env.players.names import check_harmless, without_seed
from fool_env.rules import differences

_OPPONENT = "heuristic"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--opponents",
        nargs="+",
        metavar="NAME",
        help="one player for all the other seats, or one for each: random, greedy, heuristic, "
        "montecarlo, ppo, master, search, optimal, a saved model or module:Class "
        f"(default: {_OPPONENT})",
    )
    parser.add_argument("--seed", type=int, metavar="S", help="repeat the same deals")
    parser.add_argument(
        "--save",
        type=Path,
        metavar="FILE",
        help="save after every turn; if the file exists, resume its series",
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="start a new series in an existing file"
    )
    add_search_model(parser, "the hints")
    add_rules(parser)


def _saved_series(path: Path) -> list[Record]:
    try:
        records = Record.load_all(path)
    except InputError as error:
        raise InputError(f"{error}. Choose another file, or replace it with --overwrite") from None
    tables = {
        (record.game.rules, tuple(name == YOU for name in record.players)) for record in records
    }
    if len(tables) > 1 or records[-1].players.count(YOU) != 1:
        raise InputError(
            f"{path} is not a series of `fool play`, in which one seat is named {YOU} and all "
            "games have the same rules. Choose another file, or use --overwrite"
        )
    return records


def run(arguments: argparse.Namespace) -> None:
    path, opponents, typed = arguments.save, arguments.opponents, given_rules(arguments)
    if arguments.overwrite and path is None:
        raise InputError("--overwrite needs --save FILE")
    file = None if path is None else SaveFile(path, overwrite=True)
    if path is None or arguments.overwrite or not path.is_file() or not path.stat().st_size:
        opponents = opponents or [_OPPONENT]
        records, rules = [], Rules(**{"players": len(opponents) + 1, **typed})
        players = seated(opponents, rules.players, 0, "--opponents")
    else:
        records = _saved_series(path)
        rules, players = records[-1].game.rules, list(map(without_seed, records[-1].players))
        if conflict := differences(rules, replace(rules, **typed)):
            raise InputError(f"the series in {path} is played with {conflict}")
        if opponents:
            players = seated(opponents, rules.players, players.index(YOU), "--opponents")
        else:
            for name in set(players) - {YOU}:
                check_harmless(name, path)
    console = Console()
    judge = Judge(rules, HINT_SECONDS, **search_model(arguments))
    session = Session(
        rules,
        players,
        console.card,
        earlier=records,
        seed=arguments.seed,
        adviser=judge,
        resumable=True,
    )
    Terminal(session, console, file).run()
