"""Gradient boosting and AdaBoost on a partitioned table.

Rows stay on the workers, binned, and the client plans each split from the sum of their integer
histograms. The estimators run their own rounds; only their grower differs.
"""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ensembla.distributed.boosting_rows import Choice, Learning, read_learning
from ensembla.distributed.cluster import Cluster
from ensembla.distributed.shards import RemoteShards
from ensembla.distributed.survey import Request
from ensembla.distributed.table import Rows, Table, agree
from ensembla.distributed.unseen import most_scored
from ensembla.ensemble.adaboost.probabilities import counted_rows
from ensembla.ensemble.adaboost.trees import bin_count, tree_shape
from ensembla.ensemble.losses import Loss
from ensembla.ensemble.stopping import Watch, read_validation, stopping_rule
from ensembla.ensemble.training import Training
from ensembla.inputs.parameters import draw_seeds
from ensembla.inputs.targets import class_factors
from ensembla.runtime.backend import is_partitioned
from ensembla.tree.histogram.bins import Bins, bin_limit
from ensembla.tree.histogram.growers import ShardedGrower
from ensembla.tree.histogram.planner import Planner
from ensembla.tree.histogram.shards import ClassShard, GradientShard, LossShard, Objective

# The arguments of `fit` that make up a validation set: X, y and weights.
Validation = tuple[Any, Any, Any]


def fit_gradient_boosting(
    model: Any, cluster: Cluster, parts: list[Any], validation: Validation
) -> None:
    """Fit a `GradientBoosting`."""
    seed, max_bins = int(draw_seeds(model.random_state, 1)[0]), bin_limit(model.max_bins)
    table = _agree(model, model.categorical_features, cluster, parts)
    learning, watch = _set_up(model, table, validation, seed, model._weigh)
    bins, some_weights = learning.choose_bins(max_bins)
    unit = 1.0 if some_weights is None else min(1.0, float(np.median(some_weights)))
    data = learning.stand_in
    loss = model._choose_loss(data)
    model.baseline_ = loss.baseline(data.y, data.weights)
    total_weight = learning.facts.weights.sum() / unit
    planner, objective = model._plan(bins, loss, learning.n_rows, total_weight, seed)
    build = partial(_gradient_shard, bins, objective, planner.max_nodes, unit)
    with _shards(learning, build).settled() as ask:
        model._boost(ShardedGrower(planner, ask), loss, watch, None)


def fit_adaboost(model: Any, cluster: Cluster, parts: list[Any], validation: Validation) -> None:
    """Fit an `AdaBoost` over our shallow trees."""
    model._read_parameters()
    seed = int(draw_seeds(model.random_state, 1)[0])
    table = _agree(model, model.estimator_.categorical_features, cluster, parts)
    learning, watch = _set_up(model, table, validation, seed, model._read_targets)
    data, facts, n_rows = learning.stand_in, learning.facts, learning.n_rows
    model._read_targets(data, None)
    n_planes, n_weighted = 2, 2
    if is_classifier(model):
        n_planes, n_weighted = model.n_classes_, len(np.unique(data.y))
    boosting = model._plan(n_weighted, counted_rows(n_rows, facts.weights.sum()), watch)
    bins, _ = learning.choose_bins(
        bin_count(model.max_bins, n_rows, model.n_features_in_, n_planes)
    )
    rule = model._rule() if is_classifier(model) else model._rule(n_rows)
    planner = Planner(bins, rule, tree_shape(model.estimator_, model.n_features_in_), n_rows)
    if is_classifier(model):
        build: Any = partial(_class_shard, bins, n_planes, planner.max_nodes, facts.weights.sum())
    else:
        objective = Objective(Loss().code, Loss().baseline(data.y, data.weights), rule.count_bits)
        build = partial(_loss_shard, bins, objective, planner.max_nodes, facts.heaviest)
    with _shards(learning, build).settled() as ask:
        grower = ShardedGrower(planner, ask)
        model._boost_trees(model._tree_learner(grower, data, boosting), boosting)


def _agree(model: Any, categorical_features: Any, cluster: Cluster, parts: list[Any]) -> Table:
    table = agree(cluster, parts, Request(is_classifier(model), categorical_features))
    table.require_one_output()
    table.adopt_in(model)
    return table


def _set_up(
    model: Any, table: Table, validation: Validation, seed: int, weigh: Any
) -> tuple[Learning, Watch | None]:
    """Return the rows to learn from and, if `model` stops early, the watch over others."""
    classes = table.found.classes[0] if table.found.classes else None
    given = _read_validation(model, classes, *validation)
    rule = stopping_rule(model, given is not None)
    factors = None
    if classes is not None and model.class_weight is not None:
        factors = class_factors(model.class_weight, classes, table.found.tallies[0][1])
    share = 0.0
    if rule is not None and given is None:
        most = most_scored(1 if classes is None else len(classes), len(table.schema.columns))
        share = min(rule[0], most / table.n_rows)
    choice = Choice(table.schema, classes is not None, factors, share, seed)
    # Shards that are built again must draw the same rows as before.
    same_order = bool(share) or getattr(model, "subsample", 1) != 1
    learning = read_learning(table, choice, same_order=same_order)
    if rule is None:
        return learning, None
    watched = learning.held if given is None else weigh(learning.stand_in, given)[1]
    return learning, Watch(watched, *rule[1:])


def _read_validation(model: Any, classes: Any, X: Any, y: Any, weights: Any) -> Training | None:
    if is_partitioned(X):
        raise TypeError("X_val is scored on the client: pass a sample of it, computed.")
    return read_validation(classes, None if X is None else model._encode(X), y, weights)


def _shards(learning: Learning, build: Any) -> RemoteShards:
    return RemoteShards(learning.table.cluster, learning.parts, learning.first_rows, build)


def _gradient_shard(
    bins: Bins, objective: Objective, max_nodes: int, unit: float, rows: Rows, first_row: int
) -> GradientShard:
    weights = None if rows.weights is None else rows.weights / unit
    target = rows.targets[:, 0]
    return GradientShard(bins, rows.X, target, weights, objective, max_nodes, first_row=first_row)


def _class_shard(
    bins: Bins, n_classes: int, max_nodes: int, total: float, rows: Rows, first_row: int
) -> ClassShard:
    shares = rows.weights_or_ones / total
    return ClassShard(bins, rows.X, rows.targets[:, 0], shares, n_classes, max_nodes)


def _loss_shard(
    bins: Bins, objective: Objective, max_nodes: int, heaviest: float, rows: Rows, first_row: int
) -> LossShard:
    weights = rows.weights_or_ones / heaviest
    return LossShard(bins, rows.X, rows.targets[:, 0], weights, objective, max_nodes)
