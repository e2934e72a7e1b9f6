"""Send rows down trees.

Walks in progress wait in a queue, each packed as (slot << 32 | node). A slot is a row when many
rows walk one tree, and a tree when one row walks them all. A pass moves every walk one level,
without branching on the data, so the processor overlaps many walks. Every few passes the walks
that have ended are dropped, so none waits for the deepest.
"""

from ensembla.kernels.arrays import Array, at, int64
from ensembla.kernels.hints import choose, prefetch, rolled
from ensembla.kernels.lanes import compress, count_true, lane_numbers, load, store
from ensembla.kernels.nodes import COLUMN_SHIFT, IS_CATEGORY, MISSING_GOES_RIGHT
from ensembla.runtime.compile import inlined, kernel, subroutine

_LOW_HALF = at(0xFFFFFFFF)
_HALF = at(32)
_INFINITY = float("inf")
_PASSES_PER_DROP = 3
# With fewer rows than this, one tree gives too few walks to overlap.
_FEW_ROWS = 16
# This many rows walk a tree together: their cells stay in the nearest cache between passes.
_BATCH = 256
_NODES_PER_LINE = 4
_LANES = 8
_ROOM = _BATCH + _LANES
_ENDED = 2 * _ROOM
SCRATCH_SIZE = 4 * _ROOM


@inlined
def _plain_step(nodes: Array, cells: Array, stride: int, walk: int) -> int:
    node = nodes[walk & _LOW_HALF]
    value = cells[(walk >> _HALF) * at(stride) + (at(node["test"]) >> at(COLUMN_SHIFT))]
    return walk + at(node["child"]) + at(value > node["threshold"])


@inlined
def _full_step(nodes: Array, ranks: Array, cells: Array, stride: int, walk: int) -> int:
    node = nodes[walk & _LOW_HALF]
    test = at(node["test"])
    value = cells[(walk >> _HALF) * at(stride) + (test >> at(COLUMN_SHIFT))]
    by_level = (test & at(IS_CATEGORY)) != 0
    level = int64(choose(value > 0, value, 0.0))
    rank = ranks[choose(by_level, at(node["index"]) + at(level), at(0))]
    right = choose(by_level, at(rank > node["cut"]), at(value > node["threshold"]))
    return walk + at(node["child"]) + choose(value == value, right, test & at(MISSING_GOES_RIGHT))


@subroutine
def _descend(
    nodes: Array, ranks: Array, cells: Array, stride: int, plain: bool, scratch: Array, n_walks: int
) -> None:
    """Take the walks at the start of `scratch` to their leaves; they gather from `_ENDED` on."""
    queue, going, ended = scratch, scratch[_ROOM:], scratch[_ENDED:]
    n_ended = 0
    while n_walks:
        for _ in range(_PASSES_PER_DROP):
            if plain:
                for i in range(n_walks):
                    queue[i] = _plain_step(nodes, cells, stride, queue[i])
            else:
                for i in range(n_walks):
                    queue[i] = _full_step(nodes, ranks, cells, stride, queue[i])
        for i in range(n_walks):
            rolled()
            going[i] = nodes[queue[i] & _LOW_HALF]["child"]
        # Vectors, since one store per walk to a place that depends on it would hold up every load.
        n_kept = 0
        for start in range(0, n_walks, _LANES):
            rolled()
            walks, live = load(queue, start, _LANES), lane_numbers(_LANES) < n_walks - start
            steps = load(going, start, _LANES)
            store(queue, n_kept, compress(walks, live & (steps != 0)))
            store(ended, n_ended, compress(walks, live & (steps == 0)))
            n_kept += count_true(live & (steps != 0))
            n_ended += count_true(live & (steps == 0))
        n_walks = n_kept


@inlined
def _survey(cells: Array) -> tuple[bool, bool]:
    """Return whether any cell is missing, and whether any is infinite."""
    missing = infinite = False
    for i in range(len(cells)):
        missing |= cells[i] != cells[i]
        infinite |= abs(cells[i]) == _INFINITY
    return missing, infinite


@inlined
def _stream_in(nodes: Array, roots: Array, tree: int, n_rows: int) -> None:
    """Read a tree in order, which is far quicker than missing the cache all over it."""
    end = roots[tree + 1] if tree + 1 < len(roots) else len(nodes)
    if end - roots[tree] < 64 * n_rows:
        for node in range(roots[tree], end, _NODES_PER_LINE):
            prefetch(nodes, node)


@inlined
def _start_rows(queue: Array, root: int, first: int, n_rows: int) -> int:
    n_walks = min(_BATCH, n_rows - first)
    for i in range(n_walks):
        queue[i] = (at(first + i) << _HALF) | at(root)
    return n_walks


@inlined
def _drop_skipped(queue: Array, n_walks: int, bits: Array, first_row: int) -> int:
    n_kept = at(0)
    for i in range(n_walks):
        queue[n_kept] = walk = queue[i]
        bit = at(first_row) + (walk >> _HALF)
        n_kept += ~at(bits[bit >> at(3)] >> (bit & at(7))) & at(1)
    return int64(n_kept)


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
    row) leaves that row out of that tree.
    """
    stride, width, n_trees = len(cells) // n_rows, len(sums) // n_rows, len(roots)
    missing, infinite = _survey(cells)
    if infinite:
        return False
    plain, ended = not (missing or has_categories), scratch[_ENDED:]
    if n_rows < _FEW_ROWS and not len(skipped):
        reached = scratch[3 * _ROOM :]
        for row in range(n_rows):
            for first in range(0, n_trees, _BATCH):
                n_walks = min(_BATCH, n_trees - first)
                for i in range(n_walks):
                    scratch[i] = (at(i) << _HALF) | at(roots[at(first + i)])
                _descend(nodes, ranks, cells[row * stride :], 0, plain, scratch, n_walks)
                for i in range(n_walks):
                    reached[ended[i] >> _HALF] = nodes[ended[i] & _LOW_HALF]["index"]
                for i in range(n_walks):
                    tree = at(first + i)
                    start = row * width + first_outputs[tree]
                    _add_leaf(int64(reached[i]), values, n_pure, hard, weights[tree], sums, start)
        return True
    for tree in range(n_trees):
        _stream_in(nodes, roots, tree, n_rows)
        for first in range(0, n_rows, _BATCH):
            n_walks = _start_rows(scratch, roots[tree], first, n_rows)
            if len(skipped):
                n_walks = _drop_skipped(scratch, n_walks, skipped[tree], first_row)
            _descend(nodes, ranks, cells, stride, plain, scratch, n_walks)
            for i in range(n_walks):
                rolled()
                scratch[i] = nodes[ended[i] & _LOW_HALF]["index"]
                ended[i] = (ended[i] >> _HALF) * at(width) + at(first_outputs[tree])
            weight = weights[tree]
            for i in range(n_walks):
                _add_leaf(int64(scratch[i]), values, n_pure, hard, weight, sums, int64(ended[i]))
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
    """Fill `leaves[row, tree]` with the position of the leaf reached."""
    n_rows, ended = len(leaves), scratch[_ENDED:]
    plain = not (_survey(cells)[0] or has_categories)
    for tree in range(len(roots)):
        _stream_in(nodes, roots, tree, n_rows)
        for first in range(0, n_rows, _BATCH):
            n_walks = _start_rows(scratch, roots[tree], first, n_rows)
            _descend(nodes, ranks, cells, len(cells) // n_rows, plain, scratch, n_walks)
            for i in range(n_walks):
                leaves[ended[i] >> _HALF, tree] = ended[i] & _LOW_HALF
