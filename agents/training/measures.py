"""What a run measures at each point of its curve, besides fool rates. Each is a column there."""

from collections.abc import Callable
from typing import NamedTuple

from agents.arena.statistics.intervals import Estimate
from agents.puzzles.collection import RULES as PUZZLE_RULES
from agents.puzzles.scoring import puzzle_score
from agents.solved.response import exact_fool_rate
from agents.training.settings import Settings
from fool_env.players import Player
from fool_env.rules import Rules


class Measure(NamedTuple):
    """A share from 0 to 1. It must be quick, and must not change the player."""

    fits: Callable[[Rules], bool]
    take: Callable[[Player, Rules], Estimate]


def _puzzles_solved(player: Player, rules: Rules) -> Estimate:
    return puzzle_score(player, progress=False).solved


MEASURES = {
    "puzzles_solved": Measure(lambda rules: rules == PUZZLE_RULES, _puzzles_solved),
}
"""By column. Checkpoints store these names."""


EXPLOITABILITY = "exploitability"
"""The column of a measure that is too slow to be taken unasked."""

_EXPLOITABILITY_SEED = 3_000_003


def measured(player: Player, rules: Rules, settings: Settings) -> dict[str, Estimate]:
    found = {name: one.take(player, rules) for name, one in MEASURES.items() if one.fits(rules)}
    if deals := settings.exploitability:
        found[EXPLOITABILITY] = exact_fool_rate(
            player, rules, deals, _EXPLOITABILITY_SEED, threads=settings.threads
        )
    return found
