"""Turn what the user lists into named players, and describe them for the results."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from numbers import Integral
from typing import Any, NamedTuple, Protocol, runtime_checkable

from agents.players.identity import class_of, files_of, settings_of, weights_of
from agents.players.text import prompt_version_of
from fool_env.errors import InputError, shown
from fool_env.players.names import name_of
from fool_env.players.protocol import Player
from fool_env.players.roster import Roster
from fool_env.rules import Rules

MAX_ENTRANTS = 32
MAX_NAME_LENGTH = 4096


@runtime_checkable
class Method(Protocol):
    """Several players that were made in the same way from different seeds, such as `Runs`."""

    def players_by_seed(self) -> Mapping[Any, Any]: ...


@dataclass(frozen=True)
class Entrant:
    name: str
    spec: str | None  # None for an object
    player: str  # module:Class
    settings: dict[str, Any]
    weights: str | None  # a network's SHA-256, since the model at a path may change
    seeds: tuple["Entrant", ...] = ()  # a method's players

    @property
    def players(self) -> tuple["Entrant", ...]:
        return self.seeds or (self,)

    def stored(self) -> dict[str, Any]:
        """As JSON data. A single player has no "seeds", so earlier releases can read it."""
        described = asdict(self)
        del described["seeds"]
        return described | ({"seeds": [one.stored() for one in self.seeds]} if self.seeds else {})

    @property
    def is_greedy(self) -> bool:
        """By the class alone, since a file may name the module of an earlier release."""
        return self.player.startswith("agents.") and self.player.endswith(":Greedy")

    @property
    def prompt_version(self) -> int | None:
        """The prompt's version, for a player from `from_text`."""
        return self.settings.get("prompt_version") if self.player.startswith("agents.") else None


def checked_name(name: Any) -> str:
    if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(f"an entrant's name must be one line of text, not {shown(name)}")
    return name


def default_name(spec: Any) -> str:
    """`Runs`, and the players of a `Run`, bring a name that tells them apart in the arena."""
    name = getattr(spec, "_entrant_name", None)
    return name if isinstance(name, str) else name_of(spec)


def named_specs(entrants: Any, against: Any) -> dict[str, Any]:
    """By name, with the opponent last. A name that comes again gets a number."""
    if isinstance(entrants, str) or not isinstance(entrants, Iterable):
        raise InputError(f"entrants must be a list or a dict of players, not {shown(entrants)}")
    given = entrants.items() if isinstance(entrants, Mapping) else ((None, e) for e in entrants)
    specs: dict[str, Any] = {}

    def add(name: Any, spec: Any) -> None:
        if len(specs) == MAX_ENTRANTS:
            raise InputError(f"a run has at most {MAX_ENTRANTS} entrants")
        if name is None:
            name = default_name(spec)
        elif isinstance(name, Integral):  # such as the steps of a run's checkpoints
            name = str(name)
        names = (checked_name(name), *(f"{name} #{n}" for n in range(2, MAX_ENTRANTS + 2)))
        specs[next(free for free in names if free not in specs)] = spec

    for name, spec in given:
        add(name, spec)
    if against is not None:
        add(None, against)
    if len(specs) < 2:
        raise InputError("a run needs two entrants, or one and an opponent to play against")
    return specs


def _describe(name: str, spec: Any, player: Player, rules: Rules) -> Entrant:
    text = None if spec is player else os.fsdecode(spec)
    settings = settings_of(spec, player)
    if version := prompt_version_of(player):  # A mixture has no such argument.
        settings["prompt_version"] = version
    return Entrant(name, text, class_of(player), settings, weights_of(player, rules))


def _players_of(name: str, spec: Any) -> dict[str, Any]:
    """By name, the players of a method, or else the one player."""
    if not isinstance(spec, Method):
        return {name: spec}
    players = spec.players_by_seed()
    if len(players) < 2:
        raise InputError(
            f"{name} needs two seeds or more to show how they differ, and has {len(players)}; "
            "train more, or enter the one run as a single player"
        )
    return {checked_name(f"{name}/seed-{seed}"): player for seed, player in players.items()}


class Entered(NamedTuple):
    """The roster has each entrant's players in turn."""

    entrants: tuple[Entrant, ...]
    roster: Roster
    files: list[dict[str, str]]  # by player, the hashes of the files that it names


def enter(specs: dict[str, Any], rules: Rules, seed: int) -> Entered:
    """Make the players of these entrants, and describe them."""
    teams = {name: _players_of(name, spec) for name, spec in specs.items()}
    all_specs = [spec for team in teams.values() for spec in team.values()]
    roster = Roster(all_specs, rules, seed)
    entrants, made = [], iter(roster.players)
    for name, team in teams.items():
        players = tuple(_describe(own, spec, next(made), rules) for own, spec in team.items())
        if len(players) == 1:
            entrants.append(players[0])
        else:
            entrants.append(Entrant(name, None, class_of(specs[name]), {}, None, players))
    return Entered(tuple(entrants), roster, list(map(files_of, all_specs, roster.players)))
