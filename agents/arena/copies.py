"""A player for each seat of a deal, so that what one has seen tells another nothing of the pack."""

import copy
import gc
import sys
import warnings
from array import array
from collections import UserDict, UserList, deque
from collections.abc import Callable, Iterator, MappingView, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from agents.players.function import Function
from agents.players.identity import attributes_of
from fool_env.engine.chance import Rng
from fool_env.engine.state import State
from fool_env.game import Game
from fool_env.players.roster import Roster
from fool_env.players.sources import is_users_module
from fool_env.rules import Rules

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


ATOMS = (str, int, float, bytes, type(None))
_LARGE_BYTES = 16 * 2**20
_HOLDERS = (
    *(dict, list, tuple, set, deque, UserDict, UserList, SimpleNamespace, bytearray, array),
    *(MethodType, partial, Function, Game),
)


def _is_tensor(value: Any) -> bool:
    return type(value) is getattr(sys.modules.get("torch"), "Tensor", None)  # Not a Parameter.


def _is_small_array(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.flags.writeable and value.nbytes < _LARGE_BYTES
    if _is_tensor(value):
        return not (value.requires_grad or value.is_sparse) and value.nbytes < _LARGE_BYTES
    return False


def _memory(value: Any) -> np.ndarray | None:
    if isinstance(value, np.ndarray | bytearray | array | memoryview):
        return np.asarray(value)
    if _is_tensor(value):
        with suppress(TypeError, RuntimeError):  # NumPy lacks its device or its type.
            return value.detach().numpy()
    return None


def _is_bound(value: Any) -> bool:
    """Whether this is a method, a wrapper, an iterator or a view, which works on something else."""
    is_wrapper = callable(value) and (hasattr(value, "__self__") or hasattr(value, "__wrapped__"))
    return is_wrapper or isinstance(value, Iterator | MappingView | CellType)


class Parts:
    """By id. Plain data and the user's own objects are copied; networks, files and locks not."""

    def __init__(self, player: Any) -> None:
        @cache
        def is_open(kind: type) -> bool:
            return issubclass(kind, _HOLDERS) or is_users_module(kind.__module__, player)

        self._is_open: Callable[[type], bool] = is_open
        self.copied: dict[int, Any] = {}
        self.shared: dict[int, Any] = {}
        for value in self._within(player):
            if not isinstance(value, ATOMS):
                is_copied = self._is_holder(value) or _is_small_array(value)
                (self.copied if is_copied else self.shared)[id(value)] = value

    def _is_holder(self, value: Any) -> bool:
        """Not if it has a `__del__`: a copy would close what it shares."""
        kind: type = type(value)
        return not (issubclass(kind, type) or hasattr(kind, "__del__")) and self._is_open(kind)

    def _within(self, start: Any) -> Iterator[Any]:
        seen, waiting = set(), [start]
        while waiting:
            value = waiting.pop()
            if isinstance(value, ATOMS):
                yield value
            elif id(value) not in seen:
                seen.add(id(value))
                yield value
                if self._is_holder(value):
                    waiting += gc.get_referents(value)

    def checksum(self, start: Any) -> int:
        """Of the plain data in a value."""
        total = 0
        for value in self._within(start):
            if isinstance(value, (*ATOMS, np.number)):
                total += hash((value,))
            elif _is_small_array(value) and (memory := _memory(value)) is not None:
                total += hash(memory.tobytes())
        return total

    def check_arrays(self) -> None:
        """A copy of a view is cut from its base. Only PyTorch keeps its own together."""
        parts = (self.copied | self.shared).values()
        arrays = [(memory, part) for part in parts if (memory := _memory(part)) is not None]
        arrays.sort(key=lambda pair: pair[0].ctypes.data)
        for (memory, part), (next_memory, next_part) in pairwise(arrays):
            is_copied = id(part) in self.copied or id(next_part) in self.copied
            is_kept = _is_tensor(part) and _is_tensor(next_part)
            if is_copied and not is_kept and np.may_share_memory(memory, next_memory):
                raise TypeError("one of its arrays is a view of another")

    def check_bindings(self, originals: set[int]) -> None:
        """A copy's closures, caches and generators would work on these parts of the original."""
        seen, waiting = set(), list(self.shared.values())
        while waiting:
            value = waiting.pop()
            if id(value) in originals:
                raise TypeError("it holds a function or an iterator that is bound to it")
            if isinstance(value, (*ATOMS, type, ModuleType)) or id(value) in seen:
                continue
            seen.add(id(value))
            if isinstance(value, FunctionType):  # Not its globals.
                waiting += [value.__closure__, value.__defaults__, value.__kwdefaults__]
            elif self._is_open(type(value)) or _is_bound(value):
                waiting += gc.get_referents(value)


def _is_count(value: Any) -> bool:
    """A larger number may be a set of cards."""
    is_number = isinstance(value, int | float | np.integer | np.floating)
    return value is None or (is_number and abs(value) < 2**24)


def _copy(player: Any, parts: Parts) -> Any:
    memo = dict(parts.shared)
    if hasattr(player, "__deepcopy__"):
        memo.pop(id(player), None)
        return copy.deepcopy(player, memo)
    if hasattr(player, "__del__"):
        raise TypeError("it has a __del__")
    parts.check_arrays()
    twin = copy.deepcopy(player, memo)
    parts.check_bindings(memo.keys() & parts.copied.keys())
    return twin


def copy_of(player: Any) -> Any:
    """A player with a memory of its own. It shares what is large or cannot be copied."""
    return _copy(player, Parts(player))


class Copies:
    """The players for an object's `seats` in a deal. The object itself is the first.

    As long as it only counts, it has nowhere to keep a view. It then takes every seat, so that
    its owner finds whole counts in it.
    """

    def __init__(self, player: Any, name: str, seats: int, rules: Rules) -> None:
        players = [player] * seats
        self._home, self._roams = 0, False
        self._constants: dict[int, Any] = {}
        try:
            self._parts = Parts(player)
            players[1:] = [_copy(player, self._parts) for _ in range(seats - 1)]
        except Exception as error:  # Copying runs the player's own code.
            warnings.warn(
                f"{name} cannot be copied ({error}), so one object meets each pack at several "
                "tables, and can foresee the stock if it remembers. Give it a __deepcopy__",
                stacklevel=1,
            )
        else:
            self._roams = hasattr(player, "__dict__") and not hasattr(player, "__slots__")
            for value in getattr(player, "__dict__", {}).values():
                if isinstance(value, ATOMS) or id(value) in self._parts.shared:
                    self._constants[id(value)] = value
        self._player, self._roster = player, Roster(players, rules)
        self._name, self._logs = name, Logs(players)
        self._twins = [twin for twin in players if twin is not player]
        self._at_start = self._checksums()

    def _checksums(self) -> set[tuple[int, str, int]]:
        return {
            (index, name, self._parts.checksum(value))
            for index, twin in enumerate(self._twins)
            for name, value in attributes_of(twin).items()
        }

    def hand_back(self) -> None:
        """After the last game, give the object its whole logs, and say what else it lacks."""
        reseed = getattr(getattr(self._player, "reseed", None), "__code__", None)
        changed = {name for _, name, _ in self._checksums() - self._at_start}
        if lacking := changed - self._logs.hand_back() - set(reseed.co_names if reseed else ()):
            warnings.warn(
                f"copies of {self._name} played some of its seats, so what it keeps in "
                f"{', '.join(sorted(lacking))} tells of one seat in each deal. To play every seat "
                "itself, it needs a __deepcopy__ that returns self",
                stacklevel=1,
            )

    def _only_counts(self) -> bool:
        values = vars(self._player).values()
        return all(_is_count(value) or id(value) in self._constants for value in values)

    def choose(self, seat: int, state: State, rng: Rng) -> int:
        """`seat` numbers the object's seats in the deal."""
        if self._roams and seat != self._home:
            self._roams = self._only_counts()
            if self._roams:
                self._home = seat
        # The object has changed places with the copy for its home.
        index = 0 if seat == self._home else seat or self._home
        self._logs.before_move(index)
        return self._roster.choose(index, state, rng)
