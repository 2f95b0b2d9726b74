"""Names for the types of arrays."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.int8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
