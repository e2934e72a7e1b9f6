"""Find cut points in sorted values, and turn values into bins."""

import numpy as np

from ensembla.kernels.arrays import Array, at, int64
from ensembla.kernels.hints import choose
from ensembla.runtime.compile import inlined, kernel

# Equal values are passed this many at a time.
_LEAP = 16


@kernel
def find_cuts(
    values: Array,
    bounds: Array,
    n_rows: int,
    max_bins: int,
    edges: Array,
    tops: Array,
    n_bins: Array,
    distinct: Array,
    counts: Array,
) -> None:
    """Bin each sorted run `values[bounds[c]:bounds[c + 1]]`, filled up to `n_rows` with zeros.

    `edges` and `tops` receive each bin's upper edge and highest value, column after column, bin 0
    included. `distinct` and `counts` are scratch.
    """
    start = 0
    for column in range(len(n_bins)):
        run = values[bounds[column] : bounds[column + 1]]
        n_distinct = _count_values(run, n_rows - len(run), distinct, counts)
        edges[start] = tops[start] = -np.inf
        n_bins[column] = 1 + _fill_bins(
            distinct, counts[:n_distinct], max_bins, edges[start + 1 :], tops[start + 1 :]
        )
        start += n_bins[column]


@inlined
def _count_values(run: Array, n_zeros: int, distinct: Array, counts: Array) -> int:
    n_distinct, position = 0, 0
    while n_zeros or (position < len(run) and not np.isnan(run[at(position)])):
        if n_zeros and (position == len(run) or not run[at(position)] < 0):
            value, count, n_zeros = 0.0, n_zeros, 0
        else:
            value, last = run[at(position)], position
            while last + _LEAP < len(run) and run[at(last + _LEAP)] == value:
                last += _LEAP
            count, position = last + 1 - position, last + 1
        if n_distinct and value == distinct[at(n_distinct - 1)]:
            counts[at(n_distinct - 1)] += count
        else:
            distinct[at(n_distinct)], counts[at(n_distinct)] = value, count
            n_distinct += 1
    return n_distinct


@inlined
def _fill_bins(distinct: Array, counts: Array, max_bins: int, edges: Array, tops: Array) -> int:
    """Give each common value a bin of its own, and share the other bins evenly."""
    n_rows = 0
    for count in counts:
        n_rows += count
    rows_left, bins_left = n_rows, max_bins
    for count in counts:
        if count * max_bins > n_rows:
            rows_left, bins_left = rows_left - count, bins_left - 1
    n_bins, filled = 0, 0
    for position in range(len(counts) - 1):
        is_common = counts[position] * max_bins > n_rows
        filled += 0 if is_common else counts[position]
        full = is_common or filled * bins_left >= rows_left
        before_common = counts[position + 1] * max_bins > n_rows
        room_for_all = len(counts) - position <= max_bins - n_bins
        if (full or before_common or room_for_all) and n_bins < max_bins - 1:
            low, high = distinct[position], distinct[position + 1]
            middle = low / 2 + high / 2
            edges[n_bins], tops[n_bins] = (middle if low <= middle < high else low), low
            rows_left, bins_left = rows_left - filled, bins_left - (filled > 0)
            n_bins, filled = n_bins + 1, 0
    edges[n_bins] = np.inf
    tops[n_bins] = distinct[len(counts) - 1] if len(counts) else np.inf
    return n_bins + 1


@kernel
def assign_bins(
    values: Array,
    bounds: Array,
    edges: Array,
    edge_starts: Array,
    level_bins: Array,
    level_starts: Array,
    bins: Array,
) -> None:
    """Write the bin of each of `values`, which come column after column."""
    for column in range(len(bounds) - 1):
        begin, end = bounds[column], bounds[column + 1]
        if level_starts[column + 1] > level_starts[column]:
            for position in range(begin, end):
                level = values[at(position)]
                known = not np.isnan(level)
                bins[at(position)] = level_bins[level_starts[column] + int64(level)] if known else 0
        else:
            own_edges = edges[edge_starts[column] : edge_starts[column + 1]]
            for block in range(begin, end, 512):
                stop = min(block + 512, end)
                _search(own_edges, values[block:stop], bins[block:stop])


@inlined
def _search(edges: Array, values: Array, bins: Array) -> None:
    """Count the edges below each value. All searches step together, so none waits on memory."""
    for position in range(len(bins)):
        bins[position] = 0
    length = len(edges)
    while length > 1:
        half = at(length // 2)
        for position in range(len(bins)):
            low = at(bins[position])
            is_above = edges[low + half - at(1)] < values[position]
            bins[position] = choose(is_above, low + half, low)
        length -= length // 2
