"""The losses of gradient boosting. Their gradients are in `kernels/histogram/gradients.py`."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import xlogy

from ensembla.kernels.histogram import gradients
from ensembla.kernels.medians import group_quantiles

Weights = np.ndarray | None


def quantiles(
    groups: np.ndarray, n_groups: int, values: np.ndarray, weights: Weights, share: float
) -> np.ndarray:
    """Return each group's weighted quantile; 0 for a group without rows."""
    found, scratch = np.zeros(n_groups), np.empty((2, len(values)))
    weights = np.ones(len(values)) if weights is None else weights
    group_quantiles(groups, values, weights, share, np.zeros(n_groups, np.int64), scratch, found)
    return found


def quantile(values: np.ndarray, weights: Weights, share: float) -> float:
    """Return the lowest value at or below which lies `share` of the weight."""
    return float(quantiles(np.zeros(len(values), np.uint32), 1, values, weights, share)[0])


def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn scores into probabilities. One column is the log-odds of the second of two classes."""
    if scores.shape[1] == 1:
        with np.errstate(over="ignore"):
            shares = np.empty((len(scores), 2))
            np.reciprocal(1 + np.exp(scores[:, 0]), out=shares[:, 0])
            np.reciprocal(1 + np.exp(-scores[:, 0]), out=shares[:, 1])
        return shares
    shares = scores - scores.max(axis=1, keepdims=True)
    np.exp(shares, out=shares)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def log_softmax(scores: np.ndarray) -> np.ndarray:
    """Return the logarithm of `softmax`, which stays finite where that is 0."""
    if scores.shape[1] == 1:
        return -np.logaddexp(0, scores * [1, -1])
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Loss:
    """Squared error, and the base of the other losses."""

    # Scores are logarithms, so Newton's step needs a guard where the hessian vanishes.
    has_link: ClassVar[bool] = False
    # The hessian says nothing, so leaves get their values from `leaf_values`.
    refits_leaves: ClassVar[bool] = False

    @property
    def code(self) -> int:
        """The kernels' name for this loss."""
        return gradients.SQUARED

    def baseline(self, target: np.ndarray, weights: Weights) -> np.ndarray:
        """Return the best constant score of each output."""
        return np.array([target[0] + np.average(target - target[0], weights=weights)])

    def of_rows(self, target: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return each row's loss."""
        return (target - scores[:, 0]) ** 2 / 2

    def parameter(self, residuals: np.ndarray, weights: Weights) -> float:
        """Return the number that the next tree's gradients depend on."""
        raise NotImplementedError

    def leaf_values(
        self, leaves: np.ndarray, n_nodes: int, residuals: np.ndarray, weights: Weights, used: float
    ) -> np.ndarray:
        """Return the best step for each node's rows; `used` is the tree's `parameter`."""
        raise NotImplementedError


@dataclass(frozen=True)
class Pinball(Loss):
    """The loss that the quantile `share` minimises; at 0.5, half the absolute error."""

    share: float
    refits_leaves = True
    code = gradients.PINBALL

    def baseline(self, target: np.ndarray, weights: Weights) -> np.ndarray:
        return np.array([quantile(target, weights, self.share)])

    def of_rows(self, target: np.ndarray, scores: np.ndarray) -> np.ndarray:
        residuals = target - scores[:, 0]
        return np.maximum(self.share * residuals, (self.share - 1) * residuals)

    def parameter(self, residuals: np.ndarray, weights: Weights) -> float:
        return self.share

    def leaf_values(
        self, leaves: np.ndarray, n_nodes: int, residuals: np.ndarray, weights: Weights, used: float
    ) -> np.ndarray:
        return quantiles(leaves, n_nodes, residuals, weights, self.share)


@dataclass(frozen=True)
class Huber(Loss):
    """Squared for the smallest `share` of the residuals, and absolute for the others."""

    share: float
    refits_leaves = True
    code = gradients.HUBER

    def baseline(self, target: np.ndarray, weights: Weights) -> np.ndarray:
        return np.array([quantile(target, weights, 0.5)])

    def of_rows(self, target: np.ndarray, scores: np.ndarray) -> np.ndarray:
        sizes = np.abs(target - scores[:, 0])
        inner = np.minimum(sizes, self.parameter(sizes, None))
        return inner * (sizes - inner / 2)

    def parameter(self, residuals: np.ndarray, weights: Weights) -> float:
        sizes = np.abs(residuals)
        # A bend at 0, as where most targets are equal, would make every gradient 0.
        return quantile(sizes, weights, self.share) or float(np.average(sizes, weights=weights))

    def leaf_values(
        self, leaves: np.ndarray, n_nodes: int, residuals: np.ndarray, weights: Weights, used: float
    ) -> np.ndarray:
        medians = quantiles(leaves, n_nodes, residuals, weights, 0.5)
        pulls = np.clip(residuals - medians[leaves], -used, used)
        sums = np.bincount(leaves, pulls if weights is None else pulls * weights, n_nodes)
        totals = np.bincount(leaves, weights, n_nodes)
        return medians + sums / np.where(totals > 0, totals, 1)


@dataclass(frozen=True)
class Poisson(Loss):
    """Half the Poisson deviance. A score is the logarithm of the expected count."""

    has_link = True
    code = gradients.POISSON

    def baseline(self, target: np.ndarray, weights: Weights) -> np.ndarray:
        if target.min() < 0 or not target.any():
            raise ValueError("loss='poisson' needs y that is never negative and not always 0.")
        return np.log([np.average(target, weights=weights)])

    def of_rows(self, target: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return np.exp(scores[:, 0]) - target * (1 + scores[:, 0]) + xlogy(target, target)


@dataclass(frozen=True)
class LogLoss(Loss):
    """Cross-entropy. Two classes share one score; more have one each."""

    n_classes: int
    has_link = True

    @property
    def code(self) -> int:
        return gradients.SOFTMAX if self.n_classes > 2 else gradients.LOGISTIC

    def baseline(self, target: np.ndarray, weights: Weights) -> np.ndarray:
        totals = np.bincount(target, weights, max(2, self.n_classes))
        logs = np.log(np.maximum(totals / totals.sum(), np.finfo(float).eps))
        return logs if self.n_classes > 2 else logs[1:] - logs[0]

    def of_rows(self, target: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return -log_softmax(scores)[np.arange(len(target)), target]
