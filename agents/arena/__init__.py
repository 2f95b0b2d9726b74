"""Compare players on duplicate deals, with intervals. All evaluation goes through here."""

from agents.arena.plan import Blunders, Sprt
from agents.arena.playing import PlayerFailure
from agents.arena.results import Comparison, Figures
from agents.arena.tournament import compare, match
from agents.report.intervals import Estimate

__all__ = [
    "Blunders",
    "Comparison",
    "Estimate",
    "Figures",
    "PlayerFailure",
    "Sprt",
    "compare",
    "match",
]
