"""A user's own PyTorch module. A card only describes it: the user must name the class to run it."""

import inspect
import math
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from fool_env.errors import InputError, shown
from fool_env.players import check_settings, find_in_source
from fool_env.rules import Rules


@dataclass(frozen=True)
class Custom:
    """The name of the class, and those of its arguments that are plain data."""

    name = "torch-module"
    module: str
    settings: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not (isinstance(self.module, str) and isinstance(self.settings, dict)):
            raise InputError("the description of the module is malformed")


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, str | int | None)


@contextmanager
def blamed_on(name: str, step: str) -> Iterator[None]:
    """Turn whatever the user's code raises into one message."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if "site-packages" not in frame.filename] or frames
        place = f"{theirs[-1].filename}, line {theirs[-1].lineno}"
        cause = " ".join(str(error).split())
        raise InputError(
            f"{name} failed {step}: {type(error).__name__}: {cause} ({place})"
        ) from error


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
        self._network = network
        self.code = type(network) if self._is_built else network
        self.name: str = getattr(self.code, "__name__", type(network).__name__)

    def adopt(self, stored: Custom) -> None:
        """Take the arguments that a model was trained with, where none are given."""
        if not self._is_built and stored.module == self.name:
            self.settings = stored.settings | self.settings

    @property
    def architecture(self) -> Custom:
        plain = {key: value for key, value in self.settings.items() if _is_plain(value)}
        return Custom(self.name, plain)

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
