"""Run a PyTorch module, and move its weights to and from a saved model.

A module is called as `module(observations, masks)`, and gives logits and values. One that has
`initial_state(games)` is recurrent: it also takes its state, and gives the next one.
"""

import random
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agents.network.blueprint import Blueprint, Custom, blamed_on, uncompiled
from agents.network.model import (
    Model,
    Outputs,
    check_outputs,
    reference_outputs,
)
from fool_env.arrays import Bytes, Flags, Floats, Tensors
from fool_env.engine.bitboards import ACTIONS
from fool_env.errors import InputError
from fool_env.files import StrPath
from fool_env.rules import Rules

RecurrentState = Tensor | tuple[Tensor, ...] | None
"""Each tensor has a row for each game. A module that is not recurrent has None."""

_GENERATORS = threading.RLock()  # They are global, and Dask runs its tasks in threads.


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """On a batch of the size that a player gets, several threads mostly wait for each other."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators of Python, NumPy and PyTorch's CPU, and then restore them."""
    with _GENERATORS, torch.random.fork_rng([]):
        python, numpy = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(seed % 2**32)
        torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)


def class_name(module: nn.Module) -> str:
    return type(uncompiled(module)).__name__


def _device_of(module: nn.Module) -> torch.device:
    return next(module.parameters(), torch.empty(0)).device


def _plain(name: str) -> str:
    """A tensor's name without the mark that `torch.compile` leaves in it."""
    return name.replace("_orig_mod.", "")


def tensors_of(module: nn.Module) -> Tensors:
    return {_plain(name): value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def load_into(module: nn.Module, tensors: Tensors) -> None:
    names = {_plain(name): name for name in module.state_dict()}
    try:
        module.load_state_dict(
            {names.get(_plain(name), name): torch.tensor(value) for name, value in tensors.items()}
        )
    except RuntimeError as error:
        cause = " ".join(str(error).splitlines()[1:2]).strip()
        raise InputError(f"the saved weights do not fit {class_name(module)}: {cause}") from None


def is_recurrent(module: nn.Module) -> bool:
    return callable(getattr(module, "initial_state", None))


def map_state(function: Callable[..., Tensor], *states: Any) -> RecurrentState:
    """Apply a function to the matching tensors of these states."""
    if states[0] is None:
        return None
    if torch.is_tensor(states[0]):
        return function(*states)
    return tuple(function(*parts) for parts in zip(*states, strict=True))


def _shapes(result: Any) -> list[Any]:
    parts = result if isinstance(result, tuple | list) else [result]
    return [list(part.shape) if torch.is_tensor(part) else type(part).__name__ for part in parts]


def _listed(shapes: list[Any]) -> str:
    return " and ".join(map(str, shapes))


def initial_state(module: Any, games: int) -> RecurrentState:
    """The state with which so many games begin, on the module's device."""
    if not is_recurrent(module):
        return None
    state, device = module.initial_state(games), _device_of(module)
    if not (shapes := _shapes(state)) or any(shape[:1] != [games] for shape in shapes):
        raise InputError(
            f"{class_name(module)}.initial_state must return a tensor, or a tuple of tensors, "
            f"with a row for each game; for {games} games it gave {_listed(shapes)}"
        )
    return map_state(lambda part: part.to(device), state)


def run_module(
    module: nn.Module, observations: Tensor, masks: Tensor, state: RecurrentState = None
) -> tuple[Tensor, Tensor, RecurrentState]:
    """The logits, the values and the next state. Wrong shapes would broadcast in silence."""
    result = module(observations, masks) if state is None else module(observations, masks, state)
    size, shapes = len(masks), _shapes(result)
    if shapes[:2] != [[size, ACTIONS], [size]] or len(shapes) != (2 if state is None else 3):
        raise InputError(
            f"{class_name(module)}.forward must return logits of shape [N, {ACTIONS}] and values "
            f"of shape [N]{'' if state is None else ', and then its state'}; for N = {size} it "
            f"gave {_listed(shapes)}"
        )
    if state is None:
        return result[0], result[1], None
    if _shapes(result[2]) != _shapes(state):
        raise InputError(
            f"{class_name(module)}.forward must return a state of the shape that it was given, "
            f"{_listed(_shapes(state))}, not {_listed(_shapes(result[2]))}"
        )
    return result[0], result[1], result[2]


def tensor_inputs(module: nn.Module, observations: Bytes, masks: Flags) -> tuple[Tensor, Tensor]:
    device = _device_of(module)
    return torch.tensor(observations, device=device).float(), torch.tensor(masks, device=device)


def evaluate_module(
    module: nn.Module, observations: Bytes, masks: Flags, state: RecurrentState = None
) -> tuple[Floats, Floats, RecurrentState]:
    """`run_module` for arrays, without gradients. An illegal action's logit is minus infinity."""
    masks = np.asarray(masks, np.bool_)
    with torch.no_grad(), torch_threads(1):
        *outputs, state = run_module(module, *tensor_inputs(module, observations, masks), state)
    logits, values = (output.detach().float().cpu().numpy() for output in outputs)
    if not np.isfinite(logits[masks]).all():
        raise InputError(f"{class_name(module)} gives NaN or infinite logits for legal actions")
    return np.where(masks, logits, -np.inf), values, state


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """In eval mode, and without cuDNN, whose shortened numbers are too coarse for a comparison."""
    modes = {layer: layer.training for layer in module.modules()}
    on_gpu = _device_of(module).type == "cuda"
    module.eval()
    try:
        with torch.backends.cudnn.flags(enabled=False) if on_gpu else nullcontext():
            yield
    finally:
        for layer, mode in modes.items():
            layer.training = mode


def module_outputs(module: nn.Module, rules: Rules, memory: bool = True) -> Outputs:
    """Its outputs on the reference positions. A recurrent module sees them as one sequence."""

    def forward(observations: Bytes, masks: Flags) -> tuple[Any, Any]:
        if not is_recurrent(module):
            return evaluate_module(module, observations, masks)[:2]
        state, steps = initial_state(module, 1), []
        for seen, mask in zip(observations, masks, strict=True):
            logits, values, state = evaluate_module(module, seen[None], mask[None], state)
            steps.append((logits[0], values[0]))
        return np.array([logits for logits, _ in steps]), [value for _, value in steps]

    with evaluating(module), blamed_on(class_name(module), "in forward"):
        return reference_outputs(forward, rules, memory)


def load_module(model: Model, blueprint: Blueprint, path: StrPath) -> nn.Module:
    """The module of a saved model, in eval mode. It is refused if it gives other outputs."""
    stored = model.architecture
    assert isinstance(stored, Custom)
    with seeded(0):  # The caller's generators stay as they were.
        module = blueprint.build(model.rules).eval()
    load_into(module, model.tensors)
    if model.outputs is not None:
        check_outputs(
            model.outputs,
            module_outputs(module, model.rules, stored.memory),
            f"{class_name(module)}, with the weights at {path},",
            "its code has changed, or it was built with other arguments. Give the class and the "
            f"arguments of that {stored.module}, or a module built alike",
        )
    elif stored.module != blueprint.name:
        message = f"these weights were trained in {stored.module}, and go into {blueprint.name}"
        warnings.warn(message, stacklevel=1)
    return module
