"""The games of a vector environment, reached by name as if each were a single environment."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from fool_env.envs.checks import not_started
from fool_env.envs.opponents import pools_for
from fool_env.envs.seating import SEAT
from fool_env.errors import InputError, whole_number
from fool_env.game import game_at

_METHODS = ("action_masks", "render", "get_wrapper_attr", "has_wrapper_attr", "set_wrapper_attr")
_RENAMED = {"observation_space": "single_observation_space", "action_space": "single_action_space"}


class SubEnvs:
    """The games of `envs` at `indices`, or all. Results have an item for each."""

    def __init__(self, envs: Any, indices: Iterable[int] | None = None) -> None:
        self._envs, size = envs, envs.num_envs
        self._games: Sequence[int] = range(size)
        if indices is not None:
            self._games = [whole_number("an index", i, -size, size - 1) % size for i in indices]

    def call(self, name: str, *args: Any, **kwargs: Any) -> Any:
        """The results of a method, or the values of any other member."""
        if name in _METHODS:
            return getattr(self, name)(*args, **kwargs)
        is_value = name in ("opponents", "starts", "game")
        if not is_value and callable(getattr(self._envs, name, None)):
            raise InputError(f"the games cannot {name} one by one: call the vector's own {name}")
        if args or kwargs:
            raise InputError(f"{name} is no method of a game, and takes no arguments")
        return self.get_wrapper_attr(name)

    def action_masks(self) -> Any:
        masks = self._envs.action_masks()
        return masks if isinstance(self._games, range) else masks[self._games]

    def render(self) -> list[Any]:
        frames = self._envs.render()
        return [frames[game] for game in self._games]

    def get_wrapper_attr(self, name: str) -> list[Any]:
        return [self._member(name, game) for game in self._games]

    def _member(self, name: str, game: int) -> Any:
        envs = self._envs
        if name in _METHODS:
            return partial(_call_one, envs, game, name)
        if name == "opponents":
            return envs._lineup.given(envs._seatings[game])
        if name == "seat":
            return envs._seatings.item(game, SEAT)
        if name == "game":
            if not envs._playing:
                raise not_started()
            return game_at(envs.rules, envs._states[game])
        if name == "np_random_seed" and envs._seeds and envs._seeds[game] is not None:
            return envs._seeds[game]
        return getattr(envs, _RENAMED.get(name, name))

    def has_wrapper_attr(self, name: str) -> list[bool]:
        found = name in (*_METHODS, "opponents", "seat", "game") or hasattr(self._envs, name)
        return [found] * len(self._games)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> list[bool]:
        if not force and not any(self.has_wrapper_attr(name)):
            return [False] * len(self._games)
        self.set_each(name, [value] * len(self._games))
        return [True] * len(self._games)

    def set_each(self, name: str, values: Sequence[Any]) -> None:
        if name == "opponents":
            self._envs._change_opponents(pools_for(self._games, values, self._envs.rules))
        elif len(set(self._games)) == self._envs.num_envs and _all_equal(values):
            setattr(self._envs, _RENAMED.get(name, name), values[0])
        else:
            raise InputError(f"only opponents can differ between games; all share their {name}")


def _call_one(envs: Any, game: int, name: str, *args: Any, **kwargs: Any) -> Any:
    return SubEnvs(envs, [game]).call(name, *args, **kwargs)[0]


def _all_equal(values: Sequence[Any]) -> bool:
    """Arrays, which compare item by item, count as equal only if they are one object."""
    return all(value is values[0] or (value == values[0]) is True for value in values)
