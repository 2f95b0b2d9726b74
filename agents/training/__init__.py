"""Training with SB3-Contrib's MaskablePPO. Most of this needs the extra `train`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.training.card_features import card_features, feature_names
from agents.training.results import Run, Runs
from fool_env.extras import require_extra
from fool_env.files import StrPath
from fool_env.rules import Rules

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv

    from agents.training.policy import CardPolicy

__all__ = ["CardPolicy", "Run", "Runs", "card_features", "feature_names"]


def __getattr__(name: str) -> Any:
    """`CardPolicy` loads PyTorch, which `import agents` must not."""
    if name != "CardPolicy":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra("train", name, "sb3_contrib")
    from agents.training.policy import CardPolicy

    return CardPolicy


def save_model(
    model: Any,
    path: StrPath,
    *,
    normalise: Any = None,
    rules: Rules | None = None,
    overwrite: bool = False,
) -> Path:
    """Save a `MaskablePPO` model with `MlpPolicy` or `CardPolicy` as a folder that `make` takes.

    The saved model chooses as this one does, without PyTorch. `normalise` is as in `from_model`.
    `rules` are needed only if neither the model nor its environment tells them.
    """
    require_extra("train", "save_model", "sb3_contrib")
    from agents.training.export import export_model

    return export_model(model, path, normalise, rules, overwrite)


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
