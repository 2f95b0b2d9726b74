"""What all environments share: their rules, and the settings that can be assigned later."""

import difflib
import inspect
import warnings
from typing import Any, ClassVar

from fool_env.drawing.pictures import to_rgb
from fool_env.drawing.screens import Screen, open_screen
from fool_env.envs.starts import ListedStarts, Starts, checked_start, checked_starts
from fool_env.errors import InputError, shown, suggestion
from fool_env.game import Game, View
from fool_env.players.protocol import is_ours
from fool_env.rules import FIELDS, Rules

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2

_FIXED = frozenset(
    {
        *FIELDS,
        "autoreset",
        "autoreset_mode",
        "dtype",
        "mask_in_observation",
        "max_episode_steps",
        "memory",
        "num_envs",
        "reuse_buffers",
        "rules",
        "seat",
        "size",
        "skip_forced",
        "strict",
        "threads",
    }
)
_CHANGEABLE = frozenset({"max_cycles", "opponents", "render_mode"})


class NotAssignable(InputError, AttributeError):
    """Also an `AttributeError`, which is what a read-only property raises."""


class CheckedAttributes:
    """The attributes that may be assigned are those that the class defines or annotates.

    A user's subclass is not checked, since it may give any name a meaning.
    """

    _assignable: ClassVar[frozenset[str]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        annotated = {name for kind in cls.__mro__ for name in inspect.get_annotations(kind)}
        cls._assignable = frozenset({*dir(cls), *annotated} - _FIXED - {"np_random"})

    def __setattr__(self, name: str, value: Any) -> None:
        if name[0] != "_" and name not in self._assignable and is_ours(self):
            if name in _FIXED and hasattr(self, name) and getattr(self, name) == value:
                return
            self._check_assignment(name)
        object.__setattr__(self, name, value)

    def _check_assignment(self, name: str) -> None:
        """Raise if `name` is meant as a setting. Anything else may be a user's own note."""
        if name in _FIXED:
            raise NotAssignable(f"{name} cannot be changed once an environment is made")
        if name in _CHANGEABLE:
            raise NotAssignable(f"{type(self).__name__} has no setting {name!r}")
        if near := difflib.get_close_matches(name, _CHANGEABLE & self._assignable, 1, 0.85):
            raise NotAssignable(f"there is no setting {name!r}; did you mean {near[0]!r}?")
        if name == "np_random":
            warnings.warn("np_random has no effect on play: give reset a seed", stacklevel=3)
        elif name not in vars(self):
            warnings.warn(f"{name!r} is not a setting, and has no effect on play", stacklevel=3)


class Environment(CheckedAttributes):
    """Games under one set of rules, whose `starts` can be changed at any time."""

    _rules: Rules
    _starts: Starts | None

    @property
    def rules(self) -> Rules:
        """The rules of every game."""
        return self._rules

    @property
    def starts(self) -> Any:
        """Where games start, as it was given. A new value counts from the next game on."""
        return None if self._starts is None else self._starts.given

    @starts.setter
    def starts(self, starts: Any) -> None:
        self._starts = checked_starts(starts, self._rules)

    def _starts_of_reset(self, options: dict[str, Any]) -> Starts | None:
        """The options of a reset come before `starts`, for that reset alone."""
        if "position" not in options:
            return Starts(self._rules, **options) if options else self._starts
        position = options["position"]
        game = checked_start(position, self._rules, "the option position")
        return ListedStarts(self._rules, position, [game])


class RenderedEnvironment(Environment):
    """One whose `render_mode` can be changed too."""

    _render_modes = RENDER_MODES
    _render_mode: str | None = None
    _screen: Screen | None = None

    @property
    def render_mode(self) -> str | None:
        """ "ansi", "rgb_array", "human" or None. It can be assigned at any time."""
        return self._render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        if mode is not None and mode not in self._render_modes:
            hint = suggestion(mode, self._render_modes)
            raise InputError(f"render_mode cannot be {shown(mode)}; {hint}")
        self._close_screen()
        self._render_mode = mode

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_screen": None}  # A window cannot be copied.

    def _render(self, table: Game | View) -> Any:
        if self._render_mode == "rgb_array":
            return to_rgb(table)
        if self._render_mode == "human":
            self._screen = self._screen or open_screen(1 / RENDER_FPS)
            self._screen.show(table)
        return str(table) if self._render_mode == "ansi" else None

    def _close_screen(self) -> None:
        if self._screen:
            self._screen.close()
        self._screen = None
