"""Arrays of numbers in a model file.

Byte k of every item is stored side by side, which compresses far better than item after item.
Floats that repeat, as thresholds do, are stored as positions in a table of the distinct ones.
"""

import re
from math import prod
from typing import Any

import numpy as np

from ensembla.files.models.container import Blocks, compress
from ensembla.files.models.errors import require
from ensembla.kernels.packing import tabulate
from ensembla.runtime.compile import read_only

_NUMBER_TYPES = re.compile(r"b1|[iu][1248]|f[248]|[mM]8(\[\d*[a-zA-Z]+\])?")
_FEWEST_FOR_TABLE = 256
_LARGEST_TABLE = 1 << 16


def holds_numbers(dtype: np.dtype) -> bool:
    """Test whether `pack_array` takes this type."""
    return bool(_NUMBER_TYPES.fullmatch(dtype.str[1:]))


def pack_array(array: np.ndarray) -> dict[str, Any]:
    """Describe an array, with its content as blocks."""
    packed: dict[str, Any] = {"type": array.dtype.str[1:], "shape": array.shape}
    flat = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1)
    words = flat.view(f"<u{flat.itemsize}")
    if packed["type"] == "f8" and len(flat) >= _FEWEST_FOR_TABLE:
        table, codes = _distinct(words)
        if len(table):
            packed["table"], words = pack_array(table.view("<f8")), codes
    n_planes = (int(words.max(initial=0)).bit_length() + 7) // 8
    planes = np.empty((n_planes, len(words)), np.uint8)
    for plane in range(n_planes):
        planes[plane] = words.view(np.uint8)[plane :: words.itemsize]
    return packed | {"planes": n_planes, "block": compress(planes.reshape(-1), array.nbytes)}


def unpack_array(packed: dict[str, Any], blocks: Blocks) -> np.ndarray:
    """Return the array that `pack_array` described."""
    require(_NUMBER_TYPES.fullmatch(packed["type"]), "an array has an unknown type")
    dtype, size, n_planes = np.dtype("<" + packed["type"]), size_of(packed), packed["planes"]
    blocks.spend(size * dtype.itemsize)
    require(0 <= n_planes <= dtype.itemsize, "an array's items have the wrong size")
    planes = np.frombuffer(blocks.unpack(packed["block"], n_planes * size), np.uint8)
    words = _join_planes(planes.reshape(n_planes, size))
    if "table" in packed:
        require("table" not in packed["table"], "an array's table has a table")
        table = unpack_as(packed["table"], blocks, packed["type"], (None,))
        require(int(words.max(initial=0)) < len(table), "an array points outside its table")
        return table.take(words).reshape(packed["shape"])
    require(dtype.kind != "b" or words.max(initial=0) <= 1, "a boolean is neither 0 nor 1")
    return words.astype(f"<u{dtype.itemsize}").view(dtype).reshape(packed["shape"])


def unpack_as(
    packed: dict[str, Any], blocks: Blocks, dtype: str, shape: tuple[int | None, ...]
) -> np.ndarray:
    """Unpack an array that must have this type and shape; None is any length."""
    require(packed["type"] == dtype and fits(packed["shape"], shape), "an array has a wrong shape")
    return unpack_array(packed, blocks)


def fits(shape: Any, pattern: tuple[int | None, ...]) -> bool:
    """Test a shape against a pattern in which None is any length."""
    pairs = zip(shape, pattern, strict=False)
    return len(shape) == len(pattern) and all(want in (None, got) for got, want in pairs)


def size_of(packed: dict[str, Any]) -> int:
    """Return the number of items that a described array has."""
    shape = packed["shape"]
    sound = len(shape) <= 32 and all(type(n) is int and 0 <= n < 2**40 for n in shape)
    require(sound, "an array has a wrong shape")
    return prod(shape)


def _distinct(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct words and each word's position among them; none if there are many."""
    table = np.empty(min(len(words) // 2, _LARGEST_TABLE), np.uint64)
    bits = (2 * len(table)).bit_length()
    codes = np.empty(len(words), np.uint16)
    n_distinct = tabulate(read_only(words), np.zeros(1 << bits, np.uint32), 64 - bits, table, codes)
    return table[:n_distinct], codes


def _join_planes(planes: np.ndarray) -> np.ndarray:
    """Return unsigned integers that are just wide enough."""
    if len(planes) == 1:
        return planes[0]
    width = 1 << max(len(planes) - 1, 0).bit_length()
    items = np.zeros((planes.shape[1], width), np.uint8)
    for position, plane in enumerate(planes):
        items[:, position] = plane
    return items.view(f"<u{width}").reshape(-1)
