import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from ensembla import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from ensembla.tree.predict import Predictor
from ensembla.tree.trees import Joiner
from tests.reference.trees import leaf_of


def make_forest(seed):
    """A forest and its encoded rows; the seed varies levels, gaps, leaves and the task."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(700, 3)).round(1))
    for n_levels in [[], [3], [64, 65], [300]][seed % 4]:
        X[X.shape[1]] = random.integers(n_levels, size=700).astype(str)
    y = X[0] + random.normal(size=700)
    X = X.mask(random.random(X.shape) < 0.1 * (seed % 3))
    kind, y = (RandomForestClassifier, y.round()) if seed < 4 else (RandomForestRegressor, y)
    forest = kind(5, min_samples_leaf=1 + seed % 2, random_state=seed).fit(X, y)
    return forest, forest.schema_.encode(X)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("order", "CF")
def test_rows_reach_the_leaves_of_a_naive_walk(seed, order):
    forest, matrix = make_forest(seed)
    trees, matrix = forest.trees_, np.array(matrix[:350], order=order)
    leaves = np.array([[leaf_of(trees, tree, row) for tree in range(5)] for row in matrix])
    predictor, values = Predictor(trees), trees.leaf_values(leaves)
    np.testing.assert_array_equal(predictor.leaves(matrix), leaves)
    sums = predictor.sums(matrix)
    np.testing.assert_allclose(sums, values.sum(axis=1), atol=1e-12)
    for n_rows in (1, 11, 12, 49):
        np.testing.assert_array_equal(predictor.sums(matrix[:n_rows]), sums[:n_rows])


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_skipped_rows_are_left_out(n_jobs):
    forest, matrix = make_forest(1)
    matrix, predictor = np.tile(matrix, (6, 1))[:4001], Predictor(forest.trees_)
    skipped = np.random.default_rng(0).random((5, 4001)) < [[0], [0.1], [0.6], [0.99], [1]]
    values = forest.trees_.leaf_values(predictor.leaves(matrix))
    sums = predictor.sums(matrix, n_jobs, np.packbits(skipped, axis=1, bitorder="little"))
    np.testing.assert_allclose(sums, (values * ~skipped.T[:, :, None]).sum(axis=1))


def test_a_wide_table_is_read_as_it_lies():
    X = np.random.default_rng(0).normal(size=(200, 500))
    forest = RandomForestRegressor(4, max_features=20).fit(X, X[:, 0])
    np.testing.assert_array_equal(forest.predict(X), forest.predict(np.asfortranarray(X)))


def test_one_row_is_the_same_with_more_trees_than_walk_together():
    X = np.random.default_rng(0).normal(size=(60, 4)).astype(np.float32)
    forest = RandomForestClassifier(600).fit(X, np.array(["a", "b", "c"])[np.arange(60) % 3])
    for method in (forest.predict, forest.predict_proba):
        np.testing.assert_array_equal(np.concatenate([method(r[None]) for r in X]), method(X))


def test_parts_join_in_order_whenever_they_come():
    trees, joiner = make_forest(7)[0].trees_, Joiner(5)
    for number, part in [(2, trees[3:]), (0, trees[:1]), (1, trees[1:3])]:
        joiner.add(number, part)
    joined = joiner.joined()
    for name in ("nodes", "starts", "values", "level_ranks", "leaves"):
        assert getattr(joined, name).tobytes() == getattr(trees, name).tobytes()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_cells_next_to_a_threshold_are_not_rounded_across_it(dtype):
    model = ExtraTreesRegressor(3, random_state=0).fit([[0.0], [1.0]], [0.0, 1.0])
    thresholds = model.trees_.nodes["threshold"][::3]
    near = thresholds.astype(dtype)
    cells = np.concatenate(
        [np.zeros(2000, dtype), near, np.nextafter(near, 0), np.nextafter(near, 1)]
    )
    expected = (cells.astype(float)[:, None] > thresholds).mean(axis=1)
    np.testing.assert_allclose(model.predict(cells[:, None]), expected)
    alone = [model.predict(cell[None, None])[0] for cell in cells[-9:]]
    np.testing.assert_allclose(alone, expected[-9:])


def test_sparse_rows_pass_empty_columns_as_zeros_would():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 12)).round()
    model = RandomForestRegressor(5, random_state=0).fit(X, random.normal(size=300))
    X[:, ::2] = 0
    np.testing.assert_array_equal(model.apply(scipy.sparse.csr_array(X)), model.apply(X))
