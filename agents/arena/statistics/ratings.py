"""Head-to-head scores, and Bradley-Terry ratings from them."""

import math
from itertools import permutations

import numpy as np

from agents.arena.playing.games import Floats, Games
from agents.arena.playing.plan import Plan
from agents.arena.statistics.intervals import Estimate, quantile

ELO = 400 / math.log(10)
_GREEDY = "agents.players.baselines:Greedy"


def points(plan: Plan, games: Games) -> Floats:
    """By deal, what one entrant scores against another: each seat gets the other's fool.

    If a table's fool is drawn with odds that are the players' own (Luce's model), then these
    points follow the Bradley-Terry model at any size of table.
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
    kinds = [entrant.player for entrant in plan.entrants]
    return kinds.index(_GREEDY) if _GREEDY in kinds else None


def _laplacian(weights: Floats) -> Floats:
    return np.diag(weights.sum(axis=1)) - weights


class Ratings:
    """The fit, with a sandwich covariance whose unit is the deal."""

    def __init__(self, by_deal: Floats) -> None:
        import choix

        won = by_deal.sum(axis=0)
        met = won + won.T > 0
        # One imagined draw for each pair that met keeps a perfect score finite. A trace of one for
        # all others keeps the fit defined in a run so short that some have not met.
        prior = np.where(met, 0.5, 1e-4) * (1 - np.eye(len(won)))
        won = won + prior
        self._strengths = choix.ilsr_pairwise_dense(won, max_iter=100_000, tol=1e-7)
        expected = 1 / (1 + np.exp(self._strengths - self._strengths[:, None]))
        surprises = np.einsum("dij,ij->di", by_deal, expected.T)
        surprises -= np.einsum("dji,ij->di", by_deal, expected)
        surprises -= surprises.mean(axis=0)
        self._deals = len(by_deal)
        scatter = surprises.T @ surprises * self._deals / max(1, self._deals - 1)
        inverse = np.linalg.pinv(_laplacian((won + won.T) * expected * expected.T), rcond=1e-13)
        self._covariance = inverse @ (scatter + _laplacian(prior)) @ inverse

    def above(self, entrant: int, other: int | None) -> Estimate:
        """In Elo, how far an entrant is above another, or above the mean of all."""
        if entrant == other:
            return Estimate(0.0, 0.0, 0.0)
        each = np.eye(len(self._strengths))
        contrast = each[entrant] - (each.mean(axis=0) if other is None else each[other])
        value = ELO * float(contrast @ self._strengths)
        half = ELO * quantile(self._deals) * math.sqrt(contrast @ self._covariance @ contrast)
        return Estimate(value, value - half, value + half)
