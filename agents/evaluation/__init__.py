"""All measures of one player, beside those of the shipped players; and the types of the results."""

from agents.evaluation.exploit import Exploitability
from agents.evaluation.mistakes import Mistake
from agents.evaluation.puzzles import PuzzleScore
from agents.evaluation.result import Evaluation
from agents.process import Interrupted

__all__ = ["Evaluation", "Exploitability", "Interrupted", "Mistake", "PuzzleScore"]
