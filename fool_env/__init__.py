"""Round Fool: the game and its reinforcement-learning environments.

Attributes:
    PASS: The id of the action `pass`, 52. It passes in the ring, closes a lead, and takes a card in
        a defence.
"""

import gymnasium
import pettingzoo

from fool_env.drawing.animation import save_animation
from fool_env.drawing.pictures import to_rgb, to_svg
from fool_env.engine.bitboards import PASS
from fool_env.envs.batch import Batch, BatchStep
from fool_env.envs.multi_agent import env, parallel_env, raw_env
from fool_env.errors import IllegalAction, InputError
from fool_env.game import Game, Series, View
from fool_env.observation import card_planes, observation_size, observation_slices
from fool_env.players.protocol import Player
from fool_env.records import Record
from fool_env.rules import Rules

__all__ = [
    "PASS",
    "Batch",
    "BatchStep",
    "Game",
    "IllegalAction",
    "InputError",
    "Player",
    "Record",
    "Rules",
    "Series",
    "View",
    "card_planes",
    "env",
    "observation_size",
    "observation_slices",
    "parallel_env",
    "raw_env",
    "save_animation",
    "to_rgb",
    "to_svg",
]

gymnasium.register(
    "RoundFool-v1",
    entry_point="fool_env.envs.single:RoundFoolEnv",
    vector_entry_point="fool_env.envs.vector:RoundFoolVectorEnv",
    # It checks the order of calls itself, and a wrapper would swallow `env.opponents = ...`.
    order_enforce=False,
    disable_env_checker=True,
)
if hasattr(pettingzoo, "register"):  # It has a registry since 1.27.
    pettingzoo.register("aec", "fool_env/round_fool-v1", entry_point="fool_env:env")
    pettingzoo.register("parallel", "fool_env/round_fool-v1", entry_point="fool_env:parallel_env")
