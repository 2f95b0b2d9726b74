"""The `starts` of a run: from a file of positions, from the user's code, or as they were given."""

import hashlib
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from agents.network.modules import blamed_on
from fool_env.envs.starts import ListedStarts, checked_start, checked_starts
from fool_env.errors import InputError, shown
from fool_env.files import read_text
from fool_env.game import Game
from fool_env.players.names import find_in_source
from fool_env.rules import Rules

_MAX_BYTES = 20_000_000


def is_file_of_positions(name: str) -> bool:
    """Such a name never runs code."""
    return os.path.isfile(name)  # noqa: PTH113 (Path.is_file raises on a name that is too long)


def _read_positions(path: str, rules: Rules) -> list[Game]:
    if path.endswith(".py"):
        raise InputError(f"name the function or the list in {path}, as in {path}:starts")
    text = read_text(path, _MAX_BYTES)
    try:
        lines = [line.partition("#")[0].strip() for line in text.splitlines()]
        games = [
            checked_start(line, rules, f"line {number}")
            for number, line in enumerate(lines, 1)
            if line
        ]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not games:
        raise InputError(f"{path} holds no position")
    return games


def _named(name: str, rules: Rules) -> Any:
    if not is_file_of_positions(name):
        if found := find_in_source(name):
            starts, settings = found
            if settings and not callable(starts):
                raise InputError(f"{shown(name)} is no function, and takes no settings")
            return partial(starts, **settings) if settings else starts
        if "trump=" in name:
            return name
    return _read_positions(name, rules)


def _blamed(function: Callable[..., Any], rng: np.random.Generator) -> Any:
    with blamed_on("starts", "to give a position"):
        return function(rng)


def _content(game: Game | None) -> Any:
    """By public members, which stay the same between releases."""
    return game and (game.trump, game.hands, game.stock, game.view(0).observation().tobytes())


class Curriculum:
    """`for_games` is the environments' `starts`."""

    def __init__(self, given: Any, rules: Rules) -> None:
        self._rules = rules
        self._given = _named(given, rules) if isinstance(given, str) else given
        starts = checked_starts(self._given, rules)
        self.for_games: Any = None
        if isinstance(starts, ListedStarts):
            self.for_games = starts.games
        elif starts:
            self.for_games = partial(_blamed, self._given)

    def fingerprint(self) -> str | None:
        if isinstance(self.for_games, list):
            return hashlib.sha256(repr([*map(_content, self.for_games)]).encode()).hexdigest()
        return None
