"""The forests' search: score 16 cuts of a column at once, with no sort and no histogram.

Each row adds its weight to the lanes whose cut it falls left of. A column's first 64 cuts are all
that there are if the node has no more rows or values than that, and are spread over its range
otherwise; `refine` then closes in on the best cut between them. Sums are integers, so they are
exact and order-free.

It serves one output under the Gini, entropy or squared-error criterion.
"""

from typing import Any, NamedTuple

import numpy as np

from ensembla.kernels.arrays import Array, at, float32, float64, int32, int64
from ensembla.kernels.growth import ENTROPY, LANES, NO_GAIN, Cut, Limits, Targets
from ensembla.kernels.hints import choose, rolled
from ensembla.kernels.keys import TOP_KEY, live_lanes
from ensembla.kernels.lanes import (
    compress,
    convert,
    count_true,
    every_other,
    first_true,
    highest,
    lane,
    lane_numbers,
    load,
    lowest,
    reinterpret,
    running_total,
    select,
    spread,
    store,
    total,
)
from ensembla.kernels.memory import gather
from ensembla.runtime.compile import inlined

# Integer sums stay under this, with room left in an int32 for rounding.
SUM_LIMIT = 2.0**30
# Gains closer than this are ties, which go to the column tried first.
_TIE = 1e-5
_PACKED_UNITS = 2048
# With only 16, forests lose about 0.01 R² on columns such as latitude, whose gain has many peaks.
_FIRST_CUTS = 4 * LANES
# From this many rows on, a lone cut is scored with one row in each lane.
_ROWS_ACROSS = 12
_ROOT_HALF_BITS = int(np.float32(0.5**0.5).view(np.int32))


class LaneSearch(NamedTuple):
    """Scratch. `weight_scale` turns weights into integer units.

    `by_row` holds each training row's class above its 32 bits of units; the rest is the node's own.
    """

    weight_scale: float
    by_row: Array
    units: Array
    amounts: Array
    numbers: Array
    run_ends: Array
    run_units: Array
    run_shares: Array
    run_sums: Array
    candidates: Array


class LaneNode(NamedTuple):
    """A node's totals. `n_runs` is its number of classes, or 0 in a regression.

    A light regression node keeps each row's units in the low `unit_bits` of its amount, so that one
    addition sums both.
    """

    gain_unit: float
    perfect_gain: float
    tie: float
    n_rows: int
    n_runs: int
    by_entropy: bool
    units: int
    unit_bits: int
    mean_amount: float
    min_rows: int
    min_units: int


def begin_tree(search: LaneSearch, targets: Targets, weights: Array, rows: Array) -> None:
    """Turn the tree's weights into integers."""
    for i in range(len(rows)):
        rolled()
        units = max(1, int64(weights[rows[i]] * search.weight_scale + 0.5))
        label = int64(targets.labels[rows[i], 0]) if len(targets.labels) else 0
        search.by_row[rows[i]] = label << 32 | units


# Neither of the next two stores to a place that depends on a row's data. Where the processor may
# not speculate past such a store, as in most clouds, every later load would wait for it.
@inlined
def _prepare_classes(search: LaneSearch, rows: Array, by_entropy: bool) -> tuple[int, int, float]:
    labels, running, units = search.candidates, search.amounts, 0
    whole = len(rows) & -LANES
    for start in range(0, whole, LANES):
        rolled()
        halves = reinterpret(gather(search.by_row, 0, rows, start, LANES), int32)
        sums = running_total(every_other(halves, 0))
        store(search.units, start, every_other(halves, 0))
        store(labels, start, every_other(halves, 1))
        store(running, start, sums + units)
        units += lane(sums, LANES - 1)
    for i in range(at(whole), at(len(rows))):
        rolled()
        both = search.by_row[rows[i]]
        search.units[i], labels[i] = int32(both), both >> 32
        running[i] = units = units + int32(both)
    labels[at(len(rows))] = -1
    n_runs = 0
    for start in range(0, len(rows), LANES):
        rolled()
        ends = load(labels, start, LANES) != load(labels, start + 1, LANES)
        ends &= live_lanes(start, len(rows))
        store(search.run_ends, n_runs, compress(lane_numbers(LANES) + (start + 1), ends))
        n_runs += count_true(ends)
    before, impurity = 0, 0.0
    for run in range(n_runs):
        rolled()
        after = running[at(search.run_ends[run] - 1)]
        search.run_units[run] = after - before
        search.run_shares[run] = share = (after - before) * (1.0 / units)
        impurity += share * (-np.log(share) if by_entropy else 1 - share)
        before = after
    return n_runs, units, impurity


@inlined
def _prepare_numbers(
    search: LaneSearch, targets: Targets, rows: Array
) -> tuple[int, int, int, float, float]:
    least, most = targets.numbers[rows[0], 0], targets.numbers[rows[at(len(rows) - 1)], 0]
    units, above_least = 0, 0.0
    for i in range(len(rows)):
        rolled()
        search.units[i] = row_units = int32(search.by_row[rows[i]])
        search.numbers[i] = excess = targets.numbers[rows[i], 0] - least
        units += row_units
        above_least += row_units * excess
    # The distance to either extreme bounds every partial sum of the centred targets.
    reach = (most - least) * units
    unit_bits = count_true((spread(int32(1), LANES) << lane_numbers(LANES)) <= units)
    unit_bits = choose(units < _PACKED_UNITS, unit_bits, 0)
    scale = (int64(SUM_LIMIT) >> unit_bits) / max(
        min(above_least, reach * (1 + 1e-7) - above_least), 1e-290
    )
    mean, amounts, squares = above_least / units, spread(int32(0), LANES), spread(float32(0), LANES)
    for start in range(0, len(rows), LANES):
        rolled()
        live = live_lanes(start, len(rows))
        centred = convert(
            (select(live, load(search.numbers, start, LANES), mean) - mean) * scale, float32
        )
        block_units = load(search.units, start, LANES)
        weighted = centred * convert(block_units, float32)
        packed = (convert(weighted, int32) << unit_bits) + (block_units & ((1 << unit_bits) - 1))
        store(search.amounts, start, packed)
        amounts += convert(weighted, int32)
        squares += weighted * centred
    return units, unit_bits, int64(total(amounts)), float64(total(squares)), scale


def prepare(
    search: LaneSearch, targets: Targets, weights: Array, rows: Array, limits: Limits
) -> LaneNode:
    """Total a node's rows."""
    by_entropy = targets.criterion == ENTROPY
    if targets.criterion <= ENTROPY:
        n_runs, units, impurity = _prepare_classes(search, rows, by_entropy)
        unit_bits, amount, perfect, scale = 0, 0, impurity * units, 1.0
    else:
        units, unit_bits, amount, perfect, scale = _prepare_numbers(search, targets, rows)
        n_runs = 0
    return LaneNode(
        units / (search.weight_scale * scale * scale * (np.log(2.0) if by_entropy else 1.0)),
        perfect / units * (1 - _TIE),
        _TIE,
        len(rows),
        n_runs,
        by_entropy,
        units,
        unit_bits,
        float32(amount / units),
        limits.rows,
        int64(np.ceil(limits.weight * search.weight_scale)),
    )


@inlined
def _add_if_left(sums: Any, cuts: Any, key: int, amount: int) -> Any:
    return select(cuts >= key, sums + amount, sums)


@inlined
def _left_sums(cuts: Any, lone: bool, keys: Array, amounts: Array, start: int, end: int) -> Any:
    if lone and end - start >= _ROWS_ACROSS:
        sums = spread(int32(0), LANES)
        for first in range(start, end, LANES):
            rolled()
            left = live_lanes(first, end) & (load(keys, first, LANES) <= cuts)
            sums = select(left, sums + load(amounts, first, LANES), sums)
        return spread(total(sums), LANES)
    # Two running sums, so that one addition need not wait for the last.
    even = odd = spread(int32(0), LANES)
    i, last = at(start), at(end - 1)
    while i < last:
        rolled()
        even = _add_if_left(even, cuts, keys[i], amounts[i])
        odd = _add_if_left(odd, cuts, keys[i + at(1)], amounts[i + at(1)])
        i += at(2)
    return _add_if_left(even + odd, cuts, keys[last], amounts[last] * (i == last))


@inlined
def _left_by_class(search: LaneSearch, node: LaneNode, keys: Array, cuts: Any, lone: bool) -> Any:
    left, start = spread(int32(0), LANES), 0
    for run in range(node.n_runs):
        rolled()
        sums = _left_sums(cuts, lone, keys, search.units, start, search.run_ends[run])
        store(search.run_sums, run * LANES, sums)
        left += sums
        start = search.run_ends[run]
    return left


@inlined
def _class_departures(search: LaneSearch, node: LaneNode, left: Any) -> Any:
    squares = spread(float32(0), LANES)
    for run in range(node.n_runs):
        rolled()
        found = convert(load(search.run_sums, run * LANES, LANES), float32)
        departure = found - convert(left, float32) * search.run_shares[run]
        squares += departure * departure
    return squares


@inlined
def _log(numbers: Any) -> Any:
    # The exponent is read off the bits; what is left lies near 1, where a short series serves.
    bits = reinterpret(numbers, int32)
    exponents = (bits - _ROOT_HALF_BITS) >> 23
    near_one = reinterpret(bits - (exponents << 23), float32)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    square = ratio * ratio
    series = 2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7)))
    return convert(exponents, float32) * np.log(2.0) + ratio * series


@inlined
def _information(search: LaneSearch, node: LaneNode, left: Any) -> Any:
    information = spread(float32(0), LANES)
    for run in range(node.n_runs):
        rolled()
        found = load(search.run_sums, run * LANES, LANES)
        for units, side in ((found, left), (search.run_units[run] - found, node.units - left)):
            weight, expected = (
                convert(units, float32),
                convert(side, float32) * search.run_shares[run],
            )
            information += select(units > 0, weight * _log(weight / expected), 0.0)
    return select(information > 0, information * (1 / node.units), 0.0)


@inlined
def _number_departures(
    search: LaneSearch, node: LaneNode, keys: Array, cuts: Any, lone: bool
) -> tuple[Any, Any]:
    sums = _left_sums(cuts, lone, keys, search.amounts, 0, node.n_rows)
    if node.unit_bits:
        left, sums = sums & ((1 << node.unit_bits) - 1), sums >> node.unit_bits
    else:
        left = _left_sums(cuts, lone, keys, search.units, 0, node.n_rows)
    departure = convert(sums, float32) - convert(left, float32) * node.mean_amount
    return left, departure * departure


@inlined
def _gains(
    search: LaneSearch, node: LaneNode, keys: Array, cuts: Any, lone: bool
) -> tuple[Any, Any]:
    """Return each cut's gain and left weight; a cut is `lone` if all lanes hold it.

    A cut that is not allowed scores below NO_GAIN.
    """
    if node.n_runs:
        left = _left_by_class(search, node, keys, cuts, lone)
        squares = _class_departures(search, node, left)
    else:
        left, squares = _number_departures(search, node, keys, cuts, lone)
    right = node.units - left
    gains = squares / (convert(left, float32) * convert(right, float32))
    if node.by_entropy:
        gains = _information(search, node, left)
    allowed = (left > 0) & (right > 0)
    if node.min_rows == 1 and node.min_units == 0:
        return select(allowed, gains, 2 * NO_GAIN), left
    n_left = spread(int32(0), LANES)
    for i in range(node.n_rows):
        rolled()
        n_left = _add_if_left(n_left, cuts, keys[i], 1)
    allowed &= (n_left >= node.min_rows) & (n_left <= node.n_rows - node.min_rows)
    allowed &= (left >= node.min_units) & (right >= node.min_units)
    # The more even, the higher: refining then heads for the cuts that are allowed.
    lean = convert(n_left + n_left - node.n_rows, float32)
    return select(allowed, gains, 2 * NO_GAIN - lean * lean), left


@inlined
def _best_of(
    search: LaneSearch,
    node: LaneNode,
    keys: Array,
    cuts: Any,
    lone: bool,
    after: int,
    before: int,
    to_beat: float,
) -> Cut:
    gains, left = _gains(search, node, keys, cuts, lone)
    if count_true(gains > to_beat) == 0:
        return Cut(-np.inf, 0, False, 0, 0)
    if lone:
        heavier = 2 * int64(lane(left, 0)) <= node.units
        return Cut(float64(lane(gains, 0)), int64(lane(cuts, 0)), heavier, 0, 0)
    # As integers that order like the floats, the lanes reduce without a care for NaN.
    bits = reinterpret(gains, int32)
    ordered = select(bits < 0, -1 - (bits & TOP_KEY), bits)
    winner = first_true(ordered == highest(ordered))
    gain = lane(gains, winner)
    key, left_units = lane(cuts, winner), lane(left, winner)
    if after < before:
        after = highest(select(left < left_units, cuts, after))
        before = lowest(select(left > left_units, cuts, before))
    heavier = 2 * int64(left_units) <= node.units
    return Cut(float64(gain), int64(key), heavier, int64(after), int64(before))


def try_cuts(
    search: LaneSearch,
    node: LaneNode,
    targets: Targets,
    keys: Array,
    few_keys: Any,
    low: int,
    high: int,
    direction: int,
    to_beat: float,
) -> Cut:
    """Return the best of the first cuts from `low` to `high`; these may be the same."""
    best, n_cuts = Cut(-np.inf, 0, False, 0, 0), min(high - low + 1, _FIRST_CUTS)
    own_keys = node.n_rows <= max(n_cuts, LANES)
    step = float32(max(1.0, (high - low) * (1 / (_FIRST_CUTS - 1))))
    for start in range(0, node.n_rows if own_keys else n_cuts, LANES):
        rolled()
        after = before = 0
        if own_keys:
            cuts = few_keys
            if node.n_rows > LANES:
                cuts = select(live_lanes(start, node.n_rows), load(keys, start, LANES), low)
            cuts = select(cuts < low, low, select(cuts > high, high, cuts))
        else:
            places = lane_numbers(LANES) + start
            cuts = convert(convert(places, float32) * step, int32) + low
            cuts = select((cuts < high) & (places < _FIRST_CUTS - 1), cuts, high)
            if step > 1:
                after = max(low, lane(cuts, 0) - int64(step)) - 1
                before = min(high, lane(cuts, LANES - 1) + int64(step)) + 1
        cut = _best_of(
            search, node, keys, cuts, low == high, after, before, max(to_beat, best.gain)
        )
        best = cut if cut.gain > best.gain else best
    return best


@inlined
def _keys_between(source: Array, n_keys: int, around: Cut, skipped: int, target: Array) -> int:
    n_found = 0
    for start in range(0, n_keys, LANES):
        rolled()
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
        around = _best_of(search, node, keys, cuts, False, around.after, around.before, -np.inf)
        best = around if around.gain > best.gain else best
        if n_candidates <= LANES:
            break
        n_candidates = _keys_between(candidates, n_candidates, around, around.key, candidates)
    return Cut(best.gain, best.key, best.right_is_heavier, 0, 0)
