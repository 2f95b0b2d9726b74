"""Compare players on duplicate deals, with intervals. All evaluation goes through here."""

from agents.arena.api import compare, match
from agents.arena.comparison import Comparison
from agents.arena.figures import Figures
from agents.arena.playing.host import PlayerFailure
from agents.arena.settings import Blunders, Sprt
from agents.arena.statistics.intervals import Estimate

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
