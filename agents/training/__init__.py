"""Training with SB3-Contrib's MaskablePPO. Most of this needs the extra `train`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fool_env.extras import require_extra

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv


def make_sb3_env(num_envs: int, **options: Any) -> VecEnv:
    """The native vector environment as a Stable-Baselines3 `VecEnv`.

    It equals a `DummyVecEnv` over `Monitor(RoundFool-v1)`, whose arguments it takes, with `threads`
    and `max_episode_steps`. A finished game is reset in the same step:
    `info["terminal_observation"]` is its last observation, and `action_masks()` is the new game's.
    `dtype="int8"` gives the observations of `RoundFool-v0`, for a model that was saved with those.
    """
    require_extra("train", "make_sb3_env", "stable_baselines3")
    from agents.training.vec_env import MonitoredVecEnv

    return MonitoredVecEnv(num_envs, **({"dtype": "float32"} | options))
