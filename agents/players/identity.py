"""Know a player by its content, wherever its files lie.

Code, settings and weights count, but not what a player notes as it plays. Run files and checkpoints
store the result, so none of our private names may go into it.
"""

import ast
import dis
import hashlib
import inspect
import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from functools import partial
from numbers import Number
from operator import attrgetter
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from fool_env.compiled import CompiledPlayer
from fool_env.game import Game, View
from fool_env.players.linking import LinkedPolicy
from fool_env.players.names import typed_settings
from fool_env.players.roster import is_compiled
from fool_env.players.sources import is_ours, is_users_module, module_files, own_files, parsed
from fool_env.rules import FIELDS, Rules

Tokens = Iterator[str]

_PLAIN = (str, bytes, Number, np.generic, range, Enum, PurePath, type(None))
_MAX_DEPTH = 40
_LIBRARY_DEPTH = 2  # Deep enough for a fitted model's arrays, and short of a library's machinery.
_CONSTRUCTORS = ("__init__", "__post_init__")

# By class: a kind, which is stored and must never change, and the attributes whose values count.
_OUR_PLAYERS = {
    "Random": ("random", []),
    "Greedy": ("greedy", []),
    "Heuristic": ("heuristic", []),
    "MonteCarlo": ("montecarlo", []),
    "Optimal": ("optimal", []),
    "NetworkPlayer": ("network", ["_architecture.name", "_sample"]),
    "ModulePlayer": ("module", ["_module", "_sample"]),
    "Search": ("search", ["_seconds", "_simulations", "_network"]),
    "Function": ("function", ["_function", "memory"]),
    "BatchedFunction": ("batched function", ["_function", "memory"]),
    "Sb3Player": ("sb3 model", ["policy", "normalise"]),
}


def constructor_parameters(kind: type) -> dict[str, inspect.Parameter]:
    """All but the seed, which a run sets."""
    try:
        parameters = inspect.signature(kind).parameters
    except (TypeError, ValueError):
        return {}
    return {name: parameter for name, parameter in parameters.items() if name != "seed"}


def _our_settings(kind: type) -> list[str]:
    """An environment takes the fields of the rules one by one, and keeps them as one."""
    names = list(constructor_parameters(kind))
    if kind is Rules or not set(FIELDS) <= set(names):
        return names
    return [*(name for name in names if name not in FIELDS), "rules"]


def has_weights(player: Any) -> bool:
    """Whether it is compiled, and what its policy is handed is the same in every process."""
    return is_compiled(player) and getattr(player, "_has_weights", True)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    for instruction in dis.get_instructions(code):
        yield instruction
        if isinstance(instruction.argval, CodeType):
            yield from _instructions(instruction.argval)


def _names(functions: Iterable[FunctionType], *operations: str) -> list[str]:
    steps = (step for function in functions for step in _instructions(function.__code__))
    return sorted({step.argval for step in steps if step.opname in operations})


def _array(array: np.ndarray) -> str:
    return f"{array.dtype}{array.shape}{hashlib.sha256(array.tobytes()).hexdigest()}"


def _file_content(value: Any) -> Any:
    """The SHA-256 of the file that a setting names. Any other setting stays as it is."""
    if isinstance(value, str | PurePath) and os.path.isfile(value):  # noqa: PTH113 (long names)
        with suppress(OSError), Path(value).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return value


def _is_network(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.nn.Module)


class _Reader:
    """Turns a player into tokens. Of a value that is no `setting`, only code and weights count.

    `code` is the user's functions that the player has, as an earlier reader found them.
    """

    def __init__(self, player: Any, rules: Rules, code: Sequence[FunctionType] = ()) -> None:
        methods = [function for function in code if function.__name__ not in _CONSTRUCTORS]
        self._notes = {"seed", "_seed", *_names(methods, "STORE_ATTR")}
        self._read_names = set(_names(code, "LOAD_ATTR", "LOAD_METHOD"))
        steps = (step for function in code for step in _instructions(function.__code__))
        defaults = [value for function in code for value in function.__defaults__ or ()]
        literals = [step.argval for step in steps] + defaults
        # A file that the code itself names may be its log, so only the name counts.
        self._texts = {value for value in literals if isinstance(value, str)}
        self.code: list[FunctionType] = []
        self._player, self._rules = player, rules
        self._seen: dict[int, Any] = {}  # It holds the values, so that no id comes twice.
        self.files: set[Path] = set()

    def _is_users(self, module: str | None) -> bool:
        return is_users_module(module, self._player)

    def _note_source(self, names: Mapping[str, Any]) -> bool:
        """A script also starts the run, and is edited to resume it, so its text cannot count."""
        if not names.get("__file__") or names.get("__name__") in ("__main__", "__mp_main__"):
            return False
        self.files.add(Path(names["__file__"]))
        return True

    def read(self, value: Any, setting: bool, depth: int = _MAX_DEPTH) -> Tokens:
        torch = sys.modules.get("torch")
        if isinstance(value, _PLAIN):
            if setting:
                yield repr(value.item() if isinstance(value, np.generic) else value)
        elif isinstance(value, np.ndarray):
            if value.dtype.kind == "f" or (setting and not value.dtype.hasobject):
                yield _array(value)
        elif torch and isinstance(value, torch.Tensor):
            numbers = value.detach().cpu()
            yield _array((numbers.float() if numbers.dtype == torch.bfloat16 else numbers).numpy())
        elif depth <= 0:
            return
        elif isinstance(value, Mapping):
            for key, item in list(value.items()):
                label = repr(key) if isinstance(key, (*_PLAIN, tuple)) else ""
                yield from self._named(label, item, setting, depth // 2)
        elif isinstance(value, list | tuple):
            for item in value:
                yield from self.read(item, setting, depth // 2)
        elif isinstance(value, set | frozenset):
            yield from sorted("".join(self.read(item, setting, depth // 2)) for item in value)
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            yield from self._read_once(value, setting, depth - 1)

    def _named(self, name: str, value: Any, setting: bool, depth: int = _MAX_DEPTH) -> Tokens:
        try:
            tokens = list(filter(None, self.read(value, setting, depth)))
        except Exception:  # Looking at an object can run any code, and must not stop a run.
            tokens = [type(value).__name__]
        if tokens:
            yield from (name, "(", *tokens, ")")

    def _variable(self, name: str, value: Any) -> Tokens:
        """A list or a dict may be a table of constants or a cache. Capitals mark the first."""
        is_constant = name.isupper() or isinstance(value, (*_PLAIN, tuple, frozenset, np.ndarray))
        return self._named(name, value, is_constant)

    def _read_once(self, value: Any, setting: bool, depth: int) -> Tokens:
        if isinstance(value, CodeType):
            yield from (value.co_code.hex(), *value.co_names)
            yield from self.read(value.co_consts, True)
        elif isinstance(value, FunctionType):
            yield from self._function(value)
        elif isinstance(value, type):
            yield from self._class(value)
        elif isinstance(value, ModuleType):
            if self._is_users(value.__name__):
                self._note_source(vars(value))
        elif isinstance(value, MethodType):
            yield from self.read((value.__func__, value.__self__), setting)
        elif isinstance(value, partial):
            yield from self.read((value.func, value.args, value.keywords), True)
        elif isinstance(value, property):
            yield from self.read((value.fget, value.fset), False)
        elif inspect.getattr_static(value, "__wrapped__", None):  # Such as by Numba or a cache.
            yield from self.read(value.__wrapped__, setting)
        else:
            yield from self._object(value, depth)

    def _function(self, function: FunctionType) -> Tokens:
        names = function.__globals__
        if not self._is_users(names.get("__name__")):
            yield function.__qualname__
            yield from self.read(getattr(function, "__wrapped__", None), False)
            return
        self.code.append(function)
        yield from self.read(function.__code__, True)
        for default in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
            yield from self._variable("default", default)
        has_source = self._note_source(names)
        assigned = _names([function], "STORE_GLOBAL", "STORE_DEREF")
        for name in _names([function], "LOAD_GLOBAL"):
            if name in names and name not in assigned:
                if has_source:  # The text has the constants.
                    yield from self._named(name, names[name], False)
                else:
                    yield from self._variable(name, names[name])
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            if name not in assigned:
                with suppress(ValueError):  # The cell is empty.
                    yield from self._variable(name, cell.cell_contents)
        if not has_source:
            for name in _names([function], "IMPORT_NAME"):
                self.files.update(module_files(name, sys.path) if self._is_users(name) else ())

    def _class(self, kind: type) -> Tokens:
        yield kind.__name__
        if self._is_users(kind.__module__):
            methods = [member for member in vars(kind).values() if inspect.isfunction(member)]
            assigned = _names(methods, "STORE_ATTR")
            for name, member in sorted(vars(kind).items()):
                is_bookkeeping = name.startswith("__") and not inspect.isfunction(member)
                if not is_bookkeeping and name not in assigned:
                    yield from self._variable(name, member)
            yield from self.read(kind.__bases__, True)

    def _our_player(self, player: Any, base: str) -> Tokens:
        kind, names = _OUR_PLAYERS[base]
        yield kind
        yield from self.read([attrgetter(name)(player) for name in names], True)
        if has_weights(player):
            yield _array(LinkedPolicy(player, self._rules).weights)

    def _own_attributes(self, value: Any, attributes: dict[str, Any], depth: int) -> Tokens:
        """Settings are those named after a parameter, and the plain ones that no method stores."""
        parameters = constructor_parameters(type(value))
        has_keywords = any(one.kind is one.VAR_KEYWORD for one in parameters.values())
        plain = (*_PLAIN, tuple, frozenset, *([dict] if has_keywords else []))
        for name, item in sorted(attributes.items()):
            is_parameter = name.removeprefix("_") in parameters
            is_fixed = isinstance(item, plain) and name not in self._notes
            if not isinstance(item, str | PurePath) or str(item) in self._texts:
                yield from self._named(name, item, is_parameter or is_fixed, depth)
            elif is_parameter or (is_fixed and not os.path.isdir(item)):  # noqa: PTH112
                yield from self._named(name, _file_content(item), True)

    def _network(self, network: Any, depth: int) -> Tokens:
        yield from self.read(network.state_dict(), True)
        for layer in network.modules():
            yield from self.read(type(layer), True)
            if self._is_users(type(layer).__module__):
                plain = {k: v for k, v in vars(layer).items() if isinstance(v, _PLAIN)}
                own = {k: v for k, v in plain.items() if k != "training" and k[0] != "_"}
                yield from self._own_attributes(layer, own, depth)

    def _object(self, value: Any, depth: int) -> Tokens:
        kind, attributes = type(value), attributes_of(value)
        bases = [base.__name__ for base in kind.__mro__ if base.__name__ in _OUR_PLAYERS]
        if is_ours(value) and bases and hasattr(value, "act"):
            yield from self._our_player(value, bases[0])
        elif isinstance(value, CompiledPlayer) and is_compiled(value):
            linked = LinkedPolicy(value, self._rules)
            yield from self.read((linked.function, linked.weights), True)
        elif _is_network(value):
            yield from self._network(value, depth)
        elif _is_network(attributes.get("policy")) and "rollout_buffer" in attributes:
            yield from self.read(value.policy, True)  # An SB3 model's buffers are not its play.
        elif isinstance(value, Game | View):
            return
        elif isinstance(value, Namespace | SimpleNamespace):  # It may hold the run's flags too.
            for name in sorted((attributes.keys() & self._read_names) - self._notes):
                yield from self._named(name, attributes[name], True, depth)
        elif is_ours(value):
            for name in _our_settings(kind):
                yield from self.read(attributes.get(name, attributes.get(f"_{name}")), True, depth)
        elif self._is_users(kind.__module__):
            yield from self.read(kind, True)
            yield from self._own_attributes(value, attributes, depth)
        else:
            for name, item in sorted(attributes.items()):
                if not callable(item) or _is_network(item):
                    yield from self._named(name, item, False, min(depth, _LIBRARY_DEPTH))


def attributes_of(value: Any) -> dict[str, Any]:
    """Those in slots too."""
    state: Any = object.__getstate__(value) if hasattr(value, "__slots__") else None
    slots = state[1] if isinstance(state, tuple) else {}
    return {**getattr(value, "__dict__", {}), **slots}


def fingerprint(player: Any, rules: Rules, spec: Any = None) -> str:
    """A SHA-256 of what decides this player's moves. `spec` is the name that it was made from.

    Take it before the player plays. A user's code counts as this release of Python compiles it.
    """
    scout = _Reader(player, rules)
    list(scout.read(player, True))
    reader = _Reader(player, rules, scout.code)
    tokens = list(reader.read(player, True))
    if not is_ours(player):  # It may not keep its settings.
        tokens += sorted(f"{k}={_file_content(v)!r}" for k, v in typed_settings(spec).items())
    files = {found for file in reader.files for found in own_files(file)}
    tokens += sorted(ast.unparse(parsed(file)) for file in files)  # Without comments or layout.
    return hashlib.sha256(repr(tokens).encode()).hexdigest()
