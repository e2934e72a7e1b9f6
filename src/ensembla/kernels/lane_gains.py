"""Score 16 cuts at once, with no sort and no histogram.

Each row adds its weight to the lanes whose cut it falls left of. A *reader* says where a row's keys
are: one for all lanes, or one for each.
"""

from typing import Any, NamedTuple

import numpy as np

from ensembla.kernels.arrays import Array, at, float32, int32, int64, uint32
from ensembla.kernels.growth import LANES, NO_GAIN
from ensembla.kernels.hints import rolled
from ensembla.kernels.keys import live_lanes
from ensembla.kernels.lane_totals import LaneNode, LaneSearch
from ensembla.kernels.lanes import (
    convert,
    load,
    reinterpret,
    select,
    spread,
    store,
    total,
)
from ensembla.runtime.compile import by_first_argument, inlined

_ROOT_HALF_BITS = int(np.float32(0.5**0.5).view(np.int32))


class ManyCuts(NamedTuple):
    """The lanes hold cuts of one column."""

    keys: Array


class OneCut(NamedTuple):
    """All lanes hold the same cut of one column, so they can share out the rows."""

    keys: Array


class ManyColumns(NamedTuple):
    """The lanes hold a cut each of 16 columns, whose keys are `keys[row]`.

    Keys and cuts are compared unsigned, less `shifts`. A shift of 1 sends missing values right.
    """

    keys: Array
    rows: Array
    shifts: Any


def _left_of_cuts(reader: ManyCuts, cuts: Any, i: int) -> Any:
    return cuts >= reader.keys[i]


def _left_in_columns(reader: ManyColumns, cuts: Any, i: int) -> Any:
    keys = load(reader.keys, reader.rows[i] * at(LANES), LANES) - reader.shifts
    return reinterpret(cuts - reader.shifts, uint32) >= reinterpret(keys, uint32)


_is_left = by_first_argument({ManyCuts: _left_of_cuts, ManyColumns: _left_in_columns})


def _sum_row_by_row(reader: Any, cuts: Any, amounts: Array, start: int, end: int) -> Any:
    # Two running sums, so that one addition need not wait for the last.
    even = odd = spread(int32(0), LANES)
    i, last = at(start), at(end - 1)
    while i < last:
        rolled()
        even = select(_is_left(reader, cuts, i), even + amounts[i], even)
        odd = select(_is_left(reader, cuts, i + at(1)), odd + amounts[i + at(1)], odd)
        i += at(2)
    return even + select(_is_left(reader, cuts, last), odd + amounts[last] * (i == last), odd)


def _sum_in_lanes(reader: OneCut, cuts: Any, amounts: Array, start: int, end: int) -> Any:
    sums = spread(int32(0), LANES)
    for first in range(start, end, LANES):
        rolled()
        left = live_lanes(first, end) & (load(reader.keys, first, LANES) <= cuts)
        sums = select(left, sums + load(amounts, first, LANES), sums)
    return spread(total(sums), LANES)


_left_sums = by_first_argument(
    {ManyCuts: _sum_row_by_row, ManyColumns: _sum_row_by_row, OneCut: _sum_in_lanes}
)


@inlined
def _left_by_class(search: LaneSearch, node: LaneNode, reader: Any, cuts: Any) -> Any:
    left, start = spread(int32(0), LANES), 0
    for run in range(node.n_runs):
        rolled()
        end = int64(search.run_ends[run])
        sums = _left_sums(reader, cuts, search.units, start, end)
        store(search.run_sums, run * LANES, sums)
        left += sums
        start = end
    return left


@inlined
def _class_departures(search: LaneSearch, node: LaneNode, left: Any) -> Any:
    squares = spread(float32(0), LANES)
    for run in range(node.n_runs):
        rolled()
        found = convert(load(search.run_sums, run * LANES, LANES), float32)
        departure = found - convert(left, float32) * search.run_shares[run]
        squares += departure * departure
    return squares


@inlined
def _log(numbers: Any) -> Any:
    # The exponent is read off the bits; what is left lies near 1, where a short series serves.
    bits = reinterpret(numbers, int32)
    exponents = (bits - _ROOT_HALF_BITS) >> 23
    near_one = reinterpret(bits - (exponents << 23), float32)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    square = ratio * ratio
    series = 2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7)))
    return convert(exponents, float32) * np.log(2.0) + ratio * series


@inlined
def _information(search: LaneSearch, node: LaneNode, left: Any) -> Any:
    information = spread(float32(0), LANES)
    for run in range(node.n_runs):
        rolled()
        found = load(search.run_sums, run * LANES, LANES)
        for units, side in ((found, left), (search.run_units[run] - found, node.units - left)):
            weight, expected = (
                convert(units, float32),
                convert(side, float32) * search.run_shares[run],
            )
            information += select(units > 0, weight * _log(weight / expected), 0.0)
    return select(information > 0, information * (1 / node.units), 0.0)


@inlined
def _number_departures(
    search: LaneSearch, node: LaneNode, reader: Any, cuts: Any
) -> tuple[Any, Any]:
    sums = _left_sums(reader, cuts, search.amounts, 0, node.n_rows)
    if node.unit_bits:
        left, sums = sums & ((1 << node.unit_bits) - 1), sums >> node.unit_bits
    else:
        left = _left_sums(reader, cuts, search.units, 0, node.n_rows)
    departure = convert(sums, float32) - convert(left, float32) * node.mean_amount
    return left, departure * departure


@inlined
def score_cuts(search: LaneSearch, node: LaneNode, reader: Any, cuts: Any) -> tuple[Any, Any]:
    """Return each cut's gain and left weight. One that is not allowed scores below NO_GAIN."""
    if node.n_runs:
        left = _left_by_class(search, node, reader, cuts)
        squares = _class_departures(search, node, left)
    else:
        left, squares = _number_departures(search, node, reader, cuts)
    right = node.units - left
    gains = squares / (convert(left, float32) * convert(right, float32))
    if node.by_entropy:
        gains = _information(search, node, left)
    allowed = (left > 0) & (right > 0)
    if node.min_rows == 1 and node.min_units == 0:
        return select(allowed, gains, 2 * NO_GAIN), left
    n_left = _left_sums(reader, cuts, search.ones, 0, node.n_rows)
    allowed &= (n_left >= node.min_rows) & (n_left <= node.n_rows - node.min_rows)
    allowed &= (left >= node.min_units) & (right >= node.min_units)
    # The more even, the higher: refining then heads for the cuts that are allowed.
    lean = convert(n_left + n_left - node.n_rows, float32)
    return select(allowed, gains, 2 * NO_GAIN - lean * lean), left
