"""Input validation for the environments: arguments and actions."""

import difflib
import warnings
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from fool_env.engine.bitboards import PASS
from fool_env.engine.state import NOBODY, State
from fool_env.errors import IllegalAction, InputError, shown, whole_number
from fool_env.game import game_at
from fool_env.rules import FIELDS, Rules
from fool_env.table import in_context, refusal

MAX_GAMES = 2**22
_DEAL_OPTIONS = ("cards", "dealer", "position")


def not_started() -> ResetNeeded:
    return ResetNeeded("there is no game in progress: call reset() first")


def deal_options(options: Any) -> dict[str, Any]:
    """The options of `reset` that are ours. Others only warn, as checkers pass some."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise InputError(f"the options of reset must be a dict, not {shown(options)}")
    for key in options.keys() - _DEAL_OPTIONS:
        if key in ("opponents", "starts"):
            raise InputError(f"{key} is no option of reset: assign env.unwrapped.{key}")
        if key in (*FIELDS, "seat"):
            raise InputError(f"{key} is set when the environment is made, not by reset")
        if isinstance(key, str) and (near := difflib.get_close_matches(key, _DEAL_OPTIONS, 1, 0.7)):
            raise InputError(f"unknown option of reset {shown(key)}; did you mean {near[0]!r}?")
        known = ", ".join(_DEAL_OPTIONS)
        warnings.warn(f"reset ignores the option {shown(key)}; it takes {known}", stacklevel=3)
    given = {key: options[key] for key in _DEAL_OPTIONS if options.get(key) is not None}
    if "position" in given and len(given) > 1:
        raise InputError(f"give reset a position or {min(given)}, not both")
    return given


def checked_seat(seat: Any, rules: Rules) -> int:
    return NOBODY if seat is None else whole_number("seat", seat, 0, rules.players - 1)


def action_array(actions: Any, size: int) -> NDArray[np.int64]:
    """One integer for each game, as the kernels take them. Their values are not checked."""
    try:
        array = np.asarray(actions)
    except (ValueError, TypeError):
        raise IllegalAction(f"actions must be a flat list of {size} whole numbers") from None
    if array.shape != (size,):
        raise IllegalAction(f"actions must have shape ({size},), one a game, not {array.shape}")
    if array.dtype.kind not in "iu":
        raise IllegalAction(f"actions must be whole numbers from 0 to {PASS}, not {array.dtype}")
    if array.dtype == np.int64 and array.flags.carray:
        return array
    if array.dtype == np.uint64 and array[game := array.argmax()] >= 2**63:  # It would wrap round.
        raise IllegalAction(f"game {game}: an action must be from 0 to {PASS}, not {array[game]}")
    return np.array(array, np.int64)


def index_array(indices: Any, size: int) -> NDArray[np.int64]:
    """At least one game's index, from a list of them or from a mask."""
    try:
        array = np.asarray(indices)
    except (ValueError, TypeError):
        array = np.asarray(None)
    if array.dtype == np.bool_ and array.shape == (size,):
        array = np.flatnonzero(array)
    if array.shape == (0,):
        raise InputError("no game is selected, and a batch needs at least one")
    if array.ndim != 1 or array.dtype.kind not in "iu":
        raise InputError(
            f"indices must be a flat list of whole numbers, or a mask of {size} games, "
            f"not {shown(indices)}"
        )
    for extreme in (array.min(), array.max()):
        whole_number("an index", extreme.item(), 0, size - 1)
    return array


def refuse(index: int, actions: NDArray[np.int64], states: State, rules: Rules) -> NoReturn:
    """Say why this game's action cannot be played."""
    try:
        raise refusal(game_at(rules, states[index]), actions.item(index))
    except IllegalAction as error:
        raise in_context(error, f"game {index}: {error}") from None
