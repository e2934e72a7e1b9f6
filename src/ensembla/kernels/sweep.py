"""Apply small trees to BLOCK rows at a time, making every split's test on all rows at once.

That is more tests than a walk makes, but each takes a fraction of a cycle and none waits for
another. Each row's node is one byte; a split moves the rows that stand on it to a child.
"""

from typing import Any

import numpy as np

from ensembla.kernels.arrays import Array, at, float64, int64
from ensembla.kernels.lanes import convert, load, reinterpret, select, spread, store
from ensembla.runtime.compile import inlined, kernel

BLOCK = 64
MOST_NODES = 255
# A category of up to this many levels is tested against a mask of bits.
MASK_LEVELS = 64
BY_VALUE, BY_MASK, BY_TABLE = range(3)

# `test` holds a threshold's bits, a mask of the levels that go right, or a place in the ranks.
SPLIT = np.dtype(
    [
        *(("test", "i8"), ("slot", "u4")),
        *(("kind", "u1"), ("node", "u1"), ("left", "u1"), ("missing_right", "u1")),
    ],
    align=True,
)
# A leaf adds `amount` to the block's sums from `place` on.
OUTCOME = np.dtype([("amount", "f8"), ("place", "u8")], align=True)


@inlined
def _read_block(
    source: Array, row_step: int, n_rows: int, places: Array, is_category: Array, block: Any
) -> None:
    cells, missing = block
    for slot in range(len(places)):
        start = slot * BLOCK
        for row in range(n_rows):
            cells[at(start + row)] = source[at(places[slot] + row * row_step)]
        values = load(cells, start, BLOCK)
        known = values == values
        store(missing, start, select(known, spread(np.uint8(0), BLOCK), 1))
        if is_category[slot]:
            store(cells, start, reinterpret(convert(select(known, values, 0.0), int64), float64))
        # Rows past the end of the table must hold valid levels too.
        for row in range(n_rows, BLOCK):
            cells[at(start + row)] = 0.0


@inlined
def _goes_right(split: Any, ranks: Array, block: Any, levels: Array, flags: Array) -> Any:
    cells, missing = block
    start = int64(split["slot"]) * BLOCK
    gaps = load(missing, start, BLOCK)
    if split["kind"] == BY_VALUE:
        above = load(cells, start, BLOCK) > reinterpret(spread(split["test"], BLOCK), float64)
        return above | ((gaps & split["missing_right"]) != 0)
    if split["kind"] == BY_MASK:
        above = (spread(split["test"], BLOCK) >> load(levels, start, BLOCK) & 1) != 0
    else:
        table, own = ranks[split["test"] :], levels[start:]
        for row in range(BLOCK):
            flags[row] = table[at(own[row])]
        above = load(flags, 0, BLOCK) != 0
    return (above & (gaps == 0)) | ((gaps & split["missing_right"]) != 0)


@kernel
def sweep_trees(
    splits: Array,
    split_starts: Array,
    outcomes: Array,
    node_starts: Array,
    ranks: Array,
    places: Array,
    is_category: Array,
    source: Array,
    row_step: int,
    cells: Array,
    missing: Array,
    nodes: Array,
    totals: Array,
    sums: Array,
) -> None:
    """Write the sums of the rows in flat `source`, whose used columns start at `places`.

    `ranks` holds 1 for the levels that go right. The four arrays before `sums` are zeroed scratch,
    with BLOCK entries per used column, per used column, in all, and per output.
    """
    block, levels = (cells, missing), cells.view(np.int64)
    for first in range(0, len(sums), BLOCK):
        n_rows = min(BLOCK, len(sums) - first)
        _read_block(source[first * row_step :], row_step, n_rows, places, is_category, block)
        for tree in range(len(split_starts) - 1):
            standing = spread(np.uint8(0), BLOCK)
            for position in range(split_starts[tree], split_starts[tree + 1]):
                split = splits[at(position)]
                left = spread(split["left"], BLOCK)
                child = select(_goes_right(split, ranks, block, levels, nodes), left + 1, left)
                standing = select(standing == split["node"], child, standing)
            store(nodes, 0, standing)
            own = outcomes[node_starts[tree] :]
            for row in range(BLOCK):
                outcome = own[nodes[row]]
                totals[outcome["place"] + at(row)] += outcome["amount"]
        for output in range(sums.shape[1]):
            for row in range(n_rows):
                sums[at(first + row), output] = totals[at(output * BLOCK + row)]
            store(totals, output * BLOCK, spread(0.0, BLOCK))
