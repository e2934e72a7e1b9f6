"""Scoring a fitted model on rows that arrive in batches."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ensembla.diagnostics.auto_score import class_measures, scores_itself
from ensembla.diagnostics.overlap import row_hashes, share_rows
from ensembla.diagnostics.recognition import recognise
from ensembla.diagnostics.reservoir import Reservoir
from ensembla.diagnostics.scores import Predictions, Score, measure, predict_codes


class Evaluation:
    """``witnesses`` are hashes of training rows (see ``overlap``).

    A model that was saved from Python has none, and its trees are asked about a ``sample`` instead.
    """

    def __init__(self, model: Any, witnesses: Sequence[int], keeps_sample: bool) -> None:
        self._model = model
        self._classes = getattr(model, "classes_", None)
        self._witnesses = np.array(witnesses)
        self._hashes: list[np.ndarray] = []
        self.sample = Reservoir(model) if keeps_sample or not witnesses else None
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
        if len(self._witnesses):
            self._hashes.append(row_hashes(self._model.schema_, X))
        if self.sample is not None:
            self.sample.add(X, truth, weights)

    @cached_property
    def includes_training_rows(self) -> bool:
        """Ask once all rows are added."""
        if len(self._witnesses):
            return share_rows(self._witnesses, np.concatenate(self._hashes))
        assert self.sample is not None
        trial = self.sample.trial()
        return recognise(trial.panel, trial.X, trial.truth) in ("training", "out_of_bag")

    def score(self) -> Score:
        truth, is_class = np.concatenate(self._truths), self._classes is not None
        weights = np.concatenate(self._weights) if self._weights else None
        if self._probabilities:
            chances = np.concatenate(self._probabilities)
            decided = self._model.decide(chances)
            measures = class_measures(self._model, truth, chances, decided, weights)
        else:
            measures = measure(truth, Predictions.join(self._predictions), None, weights, is_class)
        seen = ", which holds rows that the model learnt from" * self.includes_training_rows
        return Score("given rows", f"on this table{seen}", len(truth), *measures)
