"""The forests' search of one column.

Its first 64 cuts are all that there are if the node has no more rows or values than that, and are
spread over its range otherwise; `refine` then closes in on the best cut between them.
"""

from typing import Any

import numpy as np

from ensembla.kernels.arrays import Array, at, float32, float64, int32, int64
from ensembla.kernels.growth import LANES, Cut, Targets
from ensembla.kernels.hints import rolled
from ensembla.kernels.keys import TOP_KEY, live_lanes
from ensembla.kernels.lane_gains import ManyCuts, OneCut, score_cuts
from ensembla.kernels.lane_totals import LaneNode, LaneSearch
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
    reinterpret,
    select,
    spread,
    store,
)
from ensembla.runtime.compile import inlined

# With only 16, forests lose about 0.01 R² on columns such as latitude, whose gain has many peaks.
_FIRST_CUTS = 4 * LANES


@inlined
def _best_of(
    search: LaneSearch,
    node: LaneNode,
    keys: Array,
    cuts: Any,
    after: int,
    before: int,
    to_beat: float,
) -> Cut:
    gains, left = score_cuts(search, node, ManyCuts(keys), cuts)
    if count_true(gains > to_beat) == 0:
        return Cut(-np.inf, 0, False, 0, 0)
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
    if low == high:
        gains, left = score_cuts(search, node, OneCut(keys), spread(int32(low), LANES))
        return Cut(float64(lane(gains, 0)), low, 2 * int64(lane(left, 0)) <= node.units, 0, 0)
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
        cut = _best_of(search, node, keys, cuts, after, before, max(to_beat, best.gain))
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
        around = _best_of(search, node, keys, cuts, around.after, around.before, -np.inf)
        best = around if around.gain > best.gain else best
        if n_candidates <= LANES:
            break
        n_candidates = _keys_between(candidates, n_candidates, around, around.key, candidates)
    return Cut(best.gain, best.key, best.right_is_heavier, 0, 0)
