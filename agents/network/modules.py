"""A user's own PyTorch module. A card only describes it: the user must name the class to run it."""

import inspect
import math
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from fool_env.errors import InputError, shown
from fool_env.players.names import check_settings, find_in_source
from fool_env.players.sources import is_users_module
from fool_env.rules import Rules


@dataclass(frozen=True)
class Custom:
    """The name of the class, its arguments that are plain data, and the names of the others."""

    name = "torch-module"
    module: str
    settings: dict[str, Any] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        kinds = zip((self.module, self.settings, self.others), (str, dict, list), strict=True)
        if not all(isinstance(value, kind) for value, kind in kinds):
            raise InputError("the description of the module is malformed")

    def __str__(self) -> str:
        arguments = [f"{key}={_decoded(value)!r}" for key, value in self.settings.items()]
        return f"{self.module}({', '.join([*arguments, *(f'{key}=...' for key in self.others)])})"


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, str | int | None)


def _encoded(value: Any) -> Any:
    """JSON would turn a tuple into a list."""
    if isinstance(value, list | tuple):
        items = [_encoded(item) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    return value


def _decoded(value: Any) -> Any:
    if isinstance(value, dict) and isinstance(value.get("tuple"), list):
        return tuple(_decoded(value["tuple"]))
    return [_decoded(item) for item in value] if isinstance(value, list) else value


@contextmanager
def blamed_on(name: str, step: str) -> Iterator[None]:
    """Turn whatever the user's code raises into one message."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frames = [
            f" ({frame.f_code.co_filename}, line {line})"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if is_users_module(frame.f_globals.get("__name__"), None)
        ]
        place = frames[-1] if frames else ""
        cause = " ".join(str(error).split())
        raise InputError(f"{name} failed {step}: {type(error).__name__}: {cause}{place}") from error


class Blueprint:
    """From a class or a function of the rules, a `partial` of one, a module, or `file.py:Class`."""

    def __init__(self, network: Any) -> None:
        self.settings: dict[str, Any] = {}
        if isinstance(network, str) and (found := find_in_source(network)):
            network, self.settings = found
        elif isinstance(network, partial) and not network.args:
            network, self.settings = network.func, dict(network.keywords)
        if not callable(network):
            raise InputError(
                f"network must be a torch.nn.Module class, or file.py:Class, not {shown(network)}"
            )
        self._is_built = not isinstance(network, type) and hasattr(network, "state_dict")
        self._network: Any = network
        self.code: Any = type(network) if self._is_built else network
        self.name: str = getattr(self.code, "__name__", type(network).__name__)

    def adopt(self, stored: Custom) -> None:
        """Take the arguments that a model was trained with, where none are given."""
        if stored.module != self.name:
            message = f"these weights were trained in {stored.module}, and go into {self.name}"
            warnings.warn(message, stacklevel=1)
        if self._is_built or stored.module != self.name:
            return
        self.settings = {key: _decoded(v) for key, v in stored.settings.items()} | self.settings
        if missing := [str(key) for key in stored.others if key not in list(self.settings)]:
            raise InputError(
                f"{self.name} was trained with {missing[0]}=..., which a file cannot hold: give it "
                f"again, as in functools.partial({self.name}, {missing[0]}=...)"
            )

    @property
    def others(self) -> dict[str, Any]:
        """The arguments that a card cannot hold."""
        return {key: value for key, value in self.settings.items() if not _is_plain(value)}

    @property
    def content(self) -> Any:
        """For a fingerprint: all that defines the network, besides its `architecture`."""
        if self._is_built:
            return self.code, repr(self._network)
        return partial(self.code, **self.others) if self.others else self.code

    @property
    def architecture(self) -> Custom:
        plain = {key: _encoded(value) for key, value in self.settings.items() if _is_plain(value)}
        return Custom(self.name, plain, sorted(self.others))

    def build(self, rules: Rules) -> Any:
        from torch import nn

        if self._is_built:
            return deepcopy(self._network)
        with blamed_on(self.name, "to be made from the rules"):
            check_settings(f"the network {self.name}", inspect.signature(self.code), self.settings)
            module = self._network(rules, **self.settings)
        if not isinstance(module, nn.Module):
            raise InputError(f"{self.name} gives a {type(module).__name__}, not a torch.nn.Module")
        return module
