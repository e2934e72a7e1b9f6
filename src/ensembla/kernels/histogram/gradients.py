"""A shard's rows for gradient boosting: losses, and gradients as integers."""

from math import factorial
from typing import Any, NamedTuple

from ensembla.kernels.arrays import Array, at, float64, int64
from ensembla.kernels.histogram.terms import (
    GRADIENT_SIZE,
    GRADIENTS,
    HESSIAN_SIZE,
    LANES,
    MEASURE,
    SQUARES,
    TOTALS,
)
from ensembla.kernels.lanes import (
    convert,
    every_other,
    highest,
    interleave,
    lane_numbers,
    load,
    reinterpret,
    select,
    spread,
    store,
    total,
)
from ensembla.kernels.random import GOLDEN_STEP, mix_bits
from ensembla.runtime.compile import inlined

SQUARED, PINBALL, HUBER, POISSON, LOGISTIC, SOFTMAX = range(6)

_PAIRS = 2 * LANES
_TAYLOR = tuple(1 / factorial(power) for power in range(10, -1, -1))
# Adding this rounds a float to a whole number, which then stands in its low bits.
_ROUNDER = 1.5 * 2.0**52


class GradientRows(NamedTuple):
    """Arrays with an entry per row are padded to a multiple of LANES."""

    target: Array
    weights: Array  # only LANES ones, if all rows weigh the same
    scores: Array  # (outputs, rows)
    softmax: Array  # (2, rows): the largest score, and 1 / Σ exp(score - largest)
    pairs: Array  # each row's gradient and hessian: first as floats' bits, then as integers
    n_rows: int
    first_row: int  # in the whole table
    loss: int
    count_bits: int
    subsample: float
    seed: int


@inlined
def _clip(values: Any, low: float, high: float) -> Any:
    return select(values < low, low, select(values > high, high, values))


@inlined
def _size(values: Any) -> Any:
    return select(values < 0.0, 0.0 - values, values)


@inlined
def _exp(values: Any) -> Any:
    """Return exp to 12 digits; unlike the C library's, with the same bits on every machine."""
    values = _clip(values, -300.0, 300.0)
    rounded = values * 1.4426950408889634 + _ROUNDER
    rest = values - (rounded - _ROUNDER) * 0.6931471805599453
    series = spread(0.0, LANES)
    for coefficient in _TAYLOR:
        series = series * rest + coefficient
    return reinterpret(reinterpret(series, int64) + (reinterpret(rounded, int64) << 52), float64)


@inlined
def _normalise(scores: Array, softmax: Array, row: int) -> None:
    n_outputs, stride = scores.shape
    largest = load(scores, row, LANES)
    for output in range(1, n_outputs):
        score = load(scores, output * stride + row, LANES)
        largest = select(score > largest, score, largest)
    sums = spread(0.0, LANES)
    for output in range(n_outputs):
        sums += _exp(load(scores, output * stride + row, LANES) - largest)
    store(softmax, row, largest)
    store(softmax, stride + row, 1.0 / sums)


@inlined
def _derivatives(rows: GradientRows, row: int, output: int, parameter: float) -> tuple[Any, Any]:
    n_outputs, stride = rows.scores.shape
    target = load(rows.target, row, LANES)
    score = load(rows.scores, output * stride + row, LANES)
    ones = spread(1.0, LANES)
    if rows.loss == SQUARED:
        return score - target, ones
    if rows.loss == PINBALL:
        below = select(score < target, ones * -parameter, 0.0)
        return select(score > target, 1.0 - parameter, below), ones
    if rows.loss == HUBER:
        return _clip(score - target, -parameter, parameter), ones
    if rows.loss == SOFTMAX:
        # Later classes' scores are still those that the round began with.
        if output == 0:
            _normalise(rows.scores, rows.softmax, row)
        score -= load(rows.softmax, row, LANES)
    power = _exp(score)
    if rows.loss == POISSON:
        return power - target, power
    if rows.loss == LOGISTIC:
        against = 1.0 / (1.0 + power)
        share = power * against
        return select(target > 0.0, 0.0 - against, share), share * against
    share = power * load(rows.softmax, stride + row, LANES)
    hessian = _size(share * (1.0 - share)) * (n_outputs / (n_outputs - 1))
    return select(target == float64(output), share - 1.0, share), hessian


@inlined
def _in_bag(rows: GradientRows, row: int, tree: int) -> Any:
    """Mark the rows that a tree learns from. The draw hangs on a row's place in the whole table."""
    places = convert(lane_numbers(LANES), int64) + row
    present = places < rows.n_rows
    if rows.subsample == 1:
        return present
    stream = mix_bits(at(rows.seed + (tree // len(rows.scores) << 32)))
    bits = mix_bits(reinterpret(places + rows.first_row, at) * GOLDEN_STEP + stream)
    return present & ((bits >> at(11)) < at(rows.subsample * 2.0**53))


@inlined
def _compute(rows: GradientRows, order: Any, begin: int, end: int, tally: Array) -> None:
    output = order["tree"] % len(rows.scores)
    weighted = len(rows.weights) == len(rows.target)
    # Floats that are not negative are ordered like their bits.
    largest = spread(0, _PAIRS)
    for row in range(begin, end, LANES):
        gradient, hessian = _derivatives(rows, row, output, order["loss_parameter"])
        weight = load(rows.weights, row * weighted, LANES)
        weight = select(_in_bag(rows, row, order["tree"]), weight, 0.0)
        bits = reinterpret(interleave(gradient * weight, hessian * weight), int64)
        store(rows.pairs, 2 * row, bits)
        sizes = bits & 0x7FFFFFFFFFFFFFFF
        largest = select(sizes > largest, sizes, largest)
    tally[GRADIENT_SIZE] = highest(every_other(largest, 0))
    tally[HESSIAN_SIZE] = highest(every_other(largest, 1))


@inlined
def _scaled(rows: GradientRows, order: Any, row: int) -> tuple[Any, Any]:
    pairs = reinterpret(load(rows.pairs, 2 * row, _PAIRS), float64)
    gradient, hessian = every_other(pairs, 0), every_other(pairs, 1)
    return gradient * order["gradient_scale"], hessian * order["hessian_scale"]


@inlined
def _measure(rows: GradientRows, order: Any, begin: int, end: int, tally: Array) -> None:
    gradients = hessians = squares = spread(0, LANES)
    for row in range(begin, end, LANES):
        gradient, hessian = _scaled(rows, order, row)
        gradients += convert(_size(gradient), int64)
        hessians += convert(hessian, int64)
        squares += convert(gradient * gradient * order["square_scale"], int64)
    tally[GRADIENT_SIZE], tally[HESSIAN_SIZE] = total(gradients), total(hessians)
    tally[SQUARES] = total(squares)


@inlined
def _round(rows: GradientRows, order: Any, begin: int, end: int, tally: Array) -> None:
    gradients = hessians = spread(0, LANES)
    for row in range(begin, end, LANES):
        gradient, hessian = _scaled(rows, order, row)
        # A hessian never rounds to 0, which would leave its gradient unchecked.
        packed = (convert(select(hessian < 1.0, 1.0, hessian + 0.5), int64) << rows.count_bits) + 1
        packed = select(_in_bag(rows, row, order["tree"]), packed, 0)
        whole = convert(gradient, int64)
        store(rows.pairs, 2 * row, interleave(whole, packed))
        gradients += whole
        hessians += packed
    tally[TOTALS], tally[TOTALS + 1] = total(gradients), total(hessians)


def prepare_gradients(rows: GradientRows, order: Any, begin: int, end: int, tally: Array) -> None:
    """Carry out a step up to ROOT. Scales follow from the largest sizes, then from their sums."""
    if order["step"] == GRADIENTS:
        _compute(rows, order, begin, end, tally)
    elif order["step"] == MEASURE:
        _measure(rows, order, begin, end, tally)
    else:
        _round(rows, order, begin, end, tally)


def add_step(rows: GradientRows, order: Any, members: Array, step: float) -> int:
    """Add a leaf's step to its rows' scores."""
    scores = rows.scores[order["tree"] % len(rows.scores)]
    for position in range(len(members) if step else 0):
        scores[members[position]] += step
    return int64(0)
