"""Read one column's keys for a node's rows, and part the rows by them."""

from typing import Any, NamedTuple

import numpy as np

from ensembla.kernels.arrays import Array, at, int32, int64
from ensembla.kernels.growth import LANES
from ensembla.kernels.lanes import (
    compress,
    count_true,
    highest,
    lane_numbers,
    load,
    lowest,
    select,
    spread,
    store,
)
from ensembla.runtime.compile import by_first_argument, inlined

TOP_KEY = np.int32(2**31 - 1)


class DenseRanks(NamedTuple):
    """Ranks with shape (columns, rows), as uint16 if they fit. The other array is empty."""

    narrow: Array
    wide: Array


class SparseRanks(NamedTuple):
    """Ranks in compressed columns; a row that is not listed has its column's `zero_ranks`."""

    starts: Array
    rows: Array
    ranks: Array
    zero_ranks: Array


class Columns(NamedTuple):
    """`values[value_starts[column] + rank]` is a rank's value.

    A category's ranks are its level codes plus 1, and it takes one more entry than it has levels
    from `level_starts[column]` on in each tree's table of keys. Other columns take none.
    """

    values: Array
    value_starts: Array
    level_starts: Array


def _gather_dense(ranks: DenseRanks, column: int, rows: Array, keys: Array) -> None:
    if len(ranks.wide):
        for i in range(len(rows)):
            keys[i] = ranks.wide[at(column), rows[i]]
    else:
        for i in range(len(rows)):
            keys[i] = ranks.narrow[at(column), rows[i]]


@inlined
def _first_at_least(rows: Array, row: int) -> int:
    place, span = at(0), at(len(rows))
    while span > 1:
        half = span >> at(1)
        place += half * at(rows[place + half - at(1)] < row)
        span -= half
    return place


def _gather_sparse(ranks: SparseRanks, column: int, rows: Array, keys: Array) -> None:
    for i in range(len(rows)):
        keys[i] = ranks.zero_ranks[at(column)]
    first = ranks.starts[at(column)]
    listed = ranks.rows[first : ranks.starts[at(column + 1)]]
    # Both lists are in order: look each item of the shorter one up in the longer.
    if len(listed) < len(rows):
        for entry in range(len(listed)):
            i = _first_at_least(rows, listed[entry])
            if rows[i] == listed[entry]:
                keys[i] = ranks.ranks[at(first + entry)]
    else:
        for i in range(len(rows)):
            entry = _first_at_least(listed, rows[i])
            if listed[entry] == rows[i]:
                keys[i] = ranks.ranks[at(first) + entry]


gather_ranks = by_first_argument({DenseRanks: _gather_dense, SparseRanks: _gather_sparse})


@inlined
def live_lanes(start: int, n_rows: int) -> Any:
    """Mask the lanes of a vector read at `start` that lie before `n_rows`."""
    return lane_numbers(LANES) < int32(n_rows - start)


@inlined
def keys_around(keys: Array, n_rows: int, cut: int) -> tuple[int, int]:
    """Return the highest key at or below a cut (or -1), and the lowest above it (or TOP_KEY)."""
    below, above = spread(int32(-1), LANES), spread(TOP_KEY, LANES)
    for start in range(0, n_rows, LANES):
        block, live = load(keys, start, LANES), live_lanes(start, n_rows)
        below = select(live & (block <= cut) & (block > below), block, below)
        above = select(live & (block > cut) & (block < above), block, above)
    return int64(highest(below)), int64(lowest(above))


@inlined
def key_range(keys: Array, n_rows: int) -> tuple[int, int]:
    """Return the lowest and highest key."""
    if n_rows <= LANES:
        # A vector read would stall until the keys just written have left the store buffer.
        low = high = keys[0]
        for i in range(n_rows):
            low, high = min(low, keys[i]), max(high, keys[i])
        return int64(low), int64(high)
    lows = highs = load(keys, n_rows - LANES, LANES)
    for start in range(0, n_rows - LANES, LANES):
        block = load(keys, start, LANES)
        lows, highs = select(block < lows, block, lows), select(block > highs, block, highs)
    return int64(lowest(lows)), int64(highest(highs))


@inlined
def partition(rows: Array, start: int, n_rows: int, keys: Array, cut: int, spare: Array) -> int:
    """Put a node's left rows before its right ones, each in order; return how many go left."""
    n_left = n_right = 0
    for done in range(0, n_rows, LANES):
        block, live = load(rows, start + done, LANES), live_lanes(done, n_rows)
        left = live & (load(keys, done, LANES) <= cut)
        right = live & (load(keys, done, LANES) > cut)
        # A whole vector is written, so lanes past the left rows get back what they held.
        held = load(rows, start + n_left, LANES) if n_rows - done < LANES else block
        packed = select(lane_numbers(LANES) < count_true(left), compress(block, left), held)
        store(rows, start + n_left, packed)
        store(spare, n_right, compress(block, right))
        n_left += count_true(left)
        n_right += count_true(right)
    for done in range(0, n_right, LANES):
        held = load(rows, start + n_left + done, LANES)
        moved = select(live_lanes(done, n_right), load(spare, done, LANES), held)
        store(rows, start + n_left + done, moved)
    return n_left
