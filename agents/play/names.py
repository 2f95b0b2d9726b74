"""Who sits where, and what they are called."""

import os
from collections.abc import Sequence
from typing import Any

from fool_env import InputError

YOU = "You"
_MAX_NAME = 24


def printable(text: str) -> str:
    """Text from a file must not send commands to the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def name_of(player: Any) -> str:
    """A player's name in a record."""
    return os.fsdecode(player) if isinstance(player, str | os.PathLike) else type(player).__name__


def short_names(players: Sequence[str]) -> list[str]:
    """Names that fit a line and tell the seats apart."""
    names = [printable(name).strip() or "Seat" for name in players]
    names = [name if len(name) <= _MAX_NAME else f"...{name[3 - _MAX_NAME :]}" for name in names]
    return [f"{name} {seat}" if names.count(name) > 1 else name for seat, name in enumerate(names)]


def seated(opponents: Sequence[Any], seats: int, seat: int, setting: str) -> list[Any]:
    """YOU in this seat, and one opponent in all the others, or one in each."""
    if len(opponents) not in (1, seats - 1) or YOU in map(name_of, opponents):
        counts = f"one opponent, or all {seats - 1}" if seats > 2 else "one opponent"
        raise InputError(f"with {seats} players, {setting} names {counts}, other than {YOU}")
    others = list(opponents) * (seats - 1) if len(opponents) == 1 else opponents
    return [*others[:seat], YOU, *others[seat:]]
