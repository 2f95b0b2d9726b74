"""How often the arena's intervals hold the truth, for entrants that have several seeds.

python -m benchmarks.coverage [--runs N] [--deals N]

No cards are played. Each run draws new seeds, and its games are won by strength and luck, so that
the true figures are known. The arena seats the players and computes the intervals.
"""

import argparse
import math
from statistics import NormalDist

import numpy as np

from agents.arena import Comparison
from agents.arena.entrants import Entrant
from agents.arena.games import Games
from agents.arena.plan import Plan
from agents.arena.statistics import ELO
from agents.report.rows import estimate_in
from fool_env import Rules
from fool_env.display import Grid, as_text
from fool_env.engine.state import DECIDED

_STRENGTHS = (0.6, 0.4, 0.0)  # Of the two methods, and of the single player that both may play.
_LUCK = math.sqrt(2)  # The standard deviation of a game: half its variance is the deal's.
_A_POINT = 0.01 * math.sqrt(2 * math.pi) * _LUCK  # The strength that turns 50% into 51%.

# The two methods' seeds, and the standard deviations of those in points of score.
CASES = [
    ((3, 3), (0, 0)),
    ((3, 3), (2, 2)),
    ((3, 3), (6, 6)),
    ((3, 3), (6, 0)),
    ((5, 5), (0, 0)),
    ((5, 5), (6, 6)),
    ((3, 10), (6, 6)),
]


def _entrant(name: str, seeds: int = 0) -> Entrant:
    players = tuple(_entrant(f"{name}/seed-{seed}") for seed in range(seeds))
    return Entrant(name, None, "Synthetic", {}, None, players)


def _comparison(
    seeds: tuple[int, int], spreads: np.ndarray, against: bool, deals: int, rng: np.random.Generator
) -> Comparison:
    entrants = (_entrant("a", seeds[0]), _entrant("b", seeds[1]), _entrant("c"))[: 2 + against]
    plan = Plan(Rules(), int(rng.integers(2**32)), entrants, against, 1, None, None)
    each = [*seeds, 1]
    strengths = rng.normal(np.repeat(_STRENGTHS, each), np.repeat(spreads, each))
    first, second = strengths[plan.seated(range(deals))].T
    luck = rng.normal(size=deals).repeat(plan.tables) + rng.normal(size=len(first))
    first_wins = first - second + luck > 0
    cards = np.column_stack([~first_wins, first_wins]).astype(np.int8)
    games = Games(
        lineups=plan.lineups(range(deals)),
        dealers=np.zeros(len(cards), np.int8),
        endings=np.full(len(cards), DECIDED, np.int8),
        after_ring=cards,
        at_end=cards,
        steps=np.zeros(cards.shape, np.int32),
        forfeits=np.zeros(cards.shape, np.bool_),
        seconds=np.zeros(cards.shape, np.float32),
        moves=np.zeros(0, np.uint8),
        judged=np.zeros((0, 4), np.int32),
    )
    return Comparison(plan, games, "")


def coverage(
    seeds: tuple[int, int], points: tuple[float, float], runs: int, deals: int
) -> dict[str, float]:
    """By figure, the share of the runs whose interval holds the truth."""
    rng, spreads = np.random.default_rng([*seeds, deals]), _A_POINT * np.array([*points, 0])

    def score(one: int, other: int) -> float:
        deviation = math.hypot(_LUCK, spreads[one], spreads[other])
        return NormalDist(0, deviation).cdf(_STRENGTHS[one] - _STRENGTHS[other])

    def elo(one: int, other: int) -> float:
        return ELO * math.log(score(one, other) / score(other, one))

    hits = []
    for _ in range(runs):
        direct = _comparison(seeds, spreads, False, deals, rng).pairs()[0]
        result = _comparison(seeds, spreads, True, deals, rng)
        own = next(row for row in result.standings() if row["entrant"] == "a")
        pair = result.pairs()[0]
        figures = {
            "score": (estimate_in(direct, "score"), score(0, 1)),
            "rating gap": (estimate_in(direct, "rating_gap"), elo(0, 1)),
            "fool rate, against": (estimate_in(own, "fool_rate"), score(2, 0)),
            "its gap": (estimate_in(pair, "fool_rate_gap"), score(2, 0) - score(2, 1)),
            "rating gap, against": (estimate_in(pair, "rating_gap"), elo(0, 2) - elo(1, 2)),
        }
        hits.append([found.low <= truth <= found.high for found, truth in figures.values()])
    return dict(zip(figures, np.mean(hits, axis=0).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--deals", type=int, default=1000, help="in each run")
    arguments = parser.parse_args()
    rows = []
    for seeds, points in CASES:
        found = coverage(seeds, points, arguments.runs, arguments.deals)
        rows.append([str(seeds), str(points), *(f"{share:.1%}" for share in found.values())])
    title = f"95% intervals that held the truth, in {arguments.runs:,} runs each"
    print(as_text([Grid(title, [["seeds", "spread", *found], *rows])]))


if __name__ == "__main__":
    main()
