"""Histogram-based, second-order gradient boosting."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from ensembla.ensemble import losses
from ensembla.ensemble.gradient_base import GradientBoosting
from ensembla.ensemble.stopping import STOPPING_PARAMETERS, weigh_by_class
from ensembla.ensemble.training import Training
from ensembla.inputs.parameters import one_of, real_number
from ensembla.runtime.backend import lazy_on_partitions

_PARAMETERS = f"""
    n_estimators : int
        The number of rounds. A round grows one tree, or one per class if there are three or more.
    learning_rate : float
        The share of each tree's step that is taken.
    max_leaf_nodes, max_depth : int or None
        The size of a tree. The splits that gain most are made first.
    min_samples_leaf : int, float or None
        The fewest rows in a leaf; a float is a share of all. None is 20, or a tenth of the rows
        if that is less.
    min_impurity_decrease : float
        The least gain of a split, per unit of the table's weight.
    subsample : float
        Each row's chance of being used in a round.
    max_features : int, float, "sqrt", "log2" or None
        How many randomly drawn columns each split chooses from.
    l2_regularization : float
        Added to each leaf's sum of hessians, which shrinks the steps of small leaves.
    max_bins : int
        The most bins of an ordered column, up to 65,535.
    monotonic_cst : sequence of -1, 0 and 1, or None
        For each column, whether the prediction (or the second class's probability) may only fall,
        is free, or may only rise.
    categorical_features : "from_dtype", None, mask, or list of names or positions
        Which columns are categories. Text columns always are.{STOPPING_PARAMETERS}
    random_state : int, generator or None
        The same seed gives the same model, bit for bit, on any number of threads.
    n_jobs : int or None
        The number of threads; None means all free cores.
    verbose : int
        Whether to show a progress bar.

    Attributes
    ----------
    n_estimators_ : int
        The number of rounds kept.
    validation_loss_ : array
        The loss on the validation rows after each round; empty without early stopping.
    feature_importances_ : array
        Each column's share of the splits' gain.
"""


class GradientBoostingClassifier(ClassifierMixin, GradientBoosting):
    __doc__ = f"""Gradient-boosted trees that minimise the log loss.

    Parameters
    ----------
    loss : "log_loss"
        What is minimised.
    class_weight : dict, "balanced" or None
        A factor for the weight of each class's rows.{_PARAMETERS}"""

    loss: str
    class_weight: Any

    def __init__(
        self,
        *,
        loss: str = "log_loss",
        class_weight: Any = None,
        n_estimators: int = 300,
        learning_rate: float = 0.04,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: float | None = None,
        min_impurity_decrease: float = 0.0,
        subsample: float = 0.8,
        max_features: float | str | None = 0.5,
        l2_regularization: float = 1.0,
        max_bins: int = 255,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    def _choose_loss(self, data: Training) -> losses.Loss:
        one_of("loss", self.loss, ("log_loss",))
        assert data.classes is not None
        self.classes_, self.n_classes_ = data.classes, len(data.classes)
        return losses.LogLoss(self.n_classes_)

    def _weigh(self, data: Training, given: Training | None) -> tuple[Training, Training | None]:
        return weigh_by_class(self.class_weight, data, given)

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        return losses.softmax(scores) if self.n_classes_ > 1 else np.ones_like(scores)

    def _decide(self, scores: np.ndarray) -> np.ndarray:
        return self.classes_.take(self._probabilities(scores).argmax(axis=1))

    @lazy_on_partitions
    def decision_function(self, X: Any) -> np.ndarray:
        """Return the second class's log-odds or, with more classes, a score for each."""
        return _flat_if_single(self._scores(X))

    @lazy_on_partitions
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's probability, ordered as `classes_`."""
        return self._probabilities(self._scores(X))

    @lazy_on_partitions
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`."""
        return losses.log_softmax(self._scores(X))[:, : self.n_classes_]

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """Yield `decision_function` after each round."""
        return map(_flat_if_single, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """Yield `predict_proba` after each round."""
        return map(self._probabilities, self._staged_scores(X))


class GradientBoostingRegressor(RegressorMixin, GradientBoosting):
    __doc__ = f"""Gradient-boosted trees that predict a number.

    Parameters
    ----------
    loss : "squared_error", "absolute_error", "huber", "quantile" or "poisson"
        What is minimised.
    alpha : float
        The quantile to predict, or the share of residuals that Huber squares.{_PARAMETERS}"""

    loss: str
    alpha: float

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        alpha: float = 0.9,
        n_estimators: int = 300,
        learning_rate: float = 0.04,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: float | None = None,
        min_impurity_decrease: float = 0.0,
        subsample: float = 0.8,
        max_features: float | str | None = 0.5,
        l2_regularization: float = 1.0,
        max_bins: int = 255,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    def _choose_loss(self, data: Training) -> losses.Loss:
        alpha = real_number("alpha", self.alpha, 0, 1, "()")
        choices = {
            "squared_error": losses.Loss(),
            "absolute_error": losses.Pinball(0.5),
            "huber": losses.Huber(alpha),
            "quantile": losses.Pinball(alpha),
            "poisson": losses.Poisson(),
        }
        self.link_ = "log" if self.loss == "poisson" else "identity"
        return choices[one_of("loss", self.loss, choices)]

    def _decide(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(scores[:, 0]) if self.link_ == "log" else scores[:, 0]


def _flat_if_single(scores: np.ndarray) -> np.ndarray:
    return scores[:, 0] if scores.shape[1] == 1 else scores
