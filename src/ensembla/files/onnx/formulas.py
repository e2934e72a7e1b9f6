"""The library's formulas on tensors. Each is a matrix of doubles, or a column of int64 codes."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ensembla.files.onnx.graph import ML, Tensor, constant, op
from ensembla.rules.numbers import RELATIVE_TOLERANCE


def join(parts: Sequence[Tensor]) -> Tensor:
    """Put matrices side by side."""
    return parts[0] if len(parts) == 1 else op("Concat", *parts, axis=1)


def per_row(like: Tensor, row: Any) -> Tensor:
    """Repeat one row for each row of `like`."""
    return op("Expand", np.atleast_2d(row), op("Concat", op("Shape", like, end=1), [1], axis=0))


def take(table: Any, positions: Tensor) -> Tensor:
    """Look up the rows of a table."""
    return op("Gather", table, positions)


def look_up(values: Tensor, keys: np.ndarray, found: np.ndarray, otherwise: Any) -> Tensor:
    """Replace each of the `keys` by its entry in `found`."""
    default = np.array([otherwise], found.dtype)
    tensors: Any = {"keys_tensor": keys, "values_tensor": found, "default_tensor": default}
    return op("LabelEncoder", values, domain=ML, **tensors)


def where(condition: Tensor, chosen: Any, otherwise: Any) -> Tensor:
    """Choose entry by entry."""
    return op("Where", condition, chosen, otherwise)


def fill_gaps(values: Tensor, filling: Any) -> Tensor:
    """Replace NaN."""
    return where(op("IsNaN", values), filling, values)


def clip(values: Tensor, low: Any, high: Any) -> Tensor:
    """Keep values between two bounds."""
    return op("Min", op("Max", values, low), high)


def row_sums(matrix: Tensor) -> Tensor:
    """Add up each row."""
    return op("ReduceSum", matrix, [1])


def ordered_sum(stacked: Tensor) -> Tensor:
    """Add along the second axis from first to last, so that ties round as they do in Python."""
    return op("CumSum", stacked, 1).columns(-1)


def first_largest(matrix: Tensor) -> Tensor:
    """Return the position of each row's first maximum."""
    return op("ArgMax", matrix, axis=1)


def tied_for_most(matrix: Tensor) -> Tensor:
    """Give 1 to every entry that is its row's largest within rounding, and 0 to the others."""
    most = op("ReduceMax", matrix, [1])
    return (matrix >= most - op("Abs", most) * RELATIVE_TOLERANCE).astype(float)


def one_hot(codes: Tensor, n_classes: int) -> Tensor:
    """Return a column per class, with 1 where a row is of that class."""
    return op("Equal", codes, np.arange(n_classes)).astype(float)


def sigmoid(log_odds: Tensor) -> Tensor:
    """Turn log-odds into a probability."""
    return 1.0 / (op("Exp", -log_odds) + 1.0)


def softmax(scores: Tensor, width: int) -> Tensor:
    """Turn scores into probabilities. One column is the log-odds of the second of two classes."""
    return sigmoid(scores * np.array([-1.0, 1.0])) if width == 1 else op("Softmax", scores, axis=1)


def count_below(ordered: np.ndarray, values: Tensor) -> Tensor:
    """Count, by bisection, the entries of a sorted array that are below each value."""
    n_steps = max(1, len(ordered).bit_length())
    ceiling = np.inf if ordered.dtype.kind == "f" else np.iinfo(ordered.dtype).max
    padded = np.full(1 << n_steps, ceiling, ordered.dtype)
    padded[: len(ordered)] = ordered
    table, counted = constant(padded), per_row(values, 0)
    for step in (1 << power for power in reversed(range(n_steps))):
        counted += (values > take(table, counted + (step - 1))).astype(np.int64) * step
    return counted


def interpolate(values: Tensor, points: np.ndarray, heights: np.ndarray) -> Tensor:
    """Follow straight lines between the points, as `numpy.interp` does."""
    values = clip(values, points[0], points[-1])
    piece = count_below(np.nextafter(points[1:], -np.inf), values)
    slopes = np.append(np.diff(heights) / np.diff(points), 0.0)
    return take(slopes, piece) * (values - take(points, piece)) + take(heights, piece)


def weighted_sum(outputs: Sequence[Tensor], weights: np.ndarray) -> Tensor:
    """Add the outputs in order, each times its weight."""
    pairs = zip(outputs, weights.astype(float).tolist(), strict=True)
    terms = (output if weight == 1 else output * weight for output, weight in pairs)
    return reduce(Tensor.__add__, terms)


def weighted_mean(outputs: Sequence[Tensor], weights: np.ndarray) -> Tensor:
    """Return the soft vote."""
    return weighted_sum(outputs, weights) / float(weights.cumsum()[-1])


def weighted_median(values: Tensor, weights: np.ndarray, lower: bool = False) -> Tensor:
    """Return each row's median; at an even split, the middle of the gap or its `lower` end."""
    order = op("TopK", values, [len(weights)], axis=1, largest=0, output=1)
    below = op("CumSum", take(weights, order), 1) / float(weights.sum())

    def first(reached: Tensor) -> Tensor:
        position = op("GatherElements", order, first_largest(reached.astype(float)), axis=1)
        return op("GatherElements", values, position, axis=1)

    low, high = below >= 0.5 - RELATIVE_TOLERANCE, below > 0.5 + RELATIVE_TOLERANCE
    return first(low) if lower else (first(low) + first(high)) / 2.0


def hard_vote(
    codes: Sequence[Tensor], n_classes: int, weights: np.ndarray, tie_break: str | list[int]
) -> Tensor:
    """Return each row's winning class; see `rules.vote.hard_vote`."""
    ballots = [one_hot(code, n_classes) for code in codes]
    leading = tied_for_most(weighted_sum(ballots, weights))
    if tie_break in ("first_class", "last_class"):
        return op("ArgMax", leading, axis=1, select_last_index=int(tie_break == "last_class"))
    heaviest_first = np.argsort(-weights, kind="stable")
    order = heaviest_first if tie_break == "heaviest_member" else range(len(codes))
    # Each class gets the rank of its first backer, or a higher one if it is preferred.
    ranks = [ballots[member] * float(len(codes) - place) for place, member in enumerate(order)]
    preferences = np.zeros(n_classes)
    for place, code in enumerate([] if isinstance(tie_break, str) else tie_break[::-1], 1):
        preferences[code] = len(codes) + place
    return first_largest(leading * op("Max", *ranks, preferences))
