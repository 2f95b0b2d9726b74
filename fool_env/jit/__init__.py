"""The decorators that make a function a kernel."""

import importlib
import warnings
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any, TypeVar

import numba

F = TypeVar("F", bound=Callable[..., Any])

TRIED_RELEASES = ((0, 62), (0, 68))
"""The first and the last release of Numba whose internals `compiler.py` is known to fit."""

# Without the runtime (_nrt) there is no reference counting, and no allocation. The last two are
# spelt out, because Numba would take them from whichever function first calls a kernel.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "forceinline": False,
    "fastmath": False,
}


@cache
def _our_compiler() -> ModuleType | None:
    first, last = TRIED_RELEASES
    try:
        if not first <= numba.version_info.short <= last:
            raise ImportError("this release has not been tried")
        return importlib.import_module("fool_env.jit.compiler")
    except (ImportError, AttributeError) as error:
        warnings.warn(
            f"round-fool compiles its kernels in every process with Numba {numba.__version__}: "
            f"{error}",
            RuntimeWarning,
            stacklevel=1,
        )
        return None


def _compile(function: F, kind: str = "Kernel", **changes: Any) -> F:
    """Numba's public compiler gives the same results as ours, but has no cache that we trust."""
    if compiler := _our_compiler():
        return getattr(compiler, kind)(function, _OPTIONS | changes)
    if numba.config.DISABLE_JIT:
        raise ImportError("round-fool's kernels cannot run as Python: unset NUMBA_DISABLE_JIT")
    return numba.njit(**_OPTIONS | changes)(function)


def kernel(function: F) -> F:
    """Compile on first use, release the GIL, and cache on disk."""
    return _compile(function)


def shared(function: F) -> F:
    """A large kernel that several others call. It is compiled once."""
    return _compile(function, "SharedKernel")


def inline(function: F) -> F:
    """A small kernel that is merged into its callers."""
    return _compile(function, forceinline=True)


def macro(function: F) -> F:
    """An expression that is pasted into its callers. Only so can a kernel return an array."""
    return _compile(function, inline="always")


def float_kernel(function: F) -> F:
    """A kernel whose sums may be reordered, so that they use vector instructions."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def prepare(function: Any, *examples: Any) -> None:
    """Compile or load a kernel for arguments like these, without running it."""
    function.compile(tuple(map(numba.typeof, examples)))
