"""Measures of predictions, each beside that of a constant guess.

They are computed here because importing ``sklearn.metrics`` takes longer than a small fit.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ensembla.inputs.targets import encode_labels


@dataclass(frozen=True)
class Score:
    """Measures by name, the main one first. A measure that the rows do not define is left out."""

    how: str  # out-of-bag, cross-validation, hold-out, time-ordered or given rows
    description: str
    rows: int
    model: dict[str, float]
    baseline: dict[str, float]


@dataclass(frozen=True)
class Predictions:
    """Quantities, or class codes with the probability of class 1 if there are two classes."""

    values: np.ndarray
    chances: np.ndarray | None = None

    @staticmethod
    def from_probabilities(probabilities: np.ndarray) -> "Predictions":
        is_binary = probabilities.shape[1] == 2
        return Predictions(probabilities.argmax(axis=1), probabilities[:, 1] if is_binary else None)

    @staticmethod
    def join(parts: list["Predictions"]) -> "Predictions":
        chances = [part.chances for part in parts if part.chances is not None]
        values = np.concatenate([part.values for part in parts])
        return Predictions(values, np.concatenate(chances) if len(chances) == len(parts) else None)


def predict_codes(model: Any, X: Any, classes: np.ndarray | None) -> Predictions:
    """Predict, with labels as positions in ``classes``, which may be more than the model saw."""
    if classes is None:
        return Predictions(model.predict(X))
    positions = {label: code for code, label in enumerate(classes.tolist())}
    if len(classes) == len(model.classes_) == 2 and hasattr(model, "predict_proba"):
        return Predictions.from_probabilities(model.predict_proba(X))
    labels, codes = encode_labels(model.predict(X))
    return Predictions(np.array([positions[label] for label in labels.tolist()])[codes])


def constant_guess(truth: np.ndarray, weights: np.ndarray | None, is_class: bool) -> Any:
    """The commonest class code, or the mean."""
    return np.bincount(truth, weights).argmax() if is_class else np.average(truth, weights=weights)


def measure(
    truth: np.ndarray,
    predicted: Predictions,
    guesses: np.ndarray,
    weights: np.ndarray | None,
    is_class: bool,
) -> tuple[dict[str, float], dict[str, float]]:
    """The measures of the predictions, and of the constant ``guesses``."""
    if not is_class:
        return _errors(truth, predicted.values, weights), _errors(truth, guesses, weights)
    model, baseline = _hits(truth, predicted.values, weights), _hits(truth, guesses, weights)
    if predicted.chances is not None and np.count_nonzero(np.bincount(truth, weights)[:2]) == 2:
        model["roc_auc"], baseline["roc_auc"] = _area(truth == 1, predicted.chances, weights), 0.5
    return model, baseline


def _hits(truth: np.ndarray, codes: np.ndarray, weights: np.ndarray | None) -> dict[str, float]:
    is_right = truth == codes
    sizes = np.bincount(truth, weights)
    right = np.bincount(truth, is_right if weights is None else is_right * weights)
    return {
        "accuracy": float(right.sum() / sizes.sum()),
        "balanced_accuracy": float(np.mean(right[sizes > 0] / sizes[sizes > 0])),
    }


def _area(is_positive: np.ndarray, chances: np.ndarray, weights: np.ndarray | None) -> float:
    """The chance that a positive row outranks a negative one, a tie counting half."""
    ranks = np.unique(chances, return_inverse=True)[1]
    shares = 1.0 if weights is None else weights / weights.max()
    positive, negative = (np.bincount(ranks, side * shares) for side in (is_positive, ~is_positive))
    outranked = np.cumsum(negative) - negative / 2
    return float(positive @ outranked / positive.sum() / negative.sum())


def _errors(truth: np.ndarray, values: np.ndarray, weights: np.ndarray | None) -> dict[str, float]:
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
