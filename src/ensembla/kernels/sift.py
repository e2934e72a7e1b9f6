"""Sift many rows through a tree, level by level.

A split parts all the rows that reach it at once: it reads one column and one node, and so costs
about half of what their walks would. A group that has become too small for that walks the rest
of the way.
"""

from typing import Any, NamedTuple

from ensembla.kernels.arrays import Array, at, float64, int32, int64, uint32
from ensembla.kernels.hints import prefetch, rolled
from ensembla.kernels.lanes import (
    as_bits,
    compress,
    convert,
    count_true,
    from_bits,
    lane_numbers,
    load,
    reinterpret,
    select,
    store,
)
from ensembla.kernels.memory import gather, on_stack
from ensembla.kernels.nodes import COLUMN_SHIFT, IS_CATEGORY, MISSING_GOES_RIGHT
from ensembla.kernels.walk import SLOT_SHIFT, Block, descend
from ensembla.runtime.compile import inlined, subroutine

LANES = 16
FEWEST_ROWS = 32
# A category of up to this many levels is tested against one word of bits.
MASK_LEVELS = 64


class Sieve(NamedTuple):
    """Scratch for n rows.

    - `rows`: four runs of n + 2 LANES; this level's left and right groups, and the next level's.
      Entries past a group's end are read too, so all must be rows of the block.
    - `groups`: for this level and the next, each group's node, first entry in `rows`, and size.
    - `verdicts`: a bit for each row of one group, set if it goes right.
    - `queue`, `ended`: n + LANES walks each.
    - `singles`: room for the cells as float32, or none where a copy would not pay.
    - `stored`: for sparse rows, whether each column holds anything but zeros; else empty.
    """

    rows: Array
    groups: Array
    verdicts: Array
    queue: Array
    ended: Array
    singles: Array
    stored: Array


@inlined
def _read_column(block: Block, column: int, rows: Array, start: int) -> Any:
    if len(block.singles):
        return convert(gather(block.singles, column, rows, start, LANES), float64)
    return gather(block.cells, column, rows, start, LANES)


@inlined
def _read_run(block: Block, start: int) -> Any:
    if len(block.singles):
        return convert(load(block.singles, start, LANES), float64)
    return load(block.cells, start, LANES)


@inlined
def _test_values(node: Any, block: Block, rows: Array, size: int, verdicts: Array) -> None:
    column, threshold = int64(node["test"] >> COLUMN_SHIFT) * block.column_step, node["threshold"]
    missing_verdict = -int64(node["test"] & MISSING_GOES_RIGHT)
    # Rows ascend, so at a root they are mostly 0, 1, 2, ... and their cells lie side by side.
    n_runs = size // LANES if rows[at(size - 1)] == size - 1 else 0
    for chunk in range((size + LANES - 1) // LANES):
        rolled()
        if chunk < n_runs:
            values = _read_run(block, column + chunk * LANES)
        else:
            values = _read_column(block, column, rows, chunk * LANES)
        right = as_bits(values > threshold)
        verdicts[chunk] = (
            right if block.plain else right | ~as_bits(values == values) & missing_verdict
        )


@inlined
def _test_levels(
    node: Any, ranks: Array, block: Block, rows: Array, size: int, verdicts: Array
) -> None:
    column, table = int64(node["test"] >> COLUMN_SHIFT) * block.column_step, int64(node["index"])
    missing_verdict = -int64(node["test"] & MISSING_GOES_RIGHT)
    first_levels = as_bits(load(ranks, table, MASK_LEVELS) > int32(node["cut"]))
    spilled = on_stack(LANES, int64)
    for chunk in range((size + LANES - 1) // LANES):
        rolled()
        values = _read_column(block, column, rows, chunk * LANES)
        levels = convert(select(values > 0, values, 0.0), int64)
        if count_true(levels >= MASK_LEVELS):
            store(spilled, 0, levels)
            right = as_bits(gather(ranks, table, spilled, 0, LANES) > int32(node["cut"]))
        else:
            right = as_bits((first_levels >> levels) & 1 != 0)
        known = as_bits(values == values)
        verdicts[chunk] = right & known | missing_verdict & ~known


@inlined
def _list_walks(rows: Array, start: int, size: int, low: int, walks: Array, place: int) -> None:
    store(walks, place, (convert(load(rows, start, LANES), at) << SLOT_SHIFT) | at(low))
    for done in range(LANES, size, LANES):
        rolled()
        slots = convert(load(rows, start + done, LANES), at)
        store(walks, place + done, (slots << SLOT_SHIFT) | at(low))


@inlined
def _past_empty_columns(nodes: Array, position: int, stored: Array) -> int:
    """Where all rows hold zeros, they go the same way, and none need be read."""
    node = nodes[at(position)]
    while node["child"] and not stored[at(node["test"] >> COLUMN_SHIFT)]:
        position += int64(node["child"]) + (node["threshold"] < 0)
        node = nodes[at(position)]
    return position


@subroutine
def sift(
    nodes: Array, ranks: Array, block: Block, root: int, n_rows: int, sieve: Sieve, by_index: bool
) -> None:
    """Take the first `n_rows` of `sieve.rows` to their leaves, and list the walks in `ended`.

    For `by_index`, see `descend`.
    """
    rows, groups, room = sieve.rows, sieve.groups, len(sieve.rows) // 4
    groups[0, 0, 0], groups[0, 0, 1], groups[0, 0, 2] = root, 0, n_rows
    fewest = FEWEST_ROWS if block.row_step == 1 else n_rows + 1
    level, n_groups, n_queued, n_ended = 0, 1, 0, 0
    while n_groups:
        this, level = groups[at(level)], 1 - level
        following, n_following = groups[at(level)], at(0)
        lefts = 2 * level * room
        rights = lefts + room
        for group in range(n_groups):
            position, start, size = this[group, 0], this[group, 1], this[group, 2]
            if len(sieve.stored):
                position = _past_empty_columns(nodes, position, sieve.stored)
            node = nodes[at(position)]
            is_leaf = node["child"] == 0
            if is_leaf | (size < fewest):
                walks = sieve.ended if is_leaf else sieve.queue
                low = int64(node["index"]) if is_leaf & by_index else position
                _list_walks(rows, start, size, low, walks, n_ended if is_leaf else n_queued)
                n_ended, n_queued = n_ended + is_leaf * size, n_queued + (1 - is_leaf) * size
                continue
            left, first_left, first_right = position + int64(node["child"]), lefts, rights
            prefetch(nodes, left)
            if node["test"] & IS_CATEGORY:
                _test_levels(node, ranks, block, rows[start:], size, sieve.verdicts)
            else:
                _test_values(node, block, rows[start:], size, sieve.verdicts)
            # A loop of its own: loads wait for these stores, whose places depend on the tests.
            sieve.verdicts[at(size // LANES)] &= (1 << size % LANES) - 1
            for chunk in range((size + LANES - 1) // LANES):
                rolled()
                these = load(rows, start + chunk * LANES, LANES)
                right = from_bits(sieve.verdicts[chunk], LANES)
                store(rows, lefts, compress(these, from_bits(~as_bits(right), LANES)))
                store(rows, rights, compress(these, right))
                lefts, rights = lefts + LANES - count_true(right), rights + count_true(right)
            lefts = first_left + size - (rights - first_right)
            _note(following, n_following, left, first_left, lefts)
            _note(following, n_following + at(1), left + 1, first_right, rights)
            n_following += at(2)
        n_groups = int64(n_following)
    descend(nodes, ranks, block, sieve.queue, n_queued, sieve.ended[n_ended:], by_index)


@inlined
def _note(groups: Array, group: int, node: int, start: int, end: int) -> None:
    groups[group, 0], groups[group, 1], groups[group, 2] = node, start, end - start


@inlined
def list_rows(rows: Array, n_rows: int, skipped: Array, first_row: int) -> int:
    """List the rows whose bit (first_row + row) in `skipped` is clear, or all if it is empty."""
    if not len(skipped):
        for row in range(n_rows):
            rows[row] = row
        return n_rows
    n_listed = 0
    for start in range(-(first_row % LANES), n_rows, LANES):
        byte = (first_row + start) // 8
        bits = int32(skipped[at(byte)] | skipped[at(min(byte + 1, len(skipped) - 1))] << 8)
        these = lane_numbers(LANES) + start
        kept = ((bits >> lane_numbers(LANES)) & 1 == 0) & (these >= 0) & (these < n_rows)
        store(rows, n_listed, reinterpret(compress(these, kept), uint32))
        n_listed += count_true(kept)
    return n_listed
