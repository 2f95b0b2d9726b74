"""Assigning to an environment takes effect, is refused, or gets a warning."""

import difflib
import inspect
import warnings
from typing import Any, ClassVar

from fool_env.errors import InputError
from fool_env.rules import FIELDS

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
    """The attributes that may be assigned are those that the class defines or annotates."""

    _assignable: ClassVar[frozenset[str]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        annotated = {name for kind in cls.__mro__ for name in inspect.get_annotations(kind)}
        cls._assignable = frozenset({*dir(cls), *annotated} - _FIXED - {"np_random"})

    def __setattr__(self, name: str, value: Any) -> None:
        if name[0] != "_" and name not in self._assignable and self._is_ours():
            if name in _FIXED and hasattr(self, name) and getattr(self, name) == value:
                return
            self._check_assignment(name)
        object.__setattr__(self, name, value)

    def _is_ours(self) -> bool:
        """A user's subclass may give any name a meaning."""
        return type(self).__module__.startswith(("fool_env.", "agents."))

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
            warnings.warn(f"{name!r} is no setting, and has no effect on play", stacklevel=3)
