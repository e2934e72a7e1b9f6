"""What a set of rows predicts, and how impure it is, under each criterion."""

import numpy as np

from ensembla.kernels.arrays import Array, at
from ensembla.kernels.growth import ABSOLUTE_ERROR, ENTROPY, GINI, POISSON, Targets
from ensembla.kernels.hints import rolled
from ensembla.kernels.sorting import pack, payload_of, sort_items
from ensembla.runtime.compile import inlined, subroutine


@inlined
def x_log_x(x: float) -> float:
    """Return x ln x, with its limit 0 at 0."""
    return x * np.log(x) if x > 0 else 0.0


@inlined
def is_pure(targets: Targets, rows: Array) -> bool:
    """Test whether rows that are in order of their first target all have the same targets."""
    first, last = rows[0], rows[at(len(rows) - 1)]
    if targets.n_outputs == 1:
        if targets.criterion <= ENTROPY:
            return targets.labels[first, 0] == targets.labels[last, 0]
        return targets.numbers[first, 0] == targets.numbers[last, 0]
    for i in range(len(rows)):
        for output in range(targets.n_outputs):
            if targets.criterion <= ENTROPY:
                if targets.labels[rows[i], output] != targets.labels[first, output]:
                    return False
            elif targets.numbers[rows[i], output] != targets.numbers[first, output]:
                return False
    return True


@inlined
def total_weight(weights: Array, rows: Array) -> float:
    """Sum the rows' weights."""
    weight = 0.0
    for i in range(len(rows)):
        rolled()
        weight += weights[rows[i]]
    return weight


@inlined
def mean_of(targets: Targets, weights: Array, rows: Array, output: int, weight: float) -> float:
    """Return a weighted mean that loses nothing to a large common offset."""
    first, excess = targets.numbers[rows[0], output], 0.0
    for i in range(len(rows)):
        excess += weights[rows[i]] * (targets.numbers[rows[i], output] - first)
    return first + excess / weight


@inlined
def sort_by_target(
    targets: Targets, rows: Array, output: int, items: Array, tallies: Array
) -> None:
    """Fill `items` with the positions in `rows`, in order of one output (absolute error only)."""
    for i in range(len(rows)):
        items[i] = pack(targets.labels[rows[i], output], i)
    sort_items(items, len(rows), len(targets.labels), tallies)


@inlined
def _median(targets: Targets, weights: Array, rows: Array, output: int, items: Array) -> float:
    half, seen = total_weight(weights, rows) / 2, 0.0
    lower = np.nan
    for i in range(len(rows)):
        row = rows[payload_of(items[i])]
        seen += weights[row]
        if np.isnan(lower) and seen >= half * (1 - 1e-12):
            lower = targets.numbers[row, output]
        if seen > half * (1 + 1e-12):
            return (lower + targets.numbers[row, output]) / 2
    return lower


@subroutine
def describe(
    targets: Targets, weights: Array, rows: Array, items: Array, tallies: Array, value: Array
) -> float:
    """Write what the rows predict to `value` and return their impurity, in the user's units."""
    weight, impurity = total_weight(weights, rows), 0.0
    if targets.criterion <= ENTROPY:
        for label in range(targets.width):
            value[label] = 0.0
        for i in range(len(rows)):
            for output in range(targets.n_outputs):
                value[at(targets.labels[rows[i], output])] += weights[rows[i]]
        for label in range(targets.width):
            value[label] = share = value[label] / weight
            if targets.criterion == GINI:
                impurity += share * (1 - share)
            else:
                impurity -= x_log_x(share) / np.log(2.0)
        return impurity / targets.n_outputs
    for output in range(targets.n_outputs):
        if targets.criterion == ABSOLUTE_ERROR:
            sort_by_target(targets, rows, output, items, tallies)
            centre = _median(targets, weights, rows, output, items)
        else:
            centre = mean_of(targets, weights, rows, output, weight)
        value[output] = centre * targets.unit
        for i in range(len(rows)):
            number = targets.numbers[rows[i], output]
            if targets.criterion == ABSOLUTE_ERROR:
                loss = abs(number - centre)
            elif targets.criterion == POISSON:
                loss = centre * x_log_x(number / centre)
            else:
                loss = (number - centre) * (number - centre) * targets.unit
            impurity += weights[rows[i]] * loss
    return impurity / (weight * targets.n_outputs) * targets.unit
