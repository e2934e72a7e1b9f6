"""Fitting and applying gradient boosting; `gradient_boosting.py` holds the public signatures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Tags

from ensembla.ensemble.gradient_rounds import Rounds
from ensembla.ensemble.losses import LogLoss, Loss, Poisson, Weights
from ensembla.ensemble.stopping import Watch, drop_weightless, read_validation, set_up_watch
from ensembla.ensemble.training import Training, read_training
from ensembla.inputs.estimator import TableEstimator, replacing_fit
from ensembla.inputs.parameters import (
    columns_per_split,
    count_or_share,
    draw_seeds,
    real_number,
    size_limits,
    whole_number,
)
from ensembla.kernels.histogram.criteria import Newton
from ensembla.runtime.backend import lazy_on_partitions
from ensembla.runtime.progress import progress_bar
from ensembla.runtime.threads import thread_count
from ensembla.tree.histogram.bins import Bins, bin_limit, choose_bins, count_levels, sample_rows
from ensembla.tree.histogram.growers import Grower, LocalGrower
from ensembla.tree.histogram.planner import Planner, Shape
from ensembla.tree.histogram.shards import GradientShard, Objective
from ensembla.tree.recipe import monotonic_directions
from ensembla.tree.structure import as_shares
from ensembla.tree.sweep import VotePredictor
from ensembla.tree.trees import NODES, Trees

# Where scores are logarithms, a leaf needs this much hessian, and takes no longer step than this.
_LEAST_HESSIAN = 1e-3
_LONGEST_STEP = 10.0
_USUAL_LEAF_ROWS = 20


class GradientBoosting(TableEstimator):
    """A score is `baseline_` plus a leaf of each tree; tree t serves output t mod outputs."""

    n_estimators: int
    learning_rate: float
    max_depth: int | None
    max_leaf_nodes: int | None
    min_samples_leaf: float | None
    min_impurity_decrease: float
    subsample: float
    max_features: Any
    l2_regularization: float
    max_bins: int
    monotonic_cst: Any
    categorical_features: Any
    random_state: Any
    n_jobs: int | None
    verbose: int
    trees_: Trees
    baseline_: np.ndarray

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _choose_loss(self, data: Training) -> Loss:
        raise NotImplementedError

    def _weigh(self, data: Training, given: Training | None) -> tuple[Training, Training | None]:
        return data, given

    @replacing_fit
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Boost. A row of weight 0 is as good as absent.

        Early stopping watches `X_val` if it is given, and otherwise rows held out from `X`: whole
        `groups`, if there are any.
        """
        matrix = self._learn_schema(X, self.categorical_features, keep_integers=True)
        data = read_training(matrix, y, sample_weight, groups, classify=is_classifier(self))
        if data.codes is not None:
            codes = data.codes.astype(np.uint16)
            data = replace(data, y=codes, codes=codes)
        loss, seed = self._choose_loss(data), int(draw_seeds(self.random_state, 1)[0])
        X_val = None if X_val is None else self._encode(X_val)
        data, given = self._weigh(
            data, read_validation(data.classes, X_val, y_val, sample_weight_val)
        )
        data, watch = set_up_watch(self, _with_usable_weights(drop_weightless(data)), given, seed)
        self.baseline_ = loss.baseline(data.y, data.weights)
        n_threads = thread_count(self.n_jobs)
        level_counts = count_levels(data.X, self.schema_.n_levels)
        bins = choose_bins(data.X, level_counts, bin_limit(self.max_bins), n_threads)
        total_weight = len(data) if data.weights is None else data.weights.sum()
        planner, objective = self._plan(bins, loss, len(data), total_weight, seed)
        weights, n_nodes = data.weights, planner.max_nodes
        shard = GradientShard(bins, data.X, data.y, weights, objective, n_nodes, n_threads)
        # The grower's arrays take the encoded table's memory, and the joined trees the shard's.
        del matrix, data
        grower = LocalGrower(planner, shard)
        del shard
        self._boost(grower, loss, watch, weights)
        return self

    def _plan(
        self, bins: Bins, loss: Loss, n_rows: int, total_weight: float, seed: int
    ) -> tuple[Planner, Objective]:
        """Set the grower up from facts about the whole table, and from `baseline_`."""
        rule, shape = self._rule(loss, n_rows), self._shape(loss, total_weight, seed)
        subsample = real_number("subsample", self.subsample, 0, 1, "(]")
        objective = Objective(loss.code, self.baseline_, rule.count_bits, subsample, seed)
        return Planner(bins, rule, shape, n_rows, thread_count(self.n_jobs)), objective

    def _boost(self, grower: Grower, loss: Loss, watch: Watch | None, weights: Weights) -> None:
        """Run the rounds over rows that may be anywhere; see `Rounds` for `weights`."""
        n_rounds = whole_number("n_estimators", self.n_estimators, 1)
        self.n_trees_per_iteration_ = n_outputs = len(self.baseline_)
        with grower, progress_bar("Boosting", n_rounds * n_outputs, self.verbose) as advance:
            rounds = Rounds(grower, loss, self.baseline_, self.learning_rate, weights, advance)
            if watch:
                trees = rounds.run_watched(n_rounds, watch, self.n_jobs)
            else:
                rounds.run(n_rounds)
        if not watch:
            trees = grower.planner.take_trees()
        self.validation_loss_ = np.array(watch.losses if watch else [])
        self._adopt_trees(trees, grower.planner.gains())

    def _adopt_trees(self, trees: Trees, gains: np.ndarray) -> None:
        self.trees_, self.n_estimators_ = trees, len(trees) // len(self.baseline_)
        by_column = np.bincount(trees.columns, gains[: len(trees.nodes)], self.n_features_in_)
        self.feature_importances_ = as_shares(by_column)
        # Made now, since scikit-learn requires that `predict` leaves an estimator unchanged.
        _ = self._predictor

    def _rule(self, loss: Loss, n_rows: int) -> Newton:
        # Poisson's hessian is in the units of y; the fit should not depend on those.
        unit = float(np.exp(self.baseline_[0])) if isinstance(loss, Poisson) else 1.0
        leaf_rows = self.min_samples_leaf
        if leaf_rows is None:
            leaf_rows = min(_USUAL_LEAF_ROWS, max(1, n_rows // 10))
        return Newton(
            count_bits=n_rows.bit_length(),
            min_rows=min(n_rows, count_or_share("min_samples_leaf", leaf_rows, n_rows, up=True)),
            min_hessian=unit * _LEAST_HESSIAN if loss.has_link else 0.0,
            l2=unit * real_number("l2_regularization", self.l2_regularization, 0),
            is_bounded=self.monotonic_cst is not None,
            learning_rate=real_number("learning_rate", self.learning_rate, 0),
            longest_step=_LONGEST_STEP if loss.has_link else np.inf,
        )

    def _shape(self, loss: Loss, total_weight: float, seed: int) -> Shape:
        widths = [loss.n_classes if isinstance(loss, LogLoss) else 1]
        trends = monotonic_directions(self.monotonic_cst, self.schema_, widths)
        return Shape(
            *size_limits(self),
            columns_per_split(self.max_features, self.n_features_in_),
            total_weight * real_number("min_impurity_decrease", self.min_impurity_decrease, 0),
            trends if len(trends) else None,
            seed,
        )

    @cached_property
    def _predictor(self) -> VotePredictor:
        self._require_fitted("trees_")
        return VotePredictor(self.trees_, self.schema_.n_levels, len(self.baseline_))

    def _scores(self, X: Any) -> np.ndarray:
        sums = self._predictor.sums_of_table(X, self.schema_, self._encode, self.n_jobs)
        sums += self.baseline_
        return sums

    def _staged_scores(self, X: Any) -> Iterator[np.ndarray]:
        stages = self._predictor.stages(self._encode(X), self.n_jobs, len(self.baseline_))
        return (sums + self.baseline_ for sums in stages)

    def _decide(self, scores: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    @lazy_on_partitions
    def predict(self, X: Any) -> np.ndarray:
        """Predict each row's value, or its most probable class."""
        return self._decide(self._scores(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield `predict` after each round."""
        return map(self._decide, self._staged_scores(X))

    def apply(self, X: Any) -> np.ndarray:
        """Return the node at which each row ends: (rows, rounds), and outputs if a classifier."""
        leaves = self._predictor.walker.leaves(self._encode(X), self.n_jobs)
        leaves -= self.trees_.starts[:-1, NODES]
        shape = len(leaves), self.n_estimators_, len(self.baseline_)
        return leaves.reshape(shape) if is_classifier(self) else leaves


def _with_usable_weights(data: Training) -> Training:
    """Weights count as rows. Tiny ones, such as shares, are raised so that the typical one is 1."""
    if data.weights is None:
        return data
    typical = np.median(data.weights[sample_rows(len(data))])
    return replace(data, weights=data.weights / min(1.0, typical))
