"""Measures of predictions, each beside that of a constant guess."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ensembla.ensemble.outputs import label_positions
from ensembla.inputs.table import take_rows
from ensembla.rules.measures import error_sizes, hit_rates, roc_area

# Held at once, so that many classes do not mean much memory.
MOST_PROBABILITIES = 4_000_000

# By name: those of the model, and those of a constant guess.
Measures = tuple[dict[str, float], dict[str, float]]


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


def description(how: str, has_groups: bool) -> str:
    """Say how a score was made, in words that follow "scored"."""
    unseen = "its group" if has_groups else "it"
    whole, new = (", each group kept whole", " of new groups") if has_groups else ("", "")
    return {
        "out-of-bag": f"out of bag, each row by the members that never saw {unseen}",
        "cross-validation": f"by cross-validation{whole}",
        "hold-out": f"on held-out rows{whole}",
        "time-ordered": f"in time order, later rows{new} from earlier ones",
    }[how]


def decisions(model: Any, probabilities: np.ndarray) -> np.ndarray:
    """The class codes that ``predict`` gives: the most probable, unless a threshold was tuned."""
    return model.decide(probabilities) if hasattr(model, "decide") else probabilities.argmax(axis=1)


def predict_codes(model: Any, X: Any, classes: np.ndarray | None) -> Predictions:
    """Predict, with labels as positions in ``classes``, which may be more than the model saw."""
    if classes is None:
        return Predictions(model.predict(X))
    if len(classes) == len(model.classes_) == 2 and hasattr(model, "predict_proba"):
        probabilities = model.predict_proba(X)
        return Predictions(decisions(model, probabilities), probabilities[:, 1])
    n_rows, step = X.shape[0], MOST_PROBABILITIES // len(classes)
    blocks = (np.arange(start, min(start + step, n_rows)) for start in range(0, n_rows, step))
    parts = [X] if n_rows <= step else (take_rows(X, rows) for rows in blocks)
    codes = [label_positions(model.predict(part), classes) for part in parts]
    return Predictions(np.concatenate(codes))


def constant_guess(truth: np.ndarray, weights: np.ndarray | None, is_class: bool) -> Any:
    """The commonest class code, or the mean."""
    return np.bincount(truth, weights).argmax() if is_class else np.average(truth, weights=weights)


def measure(
    truth: np.ndarray,
    predicted: Predictions,
    guesses: np.ndarray | None,
    weights: np.ndarray | None,
    is_class: bool,
) -> Measures:
    """The measures of the predictions, and of ``guesses``: by default, the rows' own constant."""
    if guesses is None:
        guesses = np.full(len(truth), constant_guess(truth, weights, is_class))
    if not is_class:
        return error_sizes(truth, predicted.values, weights), error_sizes(truth, guesses, weights)
    model, baseline = (
        hit_rates(truth, predicted.values, weights),
        hit_rates(truth, guesses, weights),
    )
    if predicted.chances is not None and np.count_nonzero(np.bincount(truth, weights)[:2]) == 2:
        model["roc_auc"], baseline["roc_auc"] = (
            roc_area(truth == 1, predicted.chances, weights),
            0.5,
        )
    return model, baseline
