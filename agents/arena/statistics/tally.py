"""The figures of one entrant."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.arena.playing.games import (
    BLUNDER,
    CARDS_IN_PLAY,
    GAME,
    SEAT,
    SOUND,
    UNSOLVED,
    VERDICT,
    Floats,
    Games,
)
from agents.arena.playing.plan import Plan
from agents.arena.statistics.intervals import Estimate, ratio, share
from fool_env.engine.state import DRAW, STALEMATE


class Tally:
    """Sums by deal over the seats that one entrant had."""

    def __init__(self, plan: Plan, games: Games, entrant: int) -> None:
        self._plan, self._games = plan, games
        self._deals = len(games) // plan.games_per_deal
        self._game, self._seat = np.nonzero(games.lineups == entrant)
        self._deal = self._game // plan.games_per_deal
        self._fools = games.fools[self._game, self._seat]
        judged = games.judged
        self.judged = judged[games.lineups[judged[:, GAME], judged[:, SEAT]] == entrant]

    def _sum(self, values: NDArray | None = None) -> NDArray:
        return np.bincount(self._deal, values, self._deals)

    def fool_rates(self) -> Floats:
        """By deal."""
        return self._sum(self._fools) / self._sum()

    def seats_a_deal(self) -> int:
        return len(self._deal) // self._deals

    def figures(self) -> dict[str, Any]:
        """The fields of `Figures`."""
        games, own, seats = self._games, (self._game, self._seat), self._sum()
        halved = share(self._sum(games.returns[own] + 1) / 2, seats)
        mean = float(self._sum(games.returns[own]).sum() / seats.sum())
        blunder_rate, unsolved_share = self.blunders() if self._plan.blunders else (None, None)
        return {
            "games": 1 + int(np.count_nonzero(np.diff(self._game))),  # They are in order.
            "fool_rate": share(self._sum(self._fools), seats),
            "mean_return": Estimate(
                mean, min(mean, 2 * halved.low - 1), max(mean, 2 * halved.high - 1)
            ),
            "draw_rate": share(self._sum(games.endings[self._game] == DRAW), seats),
            "stalemate_rate": share(self._sum(games.endings[self._game] == STALEMATE), seats),
            "seconds_per_move": ratio(self._sum(games.seconds[own]), self._sum(games.steps[own])),
            "variance_saved": self._variance_saved(),
            "blunder_rate": blunder_rate,
            "unsolved_share": unsolved_share,
        }

    def _variance_saved(self) -> Estimate:
        """Of the fool rate. With a deal for each table, their variances would simply add up."""
        size = self._deals * self._plan.tables
        errors = np.bincount(
            self._game // self._plan.series, self._fools - self._fools.mean(), size
        )
        by_table: Floats = errors.reshape(self._deals, -1).astype(np.float64)
        by_table = np.round(by_table - by_table.mean(axis=0), 12)
        left = ratio(np.square(by_table.sum(axis=1)), np.square(by_table).sum(axis=1))
        return Estimate(1 - left.value, 1 - left.high, 1 - left.low)

    def in_position(self, position: int) -> tuple[int, Estimate]:
        """Games and fool rate, `position` seats to the left of the dealer."""
        left = (self._seat - self._games.dealers[self._game] - 1) % self._plan.rules.players + 1
        there = left == position
        return int(there.sum()), share(self._sum(self._fools * there), self._sum(there))

    def verdicts(self, cards: range | None = None) -> tuple[NDArray, NDArray]:
        """The deal and the verdict of each judged decision with so many cards in play."""
        rows = (
            self.judged
            if cards is None
            else self.judged[np.isin(self.judged[:, CARDS_IN_PLAY], cards)]
        )
        return rows[:, GAME] // self._plan.games_per_deal, rows[:, VERDICT]

    def blunders(self, cards: range | None = None) -> tuple[Estimate, Estimate]:
        """The blunder rate, and the share of decisions that stayed unsolved."""
        deals, verdicts = self.verdicts(cards)
        return (
            share(np.bincount(deals, verdicts == BLUNDER), np.bincount(deals, verdicts >= SOUND)),
            share(np.bincount(deals, verdicts == UNSOLVED), np.bincount(deals)),
        )
