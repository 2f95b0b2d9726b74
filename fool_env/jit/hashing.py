"""Hash all that a kernel's machine code depends on: its bytecode, its callees and its constants.

The loaded objects are hashed, not their files, which may have changed since they were imported.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from enum import Enum
from types import CodeType, FunctionType, ModuleType
from typing import Any

from llvmlite import ir
from numba import types

_LIBRARIES = frozenset({"numba", "llvmlite", "numpy", *sys.stdlib_module_names})
"""Their versions are part of a cache entry's key, so a name says enough."""


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def options_text(dispatcher: Any) -> str:
    """The same in every process, which the order of a set of words is not."""
    options = sorted(dispatcher.targetoptions.items())
    return repr([(name, sorted(v) if isinstance(v, set) else v) for name, v in options])


class _Walk:
    """Describes each function once, however many others call it."""

    def __init__(self, as_first_used: bool) -> None:
        self._as_first_used = as_first_used
        self._seen: dict[Any, str] = {}

    def function(self, function: Any) -> str:
        if function not in self._seen:
            self._seen[function] = function.__qualname__  # It may refer to itself.
            text = repr(list(self._parts(function)))
            self._seen[function] = hashlib.sha256(text.encode()).hexdigest()
        return self._seen[function]

    def _parts(self, function: FunctionType) -> Iterator[Any]:
        names: list[str] = []
        for code in _code_objects(function.__code__):
            constants = [item for item in code.co_consts if not isinstance(item, CodeType)]
            yield code.co_code, code.co_names, code.co_argcount, constants
            names += code.co_names
        scope = function.__globals__
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        for value in (*(scope[name] for name in names if name in scope), *cells):
            yield self._value(value, names)
        yield self._value(function.__defaults__, names)

    def _value(self, value: Any, names: list[str]) -> Any:
        """Of a module, the attributes count that the code names."""
        if isinstance(value, int | float | str | None):
            return value
        if isinstance(value, tuple):
            return type(value).__name__, [self._value(item, names) for item in value]
        if isinstance(value, ModuleType):
            if _is_library(value.__name__):
                return value.__name__
            members = vars(value)
            used = [name for name in dict.fromkeys(names) if name in members]
            return [self._value(members[name], [n for n in names if n != name]) for name in used]
        if hasattr(value, "py_func"):  # A kernel, or another function that Numba compiles.
            frozen = getattr(value, "frozen_fingerprint", None) if self._as_first_used else None
            return frozen or self.function(value.py_func), options_text(value)
        if hasattr(value, "_defn"):  # An intrinsic.
            return self.function(value._defn)
        if isinstance(value, FunctionType) and not _is_library(value.__module__):
            return self.function(value)
        if isinstance(value, ir.Type | types.Type):  # Their pickles change with their use.
            return str(value), getattr(value, "symbol", None)
        if type(value).__module__.startswith("numba."):  # Such as the target: see `cache.py`.
            return type(value).__name__
        if isinstance(value, type) and issubclass(value, Enum):
            return [(member.name, self._value(member.value, names)) for member in value]
        if hasattr(value, "__wrapped__") and not _is_library(value.__module__):
            return self._value(value.__wrapped__, names)
        if isinstance(value, type) and not _is_library(value.__module__):
            raise TypeError("a class is pickled by its name, which an edit does not change")
        return hashlib.sha256(pickle.dumps(value)).hexdigest()


def fingerprint(function: Callable[..., Any], as_first_used: bool = True) -> str | None:
    """None if the function uses something that cannot be hashed, and so cannot be cached."""
    try:
        return _Walk(as_first_used).function(function)
    except (pickle.PicklingError, AttributeError, TypeError, ValueError):
        return None
