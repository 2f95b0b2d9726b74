"""`fool train`."""

import argparse
import shlex
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

from agents.cli.arguments import add_rules, flag_for, given_rules
from agents.training.checkpoint import CurvePoint, RunState
from agents.training.folder import (
    CURVE_FILE,
    LOGS,
    check_free,
    clear,
    default_folder,
    holding,
    resumed,
)
from agents.training.settings import Settings
from fool_env.errors import InputError
from fool_env.extras import require_extra
from fool_env.rules import Rules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="(default: a new runs/run-N)")
    parser.add_argument("--resume", action="store_true", help="go on from the last checkpoint")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier run in DIR")
    for setting in fields(Settings):
        several = isinstance(setting.default, tuple)
        default = setting.default[0] if several else setting.default  # type: ignore[index]
        parser.add_argument(
            flag_for(setting.name),
            type=setting.metadata["type"],
            nargs="+" if several else None,
            metavar={"opponents": "NAME", "init": "DIR"}.get(setting.name, "N"),
            help=setting.metadata["help"] + ("" if default is None else f" (default: {default})"),
        )
    add_rules(parser)


def _command(options: dict[str, Any]) -> str:
    words = ["fool", "train"]
    for name, value in options.items():
        if value is True:
            words.append(flag_for(name))
        elif value is not False:
            words += [flag_for(name), *(value if isinstance(value, list) else [str(value)])]
    return shlex.join(words)


def _report(folder: Path, state: RunState, results: list[CurvePoint]) -> None:
    print(f"Trained on {state.steps:,} samples in {state.seconds:.0f} s.\n")
    print(f"{'against':<12}{'fool rate':>9}   95% interval")
    for row in results:
        print(f"{row.opponent:<12}{row.fool_rate:>9.1%}   {row.low:.1%} to {row.high:.1%}")
    games, even = state.settings.evaluation_games, 1 / state.rules.players
    print(f"\nFrom all seats, {games:,} games each. Lower is better; equals score {even:.1%}.")
    print(f"Model: {folder}   Curve: {folder / CURVE_FILE}   Logs: {folder / LOGS}")


def run(arguments: argparse.Namespace) -> int:
    rules = given_rules(arguments)
    values = {setting.name: getattr(arguments, setting.name) for setting in fields(Settings)}
    settings = {name: value for name, value in values.items() if value is not None}
    for first, second in (("steps", "minutes"), ("resume", "overwrite")):
        if getattr(arguments, first) and getattr(arguments, second):
            raise InputError(f"give --{first} or --{second}, not both")
    folder = arguments.out or default_folder(arguments.resume)
    if arguments.resume and not folder.is_dir():
        raise InputError(f"there is no run to resume at {folder}")
    require_extra("train", "training", "torch", "sb3_contrib", "tensorboard", "matplotlib")

    with holding(folder):
        stored = resumed(folder, rules, settings) if arguments.resume else None
        if not (stored or arguments.overwrite):
            check_free(folder)
        state, tensors = stored or (RunState(Rules(**rules), Settings(**settings), []), None)
        state.commands.append(_command(rules | settings | {"out": folder, "resume": bool(stored)}))

        from agents.training.learner import Learner  # PyTorch takes seconds to import.
        from agents.training.run import Stopped, train

        learner = Learner(state.rules, state.settings, tensors, state.steps)
        if arguments.overwrite:
            clear(folder)
        try:
            _report(folder, state, train(folder, learner, state))
        except Stopped as stop:
            again = _command({"out": folder, "resume": True})
            print(f"Saved at {state.steps:,} samples. Go on with: {again}", file=sys.stderr)
            return 128 + stop.signal_number
    return 0
