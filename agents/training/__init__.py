"""Training with SB3-Contrib's MaskablePPO. Most of this needs the extra `train`."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from agents.training.card_features import card_features, feature_names
from agents.training.results import Run, Runs
from fool_env.errors import require_extra
from fool_env.files import StrPath
from fool_env.rules import RuleOptions, Rules, rule_keywords

if TYPE_CHECKING:
    from gymnasium.vector import AutoresetMode
    from numpy.typing import DTypeLike
    from stable_baselines3.common.vec_env import VecEnv

    from agents.network.card_net import CardNet
    from agents.training.policy import CardPolicy

__all__ = ["CardNet", "CardPolicy", "Run", "Runs", "card_features", "feature_names"]

# These load PyTorch, which `import agents` must not.
_LAZY = {"CardNet": "agents.network.card_net", "CardPolicy": "agents.training.policy"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra("train", name, "sb3_contrib")
    return getattr(import_module(_LAZY[name]), name)


def save_model(
    model: Any,
    path: StrPath,
    *,
    normalise: Any = None,
    rules: Rules | None = None,
    memory: bool = True,
    overwrite: bool = False,
) -> Path:
    """Save a `MaskablePPO` model or a `torch.nn.Module` as a folder that `make` takes.

    The folder is written only if it chooses as the model does.

    Args:
        model: A `MaskablePPO` model with `MlpPolicy` or `CardPolicy`, which then plays without
            PyTorch; or a module that gives logits and values, as for `train`.
        path: The folder to write.
        normalise: What a `MaskablePPO` model's observations went through, as in `from_model`.
        rules: Those that it was trained under. A `MaskablePPO` model usually tells them, and so
            does a module with the attribute `rules`.
        memory: Whether a module's observations have the slices of memory.
        overwrite: Replace the files `model.json` and `model.safetensors` if they are there.

    Returns:
        The folder.
    """
    require_extra("train", "save_model", "sb3_contrib")
    from agents.training.saving import save

    return save(model, path, normalise, rules, memory, overwrite)


@rule_keywords
def make_sb3_env(
    num_envs: int,
    *,
    opponents: Any = "greedy",
    seat: int | None = None,
    starts: Any = None,
    memory: bool = True,
    strict: bool = True,
    skip_forced: bool = False,
    render_mode: str | None = None,
    dtype: DTypeLike = "float32",
    mask_in_observation: bool = False,
    threads: int = 1,
    max_episode_steps: int | None = None,
    autoreset_mode: AutoresetMode | str = "SameStep",
    **rules: Unpack[RuleOptions],
) -> VecEnv:
    """Many games as a Stable-Baselines3 `VecEnv`, with the opponents moving in compiled code.

    It equals a `DummyVecEnv` over `Monitor(RoundFool-v1)`. A finished game is reset in the same
    step: `info["terminal_observation"]` is its last observation, and `action_masks()` is the new
    game's.

    Args:
        num_envs: How many games.
        opponents: A player or its name. From a list, one is drawn for each game.
        seat: The learner's. By default it is drawn for each deal.
        starts: Positions or games to start from, or a function of a NumPy generator that gives one.
        memory: Whether observations have the slices of memory.
        strict: Raise on an illegal action. If false, it loses the game.
        skip_forced: Play the learner's forced moves for it, so that each step is a choice.
        render_mode: "ansi" or "rgb_array".
        dtype: Of the observations. "int8" is for a model that was saved with such ones.
        mask_in_observation: Make each observation a dict that also has the action mask.
        threads: Share the games. Results do not depend on their number.
        max_episode_steps: Truncate a game after so many of the learner's steps.
        autoreset_mode: Only "SameStep", which is how every `VecEnv` resets.
        **rules: The fields of `Rules`, such as `players=3`.
    """
    arguments = {name: value for name, value in locals().items() if name != "rules"}
    require_extra("train", "make_sb3_env", "stable_baselines3")
    from agents.training.vec_env import SB3VecEnv

    return SB3VecEnv(**arguments, **rules)
