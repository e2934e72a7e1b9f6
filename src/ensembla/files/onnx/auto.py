"""Twins of the automatic ensemble and its smooth members."""

from functools import cached_property, reduce

import numpy as np
from sklearn.base import is_classifier

from ensembla.ensemble.auto.features import Features
from ensembla.files.onnx import formulas
from ensembla.files.onnx.columns import number_fields
from ensembla.files.onnx.formulas import row_sums, take, where
from ensembla.files.onnx.graph import Tensor, constant, in_blocks, op
from ensembla.files.onnx.twin import Twin


class AutoEnsemble(Twin):
    @cached_property
    def predict_proba(self) -> Tensor:
        blend = self.model.blend_
        shares = op("Softmax", self._total, axis=1)
        return shares * (1.0 - blend.noise) + blend.noise * np.exp(blend.base)

    @cached_property
    def predict(self) -> Tensor:
        if not is_classifier(self.model):
            return self._total
        return formulas.first_largest(self.predict_proba * self.model.class_factors_)

    @cached_property
    def _total(self) -> Tensor:
        model, blend = self.model, self.model.blend_
        matrix = self.table.encode(model.schema_)
        table = self.table.derive(number_fields(matrix, model.schema_.names), False, model._encode)
        total = formulas.per_row(matrix, blend.base)
        for at in np.flatnonzero(blend.weights):
            member = self.member(model.estimator_names_[at], model.estimators_[at], table)
            if blend.floors is None:
                output = member.output("predict", None)
            else:
                shares = member.output("predict_proba", np.arange(len(blend.base)))
                output = op("Log", shares + blend.floors[at])
            total += (output - blend.base) * blend.weights[at]
        return total


class Smooth(Twin):
    @cached_property
    def predict_proba(self) -> Tensor:
        return op("Softmax", self._scores, axis=1)

    @cached_property
    def predict(self) -> Tensor:
        if is_classifier(self.model):
            return formulas.first_largest(self._scores)
        values = formulas.clip(self._scores, *self.model.bounds_)
        return op("Exp", values) if self.model.link == "log" else values

    @cached_property
    def _scores(self) -> Tensor:
        held = len(self.table.fields) + max(map(max, (w.shape for w, _ in self.model.layers_)))
        return in_blocks(self._scores_of, self.table.numbers(), held)

    def _scores_of(self, rows: Tensor) -> Tensor:
        features, landmarks = _Features(self.model.features_, rows), self.model.landmarks_
        (factors, constants), *later = self.model.layers_
        if landmarks is None:
            values = features.times(factors) + constants
        else:
            squares = features.times(-2 * landmarks.T) + (features.squared_length() + 1e-6)
            distances = op("Sqrt", squares + (landmarks**2).sum(axis=1))
            values = op("Exp", -distances) @ factors + constants
        for factors, constants in later:
            values = op("Max", values, 0.0) @ factors + constants
        return values


class _Features:
    """What `Features.apply` gives. Indicators of levels are never spelt out, but looked up."""

    def __init__(self, features: Features, rows: Tensor) -> None:
        self._rows, self._n_front = rows, len(features.numbers) + len(features.gaps)
        front = [_standardised(features, rows)] if len(features.numbers) else []
        if len(features.gaps):
            front.append(op("IsNaN", rows.columns(features.gaps)).astype(float))
        self._front = [formulas.join(front) * features.gains[: self._n_front]] if front else []
        self._gains = features.gains[self._n_front :, None]
        self._slots = [
            take(slots, formulas.fill_gaps(rows.columns(column), -1.0).astype(np.int64))
            for column, slots in zip(features.categories, features.slots, strict=True)
        ]

    def times(self, factors: np.ndarray) -> Tensor:
        """Return the product with a matrix."""
        front = [numbers @ factors[: self._n_front] for numbers in self._front]
        return self._add(front, self._gains * factors[self._n_front :])

    def squared_length(self) -> Tensor:
        """Return each row's sum of squares."""
        return self._add([row_sums(numbers * numbers) for numbers in self._front], self._gains**2)

    def _add(self, front: list[Tensor], by_slot: np.ndarray) -> Tensor:
        # Slot -1, of a level that has no indicator, is the row of zeros.
        nothing = np.zeros(by_slot.shape[1])
        table = constant(np.vstack([by_slot, nothing]))
        terms = front + [take(table, slots) for slots in self._slots]
        return reduce(Tensor.__add__, terms or [formulas.per_row(self._rows, nothing)])


def _standardised(features: Features, rows: Tensor) -> Tensor:
    numbers = rows.columns(features.numbers)
    standard = (formulas.clip(numbers, *features.bounds) - features.centres) / features.scales
    if features.softened:
        # ONNX Runtime has no Asinh for doubles.
        size = op("Abs", standard)
        standard = op("Sign", standard) * op("Log", size + op("Sqrt", size * size + 1.0))
    return where(op("IsNaN", numbers), 0.0, standard)
