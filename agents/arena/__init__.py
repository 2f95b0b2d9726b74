"""Compare players on duplicate deals, with intervals. All evaluation goes through here."""

from agents.arena.api import compare, match
from agents.arena.comparison import Comparison
from agents.arena.figures import Figures
from agents.arena.intervals import Estimate
from agents.arena.playing import PlayerFailure
from agents.arena.settings import Blunders, Sprt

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
