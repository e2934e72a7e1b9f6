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


def aligned_zeros(length: int, dtype: Any) -> Array:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    size = length * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.__array_interface__["data"][0] % 64
    return raw[start : start + size].view(dtype)
