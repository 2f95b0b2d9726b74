"""What a run measures at each point of its curve, besides fool rates. Each is a column there."""

from collections.abc import Callable
from typing import NamedTuple

from agents.arena.intervals import Estimate
from fool_env.players import Player
from fool_env.rules import Rules


class Measure(NamedTuple):
    """A share from 0 to 1. It must be quick, and must not change the player."""

    fits: Callable[[Rules], bool]
    take: Callable[[Player, Rules], Estimate]


MEASURES: dict[str, Measure] = {}
"""By column. Checkpoints store these names."""


def measured(player: Player, rules: Rules) -> dict[str, Estimate]:
    return {name: one.take(player, rules) for name, one in MEASURES.items() if one.fits(rules)}
