"""A player for each seat of a deal, so that what one has seen tells another nothing of the pack."""

import copy
import gc
import sys
import warnings
from array import array
from collections import UserDict, UserList, deque
from functools import cache, partial
from types import MethodType, SimpleNamespace
from typing import Any

import numpy as np

from agents.arena.logs import Logs
from agents.players.function import Function
from fool_env.engine.chance import Rng
from fool_env.engine.state import State
from fool_env.game import Game
from fool_env.roster import Roster
from fool_env.rules import Rules
from fool_env.sources import is_users_module

_LARGE_BYTES = 16 * 2**20
_ATOMS = (str, int, float, bytes, type(None))
_HOLDERS = (
    *(dict, list, tuple, set, deque, UserDict, UserList, SimpleNamespace, bytearray, array),
    *(MethodType, partial, Function, Game),
)


def _is_count(value: Any) -> bool:
    """A larger number may be a set of cards."""
    is_number = isinstance(value, int | float | np.integer | np.floating)
    return value is None or (is_number and abs(value) < 2**24)


def _is_small_array(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.flags.writeable and value.nbytes < _LARGE_BYTES
    if type(value) is getattr(sys.modules.get("torch"), "Tensor", None):  # Not a Parameter.
        return not (value.requires_grad or value.is_sparse) and value.nbytes < _LARGE_BYTES
    return False


def _shared_parts(player: Any) -> dict[int, Any]:
    """By id, all but plain data and the user's own objects: networks, generators, files, locks."""

    @cache
    def is_copied(kind: type) -> bool:
        if issubclass(kind, type) or hasattr(kind, "__del__"):  # A copy would close what it shares.
            return False
        return issubclass(kind, _HOLDERS) or is_users_module(kind.__module__, player)

    shared, seen, waiting = {}, set(), [player]
    while waiting:
        value = waiting.pop()
        if isinstance(value, _ATOMS) or id(value) in seen or _is_small_array(value):
            continue
        seen.add(id(value))
        if is_copied(type(value)):  # type: ignore[arg-type]
            waiting += gc.get_referents(value)
        else:
            shared[id(value)] = value
    return shared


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
            shared = _shared_parts(player)
            if hasattr(player, "__deepcopy__"):
                shared.pop(id(player), None)
            elif hasattr(player, "__del__") and seats > 1:
                raise TypeError("it has a __del__")
            players[1:] = [copy.deepcopy(player, dict(shared)) for _ in range(seats - 1)]
        except Exception as error:  # Copying runs the player's own code.
            warnings.warn(
                f"{name} cannot be copied ({error}), so one object meets each pack at several "
                "tables, and can foresee the stock if it remembers. Give it a __deepcopy__",
                stacklevel=1,
            )
        else:
            self._roams = hasattr(player, "__dict__") and not hasattr(player, "__slots__")
            for value in getattr(player, "__dict__", {}).values():
                if isinstance(value, _ATOMS) or id(value) in shared:
                    self._constants[id(value)] = value
        self._player, self._roster = player, Roster(players, rules)
        self.logs = Logs(players)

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
        self.logs.before_move(index)
        return self._roster.choose(index, state, rng)
