"""From a name, such as `search:seconds=1` or `bot.py:Bot`, to a player, and back to its name."""

import importlib
import inspect
import os
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from fool_env.display import Displayed, Grid, Section
from fool_env.errors import InputError, shown, suggestion
from fool_env.players.loading import add_to_path, run_file
from fool_env.players.protocol import Player, hashed_seed, is_our_module, is_ours

ENTRY_POINTS = "fool_env.players"
_MODEL = "model"
_MAX_SPEC_LENGTH = 4096
_CLASS = re.compile(r"(?P<module>.+?):(?P<name>[A-Za-z_]\w*)(?::(?P<settings>.*))?", re.DOTALL)
_SETTINGS = re.compile(r":(\s*\w+\s*=.*)", re.DOTALL)
_PATH = re.compile(r"([A-Za-z]:|[^:]*)[/\\]")  # A separator after a drive, or before any colon.


class UnknownPlayer(InputError):
    """A name is not an installed player, saved model or class."""


@cache
def _registered() -> dict[str, Any]:
    from importlib.metadata import entry_points  # Slow to import, and often not needed.

    return {point.name: point for point in entry_points(group=ENTRY_POINTS)}


def installed_name(kind: type) -> str | None:
    """The name by which this very class of players is made, such as "ppo"."""
    place = f"{kind.__module__}:{kind.__qualname__}"
    return next((name for name, point in _registered().items() if point.value == place), None)


def _setting_value(text: str) -> Any:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


def parse_settings(text: str) -> dict[str, Any]:
    settings = {}
    for item in filter(str.strip, text.split(",")):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not (key and equals and value):
            raise InputError(f"write a player's setting as name=value, not {shown(item)}")
        if key in settings:
            raise InputError(f"the setting {shown(key)} is given twice")
        settings[key] = _setting_value(value)
    return settings


def typed_settings(spec: Any) -> dict[str, Any]:
    """The settings in a name such as `bot.py:Bot:depth=2`."""
    if not isinstance(spec, str) or os.path.exists(spec):  # noqa: PTH110
        return {}
    typed = _SETTINGS.search(spec)
    return parse_settings(typed[1]) if typed else {}


def _users_class(module: str, name: str) -> Any:
    """Find `name` in a .py file, or in a module on the path or in the working folder."""
    try:
        if module.endswith(".py"):
            names = run_file(module)
        else:
            add_to_path(Path.cwd())
            names = vars(importlib.import_module(module))
    except InputError as error:
        raise InputError(f"cannot load {shown(module)}: {error}") from error
    except (Exception, SystemExit) as error:  # The user's module may raise anything, or exit.
        raise InputError(f"cannot load {shown(module)}: {type(error).__name__}: {error}") from error
    if name not in names:
        classes = [key for key, value in names.items() if isinstance(value, type)]
        raise InputError(f"{module} has no {shown(name)}; {suggestion(name, classes)}")
    return names[name]


def find_in_source(spec: str) -> tuple[Any, dict[str, Any]] | None:
    """Run the module of `module:Name` or `file.py:Name:key=value`. None for any other text."""
    if match := _CLASS.fullmatch(spec):
        return _users_class(match["module"], match["name"]), parse_settings(match["settings"] or "")
    return None


def source_file(spec: Any) -> str | None:
    """The file in a name such as `bot.py:Bot`."""
    match = _CLASS.fullmatch(spec) if isinstance(spec, str) else None
    return match["module"] if match and match["module"].endswith(".py") else None


def _installed(name: str) -> Callable[..., Any]:
    point = _registered()[name]
    try:
        return point.load()
    except InputError:
        raise
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"cannot load the player {shown(name)} from {point.value}: {error}. Is its package "
            "whole, and not hidden by another of the same name?"
        ) from error


def _find_model(path: str) -> tuple[Callable[..., Any], dict[str, Any]]:
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        raise InputError(f"there is no saved model at {path}")
    return _installed(_MODEL), {"path": path}


def _find(spec: str) -> tuple[Callable[..., Any], dict[str, Any]]:
    name, _, settings = spec.partition(":")
    registered = _registered()
    if name.strip() in registered:
        return _installed(name.strip()), parse_settings(settings)
    exists = os.path.exists(spec)  # noqa: PTH110
    if not exists and (found := find_in_source(spec)):
        return found
    if exists or _PATH.match(spec):
        return _find_model(spec)
    hint = suggestion(name, sorted(registered.keys() - {_MODEL}))
    raise UnknownPlayer(f"unknown player {shown(name)}; {hint}")


def is_harmless(spec: str) -> bool:
    """Whether this is an installed player or a saved model, and runs no code of the user's."""
    name, _, settings = spec.partition(":")
    if name.strip() in _registered():
        return "network" not in parse_settings(settings)
    return os.path.exists(spec)  # noqa: PTH110


def check_harmless(spec: str, source: object) -> None:
    """A name such as module:Class runs code, which a file from someone else must not do."""
    if not is_harmless(spec):
        raise InputError(
            f"{source} names the opponent {shown(spec)}, which is no installed player or saved "
            "model; say who plays with --opponents"
        )


def check_settings(owner: str, signature: inspect.Signature, settings: dict[str, Any]) -> None:
    known = signature.parameters
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in known.values()):
        for key in settings.keys() - known.keys():
            hint = suggestion(key, known) if known else "it has none"
            raise InputError(f"{owner} has no setting {shown(key)}; {hint}")


def _build(spec: str, factory: Any, settings: dict[str, Any], seed: int | None) -> Any:
    try:
        signature = inspect.signature(factory)
    except (TypeError, ValueError):
        raise InputError(f"{shown(spec)} is not a class of players") from None
    check_settings(f"the player {shown(spec)}", signature, settings)
    if "seed" in signature.parameters:
        settings.setdefault("seed", seed)
    try:
        signature.bind(**settings)
    except TypeError as error:
        raise InputError(f"cannot make the player {shown(spec)}: {error}") from None
    return factory(**settings)


def make_player(spec: Any, seed: int | None = None) -> Player:
    """Make a player.

    Args:
        spec: A name such as "ppo", a name with settings such as "search:seconds=1", a saved model's
            path, or a class as "bots:Mine" or "bots.py:Mine:depth=2", whose module is run. An
            object that has `act` is returned as it is.
        seed: Makes its `act` reproducible. Environments and the arena bring their own.
    """
    player = spec
    if isinstance(spec, str | os.PathLike):
        text = os.fsdecode(spec)
        if len(text) > _MAX_SPEC_LENGTH:
            raise InputError(f"a player's name has at most {_MAX_SPEC_LENGTH} characters")
        find = _find if isinstance(spec, str) else _find_model  # Path("ppo") is a folder.
        player = _build(text, *find(text), seed)
    if isinstance(player, type):
        raise InputError(f"{player.__name__} is a class; pass a player, {player.__name__}()")
    if not callable(getattr(player, "act", None)):
        what = f"a {type(spec).__name__}" if isinstance(spec, Displayed) else shown(spec)
        raise InputError(
            f"{what} is not a player: it has no method act(view). To make one, see "
            "agents.from_function, agents.from_model, fool_env.compiled.CompiledPlayer for a "
            "Numba function, and fool_env.spiel.SpielPlayer for an agent of OpenSpiel. Of "
            "several seeds, give one: runs[0].player()"
        )
    return player


def seated_player(spec: Any, seed: int | None) -> Player:
    """`make_player`, for games whose packs come from this seed."""
    # Many libraries take seeds of 32 bits only.
    player = make_player(spec, None if seed is None else hashed_seed(seed) >> 32)
    if is_ours(player) and "seed" in typed_settings(spec):
        raise InputError(
            f"the seed of the games decides this player's moves, so leave the seed out of "
            f"{shown(spec)}"
        )
    return player


def without_seed(name: str) -> str:
    """A stored name, without the seed that release 0.2 took in a shipped player's and ignored."""
    player, _, settings = name.partition(":")
    point = _registered().get(player.strip())
    if point is None or not is_our_module(point.module):
        return name
    kept = [item for item in settings.split(",") if item.partition("=")[0].strip() != "seed"]
    return f"{player}:{','.join(kept)}".removesuffix(":")


def name_of(thing: Any) -> str:
    """What a player, a class or a function is called in results, records and messages."""
    if isinstance(thing, str | os.PathLike):
        return os.fsdecode(thing)
    if isinstance(thing, partial):
        return name_of(thing.func)
    name = getattr(thing, "name", None) or getattr(thing, "__name__", None)
    return name if isinstance(name, str) else type(thing).__name__


class DisplayedPlayer(Displayed):
    """Prints as its name and settings. In a notebook, it also tells how it plays."""

    def _shown_name(self) -> str:
        return installed_name(type(self)) or name_of(self)

    def _shown_settings(self) -> dict[str, Any]:
        """The plain arguments of its constructor that it keeps, as `depth` or as `_depth`."""
        settings = {}
        for name in inspect.signature(type(self)).parameters:
            value = getattr(self, name, getattr(self, f"_{name}", None))
            if name not in ("name", "seed") and isinstance(value, str | int | float | os.PathLike):
                settings[name] = os.fspath(value) if isinstance(value, os.PathLike) else value
        return settings

    def _sections(self) -> list[Section]:
        summary = inspect.cleandoc(type(self).__doc__ or "").partition("\n\n")[0]
        heading = [f"Player {self._shown_name()}", summary.replace("`", "").replace("\n", " ")]
        rows = [[name, str(value)] for name, value in self._shown_settings().items()]
        return [heading, Grid("Settings", [["name", "value"], *rows])] if rows else [heading]

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in self._shown_settings().items())
        name = self._shown_name()
        return f"<Player {name}: {settings}>" if settings else f"<Player {name}>"
