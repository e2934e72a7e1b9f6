"""Turn a node's best candidate into a side for every bin, and sums for both children."""

from typing import Any

from ensembla.kernels.arrays import Array, int64
from ensembla.kernels.histogram.criteria import cell_size
from ensembla.kernels.histogram.search import bucket_levels, unpack
from ensembla.runtime.compile import inlined


@inlined
def _left_is_smaller(rule: Any, sums: Array, left: Array) -> bool:
    return 2 * cell_size(rule, left, 0, 1, len(left)) < cell_size(rule, sums, 0, 1, len(sums))


@inlined
def split_values(
    rule: Any, node: Any, column: Any, cells: Array, sums: Array, left: Array, goes_right: Array
) -> None:
    """Split an ordered column, in the middle of the bins that the node leaves empty."""
    n_planes, start, n_bins = len(sums), column["start"], column["n_bins"]
    stride = len(cells) // n_planes
    _, low, missing_left = unpack(node["cut"])
    for plane in range(n_planes):
        missing = 0 if missing_left else cells[start + plane * stride]
        left[plane] = cells[start + low + plane * stride] - missing
    size, high = cell_size(rule, cells, start + low, stride, n_planes), low + 1
    while high < n_bins and cell_size(rule, cells, start + high, stride, n_planes) == size:
        high += 1
    if high == n_bins:
        low = n_bins - 1  # Every value goes left, however large.
    node["low"], node["high"], node["missing_right"] = low, high, not missing_left
    if cell_size(rule, cells, start, stride, n_planes) == 0:
        node["missing_right"] = _left_is_smaller(rule, sums, left)
    for position in range(n_bins):
        goes_right[position] = position > (low + high - 1) // 2
    goes_right[0] = node["missing_right"]


@inlined
def split_levels(
    rule: Any,
    node: Any,
    column: Any,
    cells: Array,
    sums: Array,
    left: Array,
    goes_right: Array,
    smoothing: float,
    keys: Array,
) -> None:
    """Split a category. Levels that the node lacks follow its missing values."""
    n_planes, start = len(sums), column["start"]
    stride = len(cells) // n_planes
    bucket_levels(rule, cells, column, sums, node["ordering"], smoothing, keys)
    last_bucket = unpack(node["cut"])[1]
    for level in range(column["n_bins"]):
        goes_right[level] = int64(keys[level]) > last_bucket
    for plane in range(n_planes):
        levels, on_left = cells[start + plane * stride :], 0
        for level in range(column["n_bins"]):
            on_left += 0 if goes_right[level] else levels[level]
        left[plane] = on_left
    if cell_size(rule, cells, start, stride, n_planes) == 0:
        goes_right[0] = _left_is_smaller(rule, sums, left)
    missing_right = node["missing_right"] = goes_right[0]
    for level in range(1, column["n_bins"]):
        is_absent = cell_size(rule, cells, start + level, stride, n_planes) == 0
        goes_right[level] = missing_right if is_absent else goes_right[level]
