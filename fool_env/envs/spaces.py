"""The spaces of observations, and the form in which an observation holds its mask."""

from dataclasses import asdict
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict
from numpy.typing import NDArray

from fool_env.engine.bitboards import ACTIONS, PASS
from fool_env.errors import InputError, shown
from fool_env.observation import largest_global_values, largest_values
from fool_env.rules import Rules


def observation_dtype(dtype: Any) -> np.dtype[Any]:
    for known in (np.dtype(np.int8), np.dtype(np.float32)):
        if isinstance(dtype, str | type | np.dtype) and dtype in (known.name, known.type):
            return known
    raise InputError(f"dtype must be 'float32' or 'int8', not {shown(dtype)}")


def observation_box(rules: Rules, memory: bool, dtype: np.dtype[Any]) -> Box:
    """It carries the rules, since a space is all that a Stable-Baselines3 policy is told."""
    box = Box(0, largest_values(rules.players, memory).astype(dtype), dtype=dtype.type)
    box.round_fool_rules = asdict(rules)  # type: ignore[attr-defined]
    return box


def rules_of_space(space: Any) -> Rules | None:
    stored = getattr(space, "round_fool_rules", None)
    return None if stored is None else Rules(**stored)


def state_box(rules: Rules, dtype: np.dtype[Any]) -> Box:
    return Box(0, largest_global_values(rules.players).astype(dtype), dtype=dtype.type)


def space_with_mask(observations: Box) -> Dict:
    return Dict(observation=observations, action_mask=Box(0, 1, (ACTIONS,), np.int8))


def with_mask(observation: NDArray[Any], mask: NDArray[Any]) -> dict[str, Any]:
    """For one game or many. An empty mask gets `pass`, since a softmax over nothing gives NaN."""
    allowed = mask.astype(np.int8)
    allowed[..., PASS] |= ~mask.any(axis=-1)
    return {"observation": observation, "action_mask": allowed}
