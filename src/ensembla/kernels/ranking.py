"""Replace a column's values by their ranks: 0 for a missing value, then 1, 2, ... upwards."""

import numpy as np

from ensembla.kernels.arrays import Array, at, int64
from ensembla.runtime.compile import kernel

# Whole numbers in a range this small are ranked by counting, without a sort.
COUNTING_RANGE = 4096


@kernel
def rank_by_counting(
    block: Array, seats: Array, ranks: Array, values: Array, n_ranks: Array, table: Array
) -> None:
    """Rank the columns (rows of `block`) that hold small whole numbers; others get `n_ranks` 0.

    Row i's rank goes to `ranks[column, seats[i]]`, and `values[column, rank]` is its value. In
    columns left for sorting, NaN becomes -inf, which sorts first and keeps NumPy on its fast path.
    """
    for column in range(len(block)):
        cells = block[column]
        low, high, whole = np.inf, -np.inf, True
        for i in range(len(cells)):
            cell = cells[i]
            low = cell if cell < low else low
            high = cell if cell > high else high
            whole &= not (np.floor(cell) < cell)
            cells[i] = cell if cell == cell else -np.inf
        n_ranks[column] = 0
        if not (whole and 0 <= high - low < min(COUNTING_RANGE, 4 * len(cells))):
            continue
        span = int64(high - low) + 2
        for slot in range(span):
            table[slot] = 0
        for i in range(len(cells)):
            table[at(int64(max(cells[i] - low + 1, 0.0)))] = 1
        rank = table[0] = 0
        for slot in range(1, span):
            if table[slot]:
                rank += 1
                table[slot] = rank
                values[column, rank] = low + (slot - 1)
        for i in range(len(cells)):
            ranks[column, seats[i]] = table[at(int64(max(cells[i] - low + 1, 0.0)))]
        n_ranks[column] = rank + 1


@kernel
def rank_by_order(
    block: Array,
    columns: Array,
    orders: Array,
    seats: Array,
    ranks: Array,
    values: Array,
    n_ranks: Array,
) -> None:
    """Rank the other columns, given the order that sorts each."""
    for position in range(len(columns)):
        column = at(columns[position])
        rank, previous = at(0), -np.inf
        for i in range(block.shape[1]):
            row = at(orders[position, i])
            cell = block[column, row]
            rank += at(cell > previous)
            values[column, rank] = previous = cell
            ranks[column, seats[row]] = rank
        n_ranks[column] = rank + at(1)
