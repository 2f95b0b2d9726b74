"""Find out what input a Stable-Baselines3 model learnt from, so that it gets the same in play."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import wrappers
from gymnasium.spaces import Box, Dict
from numpy.typing import NDArray

from fool_env.engine.state import MAX_PLAYERS
from fool_env.errors import InputError, shown
from fool_env.game import Game
from fool_env.observation import largest_values, observation_length
from fool_env.rules import Rules

Normalise = Callable[[NDArray[np.float32]], Any]


@dataclass(frozen=True)
class Standardise:
    """`moments` has `mean` and `var`. Like the policy, it is shared with a model that trains on."""

    moments: Any
    epsilon: float
    clip: float = np.inf

    def __call__(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        scores = (observations - self.moments.mean) / np.sqrt(self.moments.var + self.epsilon)
        return np.clip(scores, -self.clip, self.clip).astype(np.float32)


def check_not_a_dict(space: Any) -> None:
    if isinstance(space, Dict):
        raise InputError(
            "this model's observations are a dict, as with mask_in_observation=True. MaskablePPO "
            "finds the masks by itself, so train without that option, or play the model through "
            "agents.from_function"
        )


def players_and_memory(space: Any) -> tuple[int, bool]:
    for players in range(2, MAX_PLAYERS + 1):
        for memory in (True, False):
            if space.shape == (observation_length(players, memory),):
                return players, memory
    raise InputError(
        f"this model's observations, of shape {space.shape}, are not those of RoundFool-v1. For "
        "other features, use agents.from_function. A player sees one position at a time, so it "
        "cannot be given a stack of frames: train without one, with memory=True"
    )


def normalisation(model: Any, given: Any) -> Normalise | None:
    """What turns our observations into the model's. None if it takes them as they are."""
    from stable_baselines3.common.vec_env import VecNormalize

    if given is False:
        return None
    if isinstance(given, wrappers.NormalizeObservation | wrappers.vector.NormalizeObservation):
        _check_fit(model, given.obs_rms)
        return Standardise(given.obs_rms, given.epsilon)
    if callable(given):
        return given
    if given is not None and not isinstance(given, VecNormalize):
        raise InputError(
            "normalise must be a VecNormalize, a NormalizeObservation, a function of observations "
            f"or False, not {shown(given)}"
        )
    normaliser = model.get_vec_normalize_env() if given is None else given
    if normaliser is not None and normaliser.norm_obs:
        return _from_vec_normalize(model, normaliser)
    # A saved model keeps its last observations, and this trace of a VecNormalize.
    if normaliser is None and model._last_original_obs is not None:
        if model._last_obs is None or not _gets_ours(model, model._last_obs):
            raise InputError(
                "this model learnt under a VecNormalize, which is not in its file: pass "
                "normalise=VecNormalize.load(path, envs), or False if that scaled only rewards"
            )
    elif not _gets_ours(model, model._last_obs):
        raise _changed_by_a_wrapper()
    return None


def _from_vec_normalize(model: Any, normaliser: Any) -> Standardise:
    _check_fit(model, normaliser.obs_rms)
    if not _gets_ours(model, vars(normaliser).get("old_obs")):
        raise _changed_by_a_wrapper()
    if model.policy.observation_space.dtype.kind != "f":
        warnings.warn(
            "this model learnt from normalised observations that were cut to whole numbers, and "
            "may play badly; train it on RoundFool-v1",
            stacklevel=4,
        )
    return Standardise(normaliser.obs_rms, normaliser.epsilon, normaliser.clip_obs)


def _check_fit(model: Any, moments: Any) -> None:
    shape = model.policy.observation_space.shape
    if (found := getattr(moments, "mean", np.zeros(0)).shape) != shape:
        raise InputError(f"the normalisation is for observations of shape {found}, not {shape}")
    if model.num_timesteps and moments.count < 1:
        raise InputError(
            "this normalisation has seen no observation: pass the one that the model learnt "
            "with, as from VecNormalize.load(path, envs)"
        )
    if model._last_obs is not None and _are_ours(model._last_obs, model.policy.observation_space):
        raise InputError("this model learnt from observations as they are: pass normalise=False")


def _changed_by_a_wrapper() -> InputError:
    return InputError(
        "a wrapper changed this model's observations: pass normalise= the NormalizeObservation "
        "that did it, a function that does all the same to an array of observations, or False if "
        "their values are unchanged"
    )


def _are_ours(observations: Any, space: Box) -> bool:
    largest = largest_values(*players_and_memory(space))
    return np.shape(observations)[-1:] == space.shape and np.array_equal(
        observations, np.clip(np.round(observations), 0, largest)
    )


def _gets_ours(model: Any, sample: Any) -> bool:
    """Judge by the space, by the wrappers in reach, and by a sample of input if there is one."""
    space = model.policy.observation_space
    players, memory = players_and_memory(space)
    largest = largest_values(players, memory)
    if not isinstance(space, Box) or (space.low > 0).any() or (space.high < largest).any():
        return False
    probe = Game(Rules(players), seed=0).view(0).observation(memory).astype(np.float32)
    for wrapper in _wrappers(model):
        transforms = isinstance(wrapper, wrappers.TransformObservation)
        if transforms and not np.array_equal(wrapper.func(probe.copy()), probe):
            return False
    if sample is not None:
        return _are_ours(sample, space)
    return not space.low.any() and np.array_equal(space.high, largest)


def _wrappers(model: Any) -> Iterator[Any]:
    """Those around the first environment of a `DummyVecEnv`. Other processes are out of reach."""
    envs = vars(model.env.unwrapped).get("envs") if model.env is not None else None
    env: Any = envs[0] if isinstance(envs, list) else None
    while hasattr(env, "env"):
        yield env
        env = env.env
