"""How an estimator whose answer is a mean of leaves or members turns that into predictions."""

from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags

from ensembla.inputs.estimator import TableEstimator
from ensembla.inputs.outputs import Outputs, read_outputs
from ensembla.runtime.backend import ask_partitioned, is_partitioned, lazy_on_partitions
from ensembla.tree.predict import InfiniteCellError, Predictor
from ensembla.tree.trees import Trees


class Averaging(TableEstimator):
    """Predicts the mean of `trees_`. An ensemble of other members overrides `_means`."""

    trees_: Trees
    n_outputs_: int

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = True
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = True
        return tags

    def _read_outputs(self, y: Any, n_rows: int) -> Outputs:
        return read_outputs(y, n_rows, as_classes=is_classifier(self))

    def _adopt_outputs(self, classes: list[np.ndarray], n_outputs: int) -> None:
        if "n_outputs_" in vars(self):
            pairs = zip(classes, self._classes_by_output, strict=False)
            if n_outputs != self.n_outputs_ or not all(np.array_equal(*pair) for pair in pairs):
                raise ValueError(
                    "With warm_start, y must have the same outputs and classes as before."
                )
        self.n_outputs_ = n_outputs
        if classes:
            counts = [len(labels) for labels in classes]
            self.classes_: Any = classes if n_outputs > 1 else classes[0]
            self.n_classes_: Any = counts if n_outputs > 1 else counts[0]

    @property
    def _classes_by_output(self) -> list[np.ndarray]:
        if "classes_" not in vars(self):
            return []
        return self.classes_ if self.n_outputs_ > 1 else [self.classes_]

    @property
    def _widths(self) -> list[int]:
        return [len(classes) for classes in self._classes_by_output] or [1] * self.n_outputs_

    @property
    def _votes_hard(self) -> bool:
        return False

    @cached_property
    def _predictor(self) -> Predictor:
        self._require_fitted("trees_")
        return Predictor(self.trees_, hard=self._votes_hard)

    def _adopt_trees(self, trees: Trees) -> None:
        self.trees_ = trees
        # Made now, since scikit-learn requires that `predict` leaves an estimator unchanged.
        self._predictor = Predictor(trees, hard=self._votes_hard)
        self.__dict__.pop("_plain_row_shape", None)
        _ = self._plain_row_shape

    @cached_property
    def _plain_row_shape(self) -> tuple[int, int] | None:
        """The shape of a one-row array that can go to the trees as it is, if any can."""
        self._require_fitted()
        direct = "trees_" in vars(self) and self.schema_.is_plain and self.n_outputs_ == 1
        return (1, self.n_features_in_) if direct else None

    def _means(self, X: Any) -> np.ndarray:
        """Return the mean prediction, with the numbers of all outputs side by side."""
        predictor = self._predictor
        if type(X) is np.ndarray and X.shape == self._plain_row_shape:
            means, largest = predictor.row_shares(X, predictor.total_weight)
            if largest >= 0:
                return means[None]
        # The predictor reads every cell anyway, so it looks for infinity.
        matrix = self.schema_.encode_unchecked(X, type(self).__name__, self._allowed_jobs)
        try:
            sums = predictor.sums(matrix, self._allowed_jobs)
        except InfiniteCellError:
            raise self.schema_.infinity_error(matrix) from None
        sums /= predictor.total_weight
        return sums

    def _decide(self, means: np.ndarray) -> np.ndarray:
        """Turn means into what `predict` returns."""
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        """Predict each row's value, or its first most probable class."""
        if type(X) is np.ndarray and X.shape == self._plain_row_shape:
            predictor = self._predictor
            means, largest = predictor.row_shares(X, predictor.total_weight)
            if largest >= 0:
                classes = self.__dict__.get("classes_")
                return means if classes is None else classes[largest : largest + 1].copy()
        # Not by `lazy_on_partitions`, whose call would add a tenth to the time of one row.
        if is_partitioned(X):
            return ask_partitioned(self, "predict", X, {})
        return self._decide(self._means(X))


class AveragingClassifier(ClassifierMixin, Averaging):
    """Class probabilities are the means."""

    def _by_output(self, means: np.ndarray) -> list[np.ndarray]:
        return np.split(means, np.cumsum(self._widths)[:-1], axis=1)

    def _decide(self, means: np.ndarray) -> np.ndarray:
        if self.n_outputs_ == 1:
            # `argmax` pays a call for each row, which shows beside small trees.
            two = len(self.classes_) == 2
            return self.classes_.take(means[:, 1] > means[:, 0] if two else means.argmax(1))
        pairs = zip(self.classes_, self._by_output(means), strict=True)
        return np.column_stack([classes[shares.argmax(1)] for classes, shares in pairs])

    @lazy_on_partitions
    def predict_proba(self, X: Any) -> Any:
        """Return each class's probability, ordered as `classes_`; a list if several outputs."""
        means = self._means(X)
        return means if self.n_outputs_ == 1 else self._by_output(means)

    @lazy_on_partitions
    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            logs = np.log(self._means(X))
        return logs if self.n_outputs_ == 1 else self._by_output(logs)


class AveragingRegressor(RegressorMixin, Averaging):
    """Predictions are the means."""

    def _decide(self, means: np.ndarray) -> np.ndarray:
        return means.ravel() if self.n_outputs_ == 1 else means
