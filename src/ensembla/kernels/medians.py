"""Weighted quantiles: the lowest value at or below which lies the given share of the weight."""

from ensembla.kernels.arrays import Array, at, int64
from ensembla.runtime.compile import inlined, kernel


@inlined
def _move_below(values: Array, weights: Array, pivot: float, or_equal: bool) -> tuple[int, float]:
    """Move the values below `pivot` to the front without branching; return count and weight."""
    count, moved = at(0), 0.0
    for position in range(len(values)):
        value, weight = values[position], weights[position]
        values[position], weights[position] = values[count], weights[count]
        values[count], weights[count] = value, weight
        is_below = (value < pivot) | (or_equal & (value == pivot))
        count += at(is_below)
        moved += weight * is_below
    return int64(count), moved


@inlined
def _select(values: Array, weights: Array, wanted: float) -> float:
    while True:
        first, middle, last = values[0], values[len(values) // 2], values[len(values) - 1]
        pivot = max(min(first, middle), min(max(first, middle), last))
        count, moved = _move_below(values, weights, pivot, False)
        if count and moved >= wanted:
            values, weights = values[:count], weights[:count]
            continue
        values, weights, wanted = values[count:], weights[count:], wanted - moved
        count, moved = _move_below(values, weights, pivot, True)
        if moved >= wanted or count in (0, len(values)):
            return pivot
        values, weights, wanted = values[count:], weights[count:], wanted - moved


@kernel
def group_quantiles(
    groups: Array,
    values: Array,
    weights: Array,
    share: float,
    ends: Array,
    scratch: Array,
    quantiles: Array,
) -> None:
    """Write the quantile of each group that has rows. `ends` starts at 0; `scratch` is (2, n)."""
    for group in groups:
        ends[group] += 1
    begin = 0
    for group in range(len(ends)):
        ends[group], begin = begin, begin + ends[group]
    for row in range(len(groups)):
        place = at(ends[groups[row]])
        scratch[0, place], scratch[1, place] = values[row], weights[row]
        ends[groups[row]] += 1
    begin = 0
    for group in range(len(ends)):
        own_values, own_weights = scratch[0][begin : ends[group]], scratch[1][begin : ends[group]]
        weight = 0.0
        for position in range(len(own_weights)):
            weight += own_weights[position]
        if len(own_values):
            quantiles[group] = _select(own_values, own_weights, share * weight)
        begin = ends[group]
