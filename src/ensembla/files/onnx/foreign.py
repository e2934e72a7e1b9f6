"""Twins of scikit-learn's linear models, forests and wrappers, checked against their originals.

The linear models are the defaults of stacks, and skl2onnx sends a forest's missing values down the
wrong branch; hence these do not go through it.
"""

from functools import cached_property

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from ensembla.files.onnx import formulas
from ensembla.files.onnx.checking import Trial
from ensembla.files.onnx.columns import number_fields
from ensembla.files.onnx.converted import convert
from ensembla.files.onnx.graph import Tensor
from ensembla.files.onnx.trees import Branches, apply_branches
from ensembla.files.onnx.twin import Twin


class Checked(Twin):
    def answer(self, method: str) -> Tensor:
        answer = self._unchecked(method)
        return Trial(self.model, method, self.table).check(answer)

    def _unchecked(self, method: str) -> Tensor:
        return super().answer(method)


class Linear(Checked):
    @cached_property
    def decision_function(self) -> Tensor:
        coefficients = np.atleast_2d(self.model.coef_).astype(float)
        return self.table.numbers() @ coefficients.T + np.asarray(self.model.intercept_, float)

    @cached_property
    def predict_proba(self) -> Tensor:
        return formulas.softmax(self.decision_function, len(self.model.coef_))

    @cached_property
    def predict(self) -> Tensor:
        if not is_classifier(self.model):
            return self.decision_function
        if len(self.model.coef_) == 1:
            return (self.decision_function > 0.0).astype(np.int64)
        return formulas.first_largest(self.decision_function)


class Forest(Checked):
    """One of scikit-learn's trees or forests, which round their input to single precision."""

    @cached_property
    def predict_proba(self) -> Tensor:
        members = getattr(self.model, "estimators_", [self.model])
        if np.any(getattr(members[0], "is_categorical_", False)):
            raise ValueError("scikit-learn's splits on categories cannot be read. Use our trees.")
        trees = [member.tree_ for member in members]
        names = "children_left", "children_right", "feature", "threshold", "missing_go_to_left"
        left, right, column, threshold, missing_left, values = (
            np.concatenate([getattr(tree, name) for tree in trees]) for name in (*names, "value")
        )
        sizes, is_leaf = np.array([tree.node_count for tree in trees]), left < 0
        splits = left.clip(0), right, column.clip(0), threshold, missing_left.astype(bool)
        branches = Branches(sizes, *splits, is_leaf.cumsum() - 1)
        rows = self.table.numbers().astype(np.float32).astype(float)
        values = values.reshape(len(values), -1)[is_leaf]
        return apply_branches(branches, values, rows) / float(len(trees))

    @cached_property
    def predict(self) -> Tensor:
        means = self.predict_proba
        return formulas.first_largest(means) if is_classifier(self.model) else means


class Chain(Checked):
    """A pipeline, whose last step may be one of ours."""

    def _unchecked(self, method: str) -> Tensor:
        return self._last.answer(method)

    @cached_property
    def _last(self) -> Twin:
        *front, (_, last) = self.model.steps
        table = self.table
        if front := [step for step in front if step[1] not in (None, "passthrough")]:
            steps = front[0][1] if len(front) == 1 else Pipeline(front)
            numbers, width = convert(steps, "transform", table)
            fields = number_fields(numbers, [f"x{position}" for position in range(width)])
            table = table.derive(fields, False, steps.transform)
        return self.mirror(last, table)
