"""The automatic ensemble's classifier and regressor."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from ensembla.ensemble.auto import metrics
from ensembla.ensemble.auto.base import AutoEnsemble
from ensembla.ensemble.auto.judging import Rule
from ensembla.ensemble.training import Training
from ensembla.runtime.backend import lazy_on_partitions

_PARAMETERS = """
    time_limit : float or None
        The seconds that `fit` should take at most. Members are shrunk or skipped to suit, so the
        model then depends on the machine's speed.
    members : list of names or None
        The members to try; None means those that suit the table's size.
    group_copies : bool
        Whether rows that are copies of each other are held back together.
    categorical_features : "from_dtype", None, mask, or list of names or positions
        Which columns are categories. Text columns always are.
    random_state : int, generator or None
        Without a time limit, the same seed gives the same model on any number of threads.
    n_jobs : int or None
        The number of threads; None means all free cores.
    verbose : int
        Whether to show progress bars.

    Attributes
    ----------
    leaderboard_ : list of dict
        The "ensemble", each member from the best down, and a constant "baseline". Each has a
        `name`, a `score` by `metric_`, its standard error as `uncertainty`, its share of the
        `weight`, and the `seconds` that its fits took.
    held_out_ : HeldOut
        The predictions that those scores come from.
    estimators_, estimator_names_ : list
        The members that were kept; none if none beats the baseline.
    blend_ : Blend
        Their weights.
    n_copies_ : int
        The number of rows that were taken for copies of earlier ones."""


class AutoEnsembleClassifier(ClassifierMixin, AutoEnsemble):
    __doc__ = f"""The best combination of varied classifiers, with calibrated probabilities.

    Parameters
    ----------
    metric : "log_loss", "accuracy", "balanced_accuracy", "f1", "roc_auc" or None
        What is reported; None means "log_loss". For "balanced_accuracy" and "f1", the decision
        threshold is tuned too.{_PARAMETERS}
    class_factors_ : array
        `predict` picks the class whose probability times its factor is the largest.
    positive_class_ : label or None
        Of two classes, the one whose F1 counts: 1 or True, or else the rarer.
    """

    _metrics = metrics.CLASS_METRICS

    @lazy_on_partitions
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's probability, ordered as `classes_`."""
        return self._combined(X)

    @lazy_on_partitions
    def predict(self, X: Any) -> np.ndarray:
        """Return the class that serves the metric best."""
        codes = self.decide(self.predict_proba(X))
        return self.classes_.take(codes)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the positions in `classes_` that `predict` gives for these probabilities."""
        return metrics.decide(probabilities, self.class_factors_)

    @property
    def threshold_(self) -> float:
        """With two classes, the probability above which `positive_class_` is predicted."""
        self._require_fitted()
        if self.positive_class_ is None:
            raise AttributeError("Only a model of two classes has a threshold; see class_factors_.")
        other = self.class_factors_[self.classes_ != self.positive_class_]
        return float(other[0] / self.class_factors_.sum())

    def _choose_metric(self, data: Training) -> metrics.Metric:
        assert data.classes is not None
        assert data.codes is not None
        self.classes_, positive = data.classes, metrics.positive_class(data.classes, data.codes)
        self.positive_class_ = None if positive is None else data.classes.tolist()[positive]
        return metrics.Metric(self.metric_, positive)

    def _adopt_rule(self, rule: Rule) -> None:
        assert rule.class_factors is not None
        self.blend_, self.class_factors_ = rule.blend, rule.class_factors


class AutoEnsembleRegressor(RegressorMixin, AutoEnsemble):
    __doc__ = f"""The best combination of varied regressors.

    Parameters
    ----------
    metric : "rmse", "mae", "r2" or None
        What is aimed at and reported; None means "rmse".{_PARAMETERS}
    """

    _metrics = metrics.QUANTITY_METRICS

    @lazy_on_partitions
    def predict(self, X: Any) -> np.ndarray:
        """Return each row's value."""
        return self._combined(X)
