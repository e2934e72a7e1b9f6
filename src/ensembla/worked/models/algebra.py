"""Exact linear algebra: least squares, and whether a line parts two classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ensembla.rules.numbers import Array, exact
from ensembla.worked.problem import limits
from ensembla.worked.problem.fields import Point, common_denominator
from ensembla.worked.problem.reading import ProblemError
from ensembla.worked.problem.rule_text import Rule


@dataclass(frozen=True)
class Overlap:
    """Proof that no line parts the classes: a place that is a weighted mean of either class."""

    place: Point
    rows: list[int]


def least_squares(points: Sequence[Point], targets: Sequence[Fraction]) -> list[Fraction]:
    """The slopes, then the intercept. Among equally good lines, that with the smallest slopes."""
    x, y = exact(points), exact(targets)
    _check_length([*x.flat, *y])
    centre = x.sum(axis=0) / len(x)
    gram = (x - centre).T @ (x - centre)
    # The smallest solution of gram·slopes = b lies in gram's range: slopes = gram·z.
    slopes = gram @ _any_solution(gram @ gram, (x - centre).T @ y)
    return [*slopes, y.sum() / len(y) - centre @ slopes]


def separate(points: Sequence[Point], codes: Sequence[int]) -> Rule | Overlap:
    """A rule that holds for class 1 alone, or proof that none exists. Both classes must occur.

    The classes' convex hulls meet if some λ ≥ 0 with Σλ = 1 has Σ λ y (x, 1) = 0. The simplex
    method looks for it; if there is none, its dual solution is a separating direction.
    """
    x, signs = exact(points), exact([2 * code - 1 for code in codes])
    _check_length(list(x.flat))
    equations = np.vstack([x.T * signs, signs, signs * signs])
    shares, duals = _phase_one(equations)
    if shares:
        positive = [row for row in shares if codes[row]]
        return Overlap(
            list(2 * exact([shares[row] for row in positive]) @ x[positive]), sorted(shares)
        )
    for direction in _simple_first(-duals[:-2]):
        heights = x @ direction
        below, above = heights[signs < 0].max(), heights[signs > 0].min()
        if below < above:
            break
    flip = -1 if next(slope for slope in direction if slope) < 0 else 1
    return Rule(tuple(flip * direction), "<" if flip < 0 else ">", flip * (below + above) / 2)


def _simple_first(direction: Array) -> Iterator[Array]:
    """The axes, ever finer roundings of a direction, then the direction itself."""
    axes = exact(np.eye(len(direction), dtype=int))
    yield from [*axes, *-axes]
    for scale in (1, 2, 3, 4, 5, 10, 100, 1000):
        yield exact([round(slope * scale / max(abs(direction))) for slope in direction])
    yield direction


def _phase_one(equations: Array) -> tuple[dict[int, Fraction], Array]:
    """The non-zero parts of a λ ≥ 0 with equations·λ = (0, ..., 0, 1), if any, and the duals."""
    count, unknowns = equations.shape
    slack = exact(np.eye(count, dtype=int))
    table = np.hstack([equations, slack, slack[:, -1:]])
    costs = -table.sum(axis=0)
    costs[unknowns:-1] += 1
    table = np.vstack([table, costs])
    basis = list(range(unknowns, unknowns + count))
    # Bland's rule, the lowest index in and out, cannot cycle.
    while len(entering := np.flatnonzero(table[-1, :unknowns] < 0)):
        column = int(entering[0])
        _, _, row = min(
            (table[row, -1] / table[row, column], basis[row], row)
            for row in range(count)
            if table[row, column] > 0
        )
        _pivot(table, row, column)
        basis[row] = column
    found = {column: table[row, -1] for row, column in enumerate(basis) if table[row, -1]}
    return found if table[-1, -1] == 0 else {}, 1 - table[-1, unknowns:-1]


def _any_solution(matrix: Array, right: Array) -> Array:
    """For a positive semi-definite matrix, where a zero pivot means a whole row of zeros."""
    table = np.column_stack([matrix, right])
    for index in range(len(table)):
        if table[index, index]:
            _pivot(table, index, index)
    return table[:, -1]


def _pivot(table: Array, row: int, column: int) -> None:
    unit = table[row] / table[row, column]
    table -= np.outer(table[:, column], unit)
    table[row] = unit


def _check_length(numbers: Sequence[Fraction]) -> None:
    if common_denominator(numbers) >= 10**limits.LINE_DIGITS:
        raise ProblemError(
            f"points: expected a line's inputs to have a common denominator of at most "
            f"{limits.LINE_DIGITS} digits; use rounder numbers, or fewer folds"
        )
