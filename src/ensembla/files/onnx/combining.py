"""Twins of trees, forests, bagging, votes and stacks."""

from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from ensembla.ensemble.calibration import Calibration
from ensembla.ensemble.training import take
from ensembla.files.onnx import formulas
from ensembla.files.onnx.columns import number_fields
from ensembla.files.onnx.formulas import first_largest, join, row_sums, where
from ensembla.files.onnx.graph import Tensor, op
from ensembla.files.onnx.trees import apply_trees
from ensembla.files.onnx.twin import Member, Twin


class Averaging(Twin):
    """A tree or a forest. The probabilities of several outputs stand side by side."""

    @cached_property
    def means(self) -> Tensor:
        model, schema = self.model, self.model.schema_
        rows, hard = self.table.encode(schema), model._votes_hard
        sums = apply_trees(model.trees_, schema.n_levels, rows, hard=hard)
        return sums / float(len(model.trees_))

    @cached_property
    def predict_proba(self) -> Tensor:
        return self.means

    @cached_property
    def predict(self) -> Tensor:
        if not is_classifier(self.model):
            return self.means
        if len(self.model._widths) == 1:
            return first_largest(self.means)
        spans = pairwise(np.cumsum([0, *self.model._widths]))
        return join([first_largest(self.means.columns(range(*span))) for span in spans])


class Bagging(Averaging):
    @cached_property
    def means(self) -> Tensor:
        if self.model._on_engine:
            return super().means
        callee = self.model._callee("predict")
        return self._mean("vote" if callee == "predict" and is_classifier(self.model) else callee)

    @cached_property
    def decision_function(self) -> Tensor:
        return self._mean("decision_function")

    def _mean(self, method: str) -> Tensor:
        outputs = [member.output(method, self.model._classes) for member in self._members]
        return formulas.weighted_mean(outputs, np.ones(len(outputs)))

    @cached_property
    def _members(self) -> list[Member]:
        table, members = self.table.align(self.model.schema_), []
        for number, columns in enumerate(self.model.estimators_features_):
            fields = [table.fields[position] for position in columns]
            drawn = table.derive(fields, table.named, partial(take, rows=None, columns=columns))
            members.append(self.member(number, self.model.members_[number], drawn))
        return members


class Named(Twin):
    """An ensemble of named members."""

    @cached_property
    def members(self) -> list[Member]:
        table = self.table.align(self.model.schema_)
        pairs = zip(self.model.estimator_names_, self.model.estimators_, strict=True)
        return [self.member(name, member, table) for name, member in pairs]


class VotingClassifier(Named):
    @cached_property
    def predict_proba(self) -> Tensor:
        weights = self.model.weights_
        shares = map(self._shares, np.flatnonzero(weights).tolist())
        return formulas.weighted_mean(list(shares), weights[weights > 0])

    @cached_property
    def predict(self) -> Tensor:
        model, weights = self.model, self.model.weights_
        if model.voting == "soft":
            return first_largest(self.predict_proba)
        codes = list(map(self._code, np.flatnonzero(weights).tolist()))
        rule = model._tie_rule()
        return formulas.hard_vote(codes, len(model.classes_), weights[weights > 0], rule)

    def _code(self, position: int) -> Tensor:
        if self.model.calibrations_ is None:
            return self.members[position].output("predict", self.model.classes_)
        return first_largest(self._shares(position))

    def _shares(self, position: int) -> Tensor:
        member, classes = self.members[position], self.model.classes_
        if self.model.calibrations_ is None:
            return member.output("predict_proba", classes)
        calibration = self.model.calibrations_[position]
        return calibrate(calibration, member.output(calibration.source, classes), len(classes))


class VotingRegressor(Named):
    @cached_property
    def predict(self) -> Tensor:
        weights = self.model.weights_
        outputs = [self.members[at].output("predict", None) for at in np.flatnonzero(weights)]
        if self.model.voting == "median":
            return formulas.weighted_median(join(outputs), weights[weights > 0])
        return formulas.weighted_mean(outputs, weights[weights > 0])


class Stacking(Named):
    @cached_property
    def predict(self) -> Tensor:
        return self._final.output("predict", self.model.oof_targets_.classes)

    @cached_property
    def predict_proba(self) -> Tensor:
        return self._final.output("predict_proba", self.model.oof_targets_.classes)

    @cached_property
    def decision_function(self) -> Tensor:
        return self._final.output("decision_function", self.model.oof_targets_.classes)

    @cached_property
    def _final(self) -> Member:
        model, table = self.model, self.table.align(self.model.schema_)
        if is_classifier(model) and model.member_classes_ is None:
            raise ValueError("a stack of several yes-or-no labels has no counterpart in ONNX.")
        blocks = map(self._block, self.members, model.estimators_, model.stack_method_)
        names = model._feature_names()[: sum(model.output_widths_)]
        fields = number_fields(join(list(blocks)), names)
        fields += table.fields if model.passthrough else []
        features = table.derive(fields, table.named and model.passthrough, model._final_features)
        return self.member("final_estimator", model.final_estimator_, features)

    def _block(self, member: Member, model: Any, method: str) -> Tensor:
        classes = self.model.member_classes_
        output = member.output(method, classes)
        if method == "predict_proba" and len(classes) == 2:
            return output.columns([1])
        return output.astype(float) if method == "predict" and not is_regressor(model) else output


def calibrate(calibration: Calibration, output: Tensor, n_classes: int) -> Tensor:
    """Return what `calibration.apply` does."""
    # With two classes, the one score or the second probability is the last column.
    scores = output.columns([-1]) if n_classes == 2 else output
    if floor := calibration.floor:
        scores = formulas.clip(scores, floor, 1 - floor)
        scores = op("Log", scores / (1.0 - scores))
    if calibration.kind == "sigmoid":
        slopes, intercepts = np.array(calibration.curves).T
        shares = formulas.sigmoid(scores * slopes + intercepts)
    else:
        curves = enumerate(calibration.curves)
        shares = join([formulas.interpolate(scores.columns([at]), *curve) for at, curve in curves])
    if n_classes == 2:
        return join([1.0 - shares, shares])
    shares = where(row_sums(shares) > 0.0, shares, 1.0)
    return shares / row_sums(shares)
