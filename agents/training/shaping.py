"""Hand a user's reward function the decisions of a rollout."""

from collections.abc import Callable
from typing import Any

import numpy as np

from agents.network.modules import blamed_on
from agents.training.advantages import ENDED, UNKNOWN
from fool_env.arrays import Floats, Ints
from fool_env.errors import InputError

Reward = Callable[..., Any]


def shaped(
    reward: Reward, before: Any, actions: Ints, rewards: Any, after: Any, done: Any
) -> Floats:
    """The arrays have a row for each decision."""
    after = np.where(done[:, None], 0, after).astype(np.float32)
    name = f"the reward {getattr(reward, '__name__', type(reward).__name__)}"
    with blamed_on(name, "on a rollout"):
        given = reward(before.astype(np.float32), actions, rewards, after, done)
        result = np.asarray(given, np.float32)
    if result.shape != done.shape:
        raise InputError(f"{name} must return an array of shape {done.shape}, not {result.shape}")
    if not np.isfinite(result).all():
        raise InputError(f"{name} returned NaN or an infinite value")
    return result


def shaped_rollout(
    reward: Reward, observations: Any, actions: Ints, rewards: Floats, following: Ints
) -> Floats:
    """The arrays are by step, then by game."""
    known = np.nonzero(following != UNKNOWN)
    after, done = observations[following[known].clip(0), known[1]], following[known] == ENDED
    result = np.zeros_like(rewards)
    result[known] = shaped(reward, observations[known], actions[known], rewards[known], after, done)
    return result
