"""Compiled kernels on disk. An entry is one file, which names the code that it was compiled from.

Numba's own cache has an index, which it writes before the data, and it reuses file names. After a
full disk, or with two processors in one folder, that index points at other code.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl
from numba.core.serialize import dumps

from fool_env.jit.processor import target

_SETTINGS = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE")
_DIGEST_BYTES = 32


def _toolchain() -> tuple[Any, ...]:
    versions = numba.__version__, llvmlite.__version__, np.__version__, sys.implementation.cache_tag
    return target(), versions, [getattr(numba.config, name) for name in _SETTINGS]


@cache
def _announce_compilation(detail: str) -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print(f"round-fool: compiling kernels {detail}...", file=sys.stderr)


class KernelFiles:
    """The entries of one function. A `variant` picks a file, and `source` tells if it is fresh."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @cached_property
    def folder(self) -> Path | None:
        """Where Numba would cache, or None if no such place can be written."""
        try:
            return Path(CompileResultCacheImpl(self._function).locator.get_cache_path())
        except Exception:  # Also if Numba finds its folders in another way than we expect.
            return None

    def _entry(self, folder: Path, variant: str, source: str) -> tuple[Path, bytes]:
        """The file, and the key that its checksum starts from."""
        name = f"{self._function.__module__.rpartition('.')[2]}.{self._function.__name__}"
        key = hashlib.sha256(repr((self._function.__qualname__, variant, _toolchain())).encode())
        return folder / f"{name}-{key.hexdigest()[:16]}.nbc", key.digest() + source.encode()

    def load(self, variant: str, source: str) -> Any:
        """What was saved for just this code, or None."""
        if self.folder is None:
            _announce_compilation("(set NUMBA_CACHE_DIR to a writable folder to keep them)")
            return None
        path, key = self._entry(self.folder, variant, source)
        with suppress(OSError):
            data = path.read_bytes()
            checksum, content = data[:_DIGEST_BYTES], data[_DIGEST_BYTES:]
            if checksum == hashlib.sha256(key + content).digest():
                return pickle.loads(content)
        _announce_compilation("for this machine, once")
        return None

    def save(self, variant: str, source: str, compiled: Any) -> None:
        """A full disk costs only a compilation next time."""
        if self.folder is None:
            return
        (path, key), content = self._entry(self.folder, variant, source), dumps(compiled)
        draft = path.with_suffix(f".{os.urandom(4).hex()}")
        try:
            draft.write_bytes(hashlib.sha256(key + content).digest() + content)
            draft.replace(path)
        except OSError:
            with suppress(OSError):
                draft.unlink()
