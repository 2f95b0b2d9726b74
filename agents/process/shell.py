"""Commands as the user's shell reads them."""

import re
import shlex
import sys

# What neither cmd nor PowerShell treats specially.
_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]+")


def _windows_word(word: str) -> str:
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    # Backslashes are doubled only before a quote, the closing one included.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'


def shell_command(*words: object) -> str:
    """One line to paste, for a hint."""
    quote = _windows_word if sys.platform == "win32" else shlex.quote
    return " ".join(quote(str(word)) for word in words)


def flag_for(name: str) -> str:
    return f"--{name.replace('_', '-')}"
