"""Print cards and read entries, with colour and suit symbols where the terminal has them."""

import contextlib
import io
import os
import shutil
import sys
import textwrap

from agents.report.words import printable, with_cards
from fool_env.cards import SUIT_NAMES, SUIT_SYMBOLS, card_label, tidy
from fool_env.errors import InputError

_MAX_ENTRY = 10_000
_COLOURS = {"S": "1", "H": "1;31", "D": "1;31", "C": "1"}  # Black would vanish on a dark screen.


class Console:
    def __init__(self) -> None:
        if isinstance(sys.stdin, io.TextIOWrapper):
            with contextlib.suppress(io.UnsupportedOperation):  # If it was already read from.
                sys.stdin.reconfigure(errors="replace")
        self.interactive = bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())
        self._colour = not os.environ.get("NO_COLOR") and bool(
            os.environ.get("FORCE_COLOR")
            or (sys.stdout.isatty() and os.environ.get("TERM") != "dumb")
        )
        has_symbols = b"?" not in SUIT_SYMBOLS.encode(sys.stdout.encoding or "utf-8", "replace")
        self._suits = SUIT_SYMBOLS if has_symbols else SUIT_NAMES
        if self.interactive:
            with contextlib.suppress(ImportError):
                import readline  # noqa: F401 (it gives `input` arrow keys and a history)

    def card(self, name: str) -> str:
        text = card_label(name, self._suits)
        return f"\x1b[{_COLOURS[name[1]]}m{text}\x1b[0m" if self._colour else text

    def with_cards(self, text: str) -> str:
        return with_cards(text, self.card)

    def explain(self, *paragraphs: str) -> None:
        width = max(30, min(shutil.get_terminal_size().columns - 1, 79))
        for paragraph in paragraphs:
            print(f"\n{self.with_cards(textwrap.fill(paragraph, width))}")

    def ask(self, prompt: str) -> str:
        """One typed line. It raises EOFError at the end of input."""
        if self.interactive:
            return input(prompt).strip()
        print(prompt, end="", flush=True)
        line = sys.stdin.readline(_MAX_ENTRY + 1) if sys.stdin else ""
        if not line:
            raise EOFError
        if len(line) > _MAX_ENTRY:
            raise InputError(f"an entry is too long: the limit is {_MAX_ENTRY:,} characters")
        print(printable(tidy(line).strip()))  # No terminal has echoed it.
        return line.strip()
