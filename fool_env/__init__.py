"""Round Fool: the game and its reinforcement-learning environments."""

import gymnasium
import pettingzoo

from fool_env.drawing.animation import save_animation
from fool_env.drawing.pictures import to_rgb, to_svg
from fool_env.engine.bitboards import PASS
from fool_env.envs.aec import env, raw_env
from fool_env.envs.batch import Batch, BatchStep
from fool_env.errors import IllegalAction, InputError
from fool_env.game import Game, View
from fool_env.observation import observation_slices
from fool_env.players import Player
from fool_env.records import Record
from fool_env.rules import Rules
from fool_env.series import Series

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
    "env",
    "observation_slices",
    "raw_env",
    "save_animation",
    "to_rgb",
    "to_svg",
]

gymnasium.register(
    "RoundFool-v0",
    entry_point="fool_env.envs.single:RoundFoolEnv",
    vector_entry_point="fool_env.envs.vector:RoundFoolVectorEnv",
)
pettingzoo.register("aec", "fool_env/round_fool-v0", entry_point="fool_env:env")
