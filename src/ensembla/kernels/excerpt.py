"""Copy a node's rows side by side, so that its whole subtree grows within the cache.

Only the forests' search takes excerpts, so there is one output.
"""

from ensembla.kernels.arrays import Array, at, uint32
from ensembla.kernels.bench import Table
from ensembla.kernels.growth import LANES
from ensembla.kernels.hints import rolled
from ensembla.kernels.keys import DenseRanks, gather_keys, live_lanes
from ensembla.kernels.lanes import lane_numbers, reinterpret, select, store
from ensembla.kernels.memory import gather, on_stack
from ensembla.kernels.split import begin_tree
from ensembla.runtime.compile import inlined, subroutine


@inlined
def _turn_abreast(keys: Array, n_rows: int, abreast: Array) -> None:
    """Lanes past the last column get key 0, and so are constant."""
    places = on_stack(LANES, uint32)
    for block in range(len(abreast)):
        columns, live = lane_numbers(LANES) + block * LANES, live_lanes(block * LANES, len(keys))
        store(places, 0, reinterpret(select(live, columns * keys.shape[1], 0), uint32))
        for row in range(n_rows):
            rolled()
            store(abreast[block], row * LANES, select(live, gather(keys, row, places, 0, LANES), 0))


@subroutine
def take_excerpt(source: Table, own: DenseRanks, rows: Array, excerpts: Table, first: int) -> None:
    """Copy these rows, in order, to `excerpts` from row `first` on, and renumber them."""
    keys, labels, numbers = excerpts.ranks.wide, source.targets.labels, source.targets.numbers
    for column in range(len(keys)):
        own_column = source.columns.own_columns[column]
        gather_keys(source.ranks, column, own, own_column, rows, keys[column][first:])
    if first == 0:
        _turn_abreast(keys, len(rows), excerpts.abreast)
    for i in range(len(rows)):
        rolled()
        row, copy = rows[i], at(first + i)
        excerpts.weights[copy], excerpts.origins[copy] = source.weights[row], source.origins[row]
        rows[i] = copy
        if len(labels):
            excerpts.targets.labels[copy, 0] = labels[row, 0]
        if len(numbers):
            excerpts.targets.numbers[copy, 0] = numbers[row, 0]
    begin_tree(excerpts.search, excerpts.targets, excerpts.weights, rows)
