"""Observations laid out by card, for networks that share their weights among the cards."""

import sys
from typing import Any

import numpy as np

from fool_env.engine.bitboards import CARDS, RANKS
from fool_env.errors import InputError, shown
from fool_env.observation import observation_size, observation_slices
from fool_env.rules import Rules, checked_rules


def card_planes(
    observations: Any, rules: Rules | None = None, memory: bool = True
) -> tuple[Any, Any]:
    """Split observations into what they say about each card, and the rest.

    The planes are `hand`, `ring`, `sweeping`, `drawn`, `lead`, `to_answer`, `taken` and `answers`.
    With memory, `discards`, `own_seen` and a plane of `others_seen` for each other seat follow.

    Args:
        observations: `[N, length]`, as a NumPy array or a PyTorch tensor.
        rules: Only their number of players matters. By default `Rules()`.
        memory: Whether the observations have the slices of memory.

    Returns:
        `cards`, of shape `[N, 4, 13, planes]`: by suit with trumps first, then by rank from two to
        ace, so that the card with action id `i` is at `[:, i // 13, i % 13]`. And `table`, of shape
        `[N, the rest]`: the other slices, in their order. Both are copies with the input's type. A
        tensor keeps its device and its gradients.
    """
    torch = sys.modules.get("torch")  # Whoever has a tensor has imported it.
    library = torch if torch and torch.is_tensor(observations) else np
    if library is np and not isinstance(observations, np.ndarray):
        raise InputError(f"observations must be an array or a tensor, not {shown(observations)}")
    _check_shape(tuple(observations.shape), checked_rules(rules), memory)

    planes, rest = [], []
    for part in observation_slices(rules, memory).values():
        is_by_card = (part.stop - part.start) % CARDS == 0
        (planes if is_by_card else rest).append(observations[:, part])
    flat = library.concatenate(planes, 1)
    cards = flat.reshape(len(flat), flat.shape[1] // CARDS, CARDS // RANKS, RANKS)
    return library.moveaxis(cards, 1, 3), library.concatenate(rest, 1)


def _check_shape(shape: tuple[int, ...], rules: Rules, memory: bool) -> None:
    length = observation_size(rules, memory)
    if shape[1:] == (length,):
        return
    hint = ""
    if shape == (length,):
        hint = "; for one observation, give observation[None]"
    elif shape[1:] == (observation_size(rules, not memory),):
        hint = f"; these need memory={not memory}"
    raise InputError(
        f"with {rules.players} players and memory={memory}, observations have the shape "
        f"(N, {length}), not {shape}{hint}"
    )
