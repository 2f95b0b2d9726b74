"""Turn what the user lists into named players, and describe them for the results."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from agents.players.identity import class_of, settings_of, weights_of
from fool_env.errors import InputError, shown
from fool_env.players.names import name_of
from fool_env.players.protocol import Player
from fool_env.rules import Rules

MAX_ENTRANTS = 32
MAX_NAME_LENGTH = 4096


@dataclass(frozen=True)
class Entrant:
    name: str
    spec: str | None  # None for an object
    player: str  # module:Class
    settings: dict[str, Any]
    weights: str | None  # a network's SHA-256, since the model at a path may change

    @property
    def is_greedy(self) -> bool:
        """By the class alone, since a file may name the module of an earlier release."""
        return self.player.startswith("agents.") and self.player.endswith(":Greedy")


def checked_name(name: Any) -> str:
    if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(f"an entrant's name must be one line of text, not {shown(name)}")
    return name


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


def describe(name: str, spec: Any, player: Player, rules: Rules) -> Entrant:
    text = None if spec is player else os.fsdecode(spec)
    return Entrant(
        name, text, class_of(player), settings_of(spec, player), weights_of(player, rules)
    )
