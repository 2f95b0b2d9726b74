"""The players of Round Fool, and the tools that train, solve and compare."""

from agents.analysis import Verdict, analyse
from fool_env.players import make_player as make

__all__ = ["Verdict", "analyse", "make"]
