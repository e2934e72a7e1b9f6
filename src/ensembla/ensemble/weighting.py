"""Members' weights: checking given ones, learning them, and the weighted median."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import nnls

from ensembla.inputs.parameters import ParameterError
from ensembla.rules.numbers import RELATIVE_TOLERANCE

# Makes members with the same errors share their weight evenly.
_RIDGE = 1e-9


def given_weights(weights: Any, n_members: int) -> np.ndarray:
    """Check one weight per member; None stands for equal ones."""
    if weights is None:
        return np.ones(n_members)
    try:
        numbers = np.array(weights, dtype=np.float64)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if numbers.ndim != 1 or not (np.isfinite(numbers) & (numbers >= 0)).all():
        raise ParameterError("weights", "None, 'auto' or finite, non-negative numbers", weights)
    if len(numbers) != n_members:
        raise ValueError(
            "Number of `estimators` and weights must be equal; "
            f"got {len(numbers)} weights, {n_members} estimators."
        )
    return numbers


def learn_weights(
    outputs: Sequence[np.ndarray], target: np.ndarray, row_weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the non-negative weights of sum 1 whose mean of `outputs` has least squared error.

    For classes, `outputs` are probabilities and `target` is one-hot: the error is the Brier score.
    """
    scale = 1.0 if row_weights is None else np.sqrt(row_weights / row_weights.max())
    errors = np.array([((output - target).T * scale).ravel() for output in outputs])
    errors /= np.abs(errors).max() or 1.0
    products = errors @ errors.T
    # Each member's errors are brought to unit length, so that a wild one cannot drown the others.
    lengths = np.sqrt(products.diagonal())
    if not lengths.all():
        return (lengths == 0) / (lengths == 0).sum()
    cosines = products / np.outer(lengths, lengths) + _RIDGE * np.eye(len(outputs))
    # Weights that sum to 1 leave the error w'Pw. Minimising u'Pu + (sum(u) - 1)² over u >= 0 is a
    # non-negative least-squares problem whose answer is a multiple of the best w.
    shrink = lengths.min() / lengths
    system = np.vstack([np.linalg.cholesky(cosines).T, shrink])
    weights = nnls(system, np.append(np.zeros(len(outputs)), 1.0))[0] * shrink
    return weights / weights.sum()


def weighted_median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the median of each column; where the weight splits evenly, the middle of the gap."""
    order = values.argsort(axis=0)
    ordered = np.take_along_axis(values, order, axis=0)
    below = weights[order].cumsum(axis=0) / weights.sum()
    low = (below >= 0.5 - RELATIVE_TOLERANCE).argmax(axis=0)
    high = (below > 0.5 + RELATIVE_TOLERANCE).argmax(axis=0)
    columns = np.arange(values.shape[1])
    return (ordered[low, columns] + ordered[high, columns]) / 2
