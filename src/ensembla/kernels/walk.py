"""Walk down trees, many walks at a time.

Walks in progress wait in a queue, each packed as (slot << 32 | node). A slot is a row when many
rows walk one tree, and a tree when one row walks them all. A pass moves every walk one level,
without branching on the data. It has one loop for each read that depends on the last, so that the
processor has many reads under way at once. Every few passes, new walks replace those that have
ended.
"""

from typing import Any, NamedTuple

from ensembla.kernels.arrays import Array, at, float64, int64, uint32
from ensembla.kernels.hints import rolled
from ensembla.kernels.lanes import (
    compress,
    convert,
    count_true,
    every_other,
    lane_numbers,
    load,
    reinterpret,
    select,
    spread,
    store,
)
from ensembla.kernels.memory import gather, gather_pairs, on_stack
from ensembla.kernels.nodes import COLUMN_SHIFT, IS_CATEGORY, MISSING_GOES_RIGHT
from ensembla.runtime.compile import inlined, subroutine

NODE_BITS = at(0xFFFFFFFF)
SLOT_SHIFT = at(32)
# At most this many walk together: their nodes and cells stay in the nearest cache between passes.
BATCH = 256
_LANES = 8
BATCH_ROOM = BATCH + 2 * _LANES
_PASSES_PER_DROP = 2
# Cuts that every rank is above (-1, as a signed number), and that none is.
_BELOW_ALL, _ABOVE_ALL = ~at(0), at(2**62)


class Block(NamedTuple):
    """Rows to predict. They are `plain` if no test meets a category or a missing value.

    Unless it is empty, `singles` is read instead: the very same numbers, in half as much cache.
    """

    cells: Array
    singles: Array
    row_step: int
    column_step: int
    plain: bool


class _Seen(NamedTuple):
    """For each walk: its node's two words, where the next thing that it reads is, and its cut."""

    heads: Array
    links: Array
    places: Array
    cuts: Array


@inlined
def _read_cells(block: Block, places: Array, start: int) -> Any:
    if len(block.singles):
        return convert(gather(block.singles, 0, places, start, _LANES), float64)
    return gather(block.cells, 0, places, start, _LANES)


@inlined
def _read_nodes(nodes: Array, block: Block, walks: Array, n_walks: int, seen: _Seen) -> None:
    for start in range(0, n_walks, _LANES):
        rolled()
        words = gather_pairs(nodes, walks, start, _LANES)
        links, slots = every_other(words, 1), load(walks, start, _LANES) >> SLOT_SHIFT
        columns = links >> (SLOT_SHIFT + at(COLUMN_SHIFT))
        store(seen.heads, start, every_other(words, 0))
        store(seen.links, start, links)
        places = slots * at(uint32(block.row_step)) + columns * at(uint32(block.column_step))
        store(seen.places, start, places)


@inlined
def _plain_steps(block: Block, walks: Array, n_walks: int, seen: _Seen) -> None:
    for start in range(0, n_walks, _LANES):
        rolled()
        values = _read_cells(block, seen.places, start)
        _move(walks, start, seen, values > reinterpret(load(seen.heads, start, _LANES), float64))


@inlined
def _full_steps(ranks: Array, block: Block, walks: Array, n_walks: int, seen: _Seen) -> None:
    # Each test becomes "is the rank above the cut", with a cut that settles all but categories.
    for start in range(0, n_walks, _LANES):
        rolled()
        values = _read_cells(block, seen.places, start)
        heads, tests = (
            load(seen.heads, start, _LANES),
            load(seen.links, start, _LANES) >> SLOT_SHIFT,
        )
        known = values == values
        by_level = known & (tests & at(IS_CATEGORY) != at(0))
        right = select(
            known, values > reinterpret(heads, float64), tests & at(MISSING_GOES_RIGHT) != at(0)
        )
        store(
            seen.places, start, select(by_level, (heads & NODE_BITS) + convert(values, at), at(0))
        )
        cuts = select(
            by_level, heads >> SLOT_SHIFT, select(right, spread(_BELOW_ALL, _LANES), _ABOVE_ALL)
        )
        store(seen.cuts, start, cuts)
    for start in range(0, n_walks, _LANES):
        rolled()
        found = convert(gather(ranks, 0, seen.places, start, _LANES), int64)
        _move(walks, start, seen, found > reinterpret(load(seen.cuts, start, _LANES), int64))


@inlined
def _move(walks: Array, start: int, seen: _Seen, right: Any) -> None:
    left = load(walks, start, _LANES) + (load(seen.links, start, _LANES) & NODE_BITS)
    store(walks, start, select(right, left + at(1), left))


@subroutine
def descend(
    nodes: Array,
    ranks: Array,
    block: Block,
    queue: Array,
    n_walks: int,
    ended: Array,
    by_index: bool,
) -> None:
    """Take the walks in `queue` to their leaves, and list them in `ended` in any order.

    Each then holds its leaf's position or, if `by_index`, the index of its value.
    """
    seen = _Seen(on_stack(BATCH, at), on_stack(BATCH, at), on_stack(BATCH, at), on_stack(BATCH, at))
    walks = on_stack(BATCH_ROOM, at)
    n_going = n_taken = n_ended = 0
    while n_going or n_taken < n_walks:
        n_new = min(BATCH - n_going, n_walks - n_taken)
        for done in range(0, n_new, _LANES):
            rolled()
            store(walks, n_going + done, load(queue, n_taken + done, _LANES))
        n_going, n_taken = n_going + n_new, n_taken + n_new
        # The last vector is filled up with walks that are safe to follow.
        store(walks, n_going, spread(walks[0], _LANES))
        for _ in range(_PASSES_PER_DROP):
            rolled()
            _read_nodes(nodes, block, walks, n_going, seen)
            if block.plain:
                _plain_steps(block, walks, n_going, seen)
            else:
                _full_steps(ranks, block, walks, n_going, seen)
        n_kept = 0
        for start in range(0, n_going, _LANES):
            rolled()
            these, live = load(walks, start, _LANES), lane_numbers(_LANES) < n_going - start
            steps = load(seen.links, start, _LANES) & NODE_BITS
            store(walks, n_kept, compress(these, live & (steps != 0)))
            if by_index:
                these = (these & ~NODE_BITS) | (load(seen.heads, start, _LANES) & NODE_BITS)
            store(ended, n_ended, compress(these, live & (steps == 0)))
            n_kept += count_true(live & (steps != 0))
            n_ended += count_true(live & (steps == 0))
        n_going = n_kept
