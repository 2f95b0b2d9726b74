"""Large output arrays, whose memory is used again once the caller has let go of them.

Fresh memory costs a page fault for each page, and in those, threads only wait for each other. One
thread loses less, so it keeps no spare memory for bytes, but only for floats, which are larger.
"""

import math
import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_ITEMS_WORTH_RECYCLING = 1 << 20


class Recycler:
    """Makes arrays of one shape. It keeps the memory of one that is no longer in use."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike, threads: int) -> None:
        self._shape, self._dtype, self._threads = shape, dtype, threads
        self._spare: deque[NDArray[Any]] = deque(maxlen=1)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, (self._shape, self._dtype, self._threads)

    def empty(self) -> NDArray[Any]:
        size = math.prod(self._shape)
        is_cheap = self._threads == 1 and np.dtype(self._dtype).itemsize == 1
        if is_cheap or size < _ITEMS_WORTH_RECYCLING:
            return np.empty(self._shape, self._dtype)
        memory = self._spare.pop() if self._spare else np.empty(size, self._dtype)
        # Through a memoryview, every view of the result keeps `lent` alive, not `memory` alone.
        lent: NDArray[Any] = np.frombuffer(memory.data, self._dtype)
        weakref.finalize(lent, self._spare.append, memory)
        return lent.reshape(self._shape)
