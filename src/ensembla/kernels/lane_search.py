"""The forests' search: score 16 cuts of a column at once, with no sort and no histogram.

Each row adds its weight to the lanes whose cut it falls left of. A column's first 16 cuts are its
rows' own keys if the node is that small, and are spread over its range otherwise; `refine` then
closes in on the best cut between them. Sums are integers, so they are exact and order-free.

It serves one output under the Gini or squared-error criterion.
"""

from typing import Any, NamedTuple

import numpy as np

from ensembla.kernels.arrays import Array, at, float32, float64, int32, int64
from ensembla.kernels.growth import GINI, LANES, NO_GAIN, Cut, Limits, Targets
from ensembla.kernels.keys import live_lanes
from ensembla.kernels.lanes import (
    compress,
    convert,
    count_true,
    first_true,
    highest,
    lane,
    lane_numbers,
    load,
    lowest,
    select,
    spread,
    store,
)
from ensembla.runtime.compile import inlined

# Integer sums stay under this, with room left in an int32 for rounding.
SUM_LIMIT = 2.0**30
# Gains closer than this are ties, which go to the column tried first.
_TIE = 1e-5


class LaneSearch(NamedTuple):
    """Scratch for the node being split. `weight_scale` turns weights into integer `units`."""

    weight_scale: float
    units: Array
    amounts: Array
    run_ends: Array
    run_shares: Array
    run_sums: Array
    candidates: Array


class LaneNode(NamedTuple):
    """A node's totals. `n_runs` is its number of classes, or 0 in a regression."""

    gain_unit: float
    perfect_gain: float
    tie: float
    n_rows: int
    n_runs: int
    units: int
    mean_amount: float
    min_rows: int
    min_units: int


@inlined
def _units(search: LaneSearch, weight: float) -> int:
    return max(1, int64(weight * search.weight_scale + 0.5))


@inlined
def _prepare_classes(
    search: LaneSearch, targets: Targets, weights: Array, rows: Array
) -> tuple[int, int, float]:
    run, units, previous = at(0), 0, targets.labels[rows[0], 0]
    for i in range(len(rows)):
        label = targets.labels[rows[i], 0]
        run += at(label != previous)
        previous = label
        search.units[i] = row_units = _units(search, weights[rows[i]])
        units += row_units
        search.run_ends[run] = i + 1
        search.amounts[run] = units
    before, purity = 0, 0.0
    for run in range(run + at(1)):  # noqa: B020
        share = (search.amounts[run] - before) * (1.0 / units)
        before = search.amounts[run]
        search.run_shares[run] = share
        purity += share * share
    return int64(run) + 1, units, 1.0 - purity


@inlined
def _prepare_numbers(
    search: LaneSearch, targets: Targets, weights: Array, rows: Array
) -> tuple[int, int, float, float]:
    least, most = targets.numbers[rows[0], 0], targets.numbers[rows[len(rows) - 1], 0]
    units, above_least, below_most = 0, 0.0, 0.0
    for i in range(len(rows)):
        search.units[i] = row_units = _units(search, weights[rows[i]])
        units += row_units
        above_least += row_units * (targets.numbers[rows[i], 0] - least)
        below_most += row_units * (most - targets.numbers[rows[i], 0])
    # Either sum bounds every partial sum of the centred targets.
    scale = SUM_LIMIT / max(min(above_least, below_most), 1e-290)
    mean, amount, squares = above_least / units, 0, 0.0
    for i in range(len(rows)):
        centred = (targets.numbers[rows[i], 0] - least - mean) * scale
        search.amounts[i] = row_amount = int64(np.rint(centred * search.units[i]))
        amount += row_amount
        squares += centred * centred * search.units[i]
    return units, amount, squares, scale


def prepare(
    search: LaneSearch, targets: Targets, weights: Array, rows: Array, limits: Limits
) -> LaneNode:
    """Total a node's rows."""
    if targets.criterion == GINI:
        n_runs, units, impurity = _prepare_classes(search, targets, weights, rows)
        amount, perfect, scale = 0, impurity * units, 1.0
    else:
        units, amount, perfect, scale = _prepare_numbers(search, targets, weights, rows)
        n_runs = 0
    return LaneNode(
        units / (search.weight_scale * scale * scale),
        perfect / units * (1 - _TIE),
        _TIE,
        len(rows),
        n_runs,
        units,
        float32(amount / units),
        limits.rows,
        int64(np.ceil(limits.weight * search.weight_scale)),
    )


@inlined
def _add_if_left(sums: Any, cuts: Any, key: int, amount: int) -> Any:
    return select(cuts >= key, sums + amount, sums)


@inlined
def _left_sums(cuts: Any, keys: Array, amounts: Array, start: int, end: int) -> Any:
    # Two running sums, so that one addition need not wait for the last.
    even = odd = spread(int32(0), LANES)
    i, last = at(start), at(end - 1)
    while i < last:
        even = _add_if_left(even, cuts, keys[i], amounts[i])
        odd = _add_if_left(odd, cuts, keys[i + at(1)], amounts[i + at(1)])
        i += at(2)
    return _add_if_left(even + odd, cuts, keys[last], amounts[last] * (i == last))


@inlined
def _class_departures(
    search: LaneSearch, node: LaneNode, keys: Array, cuts: Any
) -> tuple[Any, Any]:
    left, start = spread(int32(0), LANES), 0
    for run in range(node.n_runs):
        sums = _left_sums(cuts, keys, search.units, start, search.run_ends[run])
        store(search.run_sums, run * LANES, sums)
        left += sums
        start = search.run_ends[run]
    squares = spread(float32(0), LANES)
    for run in range(node.n_runs):
        found = convert(load(search.run_sums, run * LANES, LANES), float32)
        departure = found - convert(left, float32) * search.run_shares[run]
        squares += departure * departure
    return left, squares


@inlined
def _number_departures(
    search: LaneSearch, node: LaneNode, keys: Array, cuts: Any
) -> tuple[Any, Any]:
    left = sums = spread(int32(0), LANES)
    for i in range(node.n_rows):
        left = _add_if_left(left, cuts, keys[i], search.units[i])
        sums = _add_if_left(sums, cuts, keys[i], search.amounts[i])
    departure = convert(sums, float32) - convert(left, float32) * node.mean_amount
    return left, departure * departure


@inlined
def _gains(search: LaneSearch, node: LaneNode, keys: Array, cuts: Any) -> tuple[Any, Any]:
    """Return each cut's gain and left weight. A cut that is not allowed scores below NO_GAIN."""
    if node.n_runs:
        left, squares = _class_departures(search, node, keys, cuts)
    else:
        left, squares = _number_departures(search, node, keys, cuts)
    right = node.units - left
    gains = squares / (convert(left, float32) * convert(right, float32))
    allowed = (left > 0) & (right > 0)
    if node.min_rows == 1 and node.min_units == 0:
        return select(allowed, gains, 2 * NO_GAIN), left
    n_left = spread(int32(0), LANES)
    for i in range(node.n_rows):
        n_left = _add_if_left(n_left, cuts, keys[i], 1)
    allowed &= (n_left >= node.min_rows) & (n_left <= node.n_rows - node.min_rows)
    allowed &= (left >= node.min_units) & (right >= node.min_units)
    # The more even, the higher: refining then heads for the cuts that are allowed.
    lean = convert(n_left + n_left - node.n_rows, float32)
    return select(allowed, gains, 2 * NO_GAIN - lean * lean), left


@inlined
def _best_of(
    search: LaneSearch, node: LaneNode, keys: Array, cuts: Any, after: int, before: int
) -> Cut:
    gains, left = _gains(search, node, keys, cuts)
    gain = highest(gains)
    winner = first_true(gains == gain)
    key, left_units = lane(cuts, winner), lane(left, winner)
    if after < before:
        after = highest(select(left < left_units, cuts, after))
        before = lowest(select(left > left_units, cuts, before))
    heavier = 2 * int64(left_units) < node.units
    return Cut(float64(gain), int64(key), heavier, int64(after), int64(before))


def try_cuts(
    search: LaneSearch,
    node: LaneNode,
    targets: Targets,
    keys: Array,
    low: int,
    high: int,
    direction: int,
) -> Cut:
    """Return the best of up to 16 cuts from `low` to `high`; these may be the same."""
    after = before = 0
    if high - low < LANES:
        cuts = lane_numbers(LANES) + low
        cuts = select(cuts < high, cuts, high)
    elif node.n_rows <= LANES:
        cuts = spread(int32(low), LANES)
        for i in range(node.n_rows):
            cuts = select(lane_numbers(LANES) == i, keys[i], cuts)
    else:
        offsets = convert(lane_numbers(LANES), float32) * float32((high - low) / (LANES - 1))
        cuts = select(lane_numbers(LANES) < LANES - 1, convert(offsets, int32) + low, high)
        after, before = low - 1, high + 1
    return _best_of(search, node, keys, cuts, after, before)


@inlined
def _keys_between(source: Array, n_keys: int, around: Cut, skipped: int, target: Array) -> int:
    n_found = 0
    for start in range(0, n_keys, LANES):
        block = load(source, start, LANES)
        inside = (block > around.after) & (block < around.before) & (block != skipped)
        inside &= live_lanes(start, n_keys)
        store(target, n_found, compress(block, inside))
        n_found += count_true(inside)
    return n_found


def refine(search: LaneSearch, node: LaneNode, keys: Array, best: Cut) -> Cut:
    """Try the keys around a cut, 16 at a time, each time closing in on the best of them."""
    candidates = search.candidates
    around, n_candidates = best, _keys_between(keys, node.n_rows, best, -1, candidates)
    while n_candidates:
        cuts = select(live_lanes(0, n_candidates), load(candidates, 0, LANES), best.key)
        if n_candidates > LANES:
            for position in range(LANES):
                sampled = candidates[at(position * n_candidates // LANES)]
                cuts = select(lane_numbers(LANES) == position, sampled, cuts)
        around = _best_of(search, node, keys, cuts, around.after, around.before)
        best = around if around.gain > best.gain else best
        if n_candidates <= LANES:
            break
        n_candidates = _keys_between(candidates, n_candidates, around, around.key, candidates)
    return Cut(best.gain, best.key, best.right_is_heavier, 0, 0)
