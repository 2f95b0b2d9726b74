"""A game with its players' names, and the files that hold such games."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy
from itertools import takewhile
from typing import Any

from fool_env.errors import InputError, shown, switch
from fool_env.files import StrPath, check_writable, read_text, write_atomically
from fool_env.game import Game
from fool_env.records.reading import ParsedRecord, read_records
from fool_env.records.syntax import MAX_BYTES, Comment, Section, default_name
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


def write_records(path: StrPath, text: str) -> None:
    """Write the text of records, unless it is too large to be read again."""
    data = text.encode(errors="backslashreplace")
    if len(data) > MAX_BYTES:
        raise InputError(f"cannot write {path}: the limit for records is {MAX_BYTES:,} bytes")
    write_atomically(path, data)


class Record:
    """A game and who played it. `str(record)` is its text, with every step made so far.

    A record that was read from text keeps the comments in it.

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
        self._comments: list[Comment] = []
        self._commented_steps: tuple[int, ...] = ()  # The history that the comments were read with.
        self._forfeited_after: tuple[int, ...] | None = None

    @classmethod
    def _from_parsed(cls, parsed: ParsedRecord) -> Record:
        record = cls(parsed.game, parsed.players)
        record._comments, record._commented_steps = parsed.comments, parsed.game.history
        return forfeited(record) if parsed.is_forfeited else record

    @property
    def game(self) -> Game:
        """The game itself, after its last step."""
        return self._game

    @property
    def players(self) -> tuple[str, ...]:
        """By seat. A player without a name is "Seat 0", "Seat 1" and so on."""
        return self._players

    @property
    def forfeit(self) -> int | None:
        """The seat that lost by naming no legal move, or None. `game` stops before that move."""
        return self._game.current_player if self._forfeited_after == self._game.history else None

    @classmethod
    def parse(cls, text: str) -> Record:
        """Read one record from text.

        Args:
            text: What `str(record)` gives, or the same format typed by hand.
        """
        return _only([*map(cls._from_parsed, read_records(text))], "the text")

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
            return [*map(cls._from_parsed, read_records(text))]
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write the record as UTF-8 text, atomically: if that fails, the old file stays whole.

        Args:
            path: The file to write.
            overwrite: Replace an existing file.
        """
        check_writable(path, overwrite=switch("overwrite", overwrite))
        write_records(path, str(self))

    def _current_comments(self) -> Iterator[Comment]:
        """The comments on moves that were taken back go where the two lines of play part."""
        pairs = zip(self._commented_steps, self._game.history, strict=False)
        shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        for comment in self._comments:
            section, steps = comment.place
            if section != Section.MOVES or steps <= shared:
                yield comment
            elif comment.follows:
                text = f"  # taken back: {comment.follows}  {comment.text}"
                yield Comment((section, shared + 1), text)
            else:
                yield Comment((section, shared + 1), comment.text)

    def __str__(self) -> str:
        return write_record(self._game, self._players, self._current_comments(), self.forfeit)

    def __repr__(self) -> str:
        return f"<Record of {shown(self._players)}: {len(self._game.history)} steps>"


def forfeited(record: Record) -> Record:
    """Mark that the seat to act has given up. The mark is gone once the game is played on."""
    record._forfeited_after = record.game.history
    return record


def continued(record: Record, game: Game, players: Iterable[str]) -> Record:
    """A record with the same comments, for a copy of its game that has been played on."""
    other = copy(record)
    other._game, other._players = game, checked_names(players, game.rules.players)
    return other
