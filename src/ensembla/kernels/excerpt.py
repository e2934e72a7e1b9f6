"""Copy a node's rows side by side, so that its whole subtree grows within the cache."""

from ensembla.kernels.arrays import Array, uint32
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
def take_excerpt(whole: Table, own: DenseRanks, rows: Array, excerpt: Table) -> None:
    """Fill `excerpt` with these rows, and replace each by its number there, in the same order."""
    keys = excerpt.ranks.wide
    for column in range(len(keys)):
        gather_keys(whole.ranks, column, own, whole.columns.own_columns[column], rows, keys[column])
    _turn_abreast(keys, len(rows), excerpt.abreast)
    labels, numbers = whole.targets.labels, whole.targets.numbers
    for i in range(len(rows)):
        rolled()
        row = rows[i]
        excerpt.weights[i], excerpt.origins[i], rows[i] = whole.weights[row], whole.origins[row], i
        for output in range(whole.targets.n_outputs):
            rolled()
            if len(labels):
                excerpt.targets.labels[i, output] = labels[row, output]
            if len(numbers):
                excerpt.targets.numbers[i, output] = numbers[row, output]
    begin_tree(excerpt.search, excerpt.targets, excerpt.weights, rows)
