"""The players of Round Fool, and the tools that train, solve and compare."""

from agents.arena import compare, match
from agents.arena.datasets import dataset
from agents.evaluation.analysis import Verdict, analyse
from agents.evaluation.evaluate import evaluate
from agents.evaluation.exploit import exploit
from agents.evaluation.puzzles import puzzle_score
from agents.play import play_widget, replay_widget
from agents.players.function import from_function
from agents.players.mixture import mixture
from agents.players.sb3 import from_model
from agents.players.text import from_text
from agents.solver import action_values, solve, solve_many
from agents.solver.ring import expected_value
from agents.training import make_sb3_env, save_model
from agents.training.train import train
from fool_env.players.names import make_player as make

__all__ = [
    "Verdict",
    "action_values",
    "analyse",
    "compare",
    "dataset",
    "evaluate",
    "expected_value",
    "exploit",
    "from_function",
    "from_model",
    "from_text",
    "make",
    "make_sb3_env",
    "match",
    "mixture",
    "play_widget",
    "puzzle_score",
    "replay_widget",
    "save_model",
    "solve",
    "solve_many",
    "train",
]
