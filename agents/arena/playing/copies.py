"""A player for each seat of a deal, so that what one has seen tells another nothing of the pack."""

import copy
import warnings
from typing import Any

import numpy as np

from agents.arena.playing.logs import Logs
from agents.arena.playing.parts import ATOMS, Parts
from agents.fingerprint import attributes_of
from fool_env.engine.chance import Rng
from fool_env.engine.state import State
from fool_env.roster import Roster
from fool_env.rules import Rules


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
