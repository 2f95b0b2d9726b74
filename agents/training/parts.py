"""The players, network, reward and starts of a run, made from names or given as objects."""

import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from itertools import count
from typing import Any

from agents.arena.entrants import checked_name
from agents.network.card_scorer import CardScorer, ComparingScorer
from agents.network.mlp import Mlp
from agents.network.model import Architecture, architecture_from, load_model
from agents.network.modules import Blueprint, Custom
from agents.network.tensors import Tensors, tensor_bytes
from agents.players.identity import identify
from agents.training.checkpoint import RunState
from agents.training.curriculum import Curriculum
from agents.training.settings import SELF
from fool_env.errors import InputError, shown, suggestion
from fool_env.players.names import UnknownPlayer, find_in_source, parse_settings, seated_player
from fool_env.players.protocol import Player
from fool_env.players.roster import Roster

BASELINES = ("random", "greedy", "heuristic")
_SCHEDULES = ("learning_rate", "entropy")
BUILT_IN = {"card-scorer": CardScorer.name, "card-scorer-2": ComparingScorer.name, "mlp": Mlp.name}


@dataclass
class Objects:
    """What a caller gave as objects. Settings hold only their names."""

    players: dict[str, Any] = field(default_factory=dict)
    network: Any = None
    reward: Any = None
    starts: Any = None
    loss: Any = None
    learning_rate: Any = None
    entropy: Any = None

    def named(self, given: dict[str, Any]) -> dict[str, Any]:
        """The same settings with a name in place of each object, which is kept here."""
        named = dict(given)
        for key in given.keys() & {"opponents", "against"}:
            named[key] = self._player_names(given[key])
        for key in given.keys() & {"init", "starts"}:
            if isinstance(given[key], os.PathLike):
                named[key] = os.fsdecode(given[key])
        for key in given.keys() & {"network", "reward", "starts", "loss", *_SCHEDULES}:
            if callable(given[key]) if key in _SCHEDULES else not isinstance(named[key], str):
                setattr(self, key, given[key])
                named[key] = _name_of(given[key])
        if "device" in given:
            named["device"] = str(given["device"])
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
        name = name or (os.fsdecode(spec) if isinstance(spec, os.PathLike) else _name_of(spec))
        for number in count(1):
            free = name if number == 1 else f"{name} #{number}"
            if free not in (*BASELINES, SELF) and self.players.setdefault(free, spec) is spec:
                return free
        raise AssertionError


def _name_of(thing: Any) -> str:
    thing = thing.func if isinstance(thing, partial) else thing
    name = getattr(thing, "name", None) or getattr(thing, "__name__", None)
    return name if isinstance(name, str) else type(thing).__name__


def is_built_in(network: str) -> bool:
    return network.partition(":")[0] in (*BUILT_IN, *BUILT_IN.values())


def _player(spec: Any, seed: int) -> Player:
    try:
        return seated_player(spec, seed)
    except UnknownPlayer:
        if get_close_matches(spec, [SELF]):
            raise InputError(f"unknown player {spec!r}; did you mean {SELF!r}?") from None
        raise


def _function(key: str, spec: Any) -> Callable[..., Any] | None:
    if isinstance(spec, str) and (found := find_in_source(spec)):
        spec, settings = found
        if settings and callable(spec):
            spec = partial(spec, **settings)
    if spec is not None and not callable(spec):
        raise InputError(f"{key} must be a function, or file.py:function, not {shown(spec)}")
    return spec


def _falling(first: float, progress: float) -> float:
    return first * (1 - progress)


def _schedule(key: str, spec: Any) -> Any:
    return partial(_falling, spec) if isinstance(spec, float) else _function(key, spec)


def _network(spec: Any, earlier: Architecture | None) -> tuple[Architecture, Blueprint | None]:
    """Without a name, the network is that of the checkpoint or the first model, or else ours."""
    if spec is None:
        if isinstance(earlier, Custom):
            raise InputError(
                f"the network is of the class {shown(earlier.module)}, which runs only if you name "
                "it: give --network FILE.py:CLASS, or network=CLASS"
            )
        return earlier or CardScorer(), None
    if isinstance(spec, str) and is_built_in(spec):
        name, _, sizes = spec.partition(":")
        return architecture_from(BUILT_IN.get(name, name), parse_settings(sizes)), None
    if isinstance(spec, str) and ":" not in spec:
        hint = suggestion(spec, BUILT_IN)
        raise InputError(f"unknown network {shown(spec)}; {hint} (or name yours as file.py:Class)")
    blueprint = Blueprint(spec)
    if isinstance(earlier, Custom):
        blueprint.adopt(earlier)
    return blueprint.architecture, blueprint


def weights_digest(tensors: Tensors) -> str:
    return hashlib.sha256(tensor_bytes(tensors)).hexdigest()


class Parts:
    """Making them runs whatever code the settings name. `like` is a sibling run's network."""

    def __init__(self, state: RunState, objects: Objects, like: Architecture | None = None) -> None:
        rules, settings = state.rules, state.settings
        if SELF in settings.against:
            raise InputError(f"against cannot be {SELF!r}: a player is always level with itself")
        self._rules = rules
        self._specs = {
            name: objects.players.get(name, name)
            for name in (*BASELINES, *settings.opponents, *settings.against)
            if name != SELF
        }
        self.players = {name: _player(spec, settings.seed) for name, spec in self._specs.items()}
        Roster(list(self.players.values()), rules)  # Each may refuse the rules.
        self.opponents = [(name, self.players[name]) for name in settings.opponents if name != SELF]
        self.reward = _function("reward", objects.reward or settings.reward)
        self.loss = _function("loss", objects.loss or settings.loss)
        self.learning_rate: Callable[[float], float] = _schedule(
            "learning_rate", objects.learning_rate or settings.learning_rate
        )
        self.entropy: Callable[[float], float] = _schedule(
            "entropy", objects.entropy or settings.entropy
        )
        self.memory = settings.memory
        self.workers = 1  # The cores for this one run.
        self.starts = Curriculum(
            settings.starts if objects.starts is None else objects.starts, rules
        )

        init = load_model(settings.init) if settings.init and not state.architecture else None
        self.initial_weights = init.tensors if init else {}
        earlier = like or (init.architecture if init else state.architecture)
        network = objects.network if objects.network is not None else settings.network
        self.architecture, self.blueprint = _network(network, earlier)
        if init and not self.blueprint and init.architecture != self.architecture:
            raise InputError(f"{settings.init} is a {init.architecture}, not a {self.architecture}")

    def fingerprints(self) -> dict[str, Any]:
        """Of all that shapes the learning, by content. Take them before the players play."""
        rules = self._rules
        opponents = [identify(self._specs[name], one, rules) for name, one in self.opponents]
        found = {
            "opponents": opponents,
            "reward": None if self.reward is None else _name_of(self.reward),
            "starts": self.starts.fingerprint(),
            "network": self.blueprint.name if self.blueprint else None,
        }
        return found | (
            {"init": weights_digest(self.initial_weights)} if self.initial_weights else {}
        )
