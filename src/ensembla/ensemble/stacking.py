"""Stacking: a final model learns how to combine the members from their out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from ensembla.ensemble.dispatch import member_threads
from ensembla.ensemble.forest import RandomForestClassifier, RandomForestRegressor
from ensembla.ensemble.members import blame, describe, fit_member, routing_enabled
from ensembla.ensemble.named import NamedEnsemble
from ensembla.ensemble.out_of_fold import covered_rows, fit_out_of_fold
from ensembla.ensemble.outputs import all_classes, label_positions, member_output
from ensembla.ensemble.training import Training, count_rows, prepend_columns, take_params
from ensembla.inputs.estimator import replacing_fit
from ensembla.inputs.parameters import flag, one_of
from ensembla.inputs.table import is_frame
from ensembla.runtime.backend import lazy_on_partitions

_FINAL = "final_estimator"
# The default final model where a linear one could not read the columns.
_FOREST: dict[str, Any] = {"min_samples_leaf": 5, "random_state": 0}
# Below this mean weight, or sum of squared deviations of the target, a fixed penalty would flatten
# the default linear model. Above them it is exactly scikit-learn's.
_SMALL_WEIGHT, _SMALL_SPREAD = 0.1, 100.0
_METHODS = ("predict_proba", "decision_function", "predict")

_SHARED = """
    estimators : list of (name, estimator or "drop")
        The members, of any library.
    cv : int, splitter, list of (train, test), "oob" or "prefit"
        Five folds by default. The final model learns from the rows that some fold predicts.
        "oob" takes bagged members' out-of-bag predictions, and five folds for the others.
        "prefit" takes the members as fitted; they must not have seen the rows given to `fit`.
    n_jobs : int or None
        The number of cores; None is all of them.
    passthrough : bool
        Give the final model the columns of `X` as well; as a frame, if `X` is one.
    verbose : int
        Show a progress bar.

    Attributes
    ----------
    estimators_, named_estimators_, estimator_names_ : the members fitted on all rows.
    final_estimator_ : the fitted final model.
    stack_method_ : the method asked of each member.
    oof_predictions_ : the members' columns for the training rows; NaN where there is none.
    oof_targets_ : the labels, weights and groups of these rows."""


class Stacking(NamedEnsemble):
    """What the stacking classifier and regressor share."""

    final_estimator: Any
    cv: Any
    passthrough: bool
    verbose: bool | int
    stack_method: str
    # What the members' outputs are aligned to; None for numbers and for several labels.
    member_classes_: np.ndarray | None

    @replacing_fit
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit the members and the final model. Rows of one of the `groups` stay in one fold."""
        self._check_members(any_kind=is_classifier(self))
        self._check_final(self.final_estimator)
        methods = [self._stack_method(*pair) for pair in self._active().items()]
        data = self._read_training(X, y, sample_weight, groups, several=is_classifier(self))
        if flag("passthrough", self.passthrough) and self.schema_ is None:
            raise ValueError("passthrough=True needs X to be a table of rows and columns.")
        members = self._members(methods, data, fit_params)
        for_members = self._learn_classes(data)
        fitted, outputs = fit_out_of_fold(members, for_members, self.cv, self.n_jobs, self.verbose)

        self.estimators_, self.estimator_names_ = fitted, [member.name for member in members]
        self.stack_method_ = methods
        blocks = self._blocks(outputs)
        self.output_widths_ = [block.shape[1] for block in blocks]
        self.oof_predictions_ = np.hstack(blocks)
        self.oof_targets_ = replace(data, X=None)
        self._fit_final(self.final_estimator, data.X, fit_params)
        return self

    def refit_final(self, final_estimator: Any = None, X: Any = None) -> Self:
        """Fit the final model again, or another in its place, without refitting the members.

        The stack keeps no copy of its training table, so with `passthrough` give that as `X`.
        """
        self._require_fitted()
        final_estimator = self.final_estimator if final_estimator is None else final_estimator
        self._check_final(final_estimator)
        n_rows = len(self.oof_predictions_)
        if self.passthrough and (X is None or count_rows(X) != n_rows):
            raise ValueError(f"With passthrough=True, pass as X the {n_rows} rows given to fit.")
        self._fit_final(final_estimator, self._align(X) if self.passthrough else None, {})
        self.final_estimator = final_estimator
        return self

    @lazy_on_partitions
    def predict(self, X: Any, **predict_params: Any) -> Any:
        """Return the final model's prediction; further arguments go to its `predict`."""
        features = self._final_features(X)
        if routing_enabled():
            predict_params = self._route("predict", predict_params)["final_estimator_"]["predict"]
        with member_threads(self.n_jobs), blame(_FINAL, self.final_estimator_, "predict"):
            predicted = self.final_estimator_.predict(features, **predict_params)
        classes = self.oof_targets_.classes
        return predicted if classes is None else np.asarray(predicted, classes.dtype)

    def transform(self, X: Any) -> Any:
        """Return what the final model sees: an array, or a frame if text is passed through."""
        X = self._align(X)
        as_numbers = self.passthrough and is_frame(X) and not self._passes_text()
        return self._join(self._predictions(X), np.asarray(X, np.float64) if as_numbers else X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of `transform`."""
        self._require_fitted()
        return np.array(self._feature_names(input_features), dtype=object)

    def get_metadata_routing(self) -> MetadataRouter:
        """Describe how scikit-learn's metadata routing reaches the members and the final model."""
        mapping = MethodMapping().add(caller="predict", callee="predict")
        router = super().get_metadata_routing()
        return router.add(final_estimator_=self._current_final(), method_mapping=mapping)

    def _default_final(self, data: Training | None = None) -> Any:
        raise NotImplementedError

    def _learn_classes(self, data: Training) -> Training:
        """Set the attributes that describe `y`; return the data as the members are to see it."""
        self.member_classes_ = None
        return data

    def _is_prefit(self) -> bool:
        return isinstance(self.cv, str) and self.cv == "prefit"

    def _passes_text(self) -> bool:
        """Whether the final model is given categories or dates."""
        schema = getattr(self, "schema_", None)
        return bool(self.passthrough) and schema is not None and not schema.is_plain

    def _current_final(self) -> Any:
        final = getattr(self, "final_estimator_", self.final_estimator)
        return self._default_final() if final is None else final

    def _check_final(self, final: Any) -> None:
        kind = "classifier" if is_classifier(self) else "regressor"
        is_of_kind = is_classifier if is_classifier(self) else is_regressor
        if final is not None and not (hasattr(final, "fit") and is_of_kind(final)):
            raise ValueError(f"'final_estimator' parameter should be a {kind}. Got {final!r}.")

    def _stack_method(self, name: str, member: Any) -> str:
        choice = one_of("stack_method", self.stack_method, ("auto", *_METHODS))
        for method in _METHODS if choice == "auto" else (choice,):
            if hasattr(member, method):
                return method
        raise ValueError(f"{describe(name, member)} does not implement the method {method}.")

    def _fit_final(self, final: Any, X: Any, fit_params: dict[str, Any]) -> None:
        data = replace(self.oof_targets_, X=self._join(self.oof_predictions_, X))
        rows = covered_rows([self.oof_predictions_], data.weights)
        data = data if len(rows) == len(data) else data.take(rows)
        if final is None:
            if data.weights is not None and data.weights.mean() < _SMALL_WEIGHT:
                data = replace(data, weights=data.weights / data.weights.mean())
            final = self._default_final(data)
        wanted = {key: value for key, value in fit_params.items() if has_fit_parameter(final, key)}
        params = take_params(wanted, rows, len(self.oof_predictions_))
        # On so narrow a table BLAS threads only get in each other's way, and change the last bits.
        is_linear = type(final).__module__.startswith("sklearn.linear_model")
        with member_threads(1 if is_linear and not self.passthrough else self.n_jobs):
            self.final_estimator_ = fit_member(final, _FINAL, data, params)
        _restore_labels(self.final_estimator_, data.classes)

    def _blocks(self, outputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return each output as columns. Of two probabilities, the first says nothing more."""
        binary = self.member_classes_ is not None and len(self.member_classes_) == 2
        return [
            output[:, 1:] if binary and method == "predict_proba" else np.atleast_2d(output.T).T
            for output, method in zip(outputs, self.stack_method_, strict=True)
        ]

    def _predictions(self, X: Any) -> np.ndarray:
        blocks = self._blocks(self._ask_members(X, self.stack_method_, self.member_classes_))
        # Narrow blocks are copied much faster by column than by row.
        joined = np.empty((len(blocks[0]), sum(self.output_widths_)), order="F")
        return np.concatenate(blocks, axis=1, out=joined)

    def _final_features(self, X: Any) -> Any:
        X = self._align(X)
        return self._join(self._predictions(X), X)

    def _join(self, predictions: np.ndarray, X: Any) -> Any:
        if not self.passthrough:
            return predictions
        return prepend_columns(predictions, X, self._feature_names())

    def _feature_names(self, input_features: Any = None) -> list[str]:
        names = self._output_names(self.output_widths_, input_features)
        if not self.passthrough:
            return names
        passed = self.schema_.names if input_features is None else list(input_features)
        # A stack inside a stack meets its parent's columns, which may bear the same names.
        while not set(names).isdisjoint(passed):
            names = [f"_{name}" for name in names]
        return names + passed


def _restore_labels(final: Any, classes: np.ndarray | None) -> None:
    """Undo `compact_labels`, or each prediction would have to be made into a new Python string."""
    known: Any = vars(final).get("classes_")
    is_compact = isinstance(known, np.ndarray) and known.dtype.kind == "U"
    if is_compact and classes is not None and classes.dtype == object:
        final.classes_ = known.astype(object)


def _final_has(method: str) -> Any:
    return available_if(lambda self: getattr(self._current_final(), method) is not None)


class StackingClassifier(ClassifierMixin, Stacking):
    __doc__ = f"""A classifier that learns to combine other models from out-of-fold predictions.

    Parameters
    ----------
    final_estimator : classifier or None
        By default logistic regression, or a random forest if text or dates are passed through.
    stack_method : "auto", "predict_proba", "decision_function" or "predict"
        What each member is asked. "auto" is the first of the other three that it has.{_SHARED}
    classes_ : the labels; one array per column if `y` has several yes-or-no columns.
    """

    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        final_estimator: Any = None,
        *,
        cv: Any = None,
        stack_method: str = "auto",
        n_jobs: int | None = None,
        passthrough: bool = False,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    @_final_has("predict_proba")
    @lazy_on_partitions
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return a probability per class; for several yes-or-no labels, that of each being 1."""
        return self._ask_final("predict_proba", X)

    @_final_has("decision_function")
    @lazy_on_partitions
    def decision_function(self, X: Any) -> np.ndarray:
        """Return the final model's scores."""
        return self._ask_final("decision_function", X)

    def _ask_final(self, method: str, X: Any) -> np.ndarray:
        features = self._final_features(X)
        with member_threads(self.n_jobs):
            return member_output(
                self.final_estimator_, _FINAL, method, features, self.oof_targets_.classes
            )

    def _default_final(self, data: Training | None = None) -> Any:
        if self._passes_text():
            return RandomForestClassifier(**_FOREST)
        return LogisticRegression(max_iter=1000)

    def _learn_classes(self, data: Training) -> Training:
        self.classes_: Any = data.classes
        if data.classes is None:
            if not np.isin(data.y, (0, 1)).all():
                raise ValueError("A y of several columns must hold only 0 and 1.")
            self.classes_ = [np.unique(column) for column in data.y.T]
            return super()._learn_classes(data)
        self.member_classes_ = all_classes(data.classes, self._already_fitted())
        codes = label_positions(data.classes, self.member_classes_)[data.codes]
        return replace(data, classes=self.member_classes_, codes=codes)


class StackingRegressor(RegressorMixin, Stacking):
    __doc__ = f"""A regressor that learns to combine other regressors from out-of-fold predictions.

    Parameters
    ----------
    final_estimator : regressor or None
        By default `RidgeCV`, or a random forest if text or dates are passed through.{_SHARED}
    """

    stack_method = "predict"

    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        final_estimator: Any = None,
        *,
        cv: Any = None,
        n_jobs: int | None = None,
        passthrough: bool = False,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    def _default_final(self, data: Training | None = None) -> Any:
        if self._passes_text():
            return RandomForestRegressor(**_FOREST)
        ridge = RidgeCV()
        if data is not None:
            weights = np.ones(len(data)) if data.weights is None else data.weights
            spread = float(weights @ (data.y - np.average(data.y, weights=weights)) ** 2)
            if 0 < spread < _SMALL_SPREAD:
                ridge.alphas = tuple(alpha * spread / _SMALL_SPREAD for alpha in ridge.alphas)
        return ridge
