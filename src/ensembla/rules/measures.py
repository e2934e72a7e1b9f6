"""How good predictions are.

These are computed here because importing ``sklearn.metrics`` takes longer than a small fit.
"""

import numpy as np


def hit_rates(truth: np.ndarray, codes: np.ndarray, weights: np.ndarray | None) -> dict[str, float]:
    is_right = truth == codes
    sizes = np.bincount(truth, weights)
    right = np.bincount(truth, is_right if weights is None else is_right * weights)
    return {
        "accuracy": float(right.sum() / sizes.sum()),
        "balanced_accuracy": float(np.mean(right[sizes > 0] / sizes[sizes > 0])),
    }


def roc_area(is_positive: np.ndarray, chances: np.ndarray, weights: np.ndarray | None) -> float:
    """The chance that a positive row outranks a negative one, a tie counting half."""
    ranks = np.unique(chances, return_inverse=True)[1]
    shares = 1.0 if weights is None else weights / weights.max()
    positive, negative = (np.bincount(ranks, side * shares) for side in (is_positive, ~is_positive))
    outranked = np.cumsum(negative) - negative / 2
    return float(positive @ outranked / positive.sum() / negative.sum())


def error_sizes(
    truth: np.ndarray, values: np.ndarray, weights: np.ndarray | None
) -> dict[str, float]:
    # In units of the largest value, squares neither overflow nor vanish.
    scale = max(np.abs(truth).max(), np.abs(values).max()) or 1.0
    misses = (truth - values) / scale
    squared = np.average(misses**2, weights=weights)
    spread = np.average(
        ((truth - np.average(truth, weights=weights)) / scale) ** 2, weights=weights
    )
    explained = {"r2": float(1 - squared / spread)} if np.ptp(truth) > 0 and spread > 0 else {}
    return explained | {
        "rmse": float(scale * np.sqrt(squared)),
        "mae": float(scale * np.average(np.abs(misses), weights=weights)),
    }


def f1_scores(
    truth: np.ndarray, codes: np.ndarray, weights: np.ndarray | None, n_classes: int
) -> np.ndarray:
    """Each class's F1; NaN for one that is neither present nor predicted."""
    is_right = truth == codes
    right = np.bincount(truth, is_right if weights is None else is_right * weights, n_classes)
    both = np.bincount(truth, weights, n_classes) + np.bincount(codes, weights, n_classes)
    return 2 * right / np.where(both > 0, both, np.nan)


def log_loss(truth: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None) -> float:
    """The mean of -ln(the probability given to the true class)."""
    given = probabilities[np.arange(len(truth)), truth]
    return float(np.average(-np.log(given.clip(np.finfo(np.float64).eps)), weights=weights))
