"""Total a node's rows for the forests' search. Sums are integers, so they are exact and order-free.

It serves one output under the Gini, entropy or squared-error criterion.
"""

from typing import NamedTuple

import numpy as np

from ensembla.kernels.arrays import Array, at, float32, float64, int32, int64
from ensembla.kernels.growth import ENTROPY, LANES, Limits, Targets
from ensembla.kernels.hints import choose, rolled
from ensembla.kernels.keys import gather_block, live_lanes
from ensembla.kernels.lanes import (
    compress,
    convert,
    count_true,
    every_other,
    lane,
    lane_numbers,
    load,
    reinterpret,
    running_total,
    select,
    spread,
    store,
    total,
)
from ensembla.runtime.compile import inlined

# Integer sums stay under this, with room left in an int32 for rounding.
SUM_LIMIT = 2.0**30
# Gains closer than this are ties, which go to the column tried first.
_TIE = 1e-5
_PACKED_UNITS = 2048
_CLASS_BITS = 15


class LaneSearch(NamedTuple):
    """Scratch. `weight_scale` turns weights into integer units.

    `by_row` holds each training row's class above its 32 bits of units. `ones` counts rows, if
    leaves have a least size. The rest is the node's own.
    """

    weight_scale: float
    by_row: Array
    ones: Array
    units: Array
    amounts: Array
    numbers: Array
    run_ends: Array
    run_units: Array
    run_shares: Array
    run_sums: Array
    candidates: Array


class LaneNode(NamedTuple):
    """A node's totals. `n_runs` is its number of classes, or 0 if its target is a number.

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


# These loops avoid storing to a place that depends on a row's data. Where the processor may
# not speculate past such a store, as in most clouds, every later load would wait for it.
@inlined
def _prepare_classes(search: LaneSearch, rows: Array, by_entropy: bool) -> tuple[int, int, float]:
    labels, running, units = search.candidates, search.amounts, 0
    for start in range(0, len(rows), LANES):
        rolled()
        halves = reinterpret(gather_block(search.by_row, rows, start), int32)
        sums = running_total(every_other(halves, 0))
        store(search.units, start, every_other(halves, 0))
        store(labels, start, every_other(halves, 1))
        store(running, start, sums + units)
        units += lane(sums, LANES - 1)
    units = int64(running[at(len(rows) - 1)])
    labels[at(len(rows))] = -1
    n_runs = 0
    for start in range(0, len(rows), LANES):
        rolled()
        ends = load(labels, start, LANES) != load(labels, start + 1, LANES)
        ends &= live_lanes(start, len(rows))
        if count_true(ends):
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
def _pack_two_classes(search: LaneSearch, n_rows: int) -> None:
    """Make the first class a target of 1 and the other of 0: one sum then serves for both."""
    for start in range(0, n_rows, LANES):
        rolled()
        units = load(search.units, start, LANES)
        first = live_lanes(start, search.run_ends[0])
        store(search.amounts, start, select(first, units + (units << _CLASS_BITS), units))


@inlined
def _prepare_numbers(
    search: LaneSearch, targets: Targets, rows: Array
) -> tuple[int, int, int, float, float]:
    least, most = targets.numbers[rows[0], 0], targets.numbers[rows[at(len(rows) - 1)], 0]
    unit_sums, excesses = spread(int32(0), LANES), spread(0.0, LANES)
    for start in range(0, len(rows), LANES):
        rolled()
        block_units = convert(gather_block(search.by_row, rows, start), int32)
        block_units = select(live_lanes(start, len(rows)), block_units, 0)
        excess = gather_block(targets.numbers, rows, start) - least
        store(search.units, start, block_units)
        store(search.numbers, start, excess)
        unit_sums += block_units
        excesses += convert(block_units, float64) * excess
    units, above_least = int64(total(unit_sums)), total(excesses)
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
        centred = convert((load(search.numbers, start, LANES) - mean) * scale, float32)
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
        if n_runs == 2 and units < 1 << _CLASS_BITS and not by_entropy:
            _pack_two_classes(search, len(rows))
            # Their squared error is half their Gini impurity.
            n_runs, unit_bits, amount = 0, _CLASS_BITS, int64(search.run_units[0])
            perfect, scale = perfect / 2, 0.5**0.5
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
