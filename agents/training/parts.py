"""What a run is made of: its players, network, functions and starts, by name or as objects."""

import os
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Self

from agents.arena.entrants import checked_name
from agents.network.blueprint import CARD_NET, Blueprint, Custom, blamed_on, stored_blueprint
from agents.network.card_scorer import CardScorer, ComparingScorer
from agents.network.mlp import Mlp
from agents.network.model import (
    CARD_FILE,
    Architecture,
    Model,
    architecture_from,
    load_model,
)
from agents.players.identity import difference, identify
from agents.players.ppo import FOLDER, network_name
from agents.training.checkpoint import RunState
from agents.training.settings import SELF
from fool_env.envs.batch import Batch
from fool_env.envs.starts import ListedStarts, checked_start, checked_starts
from fool_env.errors import InputError, real_number, shown, suggestion
from fool_env.files import read_text
from fool_env.game import Game
from fool_env.players.names import (
    UnknownPlayer,
    find_in_source,
    name_of,
    parse_settings,
    seated_player,
)
from fool_env.players.protocol import Player, is_ours
from fool_env.players.roster import Entry
from fool_env.rules import Rules

SCHEDULES = ("learning_rate", "entropy")
FUNCTIONS = ("loss", "reward", "starts", *SCHEDULES)
"""The settings that may name a function of the user's."""

_BASELINES = ("random", "greedy", "heuristic")
_COMPILED = {"card-scorer": CardScorer.name, "card-scorer-2": ComparingScorer.name, "mlp": Mlp.name}
_MAX_STARTS_BYTES = 20_000_000


@dataclass
class Objects:
    """What a caller gave as objects: the players by name, and the others by their setting."""

    players: dict[str, Any] = field(default_factory=dict)
    others: dict[str, Any] = field(default_factory=dict)

    def named(self, given: dict[str, Any]) -> dict[str, Any]:
        """The same settings with a name in place of each object, which is kept here."""
        named = dict(given)
        for key, value in given.items():
            if key in ("opponents", "against"):
                named[key] = self._player_names(value)
            elif key in ("init", "starts") and isinstance(value, os.PathLike):
                named[key] = os.fsdecode(value)
            elif key == "device":
                named[key] = str(value)
            elif key in SCHEDULES and not callable(value):
                continue
            elif key in ("network", *FUNCTIONS) and not isinstance(value, str):
                self.others[key], named[key] = value, name_of(value)
        return named

    def _player_names(self, given: Any) -> list[str]:
        if isinstance(given, Mapping):
            return [self._name(spec, checked_name(name)) for name, spec in given.items()]
        return [
            self._name(spec) for spec in (given if isinstance(given, list | tuple) else [given])
        ]

    def _name(self, spec: Any, name: str | None = None) -> str:
        if isinstance(spec, str) and name in (None, spec):
            return spec
        name = name or name_of(spec)
        for number in count(1):
            free = name if number == 1 else f"{name} #{number}"
            if free not in (*_BASELINES, SELF) and self.players.setdefault(free, spec) is spec:
                break
        return free


def _player(spec: Any, seed: int) -> Player:
    try:
        return seated_player(spec, seed)
    except UnknownPlayer:
        if get_close_matches(spec, [SELF]):
            raise InputError(f"unknown player {spec!r}; did you mean {SELF!r}?") from None
        raise


def _from_source(spec: Any) -> Any:
    """What `file.py:name:key=value` names. Anything else stays as it is."""
    if not (isinstance(spec, str) and (found := find_in_source(spec))):
        return spec
    thing, settings = found
    if settings and not callable(thing):
        raise InputError(f"{shown(spec)} is not a function, and takes no settings")
    return partial(thing, **settings) if settings else thing


def checked_function(key: str, spec: Any) -> Any:
    function = _from_source(spec)
    if function is not None and not callable(function):
        raise InputError(f"{key} must be a function, or file.py:function, not {shown(function)}")
    return function


class Schedule:
    """A function of the progress, from 0 to 1. A number falls linearly to zero."""

    def __init__(self, key: str, spec: Any) -> None:
        self._key = key
        self.given = spec if isinstance(spec, float) else checked_function(key, spec)
        with blamed_on(key, "at the progress 0"):
            self(0.0)

    def __call__(self, progress: float) -> float:
        if isinstance(self.given, float):
            return self.given * (1 - progress)
        return real_number(f"{self._key}({progress:.3g})", self.given(progress), low=0)


def is_file_of_positions(name: str) -> bool:
    """Such a name never runs code."""
    return os.path.isfile(name)  # noqa: PTH113 (Path.is_file raises on a name that is too long)


def _read_positions(path: str, rules: Rules) -> list[Game]:
    if path.endswith(".py"):
        raise InputError(f"name the function or the list in {path}, as in {path}:starts")
    lines = read_text(path, _MAX_STARTS_BYTES).split("\n")
    games = [
        checked_start(position, rules, f"{path}: line {number}")
        for number, line in enumerate(lines, 1)
        if (position := line.partition("#")[0].strip())
    ]
    if not games:
        raise InputError(f"{path} holds no position")
    return games


def _starts(spec: Any, rules: Rules) -> Any:
    """A list of games, a function, or None."""
    if isinstance(spec, str) and not is_file_of_positions(spec):
        spec = _from_source(spec)
    if isinstance(spec, str) and (is_file_of_positions(spec) or "trump=" not in spec):
        spec = _read_positions(spec, rules)
    if (starts := checked_starts(spec, rules)) is not None:
        # This refuses starts that leave nothing to choose, before any file is replaced.
        with blamed_on("starts", "to give a position"):
            Batch(rules, 1, seed=0, skip_forced=True, starts=spec).reset()
    return starts.games if isinstance(starts, ListedStarts) else spec


def is_built_in(network: str) -> bool:
    return network.partition(":")[0] in (*_COMPILED, *_COMPILED.values(), CARD_NET)


def network_label(architecture: Architecture) -> str:
    """For a table: a built-in network's name or a class's, with any settings of its own."""
    if isinstance(architecture, Custom):
        return str(architecture).replace("()", "")
    name = next(name for name, stored in _COMPILED.items() if stored == architecture.name)
    usual = vars(type(architecture)())
    sizes = [f"{key}={size}" for key, size in vars(architecture).items() if size != usual[key]]
    return f"{name}({', '.join(sizes)})" if sizes else name


def _compiled_network(spec: str, memory: bool) -> Architecture:
    name, _, sizes = spec.partition(":")
    architecture = architecture_from(_COMPILED.get(name, name), parse_settings(sizes))
    if isinstance(architecture, Mlp) and not memory:
        return replace(architecture, memory=False)
    return architecture


def compiled_twin(network: Any) -> CardScorer | Mlp | None:
    """The architecture of a module that `Run.module` gave for a built-in network."""
    found = getattr(network, "architecture", None) if is_ours(network) else None
    return found if isinstance(found, CardScorer | Mlp) else None


def _network(
    spec: Any, earlier: Architecture | None, memory: bool
) -> tuple[Architecture, Blueprint | None]:
    """Without a `spec`, the network is the `earlier` one, or else the card scorer."""
    if spec is None and not isinstance(earlier, Custom):
        return earlier or CardScorer(), None
    if twin := compiled_twin(spec):
        return twin, None
    if isinstance(spec, str) and spec.partition(":")[0] != CARD_NET:
        if is_built_in(spec):
            return _compiled_network(spec, memory), None
        if ":" not in spec:
            hint = suggestion(spec, [*_COMPILED, CARD_NET])
            raise InputError(
                f"unknown network {shown(spec)}; {hint} (or name yours as file.py:Class)"
            )
    if isinstance(earlier, Custom):
        remedy = "give --network FILE.py:CLASS, or network=CLASS"
        blueprint = stored_blueprint(earlier, spec, remedy, memory)
    else:
        blueprint = Blueprint(spec, memory)
    return blueprint.architecture, blueprint


def load_init(init: str, rules: Rules) -> Model:
    """The saved model at this path, or else the network of the player `ppo`."""
    if init == "ppo" and not Path(init, CARD_FILE).exists():
        return load_model(FOLDER / network_name(rules))
    if init == "master" and not Path(init).exists():
        raise InputError("master has no policy network to start from: give ppo as init")
    return load_model(init)


class Parts:
    """Making them runs whatever code the settings name. The seeds of a training share them.

    `like` is the network of another seed, for a run that has not begun.
    """

    def __init__(self, state: RunState, objects: Objects, like: Architecture | None = None) -> None:
        rules, settings = state.rules, state.settings
        given = vars(settings) | objects.others
        if SELF in settings.against:
            raise InputError(f"against cannot be {SELF!r}: a player is always level with itself")
        self.workers = 1  # The cores for this one run.
        self.rules, self._opponents = rules, [name for name in settings.opponents if name != SELF]
        self._specs = {
            name: objects.players.get(name, name)
            for name in (*_BASELINES, *self._opponents, *settings.against)
        }
        self._make_players(settings.seed)

        self.loss = checked_function("loss", given["loss"])
        self.reward = checked_function("reward", given["reward"])
        self.learning_rate = Schedule("learning_rate", given["learning_rate"])
        self.entropy = Schedule("entropy", given["entropy"])
        self.starts = _starts(given["starts"], rules)

        init = load_init(settings.init, rules) if settings.init and not state.architecture else None
        self.init, self.initial_weights = init, init.tensors if init else {}
        if compiled_twin(given["network"]) and not init:
            from agents.network.pytorch import tensors_of

            self.initial_weights = tensors_of(given["network"])
        earlier = like or (init.architecture if init else state.architecture)
        self.architecture, self.blueprint = _network(given["network"], earlier, settings.memory)
        self.memory = self.blueprint.memory if self.blueprint else settings.memory
        if init and not self.blueprint and init.architecture != self.architecture:
            raise InputError(f"{settings.init} is a {init.architecture}, not a {self.architecture}")
        if not settings.memory and self.architecture.memory:
            raise InputError(
                f"memory=False does not suit this {network_label(self.architecture)}, which reads "
                "the slices of memory: train a new card-net or mlp, or a network of your own"
            )

    def _make_players(self, seed: int) -> None:
        self._seed = seed
        self._entries = {  # Each may refuse the rules.
            name: Entry(_player(spec, seed), self.rules) for name, spec in self._specs.items()
        }
        self.opponents = [(name, self.player(name)) for name in self._opponents]

    def player(self, name: str) -> Any:
        """An object that has not played; or if it cannot be copied, its name as it was given."""
        entry = self._entries[name]
        return entry.new_object() if entry.can_be_copied else self._specs[name]

    @property
    def players(self) -> dict[str, Any]:
        return {name: self.player(name) for name in self._specs}

    def for_run(self, state: RunState) -> Self:
        """With players that are made from this run's seed, as they would be in a run alone."""
        if state.settings.seed == self._seed:
            return self
        parts = copy(self)
        parts._make_players(state.settings.seed)
        for index, name in enumerate(self._opponents):
            is_loaded_again = isinstance(self._specs[name], str | os.PathLike)
            if is_loaded_again and (change := self.opponent_change(index, state)):
                raise InputError(
                    f"the opponent {name} has changed since the first seed: it had {change}"
                )
        return parts

    def _trial_player(self, name: str) -> tuple[Any, Player, Rules]:
        """Made with one seed for all runs, so that its identity is the same in all."""
        return self._specs[name], _player(self._specs[name], 0), self.rules

    def opponent_change(self, index: int, stored: RunState) -> str:
        """What the stored run's opponent had instead. Empty if this is the same player."""
        identity = stored.identities["opponents"][index]
        return difference(identity, *self._trial_player(self._opponents[index]))

    def opponent_identities(self) -> list[dict[str, Any]]:
        return [identify(*self._trial_player(name)) for name in self._opponents]


Plan = dict[Path, tuple[RunState, Parts]]
"""The runs of a training, by their folders."""
