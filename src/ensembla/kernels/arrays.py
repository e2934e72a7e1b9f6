"""Short names for kernels' annotations and casts."""

from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]

# An unsigned index spares Numba's check for negative positions. Never add one to a signed
# integer: the sum would be a float.
at: Any = np.uint64
int32: Any = np.int32
int64: Any = np.int64
uint32: Any = np.uint32
float32: Any = np.float32
float64: Any = np.float64
