"""Start `fool`. This stands outside `agents`, so that it can tell when that name is taken."""

import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path


def main() -> int:
    spec = find_spec("agents")
    origin = spec.origin if spec else None
    # Read, not imported: another package's code may fail, or take long.
    if origin is None or b"Round Fool" not in Path(origin).read_bytes():
        print(
            f"fool: error: `import agents` finds {origin or 'a plain folder'}, not round-fool's "
            "package. Another package (such as openai-agents) or a file of yours has that name. "
            "Install round-fool in a virtual environment of its own, or rename the file.",
            file=sys.stderr,
        )
        return 2
    from agents.cli import main as fool

    status = fool()
    with suppress(OSError):  # What a player's library prints as it exits is no result.
        os.dup2(2, 1)
    return status
