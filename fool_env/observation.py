"""The observation: a seat's knowledge as one vector of bytes, or as planes of cards."""

import sys
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np

from fool_env.arrays import Bytes, Floats
from fool_env.engine.bitboards import ACTIONS, CARDS, RANKS, only_lowest
from fool_env.engine.state import (
    ANSWERS,
    ATTACKER,
    CAPTURES,
    CENTRE,
    DEFENDER,
    DISCARDS,
    DRAWN,
    HANDS,
    HIDDEN,
    LEAD,
    LEGAL,
    LOWEST_TRUMP,
    MAX_PLAYERS,
    PENDING,
    PHASE,
    PLAYER,
    PLAYERS,
    QUIET_BOUTS,
    RING,
    STALEMATE_AFTER,
    SWEEPING,
    TAKEN,
    State,
    left_of,
    stock_size,
)
from fool_env.errors import InputError, shown, switch
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import count, scratch, spread
from fool_env.rules import Rules, checked_rules

OBSERVATION_VERSION = 0
_LARGEST = 127
_WARNING_BOUTS = 10
_RANKS_AND_PHASES = RANKS + 3  # So many bytes are one vector instruction.

# Each slice has a name, a width and a largest value.
_FIXED = (
    ("hand", CARDS, 1),
    ("ring", CARDS, 1),
    ("sweeping", CARDS, 1),
    ("drawn", CARDS, 1),
    ("lead", CARDS, 1),
    ("to_answer", CARDS, 1),
    ("taken", CARDS, 1),
    ("answers", CARDS, 1),
    ("centre", RANKS, 1),
    ("phase", 3, 1),
    ("stock_size", 1, CARDS),
    ("captures", 1, CARDS),
    ("quiet_bouts", 1, _LARGEST),
    ("stalemate_warning", 1, _WARNING_BOUTS),
)
(
    AT_HAND,
    AT_RING,
    AT_SWEEPING,
    AT_DRAWN,
    AT_LEAD,
    AT_TO_ANSWER,
    AT_TAKEN,
    AT_ANSWERS,
    AT_CENTRE,
    AT_PHASE,
    AT_STOCK_SIZE,
    AT_CAPTURES,
    AT_QUIET_BOUTS,
    AT_STALEMATE_WARNING,
    AT_SEATS,
) = accumulate((width for _, width, _ in _FIXED), initial=0)


def _layout(players: int, memory: bool) -> tuple[tuple[str, int, int], ...]:
    by_seat = (
        ("hand_sizes", players, CARDS),
        ("to_act", players, 1),
        ("attacker", players, 1),
        ("defender", players, 1),
    )
    remembered = (
        ("lowest_trump", RANKS, 1),
        ("discards", CARDS, 1),
        ("own_seen", CARDS, 1),
        ("others_seen", (players - 1) * CARDS, 1),
    )
    return _FIXED + by_seat + (remembered if memory else ())


def observation_slices(rules: Rules | None = None, memory: bool = True) -> dict[str, slice]:
    """Where each named part lies in an observation.

    Args:
        rules: Only their number of players matters. By default `Rules()`.
        memory: Whether it includes the discards and the cards known to be in each hand.
    """
    layout = _layout(checked_rules(rules).players, switch("memory", memory))
    ends = accumulate(width for _, width, _ in layout)
    return {
        name: slice(end - width, end) for (name, width, _), end in zip(layout, ends, strict=True)
    }


def largest_values(players: int, memory: bool) -> Bytes:
    _, widths, highs = zip(*_layout(players, memory), strict=True)
    return np.repeat(np.array(highs, np.int8), widths)


@cache
def observation_length(players: int, memory: bool) -> int:
    return len(largest_values(players, memory))


def observation_size(rules: Rules | None = None, memory: bool = True) -> int:
    """The length of an observation.

    Args:
        rules: Only their number of players matters. By default `Rules()`.
        memory: Whether it includes the discards and the cards known to be in each hand.
    """
    return observation_length(checked_rules(rules).players, switch("memory", memory))


@inline
def write_observation(state: State, seat: int, out: Bytes) -> None:
    """Fill all of `out`, whose length tells whether it has the slices of memory."""
    spread(out, AT_HAND, state[HANDS + seat], CARDS)
    spread(out, AT_RING, state[RING], CARDS)
    spread(out, AT_SWEEPING, state[SWEEPING], CARDS)
    spread(out, AT_DRAWN, state[DRAWN], CARDS)
    spread(out, AT_LEAD, state[LEAD], CARDS)
    spread(out, AT_TO_ANSWER, only_lowest(state[PENDING]), CARDS)
    spread(out, AT_TAKEN, state[TAKEN], CARDS)
    spread(out, AT_ANSWERS, state[ANSWERS], CARDS)
    centre_and_phase = state[CENTRE] | (1 << (RANKS + state[PHASE]))
    spread(out, AT_CENTRE, centre_and_phase, _RANKS_AND_PHASES)
    out[AT_STOCK_SIZE] = stock_size(state)
    out[AT_CAPTURES] = state[CAPTURES]
    out[AT_QUIET_BOUTS] = min(state[QUIET_BOUTS], _LARGEST)
    out[AT_STALEMATE_WARNING] = max(0, _WARNING_BOUTS - state[STALEMATE_AFTER] + state[QUIET_BOUTS])

    players = state[PLAYERS]
    at_memory = AT_SEATS + 4 * players
    memory = len(out) > at_memory
    if memory:
        # The next slice overwrites the excess.
        spread(out, at_memory, state[LOWEST_TRUMP], _RANKS_AND_PHASES)
        spread(out, at_memory + RANKS, state[DISCARDS], CARDS)
    for place in range(players):
        hand = state[HANDS + seat]
        out[AT_SEATS + place] = count(hand)
        out[AT_SEATS + players + place] = seat == state[PLAYER]
        out[AT_SEATS + 2 * players + place] = seat == state[ATTACKER]
        out[AT_SEATS + 3 * players + place] = seat == state[DEFENDER]
        if memory:
            spread(out, at_memory + RANKS + (place + 1) * CARDS, hand & ~state[HIDDEN], CARDS)
        seat = left_of(state, seat)


@inline
def write_mask(state: State, seat: int, out: Bytes) -> None:
    spread(out, 0, state[LEGAL] if seat == state[PLAYER] else 0, ACTIONS)


@kernel
def write_both(state: State, seat: int, observation: Bytes, mask: Bytes) -> None:
    write_observation(state, seat, observation)
    write_mask(state, seat, mask)


_LONGEST = observation_length(MAX_PLAYERS, True)


@kernel
def _write_floats(state: State, seat: int, observation: Floats, mask: Bytes) -> None:
    numbers = scratch(_LONGEST, np.int8)[: len(observation)]
    write_both(state, seat, numbers, mask)
    for index in range(len(observation)):
        observation[index] = numbers[index]


def observe(state: State, seat: int, memory: bool, dtype: Any = np.int8) -> tuple[Any, Bytes]:
    """A new observation, of int8 or float32, and a new mask."""
    observation = np.empty(observation_length(state.item(PLAYERS), memory), dtype)
    mask = np.empty(ACTIONS, np.int8)
    write = write_both if observation.itemsize == 1 else _write_floats
    write(state, seat, observation, mask)
    return observation, mask


@kernel
def _write_globally(states: State, out: Bytes, length: int) -> None:
    for game in range(len(states)):
        write_observation(states[game], 0, out[game, :length])
        for seat in range(1, states[game, PLAYERS]):
            spread(out[game], length + (seat - 1) * CARDS, states[game, HANDS + seat], CARDS)


def observe_globally(states: State) -> Bytes:
    """For each game: what seat 0 observes, with memory, and then the other seats' hands."""
    players = states.item(0, PLAYERS)
    length = observation_length(players, True)
    out = np.empty((len(states), length + (players - 1) * CARDS), np.int8)
    _write_globally(states, out, length)
    return out


def largest_global_values(players: int) -> Bytes:
    return np.concatenate([largest_values(players, True), np.ones((players - 1) * CARDS, np.int8)])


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

    planes, rest = list[Any](), list[Any]()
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
