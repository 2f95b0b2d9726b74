"""The `fool` command. Each subcommand is a module with `add_arguments` and `run`."""

import importlib
import sys
from collections.abc import Sequence
from importlib.metadata import version

from agents.cli.arguments import Parser
from agents.process import flush_output, interrupt, on_stop_signals, safe_streams
from fool_env.errors import InputError, suggestion

COMMANDS = {
    "play": "play in the terminal",
    "arena": "compare players, with intervals",
    "evaluate": "tell how good one player is",
    "train": "train an agent with PPO",
    "replay": "step through a saved game",
    "analyse": "mark the mistakes in a saved game",
}


def _run(arguments: list[str]) -> int:
    parser = Parser(prog="fool", description="Round Fool: play it, train on it, and measure.")
    parser.add_argument("--version", action="version", version=version("round-fool"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {
        name: commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        for name, summary in COMMANDS.items()
    }
    if not arguments or arguments[0].startswith("-"):
        parser.parse_args(arguments)  # It prints the help or the version, or raises.
    name, *words = arguments
    if name not in COMMANDS:
        raise InputError(f"unknown command {name!r}; {suggestion(name, COMMANDS)}")
    module = importlib.import_module(f"agents.cli.{name}")  # Only this one pays for its imports.
    module.add_arguments(parsers[name])
    return module.run(parsers[name].parse_flags(words)) or 0


def main(arguments: Sequence[str] | None = None) -> int:
    """Return the exit status: 2 for a user's mistake, which gets one line and no traceback."""
    with safe_streams():
        try:
            with on_stop_signals(interrupt):
                status = _run(list(sys.argv[1:] if arguments is None else arguments))
                flush_output()
        except BrokenPipeError:
            return 141
        except (InputError, OSError) as error:
            print(f"fool: error: {error}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            print("fool: interrupted", file=sys.stderr)
            return 130
    return status
