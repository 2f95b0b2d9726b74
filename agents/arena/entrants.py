"""Turn what the user lists into named players, and describe them for the results."""

import hashlib
import inspect
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from numba.extending import is_jitted

from agents.players.identity import constructor_parameters, has_weights
from agents.players.sb3 import Sb3Player
from fool_env.errors import InputError, shown
from fool_env.players.linking import LinkedPolicy
from fool_env.players.names import seated_player, typed_settings
from fool_env.players.protocol import Player
from fool_env.rules import Rules

MAX_ENTRANTS = 32
MAX_NAME_LENGTH = 4096
# A run resumes only with the classes that its file names.
_STORED_NAMES: dict[type, str] = {Sb3Player: "Model"}


@dataclass(frozen=True)
class Entrant:
    name: str
    spec: str | None  # None for an object
    player: str  # module:Class
    settings: dict[str, Any]
    weights: str | None  # a network's SHA-256, since the model at a path may change


class KnowsLineup:
    """A player of ours that is told, before each choice, which entrant has each seat."""

    lineup: list[int]


def _text(spec: Any) -> str | None:
    return os.fsdecode(spec) if isinstance(spec, str | os.PathLike) else None


def checked_name(name: Any) -> str:
    if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(f"an entrant's name must be one line of text, not {shown(name)}")
    return name


def name_of(spec: Any) -> str:
    name = _text(spec) or getattr(spec, "name", None)
    return name if isinstance(name, str) else type(spec).__name__


def named_specs(entrants: Any, against: Any) -> dict[str, Any]:
    """By name, with the opponent last. A name that comes again gets a number."""
    if isinstance(entrants, str) or not isinstance(entrants, Iterable):
        raise InputError(f"entrants must be a list or a dict of players, not {shown(entrants)}")
    given = entrants.items() if isinstance(entrants, Mapping) else ((None, e) for e in entrants)
    specs: dict[str, Any] = {}

    def add(name: Any, spec: Any) -> None:
        if len(specs) == MAX_ENTRANTS:
            raise InputError(f"a run has at most {MAX_ENTRANTS} entrants")
        name = name_of(spec) if name is None else name
        names = (checked_name(name), *(f"{name} #{n}" for n in range(2, MAX_ENTRANTS + 2)))
        specs[next(free for free in names if free not in specs)] = spec

    for name, spec in given:
        add(name, spec)
    if against is not None:
        add(None, against)
    if len(specs) < 2:
        raise InputError("a run needs two entrants, or one and an opponent to play against")
    return specs


def _way_to_a_player(spec: Any) -> str | None:
    if hasattr(spec, "predict"):
        return f"make this {type(spec).__name__} a player with agents.from_model(model)"
    if is_jitted(spec):
        return "return this function from the method policy of a fool_env.compiled.CompiledPlayer"
    if inspect.isroutine(spec):
        return "make this function a player with agents.from_function(function)"
    if hasattr(spec, "restart_at") or hasattr(spec, "action_probabilities"):
        return f"make this {type(spec).__name__} a player with fool_env.spiel.SpielPlayer"
    return None


def player_of(spec: Any, seed: int) -> Player:
    if not hasattr(spec, "act") and (advice := _way_to_a_player(spec)):
        raise InputError(advice)
    return seated_player(spec, seed)


def _settings(text: str | None, player: Player) -> dict[str, Any]:
    """Defaults are included, as a later release may have others."""
    parameters = constructor_parameters(type(player))
    if text is None:
        missing = inspect.Parameter.empty
        found = {
            key: getattr(player, key, getattr(player, f"_{key}", missing)) for key in parameters
        }
    else:
        found = {key: parameter.default for key, parameter in parameters.items()}
        # Path.exists would raise on a name that is too long.
        if "path" in parameters and os.path.exists(text):  # noqa: PTH110
            found["path"] = text
        found |= typed_settings(text)
    return {
        key: str(value) if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in found.items()
        if isinstance(value, str | int | float | None)
    }


def describe(name: str, spec: Any, player: Player, rules: Rules) -> Entrant:
    kind, digest = type(player), None
    if has_weights(player) and (weights := LinkedPolicy(player, rules).weights).size:
        digest = hashlib.sha256(weights.data).hexdigest()
    # A class from a .py file has no module.
    module = "" if kind.__module__.startswith("<") else f"{kind.__module__}:"
    place = module + _STORED_NAMES.get(kind, kind.__name__)
    return Entrant(name, _text(spec), place, _settings(_text(spec), player), digest)
