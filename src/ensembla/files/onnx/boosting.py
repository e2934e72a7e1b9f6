"""Twins of gradient boosting and AdaBoost."""

from functools import cached_property

from sklearn.base import is_classifier

from ensembla.files.onnx import formulas
from ensembla.files.onnx.graph import Tensor, op
from ensembla.files.onnx.trees import apply_trees
from ensembla.files.onnx.twin import Twin


class GradientBoosting(Twin):
    @cached_property
    def decision_function(self) -> Tensor:
        model, schema = self.model, self.model.schema_

        def add_rounds(steps: Tensor) -> Tensor:
            return formulas.ordered_sum(steps.reshape(model.n_estimators_, len(model.baseline_)))

        sums = apply_trees(model.trees_, schema.n_levels, self.table.encode(schema), add_rounds)
        return sums + model.baseline_

    @cached_property
    def predict_proba(self) -> Tensor:
        if self.model.n_classes_ == 1:
            return formulas.per_row(self.decision_function, 1.0)
        return formulas.softmax(self.decision_function, len(self.model.baseline_))

    @cached_property
    def predict(self) -> Tensor:
        if is_classifier(self.model):
            return super().predict
        scores = self.decision_function
        return op("Exp", scores) if self.model.link_ == "log" else scores
