"""How a PyTorch module is described in a model's card, and built again from that.

A card holds no code, so the user must name their class to run it. `card-net` needs no naming.
"""

import inspect
import math
import re
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from agents.network.architecture import MAX_WIDTH
from fool_env.errors import InputError, require_extra, shown, whole_number
from fool_env.players.names import check_settings, find_in_source, parse_settings
from fool_env.rules import Rules, differences

CARD_NET = "card-net"
"""What a card calls our `CardNet`. No class can have this name."""

_UNKNOWN_CLASS = "OptimizedModule"  # What older cards call any module under `torch.compile`.
_NOT_THE_USERS = (
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
    *(Path(__file__).parents[2] / package for package in ("agents", "fool_env")),
)


@dataclass(frozen=True)
class Custom:
    """The name of the class, its arguments that are plain data, and the names of the others.

    `memory` tells whether its observations have the slices of memory.
    """

    name = "torch-module"
    module: str
    settings: dict[str, Any] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)
    memory: bool = True

    def __post_init__(self) -> None:
        kinds = zip(vars(self).values(), (str, dict, list, bool), strict=True)
        if not all(isinstance(value, kind) for value, kind in kinds):
            raise InputError("the description of the module is malformed")

    @property
    def is_ours(self) -> bool:
        return self.module == CARD_NET

    @property
    def needs_no_code(self) -> bool:
        """Whether this description is enough to build the module."""
        return self.is_ours and not self.others

    def __str__(self) -> str:
        arguments = [f"{key}={_decoded(value)!r}" for key, value in self.settings.items()]
        arguments += [f"{key}=..." for key in self.others]
        return f"{self.module}({', '.join(arguments)}){'' if self.memory else ' without memory'}"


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
    """Turn whatever the user's code raises into one message, with their line that raised it."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frames = [
            f" ({frame.filename}, line {frame.lineno})"
            for frame in traceback.extract_tb(error.__traceback__)
            if not any(map(Path(frame.filename).is_relative_to, _NOT_THE_USERS))
        ]
        place = frames[-1] if frames else ""
        cause = " ".join(str(error).split())
        raise InputError(f"{name} failed {step}: {type(error).__name__}: {cause}{place}") from error


def uncompiled(module: Any) -> Any:
    """The module inside the wrapper that `torch.compile` gives."""
    return getattr(module, "_orig_mod", module)


def _card_net() -> Any:
    require_extra("train", CARD_NET, "torch")
    from agents.network.card_net import CardNet  # It loads PyTorch.

    return CardNet


def _is_card_net(code: Any) -> bool:
    return getattr(code, "__module__", "") == "agents.network.card_net" and code is _card_net()


def _card_net_settings(module: Any) -> dict[str, Any] | None:
    """The arguments that build this `CardNet` again. None if its layers have been changed."""
    import torch

    names = list(inspect.signature(type(module)).parameters)
    arguments = {name: getattr(module, name) for name in names}
    with torch.random.fork_rng([]):
        if repr(type(module)(**arguments)) != repr(module):
            return None
    return {name: arguments[name] for name in names if name not in ("rules", "memory")}


class Blueprint:
    """Builds a PyTorch module for given rules, as often as it is needed.

    Args:
        network: A class or a function of the rules, a `partial` of one, a built module,
            "file.py:Class" or "card-net". A name may have settings, as "card-net:width=64" has.
        memory: Whether its observations have the slices of memory. If they do not, a constructor
            that has the switch `memory` is told so.
    """

    def __init__(self, network: Any, memory: bool = True) -> None:
        self.settings: dict[str, Any] = {}
        if isinstance(network, str):  # Inside a player's name, a comma would end the network's.
            network = re.sub(r"(=[^:,=]+):(?=\w+=)", r"\1,", network)
        if isinstance(network, str) and network.partition(":")[0] == CARD_NET:
            network, self.settings = _card_net(), parse_settings(network.partition(":")[2])
        elif isinstance(network, str) and (found := find_in_source(network)):
            network, self.settings = found
        elif isinstance(network, partial) and not network.args:
            network, self.settings = network.func, dict(network.keywords)
        if not callable(network):
            raise InputError(
                f"network must be a torch.nn.Module class, or file.py:Class, not {shown(network)}"
            )
        self.is_built = not isinstance(network, type) and hasattr(network, "state_dict")
        self._network: Any = network
        self.code: Any = type(uncompiled(network)) if self.is_built else network
        self.name: str = getattr(self.code, "__name__", type(network).__name__)
        self.memory = memory
        if _is_card_net(self.code):
            self._describe_card_net()

    def _describe_card_net(self) -> None:
        """Its model loads by path alone, so the card must hold all of its arguments."""
        if not self.is_built:
            self.name, self.memory = CARD_NET, self.settings.pop("memory", self.memory)
            return
        module = uncompiled(self._network)
        self.memory = module.memory
        if (settings := _card_net_settings(module)) is not None:
            self.name, self.settings = CARD_NET, settings

    def adopt(self, stored: Custom) -> None:
        """Take the arguments that a model was trained with, where none are given."""
        self.memory = self.memory and stored.memory
        if stored.module == _UNKNOWN_CLASS:
            self.name = stored.module
        if self.is_built or stored.module != self.name:
            return
        self.settings = {key: _decoded(v) for key, v in stored.settings.items()} | self.settings
        if missing := [str(key) for key in stored.others if key not in list(self.settings)]:
            raise InputError(
                f"{self.name} was trained with {missing[0]}=..., which a file cannot hold: give it "
                f"again, as in functools.partial({self.name}, {missing[0]}=...)"
            )

    @property
    def has_frozen_parameters(self) -> bool:
        """Whether it is a built module, of which some parameters are not to be trained."""
        return self.is_built and not all(p.requires_grad for p in self._network.parameters())

    @property
    def others(self) -> dict[str, Any]:
        """The arguments that a card cannot hold."""
        return {key: value for key, value in self.settings.items() if not _is_plain(value)}

    @property
    def architecture(self) -> Custom:
        plain = {key: _encoded(value) for key, value in self.settings.items() if _is_plain(value)}
        return Custom(self.name, plain, sorted(self.others), self.memory)

    def _arguments(self) -> dict[str, Any]:
        signature = inspect.signature(self.code)
        check_settings(f"the network {self.name}", signature, self.settings)
        if self.name == CARD_NET:  # Someone else's card must not make us fill the memory.
            for key, value in self.settings.items():
                if type(value) is int:
                    whole_number(key, value, 0, MAX_WIDTH)
        memory = signature.parameters.get("memory")
        if memory and (memory.default is True or memory.default is memory.empty):
            return {"memory": self.memory} | self.settings
        return self.settings

    def build(self, rules: Rules) -> Any:
        from torch import nn

        if self.is_built:
            if self.name == CARD_NET and (misfit := differences(self._network.rules, rules)):
                raise InputError(f"this {self.name} was built with {misfit}")
            with blamed_on(self.name, "to be copied"):
                return deepcopy(self._network)
        with blamed_on(self.name, "to be made from the rules"):
            module = self._network(rules, **self._arguments())
        if not isinstance(module, nn.Module):
            raise InputError(f"{self.name} gives a {type(module).__name__}, not a torch.nn.Module")
        return module


def stored_blueprint(stored: Custom, network: Any, remedy: str, memory: bool = True) -> Blueprint:
    """What builds a stored module again. `remedy` tells the user how to name a class."""
    if network is None and not stored.is_ours:
        raise InputError(
            f"the network is of the class {shown(stored.module)}, which runs only if you name it: "
            f"{remedy}"
        )
    require_extra("train", f"the network {stored.module}", "torch")
    if not isinstance(network, Blueprint):
        network = Blueprint(CARD_NET if network is None else network, memory)
    network.adopt(stored)
    return network
