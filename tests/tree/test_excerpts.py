import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import ensembla as en
from ensembla.tree import scratch

FORESTS = [
    en.RandomForestClassifier,
    en.RandomForestRegressor,
    en.ExtraTreesClassifier,
    en.ExtraTreesRegressor,
]


def table(n_rows, n_columns):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_columns))
    y = (X[:, 0] + X[:, 1] + random.normal(size=n_rows)).round()
    X[:, 1::3] = X[:, 1::3].round()
    X[random.random(X.shape) < 0.05] = np.nan
    return X, y


@pytest.mark.parametrize("forest", FORESTS)
def test_nested_excerpts_change_no_tree(forest, monkeypatch):
    X, y = table(20_000, 9)
    X = pd.DataFrame(X).astype({1: "category"})
    model = forest(2, random_state=0)
    whole = model.fit(X, y).trees_
    monkeypatch.setattr(scratch, "_CACHED_BYTES", 1000)
    monkeypatch.setattr(scratch, "_SHRINKING", 3)
    excerpted = model.fit(X, y).trees_
    assert excerpted.nodes.tobytes() == whole.nodes.tobytes()
    np.testing.assert_array_equal(excerpted.values, whole.values)


@pytest.mark.parametrize("forest", FORESTS)
@pytest.mark.parametrize("max_features", [None, 0.6])
def test_training_rows_end_in_the_leaves_that_counted_them(forest, max_features):
    X, y = table(1500, 20)
    model = forest(2, bootstrap=False, max_features=max_features, random_state=0).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y)
    for tree in model:
        np.testing.assert_array_equal(tree.decision_path(X).sum(0).A1, tree.tree_.n_node_samples)


@pytest.mark.parametrize("forest", FORESTS[1::2])
def test_sparse_excerpts_give_the_dense_tables_trees(forest):
    X, y = table(1500, 8)
    X[np.abs(X) < 1] = 0
    dense, sparse = (
        forest(2, random_state=0).fit(rows, y) for rows in (X, scipy.sparse.csr_array(X))
    )
    assert sparse.trees_.nodes.tobytes() == dense.trees_.nodes.tobytes()


@pytest.mark.parametrize("forest", FORESTS[1::2])
def test_equally_good_columns_are_chosen_equally_often(forest):
    X = np.tile([[0.0], [1.0]], 20)
    model = forest(4000, bootstrap=False, random_state=0).fit(X, [0.0, 1.0])
    np.testing.assert_allclose(np.bincount(model.trees_.columns[::3]), 200, atol=55)


def test_a_wide_sparse_table_gets_no_dense_excerpt():
    X = scipy.sparse.random(1000, 20_000, density=1e-4, random_state=0, format="csr")
    model = en.ExtraTreesRegressor(1, max_depth=3).fit(X[:9], np.arange(9.0))
    tracemalloc.start()
    model.fit(X, np.arange(1000.0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_a_category_in_fewer_rows_than_a_vector_has_lanes():
    X = np.arange(15.0)[:, None] % 3
    model = en.ExtraTreesRegressor(1, categorical_features=[0]).fit(X, X[:, 0])
    np.testing.assert_array_equal(model.predict(X), X[:, 0])
