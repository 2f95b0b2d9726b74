"""Names for the types of arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.int8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Tensors = dict[str, NDArray[Any]]
"""A network's weights, by the names that PyTorch gives them."""
