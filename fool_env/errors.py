"""Our own errors, and the validation of input that several modules share."""

import difflib
import inspect
import math
import operator
import reprlib
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import wraps
from importlib.util import find_spec
from numbers import Real
from typing import Any, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")

_HUGE = 1e300  # A number below this stays finite in any sum or change of units of ours.


class InputError(ValueError):
    """Something that the user gave us is wrong. The message names the cause."""


class IllegalAction(InputError):
    """An action is malformed, or the rules do not allow it now. Nothing was changed.

    If the rules refused it, the attributes say why. For a malformed one they are None or empty.

    Attributes:
        action: The refused action's name, such as "TS" or "pass".
        seat: The seat that was to act, or None if the game was over.
        legal: The names of the actions that were legal.
        kind: "game_over", "must_capture", "not_open", "not_held", "does_not_beat" or "bad_lead".
        reason: The cause in words, such as "it does not beat JS".
    """

    action: str | None = None
    seat: int | None = None
    legal: tuple[str, ...] = ()
    kind: str | None = None
    reason: str | None = None


class Forfeit(IllegalAction):
    """A player has failed to name a legal move, and gives up.

    The arena counts the game as lost, and a puzzle as missed. Elsewhere it is an error.
    """


class MissingExtra(InputError, ImportError):
    """A feature needs an extra of the distribution."""


def shown(value: object) -> str:
    """A value as it appears in a message: never very long."""
    if isinstance(value, int) and value.bit_length() > 256:
        return "a huge number"
    try:
        return reprlib.repr(value)
    except ValueError:  # It holds a number with more digits than Python will print.
        return f"a huge {type(value).__name__}"


def cause_of(error: BaseException) -> str:
    """In one line. An error in a user's code comes with its place."""
    cause = str(error)
    if not isinstance(error, InputError):
        frame = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"
    return " ".join(cause.split())


def suggestion(word: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or all of them."""
    names = {name.lower(): name for name in known}
    text = word if isinstance(word, str) else shown(word)
    nearest = difflib.get_close_matches(text[:100].lower(), names, n=1)
    if nearest:
        return f"did you mean {names[nearest[0]]!r}?"
    return f"choose from {', '.join(names.values())}"


def suggests_keywords(function: Callable[P, R]) -> Callable[P, R]:
    """Answer an unknown keyword with the nearest known one, in an `InputError`."""
    known = [name for name in inspect.signature(function).parameters if name != "self"]

    @wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> R:
        for name in keywords:
            if name not in known:
                raise InputError(f"unknown option {shown(name)}; {suggestion(name, known)}")
        return function(*arguments, **keywords)

    return checked


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """Accept an integer of any type, but not a bool, from `low` to `high` inclusive."""
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < low or (high is not None and number > high):
        span = f"from {low}" if high is None else f"from {low} to {high:,}"
        raise InputError(f"{name} must be a whole number {span}, not {shown(value)}")
    return number


def real_number(
    name: str,
    value: Any,
    *,
    low: float | None = None,
    above: float | None = None,
    high: float | None = None,
    below: float | None = None,
) -> float:
    """Accept a finite number of any type, but not a bool. `low` and `high` are inclusive."""
    limits = [
        (words, bound, holds)
        for words, bound, holds in (
            ("from", low, operator.ge),
            ("above", above, operator.gt),
            ("up to", high, operator.le),
            ("below", below, operator.lt),
        )
        if bound is not None
    ]
    number = math.nan
    if isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            number = float(value)
    if not abs(number) < _HUGE or not all(holds(number, bound) for _, bound, holds in limits):
        span = ",".join(f" {words} {bound:,}" for words, bound, _ in limits)
        raise InputError(f"{name} must be a finite number{span}, not {shown(value)}")
    return number


def positive_number(name: str, value: Any) -> float:
    return real_number(name, value, above=0)


def switch(name: str, value: Any) -> bool:
    """Accept only true and false, because the text "false" would count as true."""
    if not isinstance(value, int | np.integer | np.bool_) or value not in (True, False):
        raise InputError(f"{name} must be True or False, not {shown(value)}")
    return bool(value)


def require_extra(extra: str, feature: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MissingExtra(
            f"{feature} needs {', '.join(missing)}: install round-fool[{extra}], "
            f'such as with `pip install ".[{extra}]"` in a clone'
        )
