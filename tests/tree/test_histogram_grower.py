"""Bins, shards and the fast predictor."""

import numpy as np
import pytest

from ensembla.ensemble.losses import quantiles
from ensembla.kernels.histogram import gradients
from ensembla.kernels.histogram.criteria import Newton
from ensembla.tree.histogram.bins import choose_bins, count_levels
from ensembla.tree.histogram.growers import LocalGrower, ShardedGrower
from ensembla.tree.histogram.planner import Planner, Shape
from ensembla.tree.histogram.shards import GradientShard, Objective
from ensembla.tree.sweep import VotePredictor
from tests.reference.boosting import weighted_quantile

N_LEVELS = np.array([0, 0, 0, 5, 100])


def mixed_table(n_rows):
    random = np.random.default_rng(0)
    X = np.c_[random.normal(size=(n_rows, 3)), random.integers(0, (5, 100), (n_rows, 2))]
    y = (np.sin(X).sum(axis=1) + random.normal(size=n_rows)).astype(int) % 3
    X[random.random(X.shape) < 0.05] = np.nan
    return X, y


def grow(X, y, bounds, n_threads=1, n_trees=9):
    bins = choose_bins(X, count_levels(X, N_LEVELS), 255)
    rule = Newton(len(X).bit_length(), 5, 1e-3, 1.0, False, 0.3, 10.0)
    planner = Planner(bins, rule, Shape(12, None, 3, seed=1), len(X), n_threads)
    shared = Objective(gradients.SOFTMAX, np.zeros(3), rule.count_bits, 0.8, 1), planner.max_nodes
    shards = [
        GradientShard(bins, X[begin:end], y[begin:end], None, *shared, n_threads, begin)
        for begin, end in zip(bounds, [*bounds[1:], len(X)], strict=True)
    ]

    def ask(method, *arguments):
        return [getattr(shard, method)(*arguments) for shard in shards]

    local = len(shards) == 1
    with LocalGrower(planner, shards[0]) if local else ShardedGrower(planner, ask) as grower:
        while n_trees:
            n_trees -= grower.grow(n_trees)
        grower.finish()
    scores = np.hstack([shard.rows.scores[:, : shard.n_rows] for shard in shards]).T
    return planner.take_trees(), scores


@pytest.mark.parametrize(("bounds", "n_threads"), [([0], 3), ([0, 1, 777, 19_001], 2)])
def test_threads_and_shards_give_the_same_bits(bounds, n_threads):
    X, y = mixed_table(40_000)
    (one, _), (many, _) = grow(X, y, [0]), grow(X, y, bounds, n_threads)
    for name in ("nodes", "values", "level_ranks", "leaves"):
        assert getattr(one, name).tobytes() == getattr(many, name).tobytes()


@pytest.mark.parametrize(
    "layout", [np.ascontiguousarray, np.asfortranarray, lambda X: X[::-1][::-1]]
)
def test_both_predictors_reproduce_the_training_scores(layout):
    X, y = mixed_table(3001)
    trees, scores = grow(X, y, [0])
    predictor = VotePredictor(trees, N_LEVELS, 3)
    np.testing.assert_array_equal(predictor.sums(layout(X)), scores)
    np.testing.assert_array_equal(predictor.walker.sums(X), scores)


def test_bins_are_even_and_a_common_value_wastes_none():
    values = np.r_[np.random.default_rng(0).random(1000), np.ones(9000), np.nan][:, None]
    bins = choose_bins(values, {}, 11)
    counts = np.bincount(bins.apply(values).by_column[0])
    assert counts.tolist() == [1, *[100] * 10, 9000]


def test_bins_agree_with_searchsorted_on_neighbouring_floats():
    steps = np.random.default_rng(0).integers(0, 200, (500, 1))
    X = np.hstack([1 + steps * 2.0**-52, (steps - 100) * 1.7e306, steps * 5e-324])
    found = choose_bins(X, {}, 255).apply(X).by_column
    for column, own in zip(X.T, found, strict=True):
        np.testing.assert_array_equal(own, np.searchsorted(np.unique(column), column) + 1)


def test_counted_and_sorted_columns_both_agree_with_searchsorted():
    random = np.random.default_rng(0)
    # Up to 250 distinct values are counted in 2,000 rows.
    X = np.column_stack(
        [random.permutation(2000) % n / 7 - 1 for n in (1, 2, 30, 247, 248, 249, 900)]
    )
    X[:40], X[40:50], X[50:60] = np.nan, 0.0, -0.0
    found = choose_bins(X, {}, 1000).apply(X).by_column
    for column, own in zip(X.T, found, strict=True):
        expected = np.searchsorted(np.unique(column), column) + 1
        np.testing.assert_array_equal(own, np.where(np.isnan(column), 0, expected))


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
def test_quantiles_agree_with_sorting(share):
    random = np.random.default_rng(0)
    groups = random.integers(1, 30, 600).astype(np.uint32)
    values, weights = random.integers(0, 15, 600) / 3, random.integers(1, 5, 600).astype(float)
    expected = [
        weighted_quantile(values[groups == g], weights[groups == g], share) for g in range(1, 30)
    ]
    assert quantiles(groups, 30, values, weights, share).tolist() == [0, *expected]
