"""Save a MaskablePPO model, or a module from the user's own loop, as a model's folder."""

import os
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from agents.network.mlp import ACTIVATIONS, Mlp
from agents.network.model import (
    CARD_FILE,
    WEIGHTS_FILE,
    Model,
    check_tensors,
    model_files,
    reference_outputs,
)
from agents.network.pytorch import class_name, evaluating, tensors_of
from agents.players.sb3 import Normalise, Sb3Player, Standardise, from_model, model_rules
from agents.training.checkpoint import CHECKPOINT_FILE
from agents.training.checks import check_saved, checked_model, model_of_module, trial_steps
from agents.training.folder import write_files
from agents.training.parts import compiled_twin
from agents.training.policy import CardPolicy
from fool_env.arrays import Bytes, Flags, Tensors
from fool_env.errors import InputError, switch
from fool_env.files import StrPath, explained
from fool_env.rules import Rules, checked_rules, differences

_NO_CLIP = float(np.finfo(np.float32).max)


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


def _mlp(player: Sb3Player, rules: Rules) -> tuple[Mlp, Tensors]:
    policy = player.policy
    is_plain = type(policy) is MaskableActorCriticPolicy
    if not is_plain or type(policy.features_extractor) is not FlattenExtractor:
        raise InputError(
            "save_model takes MlpPolicy, without a features extractor, or CardPolicy. Play this "
            "model through agents.from_model, or train your own network with agents.train"
        )
    extractor = policy.mlp_extractor
    towers = {
        name: nn.ModuleList(layer for layer in layers if isinstance(layer, nn.Linear))
        for name, layers in (
            ("policy", [*extractor.policy_net.modules(), *policy.action_net.modules()]),
            ("value", [*extractor.value_net.modules(), *policy.value_net.modules()]),
        )
    }
    sample = np.concatenate([observations for observations, _ in trial_steps(rules, player.memory)])
    tensors = _scaling(player.normalise, sample.astype(np.float32))
    tensors |= tensors_of(nn.ModuleDict(towers))
    widths: Any = [[layer.out_features for layer in tower][:-1] for tower in towers.values()]
    return Mlp((), widths[0], widths[1], _activation(policy), player.memory), tensors


def _from_sb3(model: Any, normalise: Any, rules: Rules | None) -> Model:
    player = from_model(model, normalise, rules=rules)
    assert isinstance(player, Sb3Player)
    policy, rules = model.policy, model_rules(model, rules)
    architecture: Any
    if isinstance(policy, CardPolicy):
        if player.normalise is not None:
            raise InputError("CardPolicy takes observations as they are, so it has no normalise")
        architecture, tensors = policy.network.architecture, tensors_of(policy.network.layers)
    else:
        architecture, tensors = _mlp(player, rules)
    details = {
        "seed": None if model.seed is None else int(model.seed),
        "steps": int(model.num_timesteps),
    }
    saved = Model(rules, architecture, tensors, details)
    check_tensors(saved, "this model")

    def forward(observations: Bytes, masks: Flags) -> tuple[Any, Any]:
        seen = policy.obs_to_tensor(player.model_input(observations))[0]
        logits = policy.get_distribution(seen, masks).distribution.logits
        return logits.cpu().numpy(), policy.predict_values(seen)[:, 0].cpu().numpy()

    with torch.no_grad(), evaluating(policy):
        saved = replace(saved, outputs=reference_outputs(forward, rules, player.memory))
    check_saved(
        saved,
        None,
        "the policy's layers are not those that its settings describe. Play it through "
        "agents.from_model",
    )
    return saved


def _from_module(module: nn.Module, rules: Rules | None, memory: bool) -> Model:
    own = getattr(module, "rules", None)
    if rules is None and not isinstance(own, Rules):
        raise InputError("a module does not tell its rules: give them, as rules=Rules(...)")
    rules = checked_rules(own if rules is None else rules)
    if isinstance(own, Rules) and (misfit := differences(own, rules)):
        raise InputError(f"this {class_name(module)} was built with {misfit}")
    if architecture := compiled_twin(module):
        return checked_model(module, rules, architecture, None)
    return model_of_module(module, rules, memory)


def _check_free(path: StrPath, overwrite: bool) -> None:
    with explained("write", path):
        folder = Path(path)
        if (folder / CHECKPOINT_FILE).exists():
            raise InputError(f"{folder} holds a training run; choose another folder")
        for name in (CARD_FILE, WEIGHTS_FILE):
            if os.path.lexists(folder / name) and not overwrite:
                raise InputError(
                    f"{folder} has a {name} already; choose another folder, or overwrite=True"
                )


def save(
    model: Any, path: StrPath, normalise: Any, rules: Rules | None, memory: bool, overwrite: bool
) -> Path:
    """The work of `agents.save_model`."""
    _check_free(path, switch("overwrite", overwrite))
    if isinstance(model, MaskableActorCriticPolicy):
        raise InputError("save_model takes the MaskablePPO model, and not its policy")
    if not isinstance(model, nn.Module):
        saved = _from_sb3(model, normalise, rules)
    elif normalise in (None, False):
        saved = _from_module(model, rules, switch("memory", memory))
    else:
        raise InputError("a module gets observations as they are: normalise them in its forward")
    details = saved.details | {"package_version": version("round-fool")}
    write_files(Path(path), model_files(replace(saved, details=details)))
    return Path(path)
