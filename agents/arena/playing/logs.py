"""Give an object's owner the whole of its logs, though copies played some of its seats."""

from collections.abc import Sequence
from typing import Any

_NOTHING = object()


class _Log:
    """The lists that the players have under one name, for as long as they only grow."""

    def __init__(self, name: str, players: Sequence[Any]) -> None:
        self.name, self._players = name, players
        self._lists = [vars(player)[name] for player in players]
        self._ends = [self._end(entries, len(entries)) for entries in self._lists]
        self._whole: list[Any] | None = list(self._lists[0])

    @staticmethod
    def _end(entries: list[Any], length: int) -> tuple[int, Any]:
        return length, entries[length - 1] if 0 < length <= len(entries) else _NOTHING

    def collect(self, index: int) -> None:
        entries, (length, last) = self._lists[index], self._ends[index]
        is_kept = vars(self._players[index]).get(self.name) is entries
        if self._whole is not None and is_kept and self._end(entries, length)[1] is last:
            self._whole += entries[length:]
            self._ends[index] = self._end(entries, len(entries))
        else:
            self._whole = None

    def hand_back(self) -> bool:
        if self._whole is not None:
            self._lists[0][:] = self._whole
        return self._whole is not None


class Logs:
    """The first player is the object that was entered, and the others are its copies."""

    def __init__(self, players: Sequence[Any]) -> None:
        attributes = [getattr(player, "__dict__", {}) for player in players]
        self._logs, self._writer = [], 0
        for name in attributes[0]:
            lists = {id(own[name]) for own in attributes if type(own.get(name)) is list}
            if len(lists) == len(players) > 1:
                self._logs.append(_Log(name, players))

    def before_move(self, index: int) -> None:
        if index != self._writer:
            for log in self._logs:
                log.collect(self._writer)
            self._writer = index

    def hand_back(self) -> set[str]:
        """Put all entries into the object's lists, in the order of play, and name those lists."""
        for log in self._logs:
            log.collect(self._writer)
        return {log.name for log in self._logs if log.hand_back()}
