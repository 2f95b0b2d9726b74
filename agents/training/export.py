"""Save a MaskablePPO model as a folder that plays without PyTorch, and holds no pickle."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from agents.network.mlp import ACTIVATIONS, Mlp
from agents.network.model import CARD_FILE, Architecture, Model, check_tensors, model_files
from agents.network.tensors import Tensors
from agents.players.function import from_model
from agents.players.model_input import Normalise, Standardise, players_and_memory
from agents.players.module import tensors_of
from agents.training.checkpoint import CHECKPOINT_FILE
from agents.training.folder import write_files
from agents.training.policy import CardPolicy
from fool_env.arrays import Bytes
from fool_env.envs.batch import Batch
from fool_env.envs.spaces import rules_of_space
from fool_env.errors import InputError, switch
from fool_env.files import StrPath, explained
from fool_env.rules import Rules, checked_rules, differences

_NO_CLIP = float(np.finfo(np.float32).max)


def _rules(model: Any, given: Rules | None) -> Rules:
    space = model.policy.observation_space
    found = model.policy.network.rules if isinstance(model.policy, CardPolicy) else None
    found = found or rules_of_space(space)
    if found is None and model.env is not None and model.env.has_attr("rules"):
        found = model.env.get_attr("rules", 0)[0]
    if given is None and found is None:
        raise InputError("this model does not tell its rules: give them, as rules=Rules(...)")
    rules = checked_rules(given or found)
    if misfit := differences(found, rules) if found else "":
        raise InputError(f"this model was trained with {misfit}")
    if (players := players_and_memory(space)[0]) != rules.players:
        raise InputError(f"this model observes {players} players, not {rules.players}")
    return rules


def _sample(rules: Rules, memory: bool) -> Bytes:
    batch = Batch(rules, 8, seed=0, memory=memory)
    steps = [batch.reset(), *(batch.step(batch.random_actions()) for _ in range(100))]
    return np.concatenate([step.observation for step in steps])


def _scaling(normalise: Normalise | None, sample: Any) -> Tensors:
    """A function is tried on zeros and ones, and must then agree on real observations."""
    zeros = np.zeros((1, sample.shape[1]), np.float32)
    shift, scale, clip = zeros[0], zeros[0] + 1, _NO_CLIP
    if isinstance(normalise, Standardise):
        shift, clip = normalise.moments.mean, min(normalise.clip, _NO_CLIP)
        scale = 1 / np.sqrt(normalise.moments.var + normalise.epsilon)
    elif normalise is not None:
        offset = np.asarray(normalise(zeros.copy()))[0]
        scale = np.asarray(normalise(zeros + 1))[0] - offset
        shift = -offset / np.where(scale == 0, 1, scale)
        if not np.allclose(normalise(sample.copy()), (sample - shift) * scale, atol=1e-4):
            raise InputError(
                "a saved model can only shift and scale each input, and this normalise does more; "
                "play the model through agents.from_model"
            )
    parts = {"shift": shift, "scale": scale, "clip": [clip]}
    return {name: np.array(values, np.float32) for name, values in parts.items()}


def _activation(policy: Any) -> str:
    layer = policy.activation_fn()
    for name, in_torch in ACTIVATIONS.items():
        plain = getattr(nn, in_torch)()
        if type(layer) is type(plain) and repr(layer) == repr(plain):
            return name
    raise InputError(
        f"a saved model has no activation {layer}, only {', '.join(ACTIVATIONS.values())}"
    )


def _check_plain(policy: Any) -> None:
    is_plain = type(policy) is MaskableActorCriticPolicy
    if not is_plain or type(policy.features_extractor) is not FlattenExtractor:
        raise InputError(
            "save_model takes MlpPolicy, without a features extractor, or CardPolicy. Play this "
            "model through agents.from_model, or train your own network with agents.train"
        )


def _mlp(policy: Any, rules: Rules, normalise: Normalise | None) -> tuple[Mlp, Tensors]:
    _check_plain(policy)
    memory, extractor = players_and_memory(policy.observation_space)[1], policy.mlp_extractor
    towers = {
        "policy": [*extractor.policy_net[::2], policy.action_net],
        "value": [*extractor.value_net[::2], policy.value_net],
    }
    tensors = _scaling(normalise, _sample(rules, memory).astype(np.float32))
    tensors |= tensors_of(nn.ModuleDict({name: nn.ModuleList(t) for name, t in towers.items()}))
    widths = [tuple(layer.out_features for layer in tower[:-1]) for tower in towers.values()]
    return Mlp((), widths[0], widths[1], _activation(policy), memory), tensors


def export_model(
    model: Any, path: StrPath, normalise: Any, rules: Rules | None, overwrite: bool
) -> Path:
    player: Any = from_model(model, normalise)
    rules = _rules(model, rules)
    architecture: Architecture
    if isinstance(model.policy, CardPolicy):
        if player.normalise is not None:
            raise InputError("CardPolicy takes observations as they are, so it has no normalise")
        network = model.policy.network
        architecture, tensors = network.architecture, tensors_of(network.layers)
    else:
        architecture, tensors = _mlp(model.policy, rules, player.normalise)
    details = {
        "seed": None if model.seed is None else int(model.seed),
        "steps": int(model.num_timesteps),
    }
    saved = Model(
        rules, architecture, tensors, details | {"package_version": version("round-fool")}
    )
    check_tensors(saved, "this model")
    with explained("write", path):
        folder = Path(path)
        if (folder / CHECKPOINT_FILE).exists():
            raise InputError(f"{folder} holds a training run; choose another folder")
        if (folder / CARD_FILE).exists() and not switch("overwrite", overwrite):
            raise InputError(f"{folder} holds a model; choose another folder, or overwrite=True")
    write_files(folder, model_files(saved))
    return folder
