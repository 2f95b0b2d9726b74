"""The card scorer's features, for networks of the user's own."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.network.card_scorer import BASIC
from agents.network.feature_names import ACTION, ACTION_FEATURES, POSITION, names
from fool_env.arrays import Bytes, Flags
from fool_env.engine.bitboards import ACTIONS
from fool_env.errors import InputError
from fool_env.observation import observation_length
from fool_env.rules import Rules, checked_rules


def feature_names() -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of the 211 features of a position, and of the 64 of an action, in their order."""
    return names(POSITION), names(ACTION)


def _is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and sys.modules["torch"].is_tensor(value)


def _array(value: Any) -> NDArray[Any]:
    return value.detach().cpu().numpy() if _is_tensor(value) else np.asarray(value)


def checked_arrays(observations: Any, masks: Any, rules: Rules) -> tuple[Bytes, Flags]:
    """Check the arrays and convert them, since the kernels trust their input."""
    observations, masks = _array(observations), _array(masks)
    size = observation_length(rules.players, True)
    if observations.shape[1:] != (size,) or masks.size != len(observations) * ACTIONS:
        raise InputError(
            f"for {rules.players} players, the features need observations of shape (N, {size}) and "
            f"masks of shape (N, {ACTIONS}), not {observations.shape} and {masks.shape}"
        )
    with np.errstate(invalid="ignore"):
        whole = np.ascontiguousarray(observations, np.int8)
    if whole.min(initial=0) < 0 or not np.array_equal(whole, observations):
        raise InputError(
            "the features need observations as the environment gives them, not scaled or "
            "normalised: use VecNormalize with norm_obs=False"
        )
    return whole, np.ascontiguousarray(masks.reshape(-1, ACTIONS) != 0)


def card_features(observations: Any, masks: Any, rules: Rules | None = None) -> tuple[Any, Any]:
    """The features of N positions, `[N, 211]`, and of their actions, `[N, 53, 64]`, as float32.

    Args:
        observations: `[N, length]`, as the environments give them: with memory, and not scaled.
        masks: `[N, 53]`, true for the legal actions. An illegal action's features are zeros.
        rules: Those of the games; by default, two players with 36 cards.

    Returns:
        The two arrays. From PyTorch tensors, they are tensors on the same device.
    """
    rules = checked_rules(rules)
    whole, legal = checked_arrays(observations, masks, rules)
    positions, rows = BASIC.describe(whole, legal, rules)
    actions = np.zeros((len(legal), ACTIONS, ACTION_FEATURES), np.float32)
    actions[legal] = rows
    if not _is_tensor(observations):
        return positions, actions
    to_tensor, device = sys.modules["torch"].as_tensor, observations.device
    return to_tensor(positions, device=device), to_tensor(actions, device=device)
