"""Round Fool in OpenSpiel. Importing this registers "round_fool": see docs/openspiel.md."""

from fool_env.errors import require_extra

require_extra("spiel", "fool_env.spiel", "pyspiel")

from fool_env.spiel.game import load_game, to_game, to_state  # noqa: E402
from fool_env.spiel.player import SpielPlayer  # noqa: E402
from fool_env.spiel.rollouts import RolloutEvaluator  # noqa: E402

__all__ = ["RolloutEvaluator", "SpielPlayer", "load_game", "to_game", "to_state"]
