"""What a split is worth: by Newton's step on gradients, or by the purity of classes.

Functions read LANES cells at once from `cells`, where plane p of a cell lies `p * stride` after
plane 0. `sums` holds the node's totals by plane. All amounts are in the integers' own units.
"""

from typing import Any, NamedTuple

import numpy as np

from ensembla.kernels.arrays import Array, float64, int64
from ensembla.kernels.histogram.terms import LANES
from ensembla.kernels.lanes import convert, load, select, spread
from ensembla.runtime.compile import by_first_argument, inlined

# A gain below this share of the node's own score is rounding.
_ROUNDING = 1e-13


class Newton(NamedTuple):
    """The criterion of gradient boosting."""

    count_bits: int
    min_rows: int
    min_hessian: float
    l2: float
    is_bounded: bool  # whether any column has a monotonic constraint
    learning_rate: float
    longest_step: float


class Purity(NamedTuple):
    """The criterion of AdaBoost's trees: Gini impurity, or else the weighted error."""

    n_classes: int
    by_error: bool


class Scope(NamedTuple):
    """What a criterion knows of the node that it judges, beside its sums."""

    hessian_scale: float
    lower: float
    upper: float
    trend: int


@inlined
def newton_step(rule: Newton, gradient: int, packed: int, scope: Scope) -> float:
    """Return the value that minimises a node's loss, within its bounds."""
    hessian = float64(packed >> rule.count_bits) + rule.l2 * scope.hessian_scale
    step = -float64(gradient) / hessian if hessian > 0 else 0.0
    return min(max(step, scope.lower), scope.upper)


@inlined
def _bounded(gradient: Any, hessian: Any, scope: Scope) -> tuple[Any, Any]:
    step = (0.0 - gradient) / hessian
    step = select(step < scope.lower, scope.lower, select(step > scope.upper, scope.upper, step))
    return step, (gradient * -2.0 - hessian * step) * step


def _newton_score(rule: Newton, sums: Array, scope: Scope) -> float:
    step = newton_step(rule, sums[0], sums[1], scope)
    hessian = float64(sums[1] >> rule.count_bits) + rule.l2 * scope.hessian_scale
    return (-2.0 * float64(sums[0]) - hessian * step) * step * (1 + _ROUNDING)


def _purity_score(rule: Purity, sums: Array, scope: Scope) -> float:
    weight, squares, largest = 0.0, 0.0, 0.0
    for plane in range(len(sums)):
        share = float64(sums[plane])
        weight, squares, largest = weight + share, squares + share * share, max(largest, share)
    # A split that gains nothing is still taken: XOR needs one before the next can gain.
    return (largest if rule.by_error else squares / weight) * (1 - _ROUNDING)


def _newton_cuts(
    rule: Newton, cells: Array, place: int, stride: int, skipped: int, sums: Array, scope: Scope
) -> Any:
    gradient, packed = load(cells, place, LANES), load(cells, place + stride, LANES)
    if skipped >= 0:
        gradient, packed = gradient - cells[skipped], packed - cells[skipped + stride]
    other = sums[1] - packed
    counts = (1 << rule.count_bits) - 1
    left, right = convert(gradient, float64), convert(sums[0] - gradient, float64)
    left_hessian = convert(packed >> rule.count_bits, float64)
    right_hessian = convert(other >> rule.count_bits, float64)
    lightest, l2 = rule.min_hessian * scope.hessian_scale, rule.l2 * scope.hessian_scale
    valid = ((packed & counts) >= rule.min_rows) & ((other & counts) >= rule.min_rows)
    valid &= (left_hessian >= lightest) & (right_hessian >= lightest)
    left_hessian, right_hessian = left_hessian + l2, right_hessian + l2
    if rule.is_bounded:
        left_step, left_score = _bounded(left, left_hessian, scope)
        right_step, right_score = _bounded(right, right_hessian, scope)
        valid &= (right_step - left_step) * float64(scope.trend) >= 0.0
        return select(valid, left_score + right_score, -np.inf)
    score = left * left * right_hessian + right * right * left_hessian
    return select(valid, score / (left_hessian * right_hessian), -np.inf)


def _purity_cuts(
    rule: Purity, cells: Array, place: int, stride: int, skipped: int, sums: Array, scope: Scope
) -> Any:
    left_weight = right_weight = left_score = right_score = spread(0.0, LANES)
    for plane in range(len(sums)):
        whole = load(cells, place + plane * stride, LANES)
        if skipped >= 0:
            whole -= cells[skipped + plane * stride]
        left, right = convert(whole, float64), convert(sums[plane] - whole, float64)
        left_weight, right_weight = left_weight + left, right_weight + right
        if rule.by_error:
            left_score = select(left > left_score, left, left_score)
            right_score = select(right > right_score, right, right_score)
        else:
            left_score, right_score = left_score + left * left, right_score + right * right
    product = left_weight * right_weight
    if rule.by_error:
        return select(product > 0.0, left_score + right_score, -np.inf)
    score = (left_score * right_weight + right_score * left_weight) / product
    return select(product > 0.0, score, -np.inf)


def _newton_levels(
    rule: Newton, cells: Array, place: int, stride: int, sums: Array, plane: int
) -> tuple[Any, Any]:
    hessian = convert(load(cells, place + stride, LANES) >> rule.count_bits, float64)
    mean = float64(sums[0]) / float64(sums[1] >> rule.count_bits)
    return convert(load(cells, place, LANES), float64) - hessian * mean, hessian


def _purity_levels(
    rule: Purity, cells: Array, place: int, stride: int, sums: Array, plane: int
) -> tuple[Any, Any]:
    weights, node_weight = spread(0, LANES), 0
    for other in range(len(sums)):
        weights += load(cells, place + other * stride, LANES)
        node_weight += sums[other]
    weight = convert(weights, float64)
    own = convert(load(cells, place + plane * stride, LANES), float64)
    return own - weight * (sums[plane] / node_weight), weight


def _newton_size(rule: Newton, cells: Array, place: int, stride: int, n_planes: int) -> int:
    return cells[place + stride] & ((1 << rule.count_bits) - 1)


def _purity_size(rule: Purity, cells: Array, place: int, stride: int, n_planes: int) -> int:
    weight = int64(0)
    for plane in range(n_planes):
        weight += cells[place + plane * stride]
    return weight


# What a node scores unsplit, and what it scores when cut after each of LANES cumulative cells.
# The cell `skipped`, unless -1, is taken out of the left side.
node_score = by_first_argument({Newton: _newton_score, Purity: _purity_score})
cut_scores = by_first_argument({Newton: _newton_cuts, Purity: _purity_cuts})
# How far LANES levels' sums in a plane exceed their share of the node's, and the levels' weights.
level_excess = by_first_argument({Newton: _newton_levels, Purity: _purity_levels})
# The rows in a cell or, where they are not counted, their weight.
cell_size = by_first_argument({Newton: _newton_size, Purity: _purity_size})
