"""Discrete AdaBoost (Freund and Schapire, 1997) and its multi-class form, SAMME."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, is_regressor

from ensembla.ensemble.adaboost.base import PARAMETERS, AdaBoost
from ensembla.ensemble.adaboost.models import ClassLearner, Pool, Refitted, weight_shares
from ensembla.ensemble.adaboost.probabilities import vote_scale, vote_scales
from ensembla.ensemble.adaboost.rounds import Boosting, Learner
from ensembla.ensemble.adaboost.trees import ClassTrees, tree_shape
from ensembla.ensemble.losses import log_softmax, softmax
from ensembla.ensemble.outputs import label_positions
from ensembla.ensemble.stopping import Watch, weigh_by_class
from ensembla.ensemble.training import Training, count_rows
from ensembla.inputs.parameters import ParameterError, flag, one_of
from ensembla.inputs.targets import target_columns
from ensembla.kernels.histogram.criteria import Purity
from ensembla.rules import adaboost as rules
from ensembla.runtime.backend import lazy_on_partitions
from ensembla.runtime.threads import thread_count
from ensembla.tree.decision_tree import DecisionTreeClassifier
from ensembla.tree.histogram.growers import Grower, LocalGrower
from ensembla.tree.histogram.planner import Planner
from ensembla.tree.histogram.shards import ClassShard
from ensembla.tree.sweep import VotePredictor


class AdaBoostClassifier(ClassifierMixin, AdaBoost):
    __doc__ = f"""A weighted vote of members, each fitted where the earlier ones went wrong.

    Parameters
    ----------
    estimator : classifier or None
        The model to copy; by default a stump. One that takes no weights gets a sample drawn by
        them.
    pool : list of classifiers and functions, or None
        In place of `estimator`: each round picks the first of the lowest weighted error. Unfitted
        classifiers are fitted once. A function takes X, and returns a label for each row or, with
        two classes, True for the second.
    criterion : "gini" or "error"
        Whether Ensembla's shallow trees choose splits by Gini impurity or by weighted error.
    class_weight : dict, "balanced" or None
        A factor for the first weight of each class's rows.
    stop_at_zero_error : bool
        Whether to stop once the ensemble gets every training row right.{PARAMETERS}"""

    _tree_class = DecisionTreeClassifier
    pool: Any
    criterion: str
    class_weight: Any
    stop_at_zero_error: bool

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        pool: Any = None,
        max_depth: int = 1,
        criterion: str = "gini",
        max_bins: int | None = None,
        categorical_features: Any = "from_dtype",
        class_weight: Any = None,
        stop_at_zero_error: bool = False,
        keep_weights: bool = False,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    def vote_totals(self, X: Any) -> np.ndarray:
        """Return the sum of `estimator_weights_` behind each class.

        With two classes, the textbook score Σ α h(x) is half the second less half the first.
        """
        self._require_fitted("stop_reason_")
        if self._on_engine:
            return self._predictor.sums_of_table(X, self.schema_, self._encode, self.n_jobs)
        *_, totals = self._staged_totals(X)
        return totals

    @lazy_on_partitions
    def predict(self, X: Any) -> np.ndarray:
        """Predict each row's first class with the most votes."""
        return self._decide(self.vote_totals(X))

    @lazy_on_partitions
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's probability: the softmax of `vote_scale_` times its votes."""
        return self._probabilities(self.vote_totals(X), self.vote_scale_)

    @lazy_on_partitions
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`."""
        totals = self.vote_totals(X)
        return log_softmax(totals * self.vote_scale_) if self.n_classes_ > 1 else 0 * totals

    @lazy_on_partitions
    def decision_function(self, X: Any) -> np.ndarray:
        """Return scores on scikit-learn's scale: one per class, or one vector for two classes."""
        return self._scores(self.vote_totals(X), self.estimator_weights_.cumsum()[-1])

    def margins(self, X: Any, y: Any) -> np.ndarray:
        """Return the true class's share of the votes less the largest other share: -1 to 1."""
        shares = self.vote_totals(X) / self.estimator_weights_.cumsum()[-1]
        (labels,) = target_columns(y, len(shares))
        own = np.arange(len(shares)), label_positions(labels, self.classes_)
        for_truth, shares[own] = shares[own], 0
        return for_truth - shares.max(axis=1)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield `predict` after each round."""
        return map(self._decide, self._staged_totals(X))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """Yield `predict_proba` after each round."""
        stages = self._staged_totals(X)
        return map(self._probabilities, stages, self.vote_scales_)

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """Yield `decision_function` after each round."""
        return map(self._scores, self._staged_totals(X), self.estimator_weights_.cumsum())

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield the accuracy after each round."""
        (labels,) = map(np.asarray, target_columns(y, count_rows(X)))
        stages = self.staged_predict(X)
        return (float(np.average(stage == labels, weights=sample_weight)) for stage in stages)

    @property
    def vote_scale_(self) -> float:
        """The log-odds that a lead of one vote is worth."""
        self._require_fitted("stop_reason_")
        return float(self.vote_scales_[-1])

    def _decide(self, totals: np.ndarray) -> np.ndarray:
        if self.n_classes_ == 2:
            return self.classes_.take((totals[:, 1] > totals[:, 0]).view(np.uint8))
        return self.classes_.take(totals.argmax(axis=1))

    def _probabilities(self, totals: np.ndarray, scale: float) -> np.ndarray:
        if self.n_classes_ == 2:
            return softmax((totals[:, 1:] - totals[:, :1]) * scale)
        return softmax(totals * scale) if self.n_classes_ > 1 else np.ones_like(totals)

    def _scores(self, totals: np.ndarray, all_votes: float) -> np.ndarray:
        if self.n_classes_ == 2:
            return 2 * (totals[:, 1] - totals[:, 0]) / all_votes
        shares = totals / all_votes
        return shares - (1 - shares) / (self.n_classes_ - 1) if self.n_classes_ > 1 else 0 * shares

    def _staged_totals(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the votes after each round, in one array that is updated in place."""
        self._require_fitted("stop_reason_")
        if self._on_engine:
            return self._predictor.stages(self._encode(X), self.n_jobs, 1)
        X = self._align(X)
        totals = np.zeros((count_rows(X), self.n_classes_))
        pairs = zip(self._member_answers(X), self.estimator_weights_, strict=True)
        return (_add_vote(totals, answers, vote) for answers, vote in pairs)

    @cached_property
    def _predictor(self) -> VotePredictor:
        n_levels = self.schema_.n_levels
        return VotePredictor(self.trees_, n_levels, self.n_classes_, self.estimator_weights_)

    def _templates(self) -> list[Any]:
        if self.pool is None:
            return super()._templates()
        return [member for member in self.pool if hasattr(member, "fit")]

    def _checked_estimator(self) -> Any:
        if self.pool is None:
            return super()._checked_estimator()
        members = self.pool if isinstance(self.pool, list | tuple) else ()
        if not members or not all(map(_may_join_pool, members)):
            raise ParameterError("pool", "a list of classifiers and functions", self.pool)
        self._refuse_unused("use without a pool", "estimator", "max_depth", "categorical_features")
        return None

    def _read_targets(
        self, data: Training, given: Training | None
    ) -> tuple[Training, Training | None]:
        assert data.classes is not None
        self.classes_, self.n_classes_ = data.classes, len(data.classes)
        return weigh_by_class(self.class_weight, data, given)

    def _plan(self, n_classes: int, n_rows: float, watch: Watch | None) -> Boosting:
        until_no_error = flag("stop_at_zero_error", self.stop_at_zero_error)
        judge = _Judge(watch.data, n_classes, n_rows) if watch else None
        return Boosting(n_classes, n_rows, self.learning_rate_, watch, judge, until_no_error)

    def _make_grower(self, data: Training) -> Grower:
        assert data.codes is not None
        n_classes, n_threads = self.n_classes_, thread_count(self.n_jobs)
        bins = self._choose_bins(data, n_classes)
        shape = tree_shape(self.estimator_, self.n_features_in_)
        planner = Planner(bins, self._rule(), shape, len(data), n_threads)
        rows = data.X, data.codes, weight_shares(data), n_classes
        return LocalGrower(planner, ClassShard(bins, *rows, planner.max_nodes, n_threads))

    def _rule(self) -> Purity:
        by_error = one_of("criterion", self.criterion, ("gini", "error")) == "error"
        return Purity(self.n_classes_, by_error)

    def _tree_learner(self, grower: Grower, data: Training, boosting: Boosting) -> ClassTrees:
        return ClassTrees(grower, self.learning_rate_, boosting.n_classes)

    def _model_learner(self, data: Training, boosting: Boosting) -> ClassLearner:
        source = (
            Refitted(self.estimator_, data, self.random_state)
            if self.pool is None
            else Pool(self.pool, data)
        )
        return ClassLearner(source, data, self.learning_rate_, boosting.n_classes)

    def _run(self, learner: Learner, boosting: Boosting) -> None:
        super()._run(learner, boosting)
        self.n_weighted_classes_ = boosting.n_classes
        self.training_errors_ = np.array(boosting.training_errors[: boosting.n_kept])
        rounds = self.estimator_weights_, self.estimator_errors_
        self.vote_scales_ = vote_scales(*rounds, boosting.n_classes, boosting.n_rows)

    def _training_record(self, nothing: list[None]) -> tuple[Any, Any, Any]:
        errors, rate = self.estimator_errors_.tolist(), self.learning_rate_
        if self.n_classes_ != 2:
            return self.training_errors_.tolist(), nothing, nothing
        normalisers = [rules.normaliser(error, rate) for error in errors]
        return self.training_errors_.tolist(), normalisers, rules.error_bounds(errors, rate)


class _Judge:
    """Follows the log loss of the ensemble on validation rows."""

    def __init__(self, data: Training, n_classes: int, n_rows: float) -> None:
        assert data.classes is not None
        self._own, self._table = (np.arange(len(data)), data.codes), (n_classes, n_rows)
        self._totals, self._all_votes = np.zeros((len(data), max(2, len(data.classes)))), 0.0

    def __call__(self, answers: np.ndarray, error: float, vote: float) -> np.ndarray:
        self._all_votes += vote
        scale = vote_scale(self._all_votes, error == 0, *self._table)
        return -log_softmax(_add_vote(self._totals, answers, vote) * scale)[self._own]


def _add_vote(totals: np.ndarray, answers: np.ndarray, vote: float) -> np.ndarray:
    totals[np.arange(len(totals)), answers] += vote
    return totals


def _may_join_pool(member: Any) -> bool:
    if hasattr(member, "__sklearn_tags__"):
        return not isinstance(member, type) and not is_regressor(member)
    return callable(member)
