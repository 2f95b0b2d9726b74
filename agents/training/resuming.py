"""A resume goes on with the very same run. Players and code are known by content, not by path."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from agents.network.model import load_model
from agents.training.checkpoint import RunState
from agents.training.curriculum import is_file_of_positions
from agents.training.parts import Objects, Parts, is_built_in, weights_digest
from agents.training.settings import SELF, Settings
from fool_env.errors import InputError, shown
from fool_env.players.names import is_harmless
from fool_env.rules import differences

_MAY_CHANGE = (
    "against",
    "steps",
    "minutes",
    "evaluations",
    "evaluation_games",
    "keep_checkpoints",
    "checkpoint_seconds",
    "threads",
    "device",
)
_BY_CONTENT = ("opponents", "network", "reward", "starts", "init")


def _refusal(folder: Path, misfit: str) -> InputError:
    return InputError(f"cannot resume {folder}: it was started with {misfit}")


def to_name_again(settings: Settings) -> dict[str, Any]:
    """The settings that name the user's own code, which is never run on a file's say-so."""
    found: dict[str, Any] = {}
    for key in ("opponents", "against"):
        names = getattr(settings, key)
        if not all(name == SELF or is_harmless(name) for name in names):
            found[key] = names
    if settings.network and not is_built_in(settings.network):
        found["network"] = settings.network
    if settings.starts and not is_file_of_positions(settings.starts):
        found["starts"] = settings.starts
    return found | ({"reward": settings.reward} if settings.reward else {})


def _check_nothing_runs_unasked(folder: Path, state: RunState, given: dict[str, Any]) -> None:
    for key, names in to_name_again(state.settings).items():
        if key == "starts" and key not in given:
            raise _refusal(
                folder, f"starts={shown(names)}, which it has not stored: give --starts again"
            )
        if key not in given:
            moved = "has moved, or " if isinstance(names, tuple) else ""
            raise InputError(
                f"{folder} was started with {key}={shown(names)}, which {moved}is code of your "
                f"own that runs only if you name it: give --{key} ({key}=...) again"
            )


def _is_same_name(old: str, new: str) -> bool:
    """Or a path that has moved. An installed player's name is no path."""
    if os.path.realpath(old) == os.path.realpath(new):
        return True
    return not is_harmless(old) and os.path.exists(new)  # noqa: PTH110


def _check_opponents(folder: Path, old: RunState, new: RunState) -> None:
    """A checkpoint without fingerprints has only the names to go by."""
    before, now = old.settings.opponents, new.settings.opponents
    if [name == SELF for name in before] != [name == SELF for name in now]:
        raise _refusal(folder, f"the opponents {' '.join(before)}, not {' '.join(now)}")
    pairs = [(then, name) for then, name in zip(before, now, strict=True) if name != SELF]
    for index, (then, name) in enumerate(pairs):
        if "opponents" in old.fingerprints:
            same = old.fingerprints["opponents"][index] == new.fingerprints["opponents"][index]
        else:
            same = _is_same_name(then, name)
        if not same:
            change = (
                "whose code, settings or weights have changed" if then == name else f"not {name}"
            )
            raise _refusal(folder, f"the opponent {then}, {change}")
    renamed = dict(pairs)
    new.curve = [replace(p, opponent=renamed.get(p.opponent, p.opponent)) for p in old.curve]


def _check_code(folder: Path, old: RunState, new: RunState, parts: Parts) -> None:
    if old.architecture not in (None, parts.architecture):
        raise _refusal(folder, f"the network {old.architecture}, not {parts.architecture}")
    for key, content in (("network", "code"), ("reward", "code"), ("starts", "content")):
        then, now = getattr(old.settings, key), getattr(new.settings, key)
        if old.architecture and old.fingerprints.get(key) != new.fingerprints[key]:
            change = f"whose {content} has changed since" if then and now else f"not {now}"
            raise _refusal(folder, f"the {key} {then}, {change}")


def _check_init(folder: Path, old: RunState, init: str | None) -> None:
    if init == old.settings.init or init is None:
        return
    if old.fingerprints.get("init") != weights_digest(load_model(init).tensors):
        raise _refusal(folder, f"init={old.settings.init}, not {init}")


def resumed(
    folder: Path, old: RunState, rules: dict[str, Any], given: dict[str, Any], objects: Objects
) -> tuple[RunState, Parts]:
    """The stored run with the settings that may change, such as a new budget."""
    if misfit := differences(old.rules, replace(old.rules, **rules)):
        raise _refusal(folder, misfit)
    _check_nothing_runs_unasked(folder, old, given)
    budget: dict[str, Any] = {"minutes": None} if "steps" in given else {}
    new = replace(old, settings=replace(old.settings, **budget | given))
    fixed = [name for name in given if name not in _MAY_CHANGE + _BY_CONTENT]
    if misfit := differences(old.settings, new.settings, fixed):
        raise _refusal(folder, misfit)
    parts = Parts(new, objects)
    new.fingerprints = old.fingerprints | parts.fingerprints()
    _check_opponents(folder, old, new)
    _check_code(folder, old, new, parts)
    if old.architecture:
        _check_init(folder, old, new.settings.init)
    table = ("against", "evaluation_games", "opponents")
    if new.progress < 1 or differences(old.settings, new.settings, table):
        new.results = []
    return new, parts
