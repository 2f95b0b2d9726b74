"""The `fool` command. Each subcommand is a module with `add_arguments` and `run`."""

import importlib
import sys
from collections.abc import Sequence
from importlib.metadata import version

from agents.cli.arguments import Parser
from agents.process import flush_output, interrupt, on_stop_signals, safe_streams
from fool_env.errors import InputError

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
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        if arguments[:1] == [name]:  # Only the command in use pays for its imports.
            module = importlib.import_module(f"agents.cli.{name}")
            module.add_arguments(command)
            return module.run(command.parse_args(arguments[1:])) or 0
    parser.parse_args(arguments)
    return 0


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
