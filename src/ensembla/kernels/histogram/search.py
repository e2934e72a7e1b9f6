"""Find the best split of two sibling nodes from histograms summed over all shards.

A candidate is one int64: the bits of its gain, the lowest of which give way to the cut and the
side that missing values take. So one maximum finds the winner, gains equal to ten digits tie, and
ties go to the first column and the lowest cut.
"""

from typing import Any

from ensembla.kernels.arrays import Array, at, float64, int32, int64
from ensembla.kernels.histogram.criteria import (
    Newton,
    Purity,
    Scope,
    cell_size,
    cut_scores,
    level_excess,
    node_score,
)
from ensembla.kernels.histogram.plan import Limits, Plan, Search
from ensembla.kernels.histogram.terms import LANES
from ensembla.kernels.lanes import (
    convert,
    every_other,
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
from ensembla.runtime.compile import by_first_argument, inlined, subroutine

MOST_BUCKETS = 64
MISSING_LEFT = 1 << 16
_CUT_BITS = 2 * MISSING_LEFT - 1
_PAIRS = 2 * LANES
# With many classes, a node orders the levels by at most this many of them.
_MOST_ORDERINGS = 4
# So few levels offer chance no more splits than an ordered column does.
_FREE_LEVELS = 4


@inlined
def _file(
    sums: Any, carry: int, cumulative: bool, own: Array, parent: Array, place: int, subtracts: bool
) -> int:
    if cumulative:
        sums = running_total(sums)
        sums, carry = sums + carry, carry + lane(sums, LANES - 1)
    store(own, place, sums)
    if subtracts:
        store(parent, place, load(parent, place, LANES) - sums)
    return carry


def _collect_pairs(
    rule: Newton, counted: Array, column: Any, own: Array, parent: Array, subtracts: bool
) -> None:
    stride, ordered = len(own) // 2, not column["is_category"]
    gradient, hessian = int64(0), int64(0)
    for cell in range(column["start"], column["start"] + column["n_bins"], LANES):
        pairs = spread(0, _PAIRS)
        for part in range(len(counted)):
            pairs += load(counted, part * len(own) + 2 * cell, _PAIRS)
            store(counted, part * len(own) + 2 * cell, spread(0, _PAIRS))
        gradients, hessians = every_other(pairs, 0), every_other(pairs, 1)
        gradient = _file(gradients, gradient, ordered, own, parent, cell, subtracts)
        hessian = _file(hessians, hessian, ordered, own, parent, cell + stride, subtracts)


def _collect_classes(
    rule: Purity, counted: Array, column: Any, own: Array, parent: Array, subtracts: bool
) -> None:
    for start in range(column["start"], len(own), len(own) // rule.n_classes):
        carry = int64(0)
        for place in range(start, start + column["n_bins"], LANES):
            sums = spread(0, LANES)
            for part in range(len(counted)):
                sums += load(counted, part * len(own) + place, LANES)
                store(counted, part * len(own) + place, spread(0, LANES))
            carry = _file(sums, carry, not column["is_category"], own, parent, place, subtracts)


def _one_ordering(rule: Newton) -> int:
    return 1


def _class_orderings(rule: Purity) -> int:
    return 1 if rule.n_classes == 2 else min(rule.n_classes, _MOST_ORDERINGS)


# Move a column from the parts' histograms to a node's slot, and take it from its parent's slot.
_collect = by_first_argument({Newton: _collect_pairs, Purity: _collect_classes})
_n_orderings = by_first_argument({Newton: _one_ordering, Purity: _class_orderings})


@inlined
def _restore_usual_bin(
    column: Any, sums: Array, own: Array, parent: Array, subtracts: bool
) -> None:
    """A listed column's usual bin holds whatever the other bins lack of the node's sums."""
    stride, usual = len(own) // len(sums), column["usual_bin"]
    for plane in range(len(sums)):
        start = column["start"] + plane * stride
        lacking = sums[plane] - own[at(start + column["n_bins"] - 1)]
        for first in range(usual & -LANES, column["n_bins"], LANES):
            added = select(lane_numbers(LANES) >= usual - first, spread(lacking, LANES), 0)
            store(own, start + first, load(own, start + first, LANES) + added)
            if subtracts:
                store(parent, start + first, load(parent, start + first, LANES) - added)


@inlined
def _best_cut(
    rule: Any, cells: Array, start: int, n_bins: int, sums: Array, scope: Scope, bar: float
) -> int:
    """Return the best candidate of cumulative cells; it is positive if it scores above `bar`."""
    stride = len(cells) // len(sums)
    has_missing = cell_size(rule, cells, start, stride, len(sums)) != 0
    best = spread(0, LANES)
    for side in range(1 + has_missing):
        skipped = start if has_missing and side == 0 else -1
        labels = (_CUT_BITS - side * MISSING_LEFT) - convert(lane_numbers(LANES), int64)
        for place in range(start, start + n_bins, LANES):
            gains = cut_scores(rule, cells, place, stride, skipped, sums, scope) - bar
            candidates = (reinterpret(gains, int64) & ~_CUT_BITS) | labels
            best = select(candidates > best, candidates, best)
            labels -= LANES
    return highest(best)


@inlined
def bucket_count(n_bins: int) -> int:
    """Return how many buckets, of which the first stays empty, a category's levels fall into."""
    return min(MOST_BUCKETS, (2 * n_bins + LANES - 1) & -LANES)


@subroutine
def bucket_levels(
    rule: Any, cells: Array, column: Any, sums: Array, plane: int, smoothing: float, keys: Array
) -> int:
    """Write each level's bucket to `keys`, and return how many levels have rows.

    Levels go by their mean, shrunk towards the node's. Buckets of equal width order them nearly
    as a sort would, at a fraction of its cost.
    """
    stride, n_bins = len(cells) // len(sums), column["n_bins"]
    low = high = spread(0.0, LANES)
    present = spread(0, LANES)
    for first in range(0, n_bins, LANES):
        excess, weight = level_excess(rule, cells, column["start"] + first, stride, sums, plane)
        key = excess / (weight + smoothing)
        low, high = select(key < low, key, low), select(key > high, key, high)
        present += select(weight > 0.0, spread(1, LANES), 0)
        store(keys, first, key)
    least, span = lowest(low), highest(high) - lowest(low)
    scale = (bucket_count(n_bins) - 1.001) / span if span > 0 else 0.0
    for first in range(0, n_bins, LANES):
        store(keys, first, (load(keys, first, LANES) - least) * scale + 1.0)
    return total(present)


@inlined
def _fill_buckets(cells: Array, column: Any, n_planes: int, keys: Array, buckets: Array) -> None:
    n_buckets = bucket_count(column["n_bins"])
    for plane in range(n_planes):
        start, own = column["start"] + plane * (len(cells) // n_planes), plane * MOST_BUCKETS
        for first in range(own, own + n_buckets, LANES):
            store(buckets, first, spread(0, LANES))
        for level in range(column["n_bins"]):
            buckets[at(own + int32(keys[level]))] += cells[at(start + level)]
        carry = int64(0)
        for first in range(own, own + n_buckets, LANES):
            carry = _file(load(buckets, first, LANES), carry, True, buckets, buckets, first, False)


@inlined
def level_smoothing(limits: Limits, state: Any) -> float:
    """Return the weight of the imaginary rows that pull each level towards its node's mean."""
    return limits.level_smoothing * state["row_weight"] + 1


@subroutine
def search_columns(
    rule: Any, limits: Limits, plan: Plan, search: Search, head: Any, counted: Array, task: int
) -> None:
    """File a task's columns of the counted histograms, and find both nodes' best candidates."""
    state = plan.state[0]
    pair = (state["searched"], state["sibling"])
    subtracts = pair[1] >= 0
    own = search.slots[plan.nodes[pair[0]]["slot"]]
    parent = search.slots[plan.nodes[pair[1 if subtracts else 0]]["slot"]]
    for which in range(1 + subtracts):
        node, best = plan.nodes[pair[which]], search.candidates[task, which]
        scope = Scope(head["hessian_scale"], node["lower"], node["upper"], 0)
        best["cut"], best["bar"] = 0, node_score(rule, plan.sums[pair[which]], scope)
    # One column at a time goes through every stage, while it is in the first cache.
    for position in range(search.bounds[task], search.bounds[task + 1]):
        column = search.columns[position]
        _collect(rule, counted, column, own, parent, subtracts)
        if column["usual_bin"] >= 0:
            _restore_usual_bin(column, plan.sums[pair[0]], own, parent, subtracts)
        for which in range(1 + subtracts):
            if not search.tried[which, position]:
                continue
            node, sums = plan.nodes[pair[which]], plan.sums[pair[which]]
            best = search.candidates[task, which]
            scope = Scope(head["hessian_scale"], node["lower"], node["upper"], column["trend"])
            for turn in range(_n_orderings(rule) if column["is_category"] else 1):
                cells, start, n_bins = parent if which else own, column["start"], column["n_bins"]
                bar, plane = best["bar"], 0
                if column["is_category"]:
                    plane = (head["tree"] * _MOST_ORDERINGS + turn) % len(sums)
                    keys, buckets = search.keys[task], search.buckets[task]
                    smoothing = level_smoothing(limits, state)
                    n_levels = bucket_levels(rule, cells, column, sums, plane, smoothing, keys)
                    # Each level lets a split fit some noise, and must earn more than that.
                    bar += limits.level_penalty * state["noise"] * max(0, n_levels - _FREE_LEVELS)
                    _fill_buckets(cells, column, len(sums), keys, buckets)
                    cells, start, n_bins = buckets, 0, bucket_count(n_bins)
                cut = _best_cut(rule, cells, start, n_bins, sums, scope, bar)
                if beats(cut, best["cut"]):
                    best["cut"], best["column"], best["ordering"] = cut, position, plane


@inlined
def beats(candidate: int, other: int) -> bool:
    """Whether a candidate gains more than another."""
    return candidate > (other | _CUT_BITS)


@inlined
def unpack(candidate: int) -> tuple[float, int, bool]:
    """Return a candidate's gain, its last bin on the left, and whether missing values go left."""
    gain = lane(reinterpret(spread(candidate & ~_CUT_BITS, 1), float64), 0)
    label = _CUT_BITS - (candidate & _CUT_BITS)
    return gain, label & (MISSING_LEFT - 1), label >= MISSING_LEFT
