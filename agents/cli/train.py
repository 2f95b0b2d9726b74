"""`fool train`."""

import argparse
import sys
from dataclasses import fields
from pathlib import Path

from agents.cli.arguments import add_rules
from agents.process import flag_for, output_to_errors
from agents.training.settings import Settings
from agents.training.train import Stopped, command_line, train


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="(default: a new runs/run-N)")
    add("--resume", action="store_true", help="go on from the last checkpoint, if any")
    add("--overwrite", action="store_true", help="replace an earlier run in DIR")
    for setting in fields(Settings):
        flag, about, default = flag_for(setting.name), setting.metadata, setting.default
        if about["type"] is bool:
            action = argparse.BooleanOptionalAction if default else "store_true"
            add(flag, action=action, default=None, help=about["help"])
            continue
        several = isinstance(default, tuple)
        shown = " ".join(default) if isinstance(default, tuple) else default
        text = about["help"]
        if shown not in (None, ""):
            text += f" (default: {shown})"
        add(
            flag,
            type=about["type"],
            nargs="+" if several else None,
            metavar=about["metavar"],
            help=text,
        )
    add("--callback", metavar="NAME", help="file.py:function that is called after each update")
    add_rules(parser)

    add = parser.add_argument_group("several seeds and cores").add_argument
    add(
        "--seeds",
        type=int,
        nargs="+",
        metavar="N",
        help="train N runs, from --seed on, and give their mean; several numbers are the seeds",
    )
    add("--workers", type=int, metavar="N", help="cores for the seeds, or for one run (default: 1)")
    add("--scheduler", metavar="ADDRESS", help="share the seeds among a Dask cluster")


def run(arguments: argparse.Namespace) -> int:
    options = {name: value for name, value in vars(arguments).items() if value is not None}
    if len(options.get("seeds", ())) == 1:
        options["seeds"] = options["seeds"][0]
    try:
        with output_to_errors():  # What the user's code prints is no result.
            result = train(**options)
    except Stopped as stop:
        again = command_line(stop.options)
        print(f"Saved at {stop.steps:,} samples. Go on with: {again}", file=sys.stderr)
        return 128 + stop.signal_number
    if result is not None:  # Under torchrun, only rank 0 has one.
        print(result)
    return 0
