"""Who the learner plays against. That may change between games."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from fool_env.arrays import Ints
from fool_env.envs.seating import FIRST_OF_POOL, POOL_SIZE
from fool_env.errors import InputError
from fool_env.players.loop import CALLER, Tables
from fool_env.players.roster import Roster
from fool_env.rules import Rules


def _is_list(opponents: Any) -> bool:
    return isinstance(opponents, Sequence) and not isinstance(opponents, str)


def _identity(opponents: Any) -> Hashable:
    if _is_list(opponents):
        return tuple(map(_identity, opponents))
    return opponents if isinstance(opponents, str) else id(opponents)


class Pool:
    """A value of `opponents`: the players of whom one is drawn for each game."""

    def __init__(self, opponents: Any, rules: Rules, batches: bool = True) -> None:
        listed = _is_list(opponents)
        if listed and not opponents:
            raise InputError("the list of opponents is empty")
        # A list would invite `append`, which could have no effect.
        self.given = tuple(opponents) if listed else opponents
        self.roster = Roster(opponents if listed else [opponents], rules, batches=batches)


def pools_for(
    games: Iterable[int], opponents: Iterable[Any], rules: Rules
) -> list[tuple[list[int], Pool]]:
    """From a value for each game. Games with the same value share their players."""
    groups: dict[Hashable, tuple[list[int], Pool]] = {}
    for game, value in zip(games, opponents, strict=True):
        if (key := _identity(value)) not in groups:
            groups[key] = [], Pool(value, rules)
        groups[key][0].append(game)
    return list(groups.values())


class Lineup:
    """One roster for the pools of many games. Each game's seating points into it."""

    def __init__(self, pool: Pool, seatings: Ints) -> None:
        self.roster, size = pool.roster, len(pool.roster.entries)
        self._given = [pool.given] * size
        seatings[:, FIRST_OF_POOL], seatings[:, POOL_SIZE] = 0, size
        self.has_several_seats = len(seatings) > 1 or self.roster.rules.players > 2
        self.roster.renew(self.has_several_seats)

    def given(self, seating: Ints) -> Any:
        return self._given[seating[FIRST_OF_POOL]]

    def change(self, tables: Tables, seatings: Ints, changes: Sequence[tuple[Any, Pool]]) -> None:
        """Give these games these pools. Keep only the players that some game may still need."""
        entries, given, changed = self.roster.entries.copy(), self._given.copy(), seatings.copy()
        for games, pool in changes:
            changed[games, FIRST_OF_POOL] = len(entries)
            changed[games, POOL_SIZE] = len(pool.roster.entries)
            entries += pool.roster.entries
            given += [pool.given] * len(pool.roster.entries)

        needed, is_opponent = np.zeros(len(entries), np.bool_), tables.seated != CALLER
        needed[tables.seated[is_opponent]] = True
        firsts, examples = np.unique(changed[:, FIRST_OF_POOL], return_index=True)
        for first, size in zip(firsts, changed[examples, POOL_SIZE], strict=True):
            needed[first : first + size] = True
        kept = np.flatnonzero(needed)
        roster = Roster([entries[index] for index in kept], self.roster.rules)
        roster.renew(self.has_several_seats)  # It may refuse, so nothing is changed before this.

        changed[:, FIRST_OF_POOL] = np.searchsorted(kept, changed[:, FIRST_OF_POOL])
        tables.seated[is_opponent] = np.searchsorted(kept, tables.seated[is_opponent])
        tables.change_roster(roster)
        self.roster, self._given, seatings[:] = roster, [given[index] for index in kept], changed
