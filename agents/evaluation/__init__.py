"""All measures of one player, beside those of the shipped players; and the types of the results."""

from agents.evaluation.result import Evaluation
from agents.puzzles.scoring import PuzzleScore
from agents.response.api import Exploitability
from agents.solver.mistakes import Mistake

__all__ = ["Evaluation", "Exploitability", "Mistake", "PuzzleScore"]
