"""Try a user's module and reward before the long work starts."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch

from agents.network.modules import blamed_on
from agents.players.module import tensors_of
from agents.training.networks import Network
from agents.training.shaping import Reward, shaped
from agents.training.vec_env import SB3VecEnv
from fool_env.envs.batch import Batch
from fool_env.errors import InputError
from fool_env.rules import Rules

_GAMES = 37  # Unlike any other size, so that swapped axes show.
_STEPS = (0, 30, 30)  # The ring, and then the bouts.


def _check_finite(name: str, what: str, tensors: list[torch.Tensor]) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise InputError(f"{name} gives NaN or infinite {what} before any training")


def probe(network: Network) -> None:
    name, batch = type(network.layers).__name__, Batch(network.rules, _GAMES, seed=0)
    if not any(parameter.requires_grad for parameter in network.parameters()):
        raise InputError(f"{name} has no parameters to train")
    out = batch.reset()
    with torch.no_grad():  # One game alone shows a stray `squeeze`, and sizes lazy layers.
        network.eval()(network.encode(out.observation, out.action_mask))
        network(network.encode(out.observation[:1], out.action_mask[:1]))
    with blamed_on(name, "to be copied and saved"):
        network.keep_unused_copy()
        trial = deepcopy(network).train()
        tensors_of(trial.layers)
    for steps in _STEPS:
        for _ in range(steps):
            out = batch.step(batch.random_actions())
        log_probs, values = trial(trial.encode(out.observation, out.action_mask))
        _check_finite(name, "logits", [log_probs])
        _check_finite(name, "values", [values])
        if not log_probs.requires_grad:
            raise InputError(f"the logits of {name} do not depend on its parameters")
        with blamed_on(name, "in the backward pass"):
            (log_probs.mean() + values.mean()).backward()
        gradients = [p.grad for p in trial.parameters() if p.grad is not None]
        if any(gradient.is_sparse for gradient in gradients):
            raise InputError(
                f"{name} has sparse gradients, which PPO cannot clip: use sparse=False"
            )
        _check_finite(name, "gradients", gradients)


def probe_reward(reward: Reward, rules: Rules) -> None:
    envs = SB3VecEnv(_GAMES, skip_forced=True, **vars(rules))
    envs.seed(0)
    before: Any = envs.reset()
    steps = []
    for _ in range(max(_STEPS)):
        actions = envs.action_masks().argmax(axis=1)
        after, rewards, done, _ = envs.step(actions)
        steps.append((before, actions, rewards, after, done))
        before = after
    shaped(reward, *(np.concatenate(column) for column in zip(*steps, strict=True)))
