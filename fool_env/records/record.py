"""A game with its players' names, and the files that hold such games."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from fool_env.errors import InputError, shown, switch
from fool_env.files import StrPath, check_writable, read_text, write_atomically
from fool_env.game import Game
from fool_env.records.reading import read_records
from fool_env.records.syntax import MAX_BYTES, default_name
from fool_env.records.writing import start_lines, write_record


def checked_names(players: Any, seats: int) -> tuple[str, ...]:
    if players is None:
        return tuple(map(default_name, range(seats)))
    is_list = isinstance(players, Iterable) and not isinstance(players, str)
    names = tuple(players) if is_list else ()
    if len(names) != seats or not all(isinstance(name, str) for name in names):
        raise InputError(f"players must be a list of {seats} names, not {shown(players)}")
    return names


def _only(records: list[Record], source: StrPath) -> Record:
    if len(records) > 1:
        raise InputError(f"{source} holds {len(records)} games; Record.load_all reads such a file")
    return records[0]


def write_text(path: StrPath, text: str) -> None:
    """Write records, but never a file that could not be read again."""
    data = text.encode()
    if len(data) > MAX_BYTES:
        raise InputError(f"cannot write {path}: the limit for records is {MAX_BYTES:,} bytes")
    write_atomically(path, data)


class Record:
    """A game and who played it. `str(record)` is its text, with every step made so far.

    Args:
        game: A game that starts at a deal or a position. It is not copied, so later steps are in
            the record too.
        players: A name for each seat.
    """

    def __init__(self, game: Game, players: Iterable[str] | None = None) -> None:
        if not isinstance(game, Game):
            raise InputError(f"a record is made from a Game, not from {shown(game)}")
        start_lines(game)  # A game that cannot be written is refused before it is played on.
        self._game = game
        self._players = checked_names(players, game.rules.players)

    @property
    def game(self) -> Game:
        """The game itself, after its last step."""
        return self._game

    @property
    def players(self) -> tuple[str, ...]:
        """By seat. A player without a name is "Seat 0", "Seat 1" and so on."""
        return self._players

    @classmethod
    def parse(cls, text: str) -> Record:
        """Read one record from text.

        Args:
            text: What `str(record)` gives, or the same format typed by hand.
        """
        return _only([cls(*parts) for parts in read_records(text)], "the text")

    @classmethod
    def load(cls, path: StrPath) -> Record:
        """Read one record from a file.

        Args:
            path: A file with exactly one record. For a series, see `load_all`.
        """
        return _only(cls.load_all(path), path)

    @classmethod
    def load_all(cls, path: StrPath) -> list[Record]:
        """Read all the records in a file, in order.

        Args:
            path: A file with one record or more, such as a series from `fool play`.
        """
        text = read_text(path, MAX_BYTES)
        try:
            return [cls(*parts) for parts in read_records(text)]
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write the record as UTF-8 text, atomically: if that fails, the old file stays whole.

        Args:
            path: The file to write.
            overwrite: Replace an existing file.
        """
        check_writable(path, overwrite=switch("overwrite", overwrite))
        write_text(path, str(self))

    def __str__(self) -> str:
        return write_record(self._game, self._players)

    def __repr__(self) -> str:
        return f"<Record of {shown(self._players)}: {len(self._game.history)} steps>"
