"""Add up the leaves that rows reach, or list them."""

import numpy as np

from ensembla.kernels.arrays import Array, at, float32, int64
from ensembla.kernels.hints import prefetch, rolled
from ensembla.kernels.lanes import lane_numbers, load, select, spread, store
from ensembla.kernels.memory import four, on_stack
from ensembla.kernels.sift import MASK_LEVELS, Sieve, list_rows, sift
from ensembla.kernels.walk import BATCH, BATCH_ROOM, NODE_BITS, SLOT_SHIFT, Block, descend
from ensembla.runtime.compile import inlined, kernel, subroutine

# A tree's first node, the first output that it adds to, and what it multiplies its leaves by.
MEMBER = np.dtype([("root", "i8"), ("output", "i8"), ("weight", "f8")], align=True)
_NODES_PER_LINE = 4
_CELLS_PER_CHECK = 1024
_INFINITY = float("inf")


@subroutine
def _survey(cells: Array) -> tuple[bool, bool]:
    """Return whether any cell is missing, and whether any is infinite."""
    missing = infinite = False
    for i in range(len(cells)):
        missing |= cells[i] != cells[i]
        infinite |= abs(cells[i]) == _INFINITY
    return missing, infinite


@inlined
def _stream_in(nodes: Array, members: Array, tree: int, n_rows: int) -> None:
    """Read a tree in order, which is far quicker than missing the cache all over it."""
    root = members[tree]["root"]
    end = members[tree + 1]["root"] if tree + 1 < len(members) else len(nodes)
    if end - root < 16 * n_rows:
        for node in range(root, end, _NODES_PER_LINE):
            prefetch(nodes, node)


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
            rolled()
            winner = output if values[leaf, output] > values[leaf, at(winner)] else winner
        sums[at(start + winner)] += weight
    elif values.shape[1] == 1:
        sums[at(start)] += weight * values[leaf, 0]
    else:
        for output in range(values.shape[1]):
            rolled()
            sums[at(start + output)] += weight * values[leaf, output]


@subroutine
def _add_leaves(
    found: Array, n: int, values: Array, n_pure: int, hard: bool, weight: float, sums: Array
) -> None:
    """Add leaves given as (first output << 32 | index); no two have the same outputs."""
    done = 0
    if values.shape[1] == 1 and not (n_pure or hard):
        for done in range(4, n + 1, 4):
            a, b, c, d = four(found, done - 4)
            for leaf, amount in (
                (a, values[a & NODE_BITS, 0]),
                (b, values[b & NODE_BITS, 0]),
                (c, values[c & NODE_BITS, 0]),
                (d, values[d & NODE_BITS, 0]),
            ):
                sums[leaf >> SLOT_SHIFT] += weight * amount
    elif values.shape[1] == 2 and len(values) and not hard:
        done = n - n % 4
        _add_pairs(found, done, values, n_pure, weight, sums)
    else:
        for done in range(4, n + 1, 4):
            a, b, c, d = four(found, done - 4)
            if max(a & NODE_BITS, b & NODE_BITS, c & NODE_BITS, d & NODE_BITS) < at(n_pure):
                for leaf in (a, b, c, d):
                    sums[(leaf >> SLOT_SHIFT) + (leaf & NODE_BITS)] += weight
            else:
                _add_each(found, done - 4, done, values, n_pure, hard, weight, sums)
    _add_each(found, done, n, values, n_pure, hard, weight, sums)


@inlined
def _add_pairs(
    found: Array, n: int, values: Array, n_pure: int, weight: float, sums: Array
) -> None:
    """Add leaves of two outputs, with no branch on whether each is pure."""
    for done in range(0, n, 4):
        rolled()
        for leaf in four(found, done):
            index, start = int64(leaf & NODE_BITS), int64(leaf >> SLOT_SHIFT)
            alone = select(lane_numbers(2) == index, spread(1.0, 2), 0.0)
            mixed = load(values, 2 * max(index - n_pure, 0), 2)
            shares = select(spread(index, 2) < n_pure, alone, mixed)
            store(sums, start, load(sums, start, 2) + shares * weight)


@inlined
def _add_each(
    found: Array,
    first: int,
    end: int,
    values: Array,
    n_pure: int,
    hard: bool,
    weight: float,
    sums: Array,
) -> None:
    for i in range(first, end):
        rolled()
        index, start = int64(found[at(i)] & NODE_BITS), int64(found[at(i)] >> SLOT_SHIFT)
        _add_leaf(index, values, n_pure, hard, weight, sums, start)


@kernel
def add_row(
    nodes: Array,
    members: Array,
    ranks: Array,
    values: Array,
    n_pure: int,
    hard: bool,
    divisor: float,
    doubles: Array,
    singles: Array,
    sums: Array,
) -> int:
    """Fill one row's sums, each over `divisor`; return the first largest, or -1 at infinity.

    The row is `doubles[0]` or `singles[0]`; the other is empty.
    """
    missing, infinite = _survey(singles[0]) if singles.size else _survey(doubles[0])
    if infinite:
        return -1
    block = Block(doubles[0], singles[0], 0, 1, not (missing or len(ranks) > MASK_LEVELS))
    queue, ended = on_stack(BATCH_ROOM, at), on_stack(BATCH_ROOM, at)
    for first in range(0, len(members), BATCH):
        n_walks, batch = min(BATCH, len(members) - first), members[first:]
        for i in range(n_walks):
            rolled()
            queue[i] = (at(i) << SLOT_SHIFT) | at(batch[i]["root"])
        descend(nodes, ranks, block, queue, n_walks, ended, True)
        for i in range(n_walks):
            rolled()
            queue[ended[i] >> SLOT_SHIFT] = ended[i] & NODE_BITS
        for i in range(n_walks):
            weight, start = batch[i]["weight"], batch[i]["output"]
            _add_leaf(int64(queue[i]), values, n_pure, hard, weight, sums, start)
    largest = 0
    for output in range(len(sums)):
        rolled()
        sums[output] /= divisor
        largest = output if sums[output] > sums[at(largest)] else largest
    return largest


@kernel
def add_trees(
    nodes: Array,
    members: Array,
    ranks: Array,
    values: Array,
    n_pure: int,
    hard: bool,
    skipped: Array,
    first_row: int,
    cells: Array,
    filled: Array,
    by_column: bool,
    n_rows: int,
    sums: Array,
    sieve: Sieve,
) -> bool:
    """Add each tree's weighted leaf, in order, to each row's sums; or return False at infinity.

    `cells` and `sums` are flat; `filled` holds at least the cells that are not zero. Bit (tree,
    first_row + row) of `skipped` leaves a row out.
    """
    missing, infinite = _survey(filled)
    if infinite:
        return False
    block, width = _block(cells, sieve, by_column, n_rows, missing, ranks), at(len(sums) // n_rows)
    for tree in range(len(members)):
        member, ended = members[tree], sieve.ended
        _stream_in(nodes, members, tree, n_rows)
        n_walks = list_rows(sieve.rows, n_rows, skipped[tree], first_row)
        sift(nodes, ranks, block, member["root"], n_walks, sieve, True)
        first_output = at(member["output"])
        for i in range(n_walks if width > 1 else 0):
            start = (ended[i] >> SLOT_SHIFT) * width + first_output
            ended[i] = (start << SLOT_SHIFT) | (ended[i] & NODE_BITS)
        _add_leaves(ended, n_walks, values, n_pure, hard, member["weight"], sums)
    return True


@kernel
def find_leaves(
    nodes: Array,
    members: Array,
    ranks: Array,
    cells: Array,
    filled: Array,
    by_column: bool,
    leaves: Array,
    sieve: Sieve,
) -> None:
    """Fill `leaves[row, tree]` with the position of the leaf reached."""
    n_rows, ended = len(leaves), sieve.ended
    block = _block(cells, sieve, by_column, n_rows, _survey(filled)[0], ranks)
    for tree in range(len(members)):
        _stream_in(nodes, members, tree, n_rows)
        for row in range(n_rows):
            sieve.rows[row] = row
        sift(nodes, ranks, block, members[tree]["root"], n_rows, sieve, False)
        for i in range(n_rows):
            leaves[ended[i] >> SLOT_SHIFT, tree] = ended[i] & NODE_BITS


@subroutine
def _narrow(cells: Array, singles: Array) -> int:
    """Copy the cells to `singles`; return how many, or 0 as soon as one is rounded."""
    for start in range(0, len(singles), _CELLS_PER_CHECK):
        end, rounded = min(start + _CELLS_PER_CHECK, len(singles)), False
        for i in range(at(start), at(end)):
            singles[i] = single = float32(cells[i])
            rounded |= abs(single - cells[i]) > 0
        if rounded:
            return 0
    return len(singles)


@inlined
def _block(
    cells: Array, sieve: Sieve, by_column: bool, n_rows: int, missing: bool, ranks: Array
) -> Block:
    row_step, column_step = (1, n_rows) if by_column else (len(cells) // n_rows, 1)
    singles = sieve.singles[: _narrow(cells, sieve.singles)]
    return Block(cells, singles, row_step, column_step, not (missing or len(ranks) > MASK_LEVELS))
