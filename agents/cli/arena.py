"""`fool arena`: compare players on duplicate deals."""

import argparse
import os
import sys
import tempfile
import time
from contextlib import ExitStack
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from agents.arena import Blunders, Comparison, PlayerFailure, Sprt
from agents.arena.runfile import reserved
from agents.arena.tournament import DEFAULT_DEALS, DEFAULT_SPRT_DEALS, Tournament
from agents.cli.arguments import PLAYER_HELP, add_rules, check_separate_files, given_rules
from agents.process import (
    flush_output,
    on_stop_signals,
    output_to_errors,
    print_document,
    shell_command,
)
from agents.training import Runs
from agents.training.folder import seed_folders
from fool_env.errors import InputError, whole_number
from fool_env.files import check_writable
from fool_env.players.names import ENTRY_POINTS, typed_settings
from fool_env.rules import Rules

_WITH_LOAD = {"load", "json", "csv", "report", "record", "overwrite"}
_BLUNDER_FLAGS = {
    "blunder_cards": "max_cards",
    "blunder_nodes": "nodes",
    "blunder_seconds": "seconds",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("entrants", nargs="*", metavar="PLAYER", help=f"{PLAYER_HELP}; or a folder of seeds")
    add("--against", metavar="PLAYER", help="each PLAYER plays alone against copies of this one")
    add(
        "--deals",
        type=int,
        metavar="N",
        help=f"default: {DEFAULT_DEALS:,}; with --sprt, at most {DEFAULT_SPRT_DEALS:,}",
    )
    add("--seed", type=int, metavar="S", help="default: 0")
    add(
        "--series", type=int, metavar="N", help="each deal is N games, and the loser deals the next"
    )
    add_rules(parser)

    add = parser.add_argument_group("sequential test").add_argument
    add(
        "--sprt",
        type=float,
        metavar="ELO",
        help='stop when "the first is stronger than the second by ELO" is accepted or rejected',
    )
    add(
        "--alpha",
        type=float,
        metavar="P",
        help=f"chance to accept if they are equal (default: {Sprt.alpha})",
    )
    add(
        "--beta",
        type=float,
        metavar="P",
        help=f"chance to reject if it is true (default: {Sprt.beta})",
    )

    add = parser.add_argument_group("blunder rate").add_argument
    add("--blunders", action="store_true", help="judge decisions with the solver")
    add(
        "--blunder-cards",
        type=int,
        metavar="N",
        help=f"most cards in play to solve (default: {Blunders.max_cards})",
    )
    add(
        "--blunder-nodes",
        type=int,
        metavar="N",
        help=f"budget for a decision (default: {Blunders().nodes:,})",
    )
    add(
        "--blunder-seconds",
        type=float,
        metavar="S",
        help="a budget in time, which is not reproducible",
    )

    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print JSON instead of tables")
    add("--record", type=int, metavar="GAME", help="print this game's record instead of tables")
    add("--csv", metavar="FILE", help="write a row for each game")
    add("--report", metavar="FILE.html", help="write one page with charts")
    add("--overwrite", action="store_true", help="replace files that exist")

    add = parser.add_argument_group("long runs").add_argument
    add("--save", metavar="FILE", help="keep finished deals in this run file")
    add("--resume", action="store_true", help="go on from the deals in the file of --save")
    add("--load", metavar="FILE", help="show the results of a run file, without playing")
    add("--workers", type=int, metavar="N", help="use N cores of this machine (default: 1)")
    add("--scheduler", metavar="ADDRESS", help="use a Dask cluster")


def _given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The values of these flags, where they were given. A 0 counts, although it equals False."""
    values = {name: getattr(arguments, name) for name in names}
    return {
        name: value
        for name, value in values.items()
        if not (value is None or value is False or value == [])
    }


def _check_flags(arguments: argparse.Namespace) -> None:
    if arguments.load is not None and _given(arguments, *vars(arguments).keys() - _WITH_LOAD):
        raise InputError("--load plays nothing, so it takes only the flags for output")
    if arguments.sprt is None and _given(arguments, "alpha", "beta"):
        raise InputError("--alpha and --beta belong to a sequential test: add --sprt ELO")
    if arguments.record is not None:
        whole_number("--record", arguments.record, 0)
        if arguments.json:
            raise InputError("give --json or --record, not both: each takes the standard output")
    check_separate_files(arguments, "csv", "report", "save", "load")


def _entrant(name: str) -> Any:
    """A folder of seeds becomes `Runs`, also in `model:path=FOLDER,network=CLASS`."""
    settings = typed_settings(name) if name.startswith("model:") else {"path": name}
    folder = str(settings.pop("path", ""))
    if not (os.path.isdir(folder) and seed_folders(Path(folder))):  # noqa: PTH112 (a long name)
        return name
    if name in entry_points(group=ENTRY_POINTS).names:  # As everywhere, the folder is ./ppo.
        return name
    if settings.keys() - {"network"}:
        raise InputError(f"{folder} has several seeds, and so takes no setting but network")
    return Runs.load(folder, **settings)


def _new_run(arguments: argparse.Namespace) -> Tournament:
    budget = {
        _BLUNDER_FLAGS[flag]: value for flag, value in _given(arguments, *_BLUNDER_FLAGS).items()
    }
    errors = _given(arguments, "alpha", "beta")
    return Tournament(
        [_entrant(name) for name in arguments.entrants],
        Rules(**given_rules(arguments)),
        seed=arguments.seed or 0,
        sprt=None if arguments.sprt is None else Sprt(arguments.sprt, **errors),
        blunders=Blunders(**budget) if budget else arguments.blunders,
        against=None if arguments.against is None else _entrant(arguments.against),
        **_given(arguments, "series"),
    )


def _new_file(run: Tournament) -> str | None:
    """Save the run in the working folder, or if that fails, among the temporary files."""
    name = f"arena-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.jsonl"
    for is_temporary in (False, True):
        try:
            path = str(Path(tempfile.gettempdir(), name)) if is_temporary else name
            run.save(path)
        except (InputError, OSError) as error:  # It must not hide why the run stopped.
            print(f"fool: {error}", file=sys.stderr)
        else:
            return path
    return None


def _keep(run: Tournament, path: str | None) -> None:
    """Say how to resume. A run without a file is saved now, and signals cannot stop that."""
    with on_stop_signals(lambda number, frame: None):
        path = path or _new_file(run)
    if path is not None:
        flags = shell_command("--save", path, "--resume")
        print(f"fool: {run.deals:,} finished deals are kept; go on with {flags}", file=sys.stderr)


def _play(run: Tournament, arguments: argparse.Namespace) -> Comparison:
    options = _given(arguments, "workers", "scheduler", "save", "resume", "overwrite")
    deals = run.checked_deals(arguments.deals)
    if arguments.record is not None:
        whole_number("--record", arguments.record, 0, deals * run.plan.games_per_deal - 1)
    games = run.play(deals, progress=True, **options)
    return run.comparison(games)


def _write(result: Comparison, arguments: argparse.Namespace) -> None:
    try:
        if arguments.record is not None:
            print_document(str(result.record(arguments.record)))
        else:
            print(result.to_json() if arguments.json else result)
        flush_output()
    finally:  # The files are written even if the output is a closed pipe.
        if arguments.report is not None:
            result.save_report(arguments.report, overwrite=arguments.overwrite)
        if arguments.csv is not None:
            result.save_csv(arguments.csv, overwrite=arguments.overwrite)


def _play_and_write(arguments: argparse.Namespace) -> None:
    run = None
    try:
        with output_to_errors():  # What a player prints must not spoil the results.
            run = _new_run(arguments)
            result = _play(run, arguments)
        _write(result, arguments)
    except BaseException as error:
        if isinstance(error, PlayerFailure):
            print(error.record, file=sys.stderr)
        if run and run.deals and not isinstance(error, BrokenPipeError):
            _keep(run, arguments.save)
        raise


def run(arguments: argparse.Namespace) -> None:
    _check_flags(arguments)
    with ExitStack() as stack:
        for path in _given(arguments, "csv", "report").values():
            check_writable(path, overwrite=arguments.overwrite)
            if Path(path).is_file() or not Path(path).exists():  # A pipe cannot be locked.
                stack.enter_context(reserved(path))
        if arguments.load is None:
            _play_and_write(arguments)
        else:
            _write(Comparison.load(arguments.load), arguments)
