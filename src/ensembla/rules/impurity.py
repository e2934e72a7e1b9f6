"""How mixed a node is. `counts` holds class counts or weights along its last axis."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ensembla.rules.numbers import Array


def class_shares(counts: Array) -> Array:
    """Each class's share of its node; zeros for an empty node."""
    total = counts.sum(axis=-1, keepdims=True)
    return counts / np.where(total == 0, 1, total)


def gini(counts: Array) -> Any:
    """Σ p(1−p): the chance that two rows drawn from the node differ in class."""
    shares = class_shares(counts)
    return (shares * (1 - shares)).sum(axis=-1)


def entropy(counts: Array) -> Any:
    """−Σ p log₂ p, in bits. It is irrational, so fractions give floats too."""
    shares = class_shares(counts).astype(np.float64)
    return (shares * np.log2(1 / np.where(shares > 0, shares, 1))).sum(axis=-1)


def misclassification(counts: Array) -> Any:
    """1 − max p: the error of predicting the node's largest class."""
    shares = class_shares(counts)
    return shares.sum(axis=-1) - shares.max(axis=-1)


IMPURITIES: dict[str, Callable[[Array], Any]] = {
    "gini": gini,
    "entropy": entropy,
    "error": misclassification,
}


def split_impurity(left: Array, right: Array, criterion: str = "gini") -> Any:
    """The children's impurities, each weighted by its share of the parent."""
    impurity = IMPURITIES[criterion]
    n_left, n_right = left.sum(axis=-1), right.sum(axis=-1)
    return (n_left * impurity(left) + n_right * impurity(right)) / (n_left + n_right)


def variance(count: Any, total: Any, total_of_squares: Any) -> Any:
    """A regression node's mean squared error, from the sums of its targets and their squares."""
    return total_of_squares / count - (total / count) ** 2
