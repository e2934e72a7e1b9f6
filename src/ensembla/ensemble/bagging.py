"""Bagging (Breiman, 1996), pasting, random subspaces and random patches, over any model."""

from functools import reduce
from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from ensembla.ensemble.bagging_base import Bagging
from ensembla.inputs.outputs import Outputs
from ensembla.inputs.parameters import flag, one_of
from ensembla.runtime.backend import lazy_on_partitions
from ensembla.tree.averaging import AveragingClassifier, AveragingRegressor
from ensembla.tree.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor

_PARAMETERS = """
    estimator : estimator or None
        The model to copy. Ensembla's decision trees, the default, are grown by the forest engine.
    n_estimators : int
        The number of members.
    max_samples : int, float or None
        How many rows, or groups, each member draws; a float is a share of all.
    max_features : int or float
        How many columns each member draws; a float is a share of all.
    bootstrap, bootstrap_features : bool
        Whether rows, and columns, are drawn with replacement.
    oob_score : bool or callable
        Whether to score each row by the members that left it out. The score is accuracy or R², or
        `oob_score(y_true, y_predicted)`.
    warm_start : bool
        Whether `fit` keeps the members it has and adds to them.
    n_jobs : int or None
        The number of cores; None is all of them.
    random_state : int, generator or None
        Seeds the draws and every member.
    verbose : int
        1 shows a progress bar.

    Attributes
    ----------
    estimators_, estimators_features_ : the members, and the columns that each reads.
    estimators_samples_, estimators_oob_samples_ : the rows that each drew, and left out.
    oob_score_, oob_coverage_ : the out-of-bag score, and the share of rows that it stands on.
    oob_decision_function_, oob_prediction_ : probabilities or values; NaN for rows always drawn.
    oob_error_curve_ : the error rate or mean squared error of the first 1, 2, ... members.
"""


class BaggingClassifier(AveragingClassifier, Bagging):
    __doc__ = f"""Copies of one classifier, each fitted on a random sample of rows and columns.

    Parameters
    ----------
    voting : "soft" or "hard"
        Average the members' probabilities, or count the classes that they predict.
    balanced : bool
        Draw equally many rows of each class: by default, as many as the rarest has.{_PARAMETERS}"""

    _tree_class = DecisionTreeClassifier
    voting: str
    balanced: bool

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: Any = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        voting: str = "soft",
        balanced: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = False
        return tags

    @lazy_on_partitions
    def predict_proba(self, X: Any, **params: Any) -> np.ndarray:
        """Return the members' mean probabilities; in a hard vote, each class's share of it."""
        return self._mean_output(X, "predict_proba", params)

    @lazy_on_partitions
    def predict_log_proba(self, X: Any, **params: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`."""
        self._require_fitted("seeds_")
        if self._on_engine or self._callee("predict_log_proba") != "predict_log_proba":
            with np.errstate(divide="ignore"):
                return np.log(self._mean_output(X, "predict_log_proba", params))
        answers = self._answers(self._question(self._align(X), "predict_log_proba", params))
        return reduce(np.logaddexp, (logs for _, logs in answers)) - np.log(len(self))

    @available_if(lambda self: self._templates()[0].decision_function is not None)
    @lazy_on_partitions
    def decision_function(self, X: Any, **params: Any) -> np.ndarray:
        """Return the mean of the members' scores."""
        means = self._mean_output(X, "decision_function", params)
        return means[:, 0] if means.shape[1] == 1 else means

    @property
    def _votes_hard(self) -> bool:
        return self.voting == "hard"

    def _strata(self, outputs: Outputs) -> np.ndarray | None:
        one_of("voting", self.voting, ("soft", "hard"))
        return outputs.codes() if flag("balanced", self.balanced) else None

    def _callee(self, caller: str) -> str:
        (member,) = self._templates()
        if not caller.startswith("predict"):
            return caller
        if self._votes_hard or not hasattr(member, "predict_proba"):
            return "predict"
        own_logs = caller == "predict_log_proba" and hasattr(member, caller)
        return caller if own_logs else "predict_proba"


class BaggingRegressor(AveragingRegressor, Bagging):
    __doc__ = f"""Copies of one regressor, each fitted on a random sample of rows and columns.

    Parameters
    ----------{_PARAMETERS}"""

    _tree_class = DecisionTreeRegressor

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: Any = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())
