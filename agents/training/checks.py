"""Try a user's module before the long work starts, and check a network on saving."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agents.network.architecture import CompiledArchitecture
from agents.network.blueprint import CARD_NET, Blueprint, blamed_on
from agents.network.model import Architecture, Model, check_outputs, compiled_outputs, differ
from agents.network.pytorch import (
    class_name,
    evaluating,
    initial_state,
    load_into,
    module_outputs,
    run_module,
    seeded,
    tensor_inputs,
    tensors_of,
    torch_threads,
)
from fool_env.arrays import Bytes, Flags
from fool_env.envs.batch import Batch
from fool_env.errors import InputError
from fool_env.rules import Rules

Steps = list[tuple[Bytes, Flags]]
"""Observations and masks of the same games, at a few moments."""

_GAMES = 37  # Unlike any other size, so that swapped axes show.
_MOVES_BETWEEN_STEPS = 30  # The ring, and then the bouts.
_GAMES_ALONE = (0, 1, _GAMES // 2, _GAMES - 1)
_UNSAVED_STATE = (
    "some of its state is not saved. Keep layers in attributes or in torch.nn.ModuleList, and "
    "other tensors in buffers, by register_buffer"
)


def trial_steps(rules: Rules, memory: bool) -> Steps:
    batch = Batch(rules, _GAMES, seed=0, memory=memory)
    outs = [batch.reset()]
    outs += [batch.step(batch.random_actions()) for _ in range(2 * _MOVES_BETWEEN_STEPS)]
    return [(out.observation, out.action_mask) for out in outs[::_MOVES_BETWEEN_STEPS]]


def _run(module: nn.Module, steps: Steps, games: slice = slice(None)) -> tuple[Tensor, Tensor]:
    """The logits and the values, by step and game. A recurrent module carries its state along."""
    logits, values = [], []
    with blamed_on(class_name(module), "in forward"):
        state = initial_state(module, len(steps[0][1][games]))
        for observations, masks in steps:
            inputs = tensor_inputs(module, observations[games], masks[games])
            step_logits, step_values, state = run_module(module, *inputs, state)
            logits.append(step_logits.float())
            values.append(step_values.float())
    return torch.stack(logits), torch.stack(values)


def _masks(steps: Steps) -> Flags:
    return np.array([masks for _, masks in steps])


@torch.no_grad()
def _outputs(module: nn.Module, steps: Steps, games: slice = slice(None)) -> Any:
    """By step and game: the logits, with zeros for illegal actions, and then the value."""
    logits, values = (part.detach().cpu().numpy() for part in _run(module, steps, games))
    return np.dstack([np.where(_masks(steps)[:, games], logits, 0), values])


def _check_length(module: nn.Module, rules: Rules, memory: bool) -> None:
    """If it fails only because it takes the other kind of observation, say so."""
    try:
        _outputs(module, trial_steps(rules, memory))
    except InputError as error:
        try:
            _outputs(module, trial_steps(rules, not memory))
        except InputError:
            raise error from error.__cause__
        remedy = "Give memory=False"
        if not memory:
            remedy = "Give its constructor the argument memory=True, and build it by that"
        kind = "without" if memory else "with"
        raise InputError(
            f"{class_name(module)} takes observations {kind} the memory slices. {remedy}"
        ) from error


def _check_finite(name: str, what: str, tensors: list[Tensor]) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise InputError(f"{name} gives NaN or infinite {what}")


def _leaves(outputs: list[Tensor]) -> Iterator[Tensor]:
    """The tensors that the gradients of these outputs go to."""
    seen, waiting = set(), [output.grad_fn for output in outputs]
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
            if hasattr(node, "variable"):
                yield node.variable


def _check_outputs(module: nn.Module, steps: Steps) -> None:
    """They are finite, are logits, and come from the module's own parameters."""
    name, masks = class_name(module), _masks(steps)
    logits, values = _run(module, steps)
    _check_finite(name, "logits", [logits[torch.from_numpy(masks)]])
    _check_finite(name, "values", [values])
    own = {id(parameter) for parameter in module.parameters()}
    if any(id(leaf) not in own for leaf in _leaves([logits, values])):
        raise InputError(
            f"{name} uses weights that are not among its parameters, so they would be neither "
            "trained nor saved. Keep layers in attributes or in torch.nn.ModuleList, and not in a "
            "plain list, a global or a lambda"
        )
    scores = logits.detach().cpu().numpy()
    for part in (scores, np.where(masks, scores, 0)):
        if (part >= 0).all() and np.allclose(part.sum(axis=-1), 1, atol=1e-2):
            raise InputError(f"{name} returns probabilities, and not logits: remove its softmax")


def _check_games_apart(module: nn.Module, steps: Steps) -> None:
    """A game's outputs depend on nothing but that game."""
    name, together = class_name(module), _outputs(module, steps)
    if differ(together, _outputs(module, steps)):
        raise InputError(
            f"{name} gives other outputs when it is asked again in eval mode. Give F.dropout "
            "training=self.training; and for a memory, give the module initial_state"
        )
    alone = [_outputs(module, steps, slice(game, game + 1)) for game in _GAMES_ALONE]
    if differ(together[:, _GAMES_ALONE], np.hstack(alone)):
        raise InputError(
            f"{name} gives a game other outputs alone than in a batch. Each row is a game of its "
            "own, but an LSTM or an attention layer takes an input of shape [N, width] for one "
            "sequence, and a mean or a softmax over dimension 0 mixes the games"
        )


def _check_gradients(module: nn.Module, steps: Steps) -> None:
    """A parameter may have none, as those of an auxiliary head do."""
    name, (logits, values) = class_name(module), _run(module, steps)
    if not logits.requires_grad:
        raise InputError(f"the logits of {name} do not depend on its parameters")
    trained = [parameter for parameter in module.parameters() if parameter.requires_grad]
    with blamed_on(name, "in the backward pass"):
        (logits[torch.from_numpy(_masks(steps))].mean() + values.mean()).backward()
    gradients = [parameter.grad for parameter in trained if parameter.grad is not None]
    module.zero_grad()
    if any(gradient.is_sparse for gradient in gradients):
        raise InputError(f"{name} has sparse gradients, which PPO cannot clip: use sparse=False")
    _check_finite(name, "gradients", gradients)


@contextmanager
def _without_zero_layers(module: nn.Module) -> Iterator[None]:
    """A layer that starts at zero would hide the faults of those before it."""
    zeros = [p.detach() for p in module.parameters() if p.requires_grad and not p.any()]
    for parameter in zeros:
        parameter.normal_(std=0.1)
    try:
        yield
    finally:
        for parameter in zeros:
            parameter.zero_()


def _check_class(blueprint: Blueprint, rules: Rules) -> None:
    """A copy of a built module hides state that is not saved. Two new ones of its class show it."""
    if not blueprint.is_built:
        return
    of_class = Blueprint(blueprint.code, blueprint.memory)
    try:
        with seeded(1):
            module = of_class.build(rules)
        outputs = module_outputs(module, rules, of_class.memory)
    except InputError:  # The class needs other arguments.
        return
    check_saved(Model(rules, of_class.architecture, tensors_of(module), {}, outputs), of_class)


def try_module(blueprint: Blueprint, rules: Rules, device: torch.device) -> None:
    """The trial before training. It builds modules of its own, and changes no random numbers."""
    steps = trial_steps(rules, blueprint.memory)
    with seeded(1), torch.enable_grad():
        module = blueprint.build(rules).to(device)
        if not any(parameter.requires_grad for parameter in module.parameters()):
            raise InputError(f"{class_name(module)} has no parameters to train")
        with evaluating(module):
            _check_length(
                module, rules, blueprint.memory
            )  # This also gives lazy layers their sizes.
            _check_outputs(module, steps)
            _check_gradients(module, steps)
            with _without_zero_layers(module):
                _check_games_apart(module, steps)
                checked_model(module, rules, blueprint.architecture, blueprint)
    _check_class(blueprint, rules)


def check_saved(model: Model, blueprint: Blueprint | None, cause: str = "") -> None:
    """Refuse a model whose tensors, once loaded, would not give its outputs."""
    architecture = model.architecture
    if isinstance(architecture, CompiledArchitecture):
        found = compiled_outputs(architecture, model.tensors, model.rules)
        subject, cause = f"a saved {architecture.name}", cause or "its layers have been changed"
    else:
        if architecture.needs_no_code:  # It will be loaded by its path alone.
            blueprint = Blueprint(CARD_NET)
            blueprint.adopt(architecture)
        assert blueprint is not None
        with seeded(2):
            module = blueprint.build(model.rules)
        load_into(module, model.tensors)
        found = module_outputs(module, model.rules, architecture.memory)
        subject, cause = f"a new {class_name(module)} with the saved weights", _UNSAVED_STATE
    check_outputs(model.outputs, found, subject, cause)


def checked_model(
    module: nn.Module, rules: Rules, architecture: Architecture, blueprint: Blueprint | None
) -> Model:
    """The module as a model, which is sure to play as the module does."""
    with blamed_on(class_name(module), "to be saved"):
        tensors = tensors_of(module)
    outputs = module_outputs(module, rules, architecture.memory)
    model = Model(rules, architecture, tensors, {}, outputs)
    check_saved(model, blueprint)
    return model


def model_of_module(module: nn.Module, rules: Rules, memory: bool) -> Model:
    """For a module from the user's own loop, which has had no trial. It is left as it is."""
    blueprint = Blueprint(module, memory)
    steps = trial_steps(rules, blueprint.memory)
    with evaluating(module), seeded(0), torch_threads(1), torch.enable_grad():
        _check_length(module, rules, blueprint.memory)
        _check_outputs(module, steps)
        _check_games_apart(module, steps)
    model = checked_model(module, rules, blueprint.architecture, blueprint)
    _check_class(blueprint, rules)
    return model
