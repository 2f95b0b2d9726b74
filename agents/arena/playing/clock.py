"""A clock that kernels can read, so that each move is timed where it is made."""

import sys

import numpy as np
from numba import types

from fool_env.engine.intrinsics import scratch
from fool_env.engine.jit import inline

_TIME_UTC = 1
_timespec_get = types.ExternalFunction(  # From C11.
    "_timespec64_get" if sys.platform == "win32" else "timespec_get",
    types.int32(types.uintp, types.int32),
)


@inline
def nanoseconds() -> int:
    time = scratch(2, np.int64)
    time[0] = time[1] = 0
    _timespec_get(time.ctypes.data, _TIME_UTC)
    return time[0] * 1_000_000_000 + time[1]
