"""What a player's object is made of: which parts a copy gets anew, and which it shares."""

import gc
import sys
from array import array
from collections import UserDict, UserList, deque
from collections.abc import Callable, Iterator, MappingView
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from agents.players.function import Function
from fool_env.game import Game
from fool_env.sources import is_users_module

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
