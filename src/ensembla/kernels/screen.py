"""Rule out a sparse column from its stored cells alone, without a look at the node's other rows.

All the zeros go one way, so the other side of any cut is made of stored cells. Scoring those sides
gives the most that the column could gain. Only a column that could win is then searched in full,
so the tree is the one that the dense table would give, but for ties within rounding.
"""

from typing import Any, NamedTuple

import numpy as np

from ensembla.kernels.arrays import Array, at, int64
from ensembla.kernels.criteria import mean_of, total_weight
from ensembla.kernels.growth import ENTROPY, GINI, SQUARED_ERROR, Targets
from ensembla.kernels.hints import rolled
from ensembla.kernels.keys import SparseRanks
from ensembla.kernels.sorting import key_of, pack, payload_of, sort_items
from ensembla.runtime.compile import by_first_argument, inlined, subroutine

# A column is screened if it stores at most this many cells per row of the node, of which at most
# one per this many rows lies in the node.
_SPARSITY = 4
_WHOLE, _SIDE, _CENTRES = range(3)
_NODE, _N_FOUND = range(2)


class NoScreen(NamedTuple):
    """Stands in where every column is searched in full."""

    unused: int = 0


class Screen(NamedTuple):
    """Scratch. A row is in the node if its mark is `counters[_NODE]`. Excerpts have no marks.

    `sums` has a row each for the whole node, for one side and for the targets' centres. Its entries
    are the weights of the classes or the sums of the targets, and then the total weight.
    """

    marks: Array
    counters: Array
    sums: Array
    weights: Array
    items: Array
    tallies: Array


def _open(screen: Screen, targets: Targets, rows: Array) -> None:
    if not len(screen.marks):
        return
    screen.counters[_NODE] += 1
    weight = total_weight(screen.weights, rows)
    for entry in range(targets.width):
        centred = targets.criterion == SQUARED_ERROR
        centre = mean_of(targets, screen.weights, rows, entry, weight) if centred else 0.0
        screen.sums[_CENTRES, entry], screen.sums[_WHOLE, entry] = centre, 0.0
    screen.sums[_WHOLE, targets.width] = 0.0
    for i in range(len(rows)):
        screen.marks[rows[i]] = screen.counters[_NODE]
        _add_row(screen, targets, rows[i], _WHOLE)


@inlined
def _add_row(screen: Screen, targets: Targets, row: int, where: int) -> None:
    sums, weight = screen.sums[where], screen.weights[row]
    sums[at(targets.width)] += weight
    for output in range(targets.n_outputs):
        rolled()
        if targets.criterion <= ENTROPY:
            sums[at(targets.labels[row, output])] += weight
        else:
            sums[output] += weight * (targets.numbers[row, output] - screen.sums[_CENTRES, output])


def _collect(screen: Screen, ranks: SparseRanks, column: int, n_rows: int) -> tuple[int, int]:
    first, end = ranks.starts[at(column)], ranks.starts[at(column + 1)]
    if end - first > _SPARSITY * n_rows or not len(screen.marks):
        return 0, 0
    n_found = at(0)
    for entry in range(first, end):
        row = ranks.rows[at(entry)]
        screen.items[n_found] = pack(ranks.ranks[at(entry)], row)
        n_found += at(screen.marks[row] == screen.counters[_NODE])
    if _SPARSITY * n_found > n_rows:
        return 0, 0
    screen.counters[_N_FOUND] = n_found
    low = top = int64(ranks.zero_ranks[at(column)])
    for i in range(n_found):
        rolled()
        low, top = min(low, key_of(screen.items[i])), max(top, key_of(screen.items[i]))
    return low, top


@inlined
def _merit(criterion: int, amount: float, weight: float) -> float:
    if criterion in (GINI, SQUARED_ERROR):
        return amount * amount / weight
    return amount * np.log(amount / weight) if amount > 0 else 0.0


@subroutine
def _gain(screen: Screen, targets: Targets) -> float:
    whole, side, gain = screen.sums[_WHOLE], screen.sums[_SIDE], 0.0
    weight, side_weight = whole[at(targets.width)], side[at(targets.width)]
    if side_weight > 0.999 * weight:
        return np.inf  # Too little is left of the other side to find it by subtraction.
    for entry in range(targets.width):
        rolled()
        gain += _merit(targets.criterion, side[entry], side_weight)
        gain += _merit(targets.criterion, whole[entry] - side[entry], weight - side_weight)
        gain -= _merit(targets.criterion, whole[entry], weight)
    return gain / targets.n_outputs / (np.log(2.0) if targets.criterion == ENTROPY else 1.0)


def _most_gain(
    screen: Screen, ranks: SparseRanks, targets: Targets, column: int, first: int, last: int
) -> float:
    n_found, zero, items = screen.counters[_N_FOUND], ranks.zero_ranks[at(column)], screen.items
    top = 0
    for i in range(n_found):
        rolled()
        top = max(top, key_of(items[i]))
    sort_items(items, n_found, top, screen.tallies)
    most = 0.0
    for place, step in ((0, 1), (n_found - 1, -1)):
        for entry in range(targets.width + 1):
            rolled()
            screen.sums[_SIDE, entry] = 0.0
        while 0 <= place < n_found and (zero - key_of(items[at(place)])) * step > 0:
            key = key_of(items[at(place)])
            _add_row(screen, targets, payload_of(items[at(place)]), _SIDE)
            place += step
            beyond = key_of(items[at(place)]) if 0 <= place < n_found else zero
            beyond = zero if (zero - beyond) * step < 0 else beyond
            if key != beyond and min(key, beyond) <= last and max(key, beyond) > first:
                most = max(most, _gain(screen, targets))
    return most


def _open_nothing(screen: NoScreen, targets: Targets, rows: Array) -> None:
    pass


def _collect_nothing(screen: NoScreen, ranks: Any, column: int, n_rows: int) -> tuple[int, int]:
    return 0, 0


def _any_gain(
    screen: NoScreen, ranks: Any, targets: Targets, column: int, first: int, last: int
) -> float:
    return np.inf


# Notes a node's rows and totals.
open_node = by_first_argument({Screen: _open, NoScreen: _open_nothing})
# Finds a column's cells in the node. Returns its lowest and highest key; the lowest is 0 if it has
# missing values or too many cells to screen.
collect = by_first_argument({Screen: _collect, NoScreen: _collect_nothing})
# The best gain of the collected column's cuts from `first` to `last`, as weight times impurity.
most_gain = by_first_argument({Screen: _most_gain, NoScreen: _any_gain})
