"""The exact search: sort a node's rows by key and score every cut, under any criterion.

One sweep from each end records the *merit* of every prefix: minus its weight times its impurity, up
to terms that no cut changes. Nothing is found by subtraction, so uneven weights lose no precision.
"""

from typing import Any, NamedTuple

import numpy as np

from ensembla.kernels.arrays import Array, at, int64
from ensembla.kernels.criteria import mean_of, sort_by_target, total_weight, x_log_x
from ensembla.kernels.growth import (
    ABSOLUTE_ERROR,
    ENTROPY,
    GINI,
    NO_GAIN,
    POISSON,
    SQUARED_ERROR,
    Cut,
    Limits,
    Targets,
)
from ensembla.kernels.sorting import key_of, pack, payload_of, sort_items
from ensembla.runtime.compile import inlined, subroutine

# Gains closer than this are ties, which go to the cut tried first.
_TIE = 1e-11
WEIGHT, MERIT, VALUE = range(3)


class SortedSearch(NamedTuple):
    """Scratch for the node being split.

    `weights`, `labels` and `numbers` are the node's own, the last two as (outputs, rows). Numbers
    are relative to `centres`. For the absolute error, `labels` holds each row's place in order of
    target and `numbers` is in that order. `sides[side, i]` describes the rows up to sorted place i
    (side 0) or from it on (side 1).
    """

    items: Array
    tallies: Array
    weights: Array
    labels: Array
    numbers: Array
    centres: Array
    sums: Array
    sides: Array


class SortedNode(NamedTuple):
    """A node's size and limits."""

    gain_unit: float
    perfect_gain: float
    tie: float
    n_rows: int
    limits: Limits


def begin_tree(search: SortedSearch, targets: Targets, weights: Array, rows: Array) -> None:
    """Do nothing: this search reads the weights as they are."""


def prepare(
    search: SortedSearch, targets: Targets, weights: Array, rows: Array, limits: Limits
) -> SortedNode:
    """Copy a node's rows to where the sweeps find them close together."""
    for i in range(len(rows)):
        search.weights[i] = weights[rows[i]]
    for output in range(targets.n_outputs):
        if targets.criterion <= ENTROPY:
            for i in range(len(rows)):
                search.labels[output, i] = targets.labels[rows[i], output]
            continue
        centre = mean_of(targets, weights, rows, output, total_weight(weights, rows))
        search.centres[output] = centre = 0.0 if targets.criterion == POISSON else centre
        if targets.criterion == ABSOLUTE_ERROR:
            sort_by_target(targets, rows, output, search.items, search.tallies)
        for place in range(len(rows)):
            i = at(place)
            if targets.criterion == ABSOLUTE_ERROR:
                i = payload_of(search.items[place])
                search.labels[output, i] = place
            search.numbers[output, place] = targets.numbers[rows[i], output] - centre
    gain_unit = (1 / np.log(2.0) if targets.criterion == ENTROPY else 1.0) / targets.n_outputs
    return SortedNode(gain_unit, np.inf, _TIE, len(rows), limits)


@inlined
def _record(
    side: Array, place: int, output: int, weight: float, merit: float, value: float
) -> None:
    side[place, WEIGHT] = weight
    side[place, MERIT] = merit + side[place, MERIT] if output else merit
    side[place, VALUE] = value


@inlined
def _sweep_classes(
    search: SortedSearch, targets: Targets, output: int, places: range, side: Array
) -> None:
    counts, logs = search.sums[0], search.sums[1]
    for label in range(targets.width):
        counts[label] = logs[label] = 0.0
    weight = purity = 0.0
    for place in places:
        i = payload_of(search.items[at(place)])
        label, added = at(search.labels[output, i]), search.weights[i]
        weight += added
        before = counts[label]
        counts[label] = before + added
        if targets.criterion == GINI:
            purity += added * (2 * before + added)
            merit = purity / weight
        else:
            before, logs[label] = logs[label], x_log_x(before + added)
            purity += logs[label] - before
            merit = purity - x_log_x(weight)
        _record(side, at(place), output, weight, merit, counts[1] / weight)


@inlined
def _sweep_means(
    search: SortedSearch, targets: Targets, output: int, places: range, side: Array
) -> None:
    weight = amount = 0.0
    for place in places:
        i = payload_of(search.items[at(place)])
        weight += search.weights[i]
        amount += search.weights[i] * search.numbers[output, i]
        mean = amount / weight
        if targets.criterion == SQUARED_ERROR:
            merit = amount * mean
        else:
            merit = amount * np.log(mean) if amount > 0 else -np.inf
        _record(side, at(place), output, weight, merit, mean + search.centres[output])


@inlined
def _sweep_medians(
    search: SortedSearch, n_rows: int, output: int, places: range, side: Array
) -> None:
    # Fenwick trees over the rows in order of target find each prefix's weighted median.
    tree_weights, tree_amounts = search.sums[0], search.sums[1]
    widest = 1
    for slot in range(n_rows + 1):
        tree_weights[slot] = tree_amounts[slot] = 0.0
        widest = slot if slot == 2 * widest else widest
    weight = amount = 0.0
    for place in places:
        i = payload_of(search.items[at(place)])
        slot = int64(search.labels[output, i]) + 1
        added_amount = search.weights[i] * search.numbers[output, at(slot - 1)]
        weight += search.weights[i]
        amount += added_amount
        while slot <= n_rows:
            tree_weights[at(slot)] += search.weights[i]
            tree_amounts[at(slot)] += added_amount
            slot += slot & -slot
        slot, step, weight_below, amount_below = 0, widest, 0.0, 0.0
        while step:
            if slot + step < n_rows and 2 * (weight_below + tree_weights[at(slot + step)]) < weight:
                slot += step
                weight_below += tree_weights[at(slot)]
                amount_below += tree_amounts[at(slot)]
            step >>= 1
        median = search.numbers[output, at(slot)]
        error = amount - 2 * amount_below + median * (2 * weight_below - weight)
        _record(side, at(place), output, weight, -error, median + search.centres[output])


@subroutine
def _sweep(search: SortedSearch, targets: Targets, n_rows: int) -> None:
    for end in range(2):
        places = range(n_rows - 1, -1, -1) if end else range(n_rows)
        for output in range(targets.n_outputs):
            if targets.criterion <= ENTROPY:
                _sweep_classes(search, targets, output, places, search.sides[end])
            elif targets.criterion == ABSOLUTE_ERROR:
                _sweep_medians(search, n_rows, output, places, search.sides[end])
            else:
                _sweep_means(search, targets, output, places, search.sides[end])


def try_cuts(
    search: SortedSearch,
    node: SortedNode,
    targets: Targets,
    keys: Array,
    few_keys: Any,
    low: int,
    high: int,
    direction: int,
    to_beat: float,
) -> Cut:
    """Return the best cut from `low` to `high`; these may be the same."""
    n_rows, limits, items = node.n_rows, node.limits, search.items
    for i in range(n_rows):
        items[i] = pack(min(max(keys[i], low), high + 1) - low, i)
    sort_items(items, n_rows, high + 1 - low, search.tallies)
    _sweep(search, targets, n_rows)
    lefts, rights = search.sides[0], search.sides[1]
    whole = lefts[n_rows - 1, MERIT]
    best_gain, best_place = max(NO_GAIN, to_beat), at(0)
    for n_left in range(limits.rows, n_rows - limits.rows + 1):
        last, first = at(n_left - 1), at(n_left)
        merit = lefts[last, MERIT] + rights[first, MERIT]
        gain = max(merit - whole, 0.0)
        parts = key_of(items[last]) != key_of(items[first])
        if not (parts & (gain > best_gain * (1 + _TIE)) & (merit > -np.inf)):
            continue
        left, right = lefts[last, VALUE], rights[first, VALUE]
        if (
            min(lefts[last, WEIGHT], rights[first, WEIGHT]) >= limits.weight
            and limits.lowest_value <= min(left, right)
            and max(left, right) <= limits.highest_value
            and direction * (right - left) >= 0
        ):
            best_gain, best_place = gain, last
    heavier = rights[best_place + at(1), WEIGHT] >= lefts[best_place, WEIGHT]
    return Cut(best_gain, key_of(items[best_place]) + low, heavier, 0, 0)


def refine(search: SortedSearch, node: SortedNode, keys: Array, best: Cut) -> Cut:
    """Return the cut as it is: every other was tried."""
    return best
