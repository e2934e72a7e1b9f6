"""Weighted quantiles: the lowest value at or below which lies the given share of the weight."""

import numpy as np

from ensembla.kernels.arrays import Array, at, int64
from ensembla.kernels.heap import pop_best, push
from ensembla.runtime.compile import inlined, kernel

# A value in a heap. The upper heap holds its values negated, so that the lowest is on top.
VOTE = np.dtype([("gain", "f8"), ("weight", "f8")])
LOWER_HALF = np.dtype([("size", "i8"), ("weight", "f8")])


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


@kernel
def median_ranks(ranks: Array, weights: Array, half: int, n_ranks: int, medians: Array) -> None:
    """Write each row's lowest rank at or below which lies `half` of the integer `weights`.

    Halving the range of ranks makes only passes that vectorise, where a selection would branch.
    """
    for row in range(len(ranks)):
        own, low, length = ranks[row], 0, n_ranks
        while length > 1:
            step = length // 2
            bar, below = np.float64(low + step), 0
            for member in range(len(weights)):
                below += weights[member] * (own[member] < bar)
            low += step * (below < half)
            length -= step
        medians[row] = low


@kernel
def add_to_medians(
    values: Array,
    weight: float,
    half: float,
    count: int,
    heaps: Array,
    lower: Array,
    moving: Array,
    medians: Array,
) -> None:
    """Add a value to each row's two heaps, which then hold `count`, and write the medians.

    The first heap holds the fewest low values that weigh `half`. `moving` is one VOTE of scratch.
    """
    vote = moving[0]
    for row in range(len(values)):
        low, high, state = heaps[row, 0], heaps[row, 1], lower[row]
        n_low, low_weight = state["size"], state["weight"]
        if n_low and values[row] > low[0]["gain"]:
            vote["gain"], vote["weight"] = -values[row], weight
            push(high, count - 1 - n_low, moving, 0)
        else:
            vote["gain"], vote["weight"] = values[row], weight
            push(low, n_low, moving, 0)
            n_low, low_weight = n_low + 1, low_weight + weight
        while n_low < count and low_weight < half:
            _move_top(high, count - n_low, low, n_low, moving)
            n_low, low_weight = n_low + 1, low_weight + vote["weight"]
        while n_low > 1 and low_weight - low[0]["weight"] >= half:
            _move_top(low, n_low, high, count - n_low, moving)
            n_low, low_weight = n_low - 1, low_weight - vote["weight"]
        state["size"], state["weight"], medians[row] = n_low, low_weight, low[0]["gain"]


@inlined
def _move_top(source: Array, n_source: int, target: Array, n_target: int, moving: Array) -> None:
    pop_best(source, n_source, moving)
    moving[0]["gain"] = -moving[0]["gain"]
    push(target, n_target, moving, 0)
