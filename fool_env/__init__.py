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
from fool_env.observation import observation_size, observation_slices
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
    "observation_size",
    "observation_slices",
    "raw_env",
    "save_animation",
    "to_rgb",
    "to_svg",
]

_SINGLE = "fool_env.envs.single:RoundFoolEnv"
_VECTOR = "fool_env.envs.vector:RoundFoolVectorEnv"

gymnasium.register("RoundFool-v0", entry_point=_SINGLE, vector_entry_point=_VECTOR)
gymnasium.register(
    "RoundFool-v1",
    entry_point=_SINGLE,
    vector_entry_point=_VECTOR,
    kwargs={"dtype": "float32"},
    # It checks the order of calls itself, and a wrapper would swallow `env.opponents = ...`.
    order_enforce=False,
    disable_env_checker=True,
)
pettingzoo.register("aec", "fool_env/round_fool-v0", entry_point="fool_env:env")
pettingzoo.register(
    "aec", "fool_env/round_fool-v1", entry_point="fool_env:env", kwargs={"dtype": "float32"}
)
