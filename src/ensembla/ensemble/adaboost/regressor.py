"""AdaBoost.R2 (Drucker, 1997)."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from ensembla.ensemble.adaboost.base import PARAMETERS, AdaBoost
from ensembla.ensemble.adaboost.models import Refitted, ValueLearner, rounding_of, weight_shares
from ensembla.ensemble.adaboost.rounds import Boosting
from ensembla.ensemble.adaboost.trees import ValueTrees, tree_shape
from ensembla.ensemble.losses import Loss
from ensembla.ensemble.stopping import Watch
from ensembla.ensemble.training import Training, count_rows
from ensembla.inputs.parameters import one_of
from ensembla.kernels.histogram.criteria import Newton
from ensembla.rules.adaboost import R2_LOSSES
from ensembla.runtime.backend import lazy_on_partitions
from ensembla.runtime.threads import thread_count
from ensembla.tree.decision_tree import DecisionTreeRegressor
from ensembla.tree.histogram.growers import Grower, LocalGrower
from ensembla.tree.histogram.planner import Planner
from ensembla.tree.histogram.shards import LossShard, Objective
from ensembla.tree.medians import MedianPredictor, RunningMedian


class AdaBoostRegressor(RegressorMixin, AdaBoost):
    __doc__ = f"""The weighted median of members, each fitted where the earlier ones missed most.

    Parameters
    ----------
    estimator : regressor or None
        The model to copy; by default a tree of depth 3. Ensembla's shallow trees are fitted to the
        row weights, and any other member to a sample drawn by them.
    loss : "linear", "square" or "exponential"
        How a miss counts, once it is divided by the round's largest.{PARAMETERS}"""

    _tree_class = DecisionTreeRegressor
    loss: str

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        max_depth: int = 3,
        max_bins: int | None = None,
        categorical_features: Any = "from_dtype",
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

    @lazy_on_partitions
    def predict(self, X: Any) -> np.ndarray:
        """Predict the lowest of the members' values at or below which lies half of the votes."""
        self._require_fitted("stop_reason_")
        if self._on_engine:
            return self._predictor.medians(self._encode(X), self.n_jobs)
        for stage in self.staged_predict(X):
            last = stage
        return last

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield `predict` after each round."""
        self._require_fitted("stop_reason_")
        X = self._encode(X) if self._on_engine else self._align(X)
        answers = (
            self._predictor.answers(X, self.n_jobs) if self._on_engine else self._member_answers(X)
        )
        return map(RunningMedian(count_rows(X), len(self)).add, answers, self.estimator_weights_)

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield R² after each round."""
        from sklearn.metrics import r2_score

        stages = self.staged_predict(X)
        return (r2_score(y, stage, sample_weight=sample_weight) for stage in stages)

    @cached_property
    def _predictor(self) -> MedianPredictor:
        return MedianPredictor(self.trees_, self.schema_.n_levels, self.estimator_weights_)

    def _read_targets(
        self, data: Training, given: Training | None
    ) -> tuple[Training, Training | None]:
        one_of("loss", self.loss, R2_LOSSES)
        return data, given

    def _plan(self, n_classes: int, n_rows: float, watch: Watch | None) -> Boosting:
        if watch is None:
            return Boosting(n_classes, n_rows, self.learning_rate_, needs_a_member=True)
        median = RunningMedian(len(watch.data), watch.patience)

        def judge(answers: np.ndarray, error: float, vote: float) -> np.ndarray:
            return (median.add(answers, vote) - watch.data.y) ** 2

        return Boosting(n_classes, n_rows, self.learning_rate_, watch, judge, needs_a_member=True)

    def _make_grower(self, data: Training) -> Grower:
        n_threads, bins = thread_count(self.n_jobs), self._choose_bins(data, 2)
        rule, shape = self._rule(len(data)), tree_shape(self.estimator_, self.n_features_in_)
        planner = Planner(bins, rule, shape, len(data), n_threads)
        objective = Objective(Loss().code, _centre(data), rule.count_bits)
        shares = weight_shares(data)
        rows = data.X, data.y, shares / shares.max(), objective
        return LocalGrower(planner, LossShard(bins, *rows, planner.max_nodes, n_threads))

    def _rule(self, n_rows: int) -> Newton:
        """Return the rule whose full step from a constant is a least-squares tree."""
        return Newton(n_rows.bit_length(), 1, 0.0, 0.0, False, 1.0, np.inf)

    def _tree_learner(self, grower: Grower, data: Training, boosting: Boosting) -> ValueTrees:
        return ValueTrees(grower, _centre(data)[0], self.loss, rounding_of(data.y))

    def _model_learner(self, data: Training, boosting: Boosting) -> ValueLearner:
        source = Refitted(self.estimator_, data, self.random_state)
        return ValueLearner(source, data, self.learning_rate_, self.loss)


def _centre(data: Training) -> np.ndarray:
    return Loss().baseline(data.y, weight_shares(data))
