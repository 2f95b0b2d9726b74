"""How kernels are compiled and cached. The use of Numba's cache internals stays in this file."""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache

F = TypeVar("F", bound=Callable[..., Any])

_IMPORT = re.compile(rb"^from ([\w.]+) import", re.MULTILINE)


@cache
def _read(module: str) -> tuple[bytes, frozenset[str]]:
    """A module's source, and the loaded modules that it takes names from."""
    path = getattr(sys.modules.get(module), "__file__", None)
    source = Path(path).read_bytes() if path else b""
    return source, frozenset(name.decode() for name in _IMPORT.findall(source))


@cache
def _fingerprint(module: str) -> str:
    """Hash a module together with all that it imports from its own package and from ours.

    Numba looks only at a kernel's own file, so an edited callee would live on in cached callers.
    Kernels and constants must therefore be imported as `from package.module import name`.
    """
    packages = {"fool_env", module.partition(".")[0]}
    found, queue = {module}, [module]
    while queue:
        imported = {name for name in _read(queue.pop())[1] if name.partition(".")[0] in packages}
        queue += imported - found
        found |= imported
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())
    for name in sorted(found):
        digest.update(_read(name)[0])
    return digest.hexdigest()


class _Store(CompileResultCacheImpl):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.locator.get_source_stamp = lambda: _fingerprint(function.__module__)


class _Cache(FunctionCache):
    _impl_class = _Store

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first load its whole compiler, which doubles the start-up time. Kernels
        # allocate nothing, so they need none of it.
        with suppress(OSError):
            try:
                if compiled := self._load_overload(sig, target_context):
                    return compiled
            except (EOFError, UnpicklingError):  # Cut off, as by a power failure.
                self.flush()
        _announce_compilation("for this machine, once")
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        # A full disk costs only a compilation next time.
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(sig, data)


class _NoCache(NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _announce_compilation("(set NUMBA_CACHE_DIR to a writable folder to keep them)")


@cache
def _announce_compilation(detail: str) -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print(f"round-fool: compiling kernels {detail}...", file=sys.stderr)


def _compile(function: F, **options: Any) -> F:
    # Without the runtime (_nrt) there is no reference counting, and no allocation.
    dispatcher = numba.njit(
        nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False, **options
    )(function)
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:  # No writable folder anywhere: compile in every process.
        dispatcher._cache = _NoCache()
    return dispatcher


def kernel(function: F) -> F:
    """Compile on first use, release the GIL, and cache on disk."""
    return _compile(function)


def inline(function: F) -> F:
    """A small kernel that is merged into its callers."""
    return _compile(function, forceinline=True)


def macro(function: F) -> F:
    """An expression that is pasted into its callers. Only so can a kernel return an array."""
    return numba.njit(inline="always")(function)


def float_kernel(function: F) -> F:
    """A kernel whose sums may be reordered, so that they use vector instructions."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})
