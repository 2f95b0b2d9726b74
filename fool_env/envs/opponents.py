"""Who the learner plays against. That may change between games."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from fool_env.arrays import Ints
from fool_env.envs.seating import FIRST_OF_POOL, OPPONENT, POOL_SIZE
from fool_env.errors import InputError
from fool_env.players.names import make_player
from fool_env.players.protocol import Player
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

    def __init__(self, opponents: Any) -> None:
        listed = _is_list(opponents)
        if listed and not opponents:
            raise InputError("the list of opponents is empty")
        # A list would invite `append`, which could have no effect.
        self.given = tuple(opponents) if listed else opponents
        self.players = [make_player(spec) for spec in (opponents if listed else [opponents])]


def pools_for(games: Iterable[int], opponents: Iterable[Any]) -> list[tuple[list[int], Pool]]:
    """From a value for each game. Games with the same value share their players."""
    groups: dict[Hashable, tuple[list[int], Pool]] = {}
    for game, value in zip(games, opponents, strict=True):
        if (key := _identity(value)) not in groups:
            groups[key] = [], Pool(value)
        groups[key][0].append(game)
    return list(groups.values())


class Lineup:
    """One roster for the pools of many games. Each game's seating points into it."""

    def __init__(self, rules: Rules, pool: Pool, seatings: Ints) -> None:
        self.roster = Roster(pool.players, rules)
        self._given = [pool.given] * len(pool.players)
        seatings[:, FIRST_OF_POOL], seatings[:, POOL_SIZE] = 0, len(pool.players)

    def given(self, seating: Ints) -> Any:
        return self._given[seating[FIRST_OF_POOL]]

    def change(self, seatings: Ints, changes: Sequence[tuple[Any, Pool]]) -> None:
        """Give these games these pools. Keep only the players that some game may still need."""
        players: list[Player] = self.roster.players.copy()
        given, changed = self._given.copy(), seatings.copy()
        for games, pool in changes:
            changed[games, FIRST_OF_POOL] = len(players)
            changed[games, POOL_SIZE] = len(pool.players)
            players += pool.players
            given += [pool.given] * len(pool.players)

        needed = np.zeros(len(players), np.bool_)
        needed[changed[:, OPPONENT]] = True
        firsts, examples = np.unique(changed[:, FIRST_OF_POOL], return_index=True)
        for first, size in zip(firsts, changed[examples, POOL_SIZE], strict=True):
            needed[first : first + size] = True
        kept = np.flatnonzero(needed)
        for column in (OPPONENT, FIRST_OF_POOL):
            changed[:, column] = np.searchsorted(kept, changed[:, column])

        # A player may refuse the rules, so nothing is changed before this.
        self.roster = Roster([players[index] for index in kept], self.roster.rules)
        self._given = [given[index] for index in kept]
        seatings[:] = changed
