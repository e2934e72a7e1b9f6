"""An even sample of labelled rows that arrive in batches."""

from typing import Any

import numpy as np
import pyarrow as pa

from ensembla.diagnostics.panels import panel_of
from ensembla.diagnostics.trial import Trial

_MOST_CELLS = 20_000_000
_ROWS = 1_000, 50_000
_UNKNOWN = "(a label that the model does not know)"


class Reservoir:
    """Every row draws a number, and those with the lowest stay."""

    def __init__(self, model: Any) -> None:
        self._panel, self._random = panel_of(model), np.random.default_rng(0)
        width = model.n_features_in_ + len(getattr(model, "classes_", ()))
        self._size = int(np.clip(_MOST_CELLS // width, *_ROWS))
        self._tables: list[pa.Table] = []
        self._numbers = np.empty((0, 3))  # draw, truth and weight

    def add(self, X: pa.Table, truth: np.ndarray, weights: np.ndarray | None) -> None:
        """Take what `Evaluation.add` takes."""
        # A column that is empty in this batch has no type of its own.
        columns = [pa.nulls(len(X)) if each.null_count == len(X) else each for each in X.columns]
        tables = [*self._tables, pa.table(columns, names=X.column_names)]
        weights = np.ones(len(X)) if weights is None else weights
        new = np.column_stack([self._random.random(len(X)), truth, weights])
        numbers = np.vstack([self._numbers, new])
        kept = np.sort(np.argsort(numbers[:, 0])[: self._size])
        self._tables = [pa.concat_tables(tables, promote_options="permissive").take(kept)]
        self._numbers = numbers[kept]

    def trial(self) -> Trial:
        """Return the model with the sample."""
        _, truth, weights = np.ascontiguousarray(self._numbers.T)
        if (classes := self._panel.classes) is not None:
            truth = truth.astype(np.intp).clip(max=len(classes))
            if truth.max() == len(classes):
                classes = np.array([*classes.tolist(), _UNKNOWN], dtype=object)
        return Trial(self._panel, self._tables[0], truth, weights, classes)
