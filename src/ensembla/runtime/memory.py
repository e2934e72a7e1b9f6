"""Room for the worst case, paid for only as far as it is written."""

import mmap
from math import prod
from typing import Any

import numpy as np

# From this size on, NumPy asks for huge pages: the first byte written would cost 2 MB.
_HUGE_PAGES_FROM = 1 << 22


def mostly_unused(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Return an unfilled array of which probably only the start will be used."""
    size = prod(shape) * np.dtype(dtype).itemsize
    if size < _HUGE_PAGES_FROM:
        return np.empty(shape, dtype)
    try:
        pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    except OSError:
        raise MemoryError(f"Unable to reserve {size / 1e9:,.0f} GB for shape {shape}.") from None
    return np.frombuffer(pages, dtype).reshape(shape)
