"""A fitted model's counterpart in a graph, and how ensembles ask their members."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from ensembla.ensemble.members import blame
from ensembla.ensemble.outputs import label_positions
from ensembla.files.onnx.columns import Table
from ensembla.files.onnx.formulas import first_largest, join, one_hot, per_row, take
from ensembla.files.onnx.graph import Tensor, op


class Twin:
    """Each property is the model's method of that name, applied to `table`, as a matrix.

    A classifier's `predict` gives positions in its `classes_`. `mirror` makes the twins of members.
    """

    def __init__(self, model: Any, table: Table, mirror: Callable[[Any, Table], "Twin"]) -> None:
        self.model, self.table, self.mirror = model, table, mirror

    def answer(self, method: str) -> Tensor:
        """Return one of the properties."""
        return getattr(self, method)

    @cached_property
    def predict(self) -> Tensor:
        return first_largest(self.predict_proba)

    @cached_property
    def predict_proba(self) -> Tensor:
        raise ValueError("its predict_proba has no counterpart in ONNX.")

    @cached_property
    def decision_function(self) -> Tensor:
        raise ValueError("its decision_function has no counterpart in ONNX.")

    def member(self, name: str | int, model: Any, table: Table) -> "Member":
        """Make the twin of a member."""
        with blame(name, model, "export"):
            return Member(name, model, self.mirror(model, table))


class Member:
    """A twin that answers in its ensemble's terms, and is named in any error."""

    def __init__(self, name: str | int, model: Any, twin: Twin) -> None:
        self._name, self._model, self._twin = name, model, twin

    def output(self, method: str, classes: np.ndarray | None) -> Tensor:
        """Return what `ensemble.outputs.member_output` does."""
        with blame(self._name, self._model, "export"):
            if classes is None or (method == "predict" and is_regressor(self._model)):
                return self._twin.answer(method)
            positions = label_positions(getattr(self._model, "classes_", classes), classes)
            if method == "decision_function":
                return self._scores(positions, len(classes))
            if method == "predict_proba" and hasattr(self._model, method) and len(positions) > 1:
                return self._spread(self._twin.answer(method), positions, len(classes))
            codes = self._codes(positions)
            return codes if method == "predict" else one_hot(codes, len(classes))

    def _each_row(self, row: Any) -> Tensor:
        return per_row(self._twin.table.fields[0].source, row)

    def _codes(self, positions: np.ndarray) -> Tensor:
        if len(positions) == 1:
            return self._each_row(positions)
        return take(positions, self._twin.answer("predict"))

    def _scores(self, positions: np.ndarray, n_classes: int) -> Tensor:
        if len(positions) == 1:
            scores = one_hot(self._each_row(positions), n_classes) * 2.0 - 1.0
        else:
            scores = self._twin.answer("decision_function")
            if positions.tolist() == list(range(n_classes)):
                return scores
            scores = join([-scores, scores]) if len(positions) == 2 else scores
            scores = self._spread(scores, positions, n_classes, op("ReduceMin", scores, [1]) - 1.0)
        return scores.columns([1]) if n_classes == 2 else scores

    def _spread(
        self, columns: Tensor, positions: np.ndarray, width: int, fill: Tensor | None = None
    ) -> Tensor:
        if positions.tolist() == list(range(width)):
            return columns
        sources = np.full(width, len(positions))
        sources[positions] = np.arange(len(positions))
        return join([columns, fill or self._each_row(0.0)]).columns(sources)
