"""Make a player of a Stable-Baselines3 model, which gets the input that the model learnt from."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.spaces import Box, Dict

from agents.network.model import TrainedRules, weights_hash
from agents.players.function import BatchedFunction
from fool_env.arrays import Bytes, Flags, Floats
from fool_env.engine.state import MAX_PLAYERS
from fool_env.envs.spaces import rules_of_space
from fool_env.errors import InputError, shown, switch
from fool_env.observation import largest_values, observation_length
from fool_env.players.protocol import Player
from fool_env.rules import Rules, checked_rules, differences

Normalise = Callable[[Floats], Any]


@dataclass(frozen=True)
class Standardise:
    """`moments` has `mean` and `var`. Like the policy, it is shared with a model that trains on."""

    moments: Any
    epsilon: float
    clip: float = np.inf

    def __call__(self, observations: Floats) -> Floats:
        scores = (observations - self.moments.mean) / np.sqrt(self.moments.var + self.epsilon)
        return np.clip(scores, -self.clip, self.clip).astype(np.float32)


class Sb3Player(BatchedFunction):
    """Plays the likeliest legal action of a `MaskablePPO` model.

    It holds only the policy and its normalisation, since an environment could not go to a worker.
    """

    _trained: TrainedRules

    def __init__(
        self, policy: Any, normalise: Normalise | None, name: str, trained: TrainedRules
    ) -> None:
        super().__init__(policy.predict, players_and_memory(policy.observation_space)[1], name)
        self.policy, self.normalise, self._trained = policy, normalise, trained

    def model_input(self, observations: Bytes) -> Any:
        floats = np.array(observations, np.float32)
        if self.normalise is None:
            return floats
        normalised = np.asarray(self.normalise(floats))
        if normalised.shape != floats.shape:
            raise InputError(
                f"normalise must keep the observations' shape, {floats.shape}, but it gave "
                f"{normalised.shape}"
            )
        return normalised

    def act_batch(self, observations: Bytes, masks: Flags) -> Any:
        from agents.network.pytorch import torch_threads  # It loads PyTorch.

        seen = self.model_input(observations)
        with torch_threads(1):
            return self._function(seen, action_masks=masks, deterministic=True)[0]

    def weights_hash(self, rules: Rules) -> str:
        from agents.network.pytorch import tensors_of

        tensors = tensors_of(self.policy)
        if isinstance(self.normalise, Standardise):
            tensors |= {"mean": self.normalise.moments.mean, "var": self.normalise.moments.var}
        return weights_hash(tensors)


def from_model(
    model: Any, normalise: Any = None, *, rules: Rules | None = None, any_rules: bool = False
) -> Player:
    """Make a player of a `MaskablePPO` model, which plays its likeliest legal action in batches.

    Args:
        model: The size of its observations tells the number of players, and whether it has memory.
        normalise: What the observations went through in training: a `VecNormalize`, Gymnasium's
            `NormalizeObservation`, a function of a float32 array with a row for each game, or False
            for nothing. By default it is the model's own `VecNormalize`, if it has one. You must
            give it if another wrapper changed the observations, or if the model has just been
            loaded without a `VecNormalize`.
        rules: Those that it was trained under. Needed only if neither the model nor its environment
            tells them.
        any_rules: Play under other rules too. The number of players cannot change.
    """
    policy: Any = getattr(model, "policy", None)
    predict = getattr(policy, "predict", None)
    if not callable(predict) or "action_masks" not in inspect.signature(predict).parameters:
        raise InputError(f"from_model needs a MaskablePPO model, not a {type(model).__name__}")
    check_not_a_dict(policy.observation_space)
    players_and_memory(policy.observation_space)
    name, normalise = type(model).__name__, _normalisation(model, normalise)
    any_rules = switch("any_rules", any_rules)
    trained = TrainedRules(
        model_rules(model, rules, any_rules),
        fixed_players=True,
        subject=f"the {name} model",
        any_rules=any_rules,
        remedy="use agents.from_model(model, any_rules=True)",
    )
    return Sb3Player(policy, normalise, name, trained)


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


def _card_rules(policy: Any) -> Rules | None:
    """Those of a `CardPolicy`. None for any other policy."""
    return getattr(policy, "round_fool_rules", None)


def model_rules(model: Any, given: Rules | None, any_rules: bool = False) -> Rules:
    """The rules that the model was trained under."""
    space, env = model.policy.observation_space, model.get_env()
    players = players_and_memory(space)[0]
    found = _card_rules(model.policy) or rules_of_space(space)
    if found is None and env is not None and env.has_attr("rules"):
        found = env.get_attr("rules", 0)[0]
    if given is None and found is None:
        if any_rules:
            return Rules(players)
        raise InputError("this model does not tell its rules: give them, as rules=Rules(...)")
    rules = checked_rules(given or found)
    if found and (misfit := differences(found, rules)):
        raise InputError(f"this model was trained with {misfit}")
    if players != rules.players:
        raise InputError(f"this model observes {players} players, not {rules.players}")
    return rules


def _normalisation(model: Any, given: Any) -> Normalise | None:
    """What turns our observations into the model's. None if it takes them as they are."""
    from stable_baselines3.common.vec_env import VecNormalize

    if given is False:
        return None
    if isinstance(given, wrappers.NormalizeObservation | wrappers.vector.NormalizeObservation):
        return _standardise(model, given.obs_rms, given.epsilon)
    if callable(given):
        return given
    if given is None:
        given = _own_normaliser(model)
    elif not isinstance(given, VecNormalize):
        raise InputError(
            "normalise must be a VecNormalize, a NormalizeObservation, a function of observations "
            f"or False, not {shown(given)}"
        )
    space = model.policy.observation_space
    if given is None or not given.norm_obs:
        if not _are_ours(_last_rollout(model), space):
            raise _changed_by_a_wrapper()
        return None
    standardise = _standardise(model, given.obs_rms, given.epsilon, given.clip_obs)
    if given.obs_rms.count >= 1 and not _are_ours(given.get_original_obs(), space):
        raise _changed_by_a_wrapper()
    return standardise


def _own_normaliser(model: Any) -> Any:
    """The `VecNormalize` that changes the model's observations, or None if nothing does."""
    from stable_baselines3.common import vec_env

    harmless = vec_env.VecMonitor, vec_env.VecCheckNan, vec_env.VecVideoRecorder
    env, normalisers = model.get_env(), []
    if env is not None and any(env.env_is_wrapped(gymnasium.ObservationWrapper)):
        raise _changed_by_a_wrapper()
    while isinstance(env, vec_env.VecEnvWrapper):
        if type(env) is vec_env.VecNormalize:
            normalisers.append(env)
        elif type(env) not in harmless:
            raise _changed_by_a_wrapper(f"{type(env).__name__} may have")
        env = env.venv
    # `learn` gives a model its logger, and a saved model has none.
    learns_here = env is not None and hasattr(model, "logger")
    if model.num_timesteps and not (learns_here or normalisers or _card_rules(model.policy)):
        raise InputError(
            "a model's file does not tell what its observations went through. Pass "
            "normalise=False if it learnt from them as they are, "
            "normalise=VecNormalize.load(path, envs), or the function that changed them"
        )
    active = [normaliser for normaliser in normalisers if normaliser.norm_obs]
    if len(active) > 1 or not (active or _is_our_space(model.policy.observation_space)):
        raise _changed_by_a_wrapper()
    return active[0] if active else None


def _standardise(model: Any, moments: Any, epsilon: float, clip: float = np.inf) -> Standardise:
    space = model.policy.observation_space
    if (found := getattr(moments, "mean", np.zeros(0)).shape) != space.shape:
        raise InputError(
            f"the normalisation is for observations of shape {found}, not {space.shape}"
        )
    if model.num_timesteps and moments.count < 1:
        raise InputError(
            "this normalisation has seen no observation: pass the one that the model learnt "
            "with, as from VecNormalize.load(path, envs)"
        )
    if len(rollout := _last_rollout(model)) and _are_ours(rollout, space):
        raise InputError("this model learnt from observations as they are: pass normalise=False")
    return Standardise(moments, epsilon, clip)


def _changed_by_a_wrapper(subject: str = "a wrapper has") -> InputError:
    return InputError(
        f"{subject} changed this model's observations: pass normalise= the NormalizeObservation "
        "that did it, a function that does all the same to an array of observations, or False if "
        "their values are unchanged"
    )


def _last_rollout(model: Any) -> Any:
    """The observations that the model has last learnt from. A loaded model has none."""
    buffer = model.rollout_buffer
    observations = buffer.observations if buffer.full else buffer.observations[: buffer.pos]
    return observations.reshape(-1, observations.shape[-1])


def _is_our_space(space: Any) -> bool:
    """It may be wider than ours, as it is after a change of type."""
    largest = largest_values(*players_and_memory(space))
    return isinstance(space, Box) and bool(((space.low <= 0) & (space.high >= largest)).all())


def _are_ours(observations: Any, space: Box) -> bool:
    largest = largest_values(*players_and_memory(space))
    return np.array_equal(observations, np.clip(np.round(observations), 0, largest))
