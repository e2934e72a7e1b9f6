"""Twins of gradient boosting and AdaBoost."""

from functools import cached_property

import numpy as np
from sklearn.base import is_classifier

from ensembla.files.onnx import formulas
from ensembla.files.onnx.graph import Tensor, op
from ensembla.files.onnx.trees import Combine, apply_trees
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


class AdaBoost(Twin):
    def _of_trees(self, combine: Combine) -> Tensor:
        model, schema = self.model, self.model.schema_
        rows = self.table.encode(schema)
        return apply_trees(model.trees_, schema.n_levels, rows, combine, is_classifier(model))

    def _of_members(self, method: str) -> list[Tensor]:
        """Return each round's output. A member that a pool gave several times is asked once."""
        model, table, outputs = self.model, self.table.align(self.model.schema_), {}
        for position in np.unique(model.chosen_).tolist():
            member = model.members_[position]
            if not hasattr(member, "fit"):
                name = getattr(member, "__name__", member)
                raise ValueError(f"its pool holds the function {name}, which is Python code.")
            outputs[position] = self.member(position, member, table).output(method, model._classes)
        return [outputs[position] for position in model.chosen_.tolist()]


class AdaBoostClassifier(AdaBoost):
    @cached_property
    def predict(self) -> Tensor:
        return formulas.first_largest(self._totals)

    @cached_property
    def predict_proba(self) -> Tensor:
        return op("Softmax", self._totals * self.model.vote_scale_, axis=1)

    @cached_property
    def decision_function(self) -> Tensor:
        totals, n_classes = self._totals, self.model.n_classes_
        all_votes = self.model.estimator_weights_.cumsum()[-1]
        if n_classes == 2:
            return (totals.columns([1]) - totals.columns([0])) * 2.0 / all_votes
        shares = totals / all_votes
        return shares - (1.0 - shares) / (n_classes - 1.0)

    @cached_property
    def _totals(self) -> Tensor:
        votes = self.model.estimator_weights_
        if self.model._on_engine:
            return self._of_trees(lambda ballots: formulas.ordered_sum(ballots * votes[:, None]))
        return formulas.weighted_sum(self._of_members("vote"), votes)


class AdaBoostRegressor(AdaBoost):
    @cached_property
    def predict(self) -> Tensor:
        votes = self.model.estimator_weights_

        def median(values: Tensor) -> Tensor:
            return formulas.weighted_median(values.reshape(len(votes)), votes, lower=True)

        if self.model._on_engine:
            return self._of_trees(median)
        return median(formulas.join(self._of_members("predict")))
