"""Read one column's keys for a node's rows, and part the rows by them."""

from typing import Any, NamedTuple

import numpy as np

from ensembla.kernels.arrays import Array, at, int32, int64
from ensembla.kernels.growth import LANES
from ensembla.kernels.hints import choose, rolled
from ensembla.kernels.lanes import (
    compress,
    convert,
    count_true,
    first_true,
    highest,
    lane_numbers,
    load,
    lowest,
    select,
    spread,
    store,
)
from ensembla.kernels.memory import gather, gather_rest
from ensembla.runtime.compile import by_first_argument, inlined

TOP_KEY = np.int32(2**31 - 1)


class DenseRanks(NamedTuple):
    """Ranks with shape (columns, rows): `wide` or, where that is empty, `narrow`."""

    narrow: Array
    wide: Array


class SparseRanks(NamedTuple):
    """Ranks in compressed columns; a row that is not listed has its column's `zero_ranks`.

    Excerpts are dense, and hold their ranks in `wide` instead.
    """

    starts: Array
    rows: Array
    ranks: Array
    zero_ranks: Array
    wide: Array


class Columns(NamedTuple):
    """Which columns are categories.

    A category's ranks are its level codes plus 1, and it takes one more entry than it has levels
    from `level_starts[column]` on in each tree's table of keys. Other columns take none.
    `own_columns` counts from 0 the categories whose levels each tree puts in its own order, and is
    -1 for other columns. Two levels need no order.
    """

    level_starts: Array
    own_columns: Array


@inlined
def gather_block(by_row: Array, rows: Array, start: int) -> Any:
    """Return the items of LANES rows from `start` on; past the end, the last row's again."""
    if start + LANES <= len(rows):
        return gather(by_row, 0, rows, start, LANES)
    return gather_rest(by_row, 0, rows, start, LANES)


@inlined
def _gather(column: Array, rows: Array, keys: Array) -> tuple[int, int, Any]:
    if len(rows) > LANES:
        lows, highs = spread(TOP_KEY, LANES), spread(int32(0), LANES)
        for done in range(0, len(rows), LANES):
            rolled()
            start = min(done, len(rows) - LANES)  # The last block overlaps the one before.
            block = convert(gather(column, 0, rows, start, LANES), int32)
            store(keys, start, block)
            lows, highs = select(block < lows, block, lows), select(block > highs, block, highs)
        return int64(lowest(lows)), int64(highest(highs)), lows
    # A loop over just these rows would cost more, in mispredicting its end.
    few_keys = convert(gather_rest(column, 0, rows, 0, LANES), int32)
    store(keys, 0, few_keys)
    return int64(lowest(few_keys)), int64(highest(few_keys)), few_keys


@inlined
def _survey(keys: Array, n_rows: int) -> tuple[int, int, Any]:
    last = max(n_rows - 1, 0) & -LANES
    lows = highs = tail = select(live_lanes(last, n_rows), load(keys, last, LANES), keys[0])
    for start in range(0, last, LANES):
        rolled()
        block = load(keys, start, LANES)
        lows, highs = select(block < lows, block, lows), select(block > highs, block, highs)
    return int64(lowest(lows)), int64(highest(highs)), tail


def _gather_dense(
    ranks: DenseRanks, column: int, own: DenseRanks, own_column: int, rows: Array, keys: Array
) -> tuple[int, int, Any]:
    if len(ranks.wide):
        source = choose(own_column < 0, ranks.wide[at(column)], own.wide[at(max(own_column, 0))])
        return _gather(source, rows, keys)
    narrow = choose(own_column < 0, ranks.narrow[at(column)], own.narrow[at(max(own_column, 0))])
    return _gather(narrow, rows, keys)


@inlined
def first_at_least(rows: Array, row: int) -> int:
    """Return the place of the first of some sorted rows that is at least `row`, or the last."""
    place, span = at(0), at(len(rows))
    while span > 1:
        half = span >> at(1)
        place += half * at(rows[place + half - at(1)] < row)
        span -= half
    return place


def _gather_sparse(
    ranks: SparseRanks, column: int, own: DenseRanks, own_column: int, rows: Array, keys: Array
) -> tuple[int, int, Any]:
    if len(ranks.wide):
        return _gather(ranks.wide[at(column)], rows, keys)
    for i in range(len(rows)):
        keys[i] = ranks.zero_ranks[at(column)]
    first = ranks.starts[at(column)]
    listed = ranks.rows[first : ranks.starts[at(column + 1)]]
    # Both lists are in order: look each item of the shorter one up in the longer.
    if len(listed) < len(rows):
        for entry in range(len(listed)):
            i = first_at_least(rows, listed[entry])
            if rows[i] == listed[entry]:
                keys[i] = ranks.ranks[at(first + entry)]
    else:
        for i in range(len(rows)):
            entry = first_at_least(listed, rows[i])
            if listed[entry] == rows[i]:
                keys[i] = ranks.ranks[at(first) + entry]
    return _survey(keys, len(rows))


# Fills `keys` from `ranks[column]`, or from `own[own_column]` unless that is -1. Returns the lowest
# and highest key and, if there are at most LANES rows, a vector that holds every key and no other.
gather_keys = by_first_argument({DenseRanks: _gather_dense, SparseRanks: _gather_sparse})


@inlined
def live_lanes(start: int, n_rows: int) -> Any:
    """Mask the lanes of a vector read at `start` that lie before `n_rows`."""
    return lane_numbers(LANES) < int32(n_rows - start)


@inlined
def keys_around(keys: Array, n_rows: int, cut: int) -> tuple[int, int]:
    """Return the highest key at or below a cut (or -1), and the lowest above it (or TOP_KEY)."""
    below, above = spread(int32(-1), LANES), spread(TOP_KEY, LANES)
    for start in range(0, n_rows, LANES):
        rolled()
        block, live = load(keys, start, LANES), live_lanes(start, n_rows)
        below = select(live & (block <= cut) & (block > below), block, below)
        above = select(live & (block > cut) & (block < above), block, above)
    return int64(highest(below)), int64(lowest(above))


@inlined
def place_of(keys: Array, key: int) -> int:
    """Return the first place of a key that is sure to be there."""
    for start in range(0, len(keys), LANES):
        rolled()
        found = first_true(load(keys, start, LANES) == key)
        if found < LANES:
            break
    return at(start + found)


@inlined
def partition(rows: Array, start: int, n_rows: int, keys: Array, cut: int, spare: Array) -> int:
    """Put a node's left rows before its right ones, each in order; return how many go left."""
    n_left = n_right = 0
    for done in range(0, n_rows, LANES):
        rolled()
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
        rolled()
        held = load(rows, start + n_left + done, LANES)
        moved = select(live_lanes(done, n_right), load(spare, done, LANES), held)
        store(rows, start + n_left + done, moved)
    return n_left
