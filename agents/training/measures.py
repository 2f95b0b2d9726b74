"""What a run measures at each point of its curve, besides fool rates. Each is a column there."""

from agents.evaluation.exact_response import exact_fool_rate
from agents.evaluation.puzzles import RULES as PUZZLE_RULES
from agents.evaluation.puzzles import puzzle_score
from agents.report.intervals import Estimate
from agents.training.settings import Settings
from fool_env.players.protocol import Player
from fool_env.rules import Rules

# Checkpoints store these names.
PUZZLES_SOLVED, EXPLOITABILITY = "puzzles_solved", "exploitability"
_EXPLOITABILITY_SEED = 3_000_003


def measured(player: Player, rules: Rules, settings: Settings) -> dict[str, Estimate]:
    found = {}
    if rules == PUZZLE_RULES:
        found[PUZZLES_SOLVED] = puzzle_score(player, progress=False).solved
    if settings.exploitability:
        found[EXPLOITABILITY] = exact_fool_rate(
            player, rules, settings.exploitability, _EXPLOITABILITY_SEED, threads=settings.threads
        )
    return found
