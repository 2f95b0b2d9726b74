"""What a run plays. Every pack, seating and random choice follows from this and a deal's number."""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from agents.arena.entrants import Entrant
from fool_env.arrays import Ints
from fool_env.engine.bitboards import CARDS
from fool_env.engine.chance import Rng
from fool_env.errors import real_number, whole_number
from fool_env.rules import Rules
from fool_env.seeds import new_rng, streams

COSTLY_DEALS = 10  # The default where each move costs money.
MAX_GAMES = 10_000_000
MAX_SERIES = 1000
_DEFAULT_NODES = 1_000_000
_PACKS, _SEATINGS, _CHOICES = range(3)
_BEYOND_ALL_SEEDS = 2**130


@dataclass(frozen=True)
class Sprt:
    """Test "the first entrant is stronger than the second by `margin` Elo".

    This is a sequential probability ratio test: the run stops as soon as it can tell.

    Args:
        margin: The difference to test for, in Elo.
        alpha: The chance to accept the claim if the two are equal.
        beta: The chance to reject it if it is true.
    """

    margin: float
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        for name, high in (("margin", 1000), ("alpha", 0.5), ("beta", 0.5)):
            number = real_number(name, getattr(self, name), above=0, below=high)
            object.__setattr__(self, name, number)


@dataclass(frozen=True)
class Blunders:
    """How the solver judges decisions, for the blunder rate.

    Args:
        max_cards: Only decisions with up to so many cards in play are solved.
        nodes: The budget for a decision. Without either budget, it is a million.
        seconds: A budget in time, which is not reproducible.
    """

    max_cards: int = 24
    nodes: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "max_cards", whole_number("max_cards", self.max_cards, 2, CARDS))
        if self.seconds is not None:
            seconds = real_number("seconds", self.seconds, above=0, below=86_400)
            object.__setattr__(self, "seconds", seconds)
        if self.nodes is not None:
            object.__setattr__(self, "nodes", whole_number("nodes", self.nodes, 1, 10**15))
        elif self.seconds is None:
            object.__setattr__(self, "nodes", _DEFAULT_NODES)


@dataclass(frozen=True)
class Plan:
    """A deal is played at several tables, each with its lineup, for `series` games in a row.

    Games are numbered by deal, then table, then place in the series.
    """

    rules: Rules
    seed: int
    entrants: tuple[Entrant, ...]
    against: bool  # Each entrant plays alone against copies of the last one.
    series: int
    sprt: Sprt | None
    blunders: Blunders | None

    @property
    def names(self) -> list[str]:
        return [entrant.name for entrant in self.entrants]

    @property
    def players(self) -> list[Entrant]:
        """In the roster's order: each single entrant, and each seed of the others."""
        return [player for entrant in self.entrants for player in entrant.players]

    @property
    def has_seeds(self) -> bool:
        return any(entrant.seeds for entrant in self.entrants)

    @cached_property
    def _fixed_lineups(self) -> NDArray[np.int8] | None:
        entrants, seats = len(self.entrants), self.rules.players
        if self.against:
            alone = np.eye(seats, dtype=np.bool_)
            each = [np.where(alone, entrant, entrants - 1) for entrant in range(entrants - 1)]
            return np.concatenate(each).astype(np.int8)
        if seats == 2 and entrants > 1:
            return np.array(list(permutations(range(entrants), 2)), np.int8)
        return None

    @property
    def tables(self) -> int:
        return len(self.entrants if self._fixed_lineups is None else self._fixed_lineups)

    @property
    def games_per_deal(self) -> int:
        return self.tables * self.series

    def _words(self, deals: range, purpose: int, each: int) -> Rng:
        numbers = np.arange(deals.start, deals.stop, dtype=np.uint64)
        return streams(streams(new_rng(self.seed) + numbers, 3)[:, purpose], each)

    def packs(self, deals: range) -> Rng:
        """By table, the generator that shuffles. The tables of a deal have equal ones."""
        return np.repeat(self._words(deals, _PACKS, 1), self.tables)

    def choices(self, deals: range) -> Rng:
        """By table and seat, the generator of that player."""
        seats = self.rules.players
        # Against copies, an entrant's games do not depend on who else has entered.
        distinct = seats if self.against else self.tables
        words = self._words(deals, _CHOICES, distinct * seats)
        return np.tile(words, self.tables // distinct).reshape(-1, seats)

    def lineups(self, deals: range) -> NDArray[np.int8]:
        """By table and seat, the entrant. In a deal, each entrant has each seat equally often."""
        if self._fixed_lineups is not None:
            return np.tile(self._fixed_lineups, (len(deals), 1))
        # All seatings would be too many. Each deal draws a circle of the entrants and a place on
        # it for each seat, so that neighbours change, and turns the circle by one for each table.
        entrants, seats = len(self.entrants), self.rules.players
        lots = self._words(deals, _SEATINGS, entrants + seats)
        circle, places = lots[:, :entrants].argsort(), lots[:, entrants:].argsort()
        turned = (places[:, None, :] + np.arange(entrants)[:, None]) % entrants
        seated = np.take_along_axis(circle, turned.reshape(len(deals), -1), axis=1)
        return seated.reshape(-1, seats).astype(np.int8)

    def active_players(self, deals: range) -> Ints:
        """By deal and entrant, the one of `players` that takes all its seats.

        An entrant's seeds take turns, in rounds of one deal each. It draws its own order for each
        round, so that every seed meets all seeds of the others.
        """
        active_players, first = np.empty((len(deals), len(self.entrants)), np.int64), 0
        for index, entrant in enumerate(self.entrants):
            active_players[:, index] = first
            if seeds := len(entrant.seeds):
                # Not from `_words`, whose streams overlap: the orders must be independent.
                rng = new_rng(self.seed + (index + 1) * _BEYOND_ALL_SEEDS)
                rounds = np.arange(deals.start // seeds, deals.stop // seeds + 1, dtype=np.uint64)
                turns = streams(rng + rounds, seeds).argsort().ravel()
                active_players[:, index] += turns[deals.start % seeds :][: len(deals)]
            first += len(entrant.players)
        return active_players

    def seated(self, deals: range) -> NDArray[np.int32]:
        """By table and seat, the one of `players` that sits there."""
        lineups = self.lineups(deals).reshape(len(deals), -1)
        seated = np.take_along_axis(self.active_players(deals), lineups, axis=1)
        return seated.reshape(-1, self.rules.players).astype(np.int32)

    def player_names(self, deals: range) -> NDArray[np.object_]:
        """By game and seat, the name of the player: a method's tells its seed."""
        names = np.array([player.name for player in self.players], object)
        return names[self.seated(deals).repeat(self.series, axis=0)]
