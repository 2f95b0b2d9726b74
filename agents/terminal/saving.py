"""The file that holds a series while it is played."""

import sys
from collections.abc import Sequence
from pathlib import Path

from fool_env import InputError, Record
from fool_env.files import check_writable, read_bytes
from fool_env.records.record import write_text
from fool_env.records.syntax import MAX_BYTES


class SaveFile:
    """A failed save does not end the game: it is reported, and the next one tries again."""

    def __init__(self, path: Path, *, overwrite: bool) -> None:
        check_writable(path, overwrite=overwrite)
        self.path = path
        self.failure: InputError | None = None
        self._expected = self._attempted = self._content()
        self._texts: dict[int, tuple[tuple[int, ...], str]] = {}

    def _content(self) -> bytes | None:
        try:
            return read_bytes(self.path, MAX_BYTES) if self.path.is_file() else None
        except InputError:
            return None

    def text(self, records: Sequence[Record]) -> str:
        for index, record in enumerate(records):  # Only the last one or two are new.
            if index not in self._texts or self._texts[index][0] != record.game.history:
                self._texts[index] = record.game.history, str(record)
        return "\n".join(self._texts[index][1] for index in range(len(records)))

    def write(self, records: Sequence[Record]) -> None:
        text = self.text(records)
        try:
            found = self._content()
            if found not in (None, self._expected, self._attempted):
                raise InputError(
                    f"{self.path} was changed by another program, and is left as it is"
                )
            # Ctrl-C may come on either side of the write, so both contents count as ours.
            self._expected, self._attempted = found, text.encode()
            if found != self._attempted:
                write_text(self.path, text)
            self.failure = None
        except InputError as error:
            if self.failure is None:
                print(f"Not saved: {error}. Try `save` with another file.", file=sys.stderr)
            self.failure = error
