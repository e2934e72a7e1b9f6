"""Replace a column's values by their ranks: 0 for a missing value, then 1, 2, ... upwards.

*Spaced* ranks are in the same order, but lie as far apart as their values do. A cut drawn evenly
between two of them is then drawn evenly between their values, to a billionth of the column's range.
"""

import numpy as np

from ensembla.kernels.arrays import Array, at, int64
from ensembla.kernels.float_order import order_floats
from ensembla.kernels.hints import rolled
from ensembla.kernels.sorting import payload_of
from ensembla.runtime.compile import inlined, kernel

# Whole numbers in a range this small are ranked by counting, without a sort.
COUNTING_RANGE = 4096
_SPACED_RANGE = 2**30


@inlined
def _survey(cells: Array) -> tuple[float, float, bool]:
    """Return the extremes, and whether all are whole. NaN becomes -inf, which sorts first."""
    low, high, whole = np.inf, -np.inf, True
    for i in range(len(cells)):
        cell = cells[i]
        low = cell if cell < low else low
        high = cell if cell > high else high
        whole &= not (np.floor(cell) < cell)
        cells[i] = cell if cell == cell else -np.inf
    return low, high, whole


@inlined
def _close_gaps(ranks: Array, top: int, table: Array) -> int:
    for slot in range(top + 1):
        table[slot] = 0
    for i in range(len(ranks)):
        table[at(ranks[i])] = 1
    table[0] = 0
    for slot in range(1, top + 1):
        table[slot] += table[slot - 1]
    for i in range(len(ranks)):
        ranks[i] = table[at(ranks[i])]
    return int64(table[top])


@inlined
def _rank_in_order(values: Array, order: Array, ranks: Array) -> int:
    rank, previous = 0, -np.inf
    for i in range(len(values)):
        rolled()
        row = payload_of(order[i])
        rank, previous = rank + (values[row] > previous), values[row]
        ranks[row] = rank
    return rank


@inlined
def _space_out(values: Array, ranks: Array, low: float, high: float, top: int) -> int:
    """Add each value's place in the range to its rank, which still parts the nearest values."""
    # Halved, the widest range of floats cannot overflow.
    width, room = high / 2 - low / 2, min(_SPACED_RANGE, 2 * _SPACED_RANGE - 3 - top)
    if not width > 0:
        return 0
    for i in range(len(values)):
        ranks[i] += int64(max((values[i] / 2 - low / 2) / width * room, 0.0))
    return room


@kernel
def rank_columns(
    cells: Array,
    starts: Array,
    n_levels: Array,
    spaced: bool,
    ranks: Array,
    items: Array,
    table: Array,
) -> int:
    """Rank each column `cells[starts[c] : starts[c + 1]]` into `ranks`; return the highest rank.

    A category's ranks are its codes plus 1, also where some levels do not occur.
    """
    highest = 0
    for column in range(len(n_levels)):
        span = slice(starts[column], starts[column + 1])
        values, found = cells[span], ranks[span]
        low, high, whole = _survey(values)
        low, keep_gaps = 0.0 if n_levels[column] else low, spaced or n_levels[column] > 0
        widest = _SPACED_RANGE if keep_gaps else min(COUNTING_RANGE, 4 * len(values))
        if whole and high - low < widest:
            for i in range(len(values)):
                found[i] = int64(max(values[i] - low + 1, 0.0))
            top = int64(max(high - low + 1, 0.0))
            top = top if keep_gaps else _close_gaps(found, top, table)
        else:
            order_floats(values, low, high, items, table)
            top = _rank_in_order(values, items, found)
            top += _space_out(values, found, low, high, top) if spaced else 0
        highest = max(highest, top, n_levels[column])
    return highest
