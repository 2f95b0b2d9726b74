"""From finished games to rates, ratings and the sequential test, with their intervals."""

import math
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.arena.games import (
    BLUNDER,
    CARDS_IN_PLAY,
    GAME,
    SEAT,
    SOUND,
    UNSOLVED,
    VERDICT,
    Doubles,
    Games,
)
from agents.arena.plan import Plan, Sprt
from agents.report import intervals
from agents.report.intervals import PRIOR_DEALS, Estimate, quantile
from fool_env.arrays import Ints
from fool_env.engine.state import DRAW, STALEMATE

ELO = 400 / math.log(10)

_FEWEST_DEALS = 20  # For a sequential test, whose normal approximation needs that many.


def _variance(errors: NDArray) -> float:
    """The variance of a sum of independent errors, each measured from their mean."""
    return float(np.square(errors).sum()) * len(errors) / (len(errors) - 1)


class Seeds:
    """Intervals that cover the luck of training too, for entrants that have several seeds.

    `players` tells who played each deal, with a column for each entrant that a figure depends on.
    If no column varies, the intervals are those of `intervals`, by deal.

    A figure's error is a sum over deals. Summing it by an entrant's seeds first gives a variance
    that holds the spread of those seeds and the noise of the deals. Those of several entrants add
    up, with the noise of the deals counted once. That is two-way cluster-robust variance (Cameron,
    Gelbach and Miller, 2011), here with the Welch-Satterthwaite degrees of freedom.
    """

    def __init__(self, players: Ints) -> None:
        varying = [column for column in players.T if np.ptp(column)]
        self._columns = [np.unique(column, return_inverse=True)[1] for column in varying]

    def __bool__(self) -> bool:
        return bool(self._columns)

    def _half_width(self, errors: NDArray) -> float:
        from scipy.special import stdtrit

        by_seed = [np.bincount(column, errors) for column in self._columns]
        variances = np.array([_variance(sums) for sums in by_seed])
        total = variances.sum() - (len(variances) - 1) * _variance(errors)
        if total <= 0:
            return 0.0
        each = np.array([len(sums) - 1 for sums in by_seed])
        freedom = max(each.min(), total**2 / np.sum(variances**2 / each))
        return float(stdtrit(freedom, 0.975)) * math.sqrt(total)

    def widened(
        self, by_deal: Estimate, errors: NDArray, least: float = -math.inf, most: float = math.inf
    ) -> Estimate:
        """Never narrower than `by_deal`, since a few seeds may agree by luck.

        `errors` has what each deal adds to the figure's error, and sums to 0.
        """
        if not self:
            return by_deal
        value, half = by_deal.value, self._half_width(errors)
        low, high = min(by_deal.low, value - half), max(by_deal.high, value + half)
        return Estimate(value, max(least, low), min(most, high))

    def _of_ratio(self, by_deal: Estimate, sums: NDArray, counts: NDArray, most: float) -> Estimate:
        if not (self and counts.any()):
            return by_deal
        return self.widened(by_deal, (sums - by_deal.value * counts) / counts.sum(), 0.0, most)

    def share(self, sums: NDArray, counts: NDArray) -> Estimate:
        return self._of_ratio(intervals.share(sums, counts), sums, counts, 1.0)

    def ratio(self, sums: NDArray, counts: NDArray) -> Estimate:
        return self._of_ratio(intervals.ratio(sums, counts), sums, counts, math.inf)

    def paired_difference(self, differences: NDArray) -> Estimate:
        by_deal = intervals.paired_difference(differences)
        return self.widened(by_deal, (differences - by_deal.value) / len(differences), -1.0, 1.0)


def seeds_behind(plan: Plan, active_players: Ints, *entrants: int | None) -> Seeds:
    """For a figure of these entrants: their seeds, and those of all whom they play.

    None stands for the mean of all entrants.
    """
    opponent = len(plan.entrants) - 1
    if not plan.against or None in entrants or set(entrants) == {opponent}:
        return Seeds(active_players)
    return Seeds(active_players[:, np.unique(np.array([*entrants, opponent]))])


class Tally:
    """Sums by deal over the seats that one entrant had."""

    def __init__(self, plan: Plan, games: Games, entrant: int) -> None:
        self._plan, self._games, self._entrant = plan, games, entrant
        self._deals = len(games) // plan.games_per_deal
        self._game, self._seat = np.nonzero(games.lineups == entrant)
        self._deal = self._game // plan.games_per_deal
        self._fools = games.fools[self._game, self._seat]
        self._seeds = seeds_behind(plan, plan.active_players(range(self._deals)), entrant)
        judged = games.judged
        self.judged = judged[games.lineups[judged[:, GAME], judged[:, SEAT]] == entrant]

    def _sum(self, values: NDArray | None = None) -> NDArray:
        return np.bincount(self._deal, values, self._deals)

    def fool_rates(self) -> Doubles:
        """The entrant's fool rate in each deal."""
        return self._sum(self._fools) / self._sum()

    def seats_a_deal(self) -> int:
        return len(self._deal) // self._deals

    def figures(self) -> dict[str, Any]:
        """The fields of `Figures`."""
        games, own, seats = self._games, (self._game, self._seat), self._sum()
        share, ratio = self._seeds.share, self._seeds.ratio
        halved = share(self._sum(games.returns[own] + 1) / 2, seats)
        mean = float(self._sum(games.returns[own]).sum() / seats.sum())
        blunder_rate, unsolved_share = self.blunders() if self._plan.blunders else (None, None)
        version = self._plan.entrants[self._entrant].prompt_version
        forfeits = self._sum(games.forfeits[own])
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
            "forfeit_rate": share(forfeits, seats) if version or forfeits.any() else None,
            "prompt_version": version,
        }

    def _variance_saved(self) -> Estimate:
        """The share of the fool rate's variance that duplicate deals removed.

        If each table had a deal of its own, the variances of the tables would add up.
        """
        size = self._deals * self._plan.tables
        errors = np.bincount(
            self._game // self._plan.series, self._fools - self._fools.mean(), size
        )
        by_table: Doubles = errors.reshape(self._deals, -1).astype(np.float64)
        by_table = np.round(by_table - by_table.mean(axis=0), 12)
        left = self._seeds.ratio(np.square(by_table.sum(axis=1)), np.square(by_table).sum(axis=1))
        return Estimate(1 - left.value, 1 - left.high, 1 - left.low)

    def in_position(self, position: int) -> tuple[int, Estimate]:
        """Games and fool rate, `position` seats to the left of the dealer."""
        left = (self._seat - self._games.dealers[self._game] - 1) % self._plan.rules.players + 1
        there = left == position
        return int(there.sum()), self._seeds.share(self._sum(self._fools * there), self._sum(there))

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
        count, share = partial(np.bincount, deals, minlength=self._deals), self._seeds.share
        return (
            share(count(verdicts == BLUNDER), count(verdicts >= SOUND)),
            share(count(verdicts == UNSOLVED), count()),
        )


def points(plan: Plan, games: Games) -> Doubles:
    """By deal, what one entrant scores against another: a point whenever the other is the fool.

    If each player has fixed odds of being the fool (Luce's model), then these points follow the
    Bradley-Terry model for any number of players.
    """
    size, deals = len(plan.entrants), len(games) // plan.games_per_deal
    rows = np.arange(len(games))[:, None] // plan.games_per_deal * size + games.lineups
    total = np.zeros(deals * size * size)
    for seat, other in permutations(range(plan.rules.players), 2):
        cells = rows[:, seat] * size + games.lineups[:, other]
        total += np.bincount(cells, games.fools[:, other], len(total))
    by_deal = total.reshape(deals, size, size)
    by_deal[:, range(size), range(size)] = 0
    return by_deal


def anchor_of(plan: Plan) -> int | None:
    """The entrant whose rating is 0: `greedy`, if it plays."""
    return next((i for i, entrant in enumerate(plan.entrants) if entrant.is_greedy), None)


def _laplacian(weights: Doubles) -> Doubles:
    return np.diag(weights.sum(axis=1)) - weights


class Ratings:
    """A Bradley-Terry fit. Its sandwich covariance treats each deal as one observation."""

    def __init__(self, by_deal: Doubles) -> None:
        import choix

        won = by_deal.sum(axis=0)
        met = won + won.T > 0
        # A prior of one draw for each pair that met keeps a perfect score's rating finite. A tiny
        # prior for the other pairs keeps the fit defined in a run so short that some never met.
        prior = np.where(met, 0.5, 1e-4) * (1 - np.eye(len(won)))
        won = won + prior
        self._strengths = choix.ilsr_pairwise_dense(won, max_iter=100_000, tol=1e-7)
        expected = 1 / (1 + np.exp(self._strengths - self._strengths[:, None]))
        residuals = np.einsum("dij,ij->di", by_deal, expected.T)
        residuals -= np.einsum("dji,ij->di", by_deal, expected)
        residuals -= residuals.mean(axis=0)
        self._deals = len(by_deal)
        scatter = residuals.T @ residuals * self._deals / max(1, self._deals - 1)
        inverse = np.linalg.pinv(_laplacian((won + won.T) * expected * expected.T), rcond=1e-13)
        self._covariance = inverse @ (scatter + _laplacian(prior)) @ inverse
        self._errors = residuals @ inverse  # What each deal adds to each strength.

    def above(self, entrant: int, other: int | None, seeds: Seeds | None = None) -> Estimate:
        """In Elo, how far an entrant is above another, or above the mean of all."""
        if entrant == other:
            return Estimate(0.0, 0.0, 0.0)
        each = np.eye(len(self._strengths))
        contrast = each[entrant] - (each.mean(axis=0) if other is None else each[other])
        value = ELO * float(contrast @ self._strengths)
        half = ELO * quantile(self._deals) * math.sqrt(contrast @ self._covariance @ contrast)
        by_deal = Estimate(value, value - half, value + half)
        return seeds.widened(by_deal, ELO * (self._errors @ contrast)) if seeds else by_deal


def equilibrium(scores: Doubles) -> Doubles:
    """The weights of a mixture that scores at least a half against every entrant."""
    from scipy.optimize import linprog

    # The game is symmetric, so its value is known, and any mixture that reaches it will do.
    zeros, ones = np.zeros(len(scores)), np.ones((1, len(scores)))
    found = linprog(zeros, A_ub=0.5 - scores.T, b_ub=zeros, A_eq=ones, b_eq=[1])
    weights = np.where(found.x > 0, found.x, 0.0)
    return weights / weights.sum()


class SequentialTest:
    """Tests "stronger by the margin" against "equal", on the first entrant's score."""

    def __init__(self, sprt: Sprt) -> None:
        self.lower = math.log(sprt.beta / (1 - sprt.alpha))
        self.upper = math.log((1 - sprt.beta) / sprt.alpha)
        self.verdict, self.llr, self.deals = "undecided", 0.0, 0
        self._margin = sprt.margin / ELO  # In log odds.
        self._sums: Doubles | None = None

    def _terms(self, by_deal: Doubles) -> Doubles:
        """A row for each deal, whose running sums are all that the test needs."""
        won, at_stake = by_deal[:, 0, 1], by_deal[:, 0, 1] + by_deal[:, 1, 0]
        return np.column_stack([won, at_stake, won**2, won * at_stake, at_stake**2])

    def _llr(self, deals: Doubles, sums: Doubles) -> Doubles:
        won, at_stake, won_won, won_stake, stake_stake = sums.T
        score, claimed = won / at_stake, 1 / (1 + math.exp(-self._margin))
        squares = won_won - 2 * score * won_stake + score**2 * stake_stake
        variance = (squares + PRIOR_DEALS * stake_stake / deals / 4) / at_stake**2
        return ((score - 0.5) ** 2 - (score - claimed) ** 2) / (2 * variance)

    def add(self, by_deal: Doubles) -> None:
        """Take the points of more deals, up to the one that decides."""
        terms = self._terms(by_deal)
        if self._sums is not None:
            terms[0] += self._sums
        sums, deals = terms.cumsum(axis=0), self.deals + np.ones(len(terms)).cumsum()
        llr = self._llr(deals, sums)
        decided = (deals >= _FEWEST_DEALS) & ((llr <= self.lower) | (llr >= self.upper))
        last = decided.argmax() if decided.any() else -1
        self._sums, self.llr, self.deals = sums[last], float(llr[last]), int(deals[last])
        if decided.any():
            self.verdict = "accepted" if self.llr > 0 else "rejected"


class PairedTest(SequentialTest):
    """The test for two entrants that each play a third, on the log odds of their scores."""

    _SIGNS = np.array([1, -1, -1, 1])

    def _terms(self, by_deal: Doubles) -> Doubles:
        """What the first won and lost, what the second did, and all products of those."""
        points = by_deal[:, [0, 2, 1, 2], [2, 0, 2, 1]]
        products = points[:, :, None] * points[:, None, :]
        return np.hstack([points, products.reshape(len(points), -1)])

    def _llr(self, deals: Doubles, sums: Doubles) -> Doubles:
        points = sums[:, :4] + 0.5  # A prior of one draw, as in the ratings.
        gap, slopes = np.log(points) @ self._SIGNS, self._SIGNS / points
        observed = np.einsum("di,dij,dj->d", slopes, sums[:, 4:].reshape(-1, 4, 4), slopes)
        variance = observed + PRIOR_DEALS * np.square(slopes).sum(axis=1)
        return (gap**2 - (gap - self._margin) ** 2) / (2 * variance)


def sequential_test(sprt: Sprt, entrants: int) -> SequentialTest:
    """With three entrants, the last is the opponent of the first two."""
    return SequentialTest(sprt) if entrants == 2 else PairedTest(sprt)
