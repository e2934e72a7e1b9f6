"""Send rows down trees.

Walks in progress wait in a queue, each packed as (slot << 32 | node). A slot is a row when many
rows walk one tree, and a tree when one row walks them all. Every pass moves each walk a few levels
and drops those that have ended, without branching on the data, so the processor overlaps many
walks and none waits for the deepest.
"""

import numpy as np

from ensembla.kernels.arrays import Array, at, int64
from ensembla.kernels.nodes import COLUMN_SHIFT, IS_CATEGORY, MISSING_GOES_RIGHT
from ensembla.runtime.compile import inlined, kernel, subroutine

_LOW_HALF = np.uint64(0xFFFFFFFF)
_HALF = np.uint64(32)

# With fewer rows than this, one tree gives too few walks to overlap.
FEW_ROWS = 24


@inlined
def _plain_step(nodes: Array, cells: Array, row: int, position: int) -> int:
    node = nodes[position]
    value = cells[row + (at(node["test"]) >> at(COLUMN_SHIFT))]
    return position + at(node["child"]) + at(value > node["threshold"])


@inlined
def _full_step(nodes: Array, ranks: Array, cells: Array, row: int, position: int) -> int:
    node = nodes[position]
    test = at(node["test"])
    value = cells[row + (test >> at(COLUMN_SHIFT))]
    missing = at(value != value)
    by_level = at((test & at(IS_CATEGORY)) != 0) & ~missing
    # Both tests are made, and a mask keeps an unused lookup in bounds: a branch would mispredict.
    entry = (at(node["index"]) + at(int64(value if value > 0 else 0.0))) & (at(0) - by_level)
    right = (at(ranks[entry] > node["cut"]) & by_level) | (
        at(value > node["threshold"]) & ~by_level
    )
    return position + at(node["child"]) + (right | (missing & test & at(MISSING_GOES_RIGHT)))


@subroutine
def _descend(
    nodes: Array, ranks: Array, cells: Array, stride: int, plain: bool, queue: Array, ends: Array
) -> None:
    """Take every walk in `queue` to its leaf, and write that to its slot in `ends`."""
    n_walks = len(queue)
    while n_walks:
        if plain:
            for i in range(n_walks):
                walk = queue[i]
                row, position = (walk >> _HALF) * at(stride), walk & _LOW_HALF
                for _ in range(3):
                    position = _plain_step(nodes, cells, row, position)
                queue[i] = (walk & ~_LOW_HALF) | position
        else:
            for i in range(n_walks):
                walk = queue[i]
                row, position = (walk >> _HALF) * at(stride), walk & _LOW_HALF
                for _ in range(2):
                    position = _full_step(nodes, ranks, cells, row, position)
                queue[i] = (walk & ~_LOW_HALF) | position
        kept = at(0)
        for i in range(n_walks):
            walk = queue[i]
            ends[walk >> _HALF] = walk & _LOW_HALF
            queue[kept] = walk
            kept += at(nodes[walk & _LOW_HALF]["child"] != 0)
        n_walks = int64(kept)


@inlined
def _survey(cells: Array) -> tuple[bool, bool]:
    """Return whether any cell is missing, and whether any is infinite."""
    missing = infinite = False
    for i in range(len(cells)):
        missing |= cells[i] != cells[i]
        infinite |= abs(cells[i]) == np.inf
    return missing, infinite


@inlined
def _add_leaf(
    index: int, values: Array, n_pure: int, hard: bool, weight: float, sums: Array, start: int
) -> None:
    if index < n_pure:
        sums[at(start + index)] += weight
        return
    leaf = at(index - n_pure)
    if hard:
        winner = 0
        for output in range(values.shape[1]):
            winner = output if values[leaf, output] > values[leaf, at(winner)] else winner
        sums[at(start + winner)] += weight
    elif values.shape[1] == 1:
        sums[at(start)] += weight * values[leaf, 0]
    else:
        for output in range(values.shape[1]):
            sums[at(start + output)] += weight * values[leaf, output]


@kernel
def add_trees(
    nodes: Array,
    roots: Array,
    ranks: Array,
    values: Array,
    n_pure: int,
    has_categories: bool,
    hard: bool,
    weights: Array,
    first_outputs: Array,
    skipped: Array,
    first_row: int,
    cells: Array,
    n_rows: int,
    sums: Array,
    scratch: Array,
) -> bool:
    """Add each tree's weighted leaf, in order, to each row's sums; or return False at infinity.

    `cells` and `sums` are flat, row after row. If `skipped` has rows, its bit (tree, first_row +
    row) leaves that row out of that tree. `scratch` holds 3 * max(rows, trees) items.
    """
    stride, width, n_trees = len(cells) // n_rows, len(sums) // n_rows, len(roots)
    missing, infinite = _survey(cells)
    if infinite:
        return False
    plain = not (missing or has_categories)
    third = len(scratch) // 3
    queue, ends, rows = scratch[:third], scratch[third : 2 * third], scratch[2 * third :]
    if n_rows < FEW_ROWS and not len(skipped):
        for row in range(n_rows):
            for tree in range(n_trees):
                queue[tree] = (at(tree) << _HALF) | at(roots[tree])
            _descend(nodes, ranks, cells[row * stride :], 0, plain, queue[:n_trees], ends)
            for tree in range(n_trees):
                index, start = nodes[ends[tree]]["index"], row * width + first_outputs[tree]
                _add_leaf(index, values, n_pure, hard, weights[tree], sums, start)
        return True
    n_walks = n_rows
    for row in range(n_rows):
        rows[row] = row
    for tree in range(n_trees):
        if len(skipped):
            n_walks = 0
            for row in range(n_rows):
                bit = first_row + row
                rows[at(n_walks)] = row
                n_walks += 1 - ((skipped[tree, at(bit >> 3)] >> (bit & 7)) & 1)
        root, weight, first_output = at(roots[tree]), weights[tree], first_outputs[tree]
        for i in range(n_walks):
            queue[i] = (rows[i] << _HALF) | root
        _descend(nodes, ranks, cells, stride, plain, queue[:n_walks], ends)
        for i in range(n_walks):
            index, start = nodes[ends[rows[i]]]["index"], int64(rows[i]) * width + first_output
            _add_leaf(index, values, n_pure, hard, weight, sums, start)
    return True


@kernel
def find_leaves(
    nodes: Array,
    roots: Array,
    ranks: Array,
    has_categories: bool,
    cells: Array,
    leaves: Array,
    scratch: Array,
) -> None:
    """Fill `leaves[row, tree]` with the position of the leaf reached. `scratch`: 2 * rows."""
    n_rows = len(leaves)
    plain = not (_survey(cells)[0] or has_categories)
    queue, ends = scratch[:n_rows], scratch[n_rows:]
    for tree in range(len(roots)):
        for row in range(n_rows):
            queue[row] = (at(row) << _HALF) | at(roots[tree])
        _descend(nodes, ranks, cells, len(cells) // n_rows, plain, queue, ends)
        for row in range(n_rows):
            leaves[row, tree] = ends[row]
