"""Scoring a fitted model on rows that arrive in batches."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ensembla.diagnostics.auto_score import class_measures, scores_itself
from ensembla.diagnostics.overlap import row_hashes
from ensembla.diagnostics.scores import Predictions, Score, constant_guess, measure, predict_codes


class Evaluation:
    """``witnesses`` are hashes of training rows (see ``overlap``); they may be none."""

    def __init__(self, model: Any, witnesses: Sequence[int] = ()) -> None:
        self._model = model
        self._classes = getattr(model, "classes_", None)
        self._witnesses = np.array(witnesses)
        self._met = np.zeros(len(witnesses), dtype=bool)
        self._predictions: list[Predictions] = []
        self._probabilities: list[np.ndarray] = []
        self._truths: list[np.ndarray] = []
        self._weights: list[np.ndarray] = []

    def add(self, X: Any, truth: np.ndarray, weights: np.ndarray | None) -> None:
        """``truth`` holds quantities, or positions in the model's classes and beyond them."""
        if self._classes is not None and scores_itself(self._model):
            self._probabilities.append(self._model.predict_proba(X))
        else:
            self._predictions.append(predict_codes(self._model, X, self._classes))
        self._truths.append(truth)
        if weights is not None:
            self._weights.append(weights)
        if not self._met.all():
            self._met |= np.isin(self._witnesses, row_hashes(self._model.schema_, X))

    @property
    def includes_training_rows(self) -> bool:
        # Half, because a new row now and then equals a training row by chance.
        return bool(2 * self._met.sum() > len(self._met))

    def score(self) -> Score:
        truth, is_class = np.concatenate(self._truths), self._classes is not None
        weights = np.concatenate(self._weights) if self._weights else None
        if self._probabilities:
            chances = np.concatenate(self._probabilities)
            decided = self._model.decide(chances)
            measures = class_measures(self._model, truth, chances, decided, weights)
        else:
            guesses = np.full(len(truth), constant_guess(truth, weights, is_class))
            measures = measure(
                truth, Predictions.join(self._predictions), guesses, weights, is_class
            )
        rows = "rows that the model learnt from" if self.includes_training_rows else "this table"
        return Score("given rows", f"on {rows}", len(truth), *measures)
