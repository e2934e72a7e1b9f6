import numpy as np
import pytest
import scipy.sparse
from scipy.stats import kstest, rankdata

from ensembla import ExtraTreesRegressor
from ensembla.tree.cells import dense_cells
from ensembla.tree.ranking import rank_dense, rank_sparse


def awkward_columns(n_rows):
    random = np.random.default_rng(0)
    return np.column_stack(
        [
            random.normal(size=n_rows),
            random.normal(size=n_rows).astype(np.float32),
            -1.7e9 + random.integers(1000, size=n_rows) / 1e6,  # apart only in their last bits
            random.choice([1.0, -1.0], n_rows) + random.integers(50, size=n_rows) * 2.0**-52,
            random.choice([-0.0, 0.0, -5e-324, 0.5, np.nan, -1.7e308, 1.7e308], n_rows),
            random.choice([0.0, 5e-324, 1e-323], n_rows),
            random.choice([0.25, np.nan], n_rows),
            random.integers(-3, 9, n_rows),
            random.integers(-3, 9, n_rows) * 2.0**40,
            np.full(n_rows, np.nan),
        ]
    )


def dense_ranks(X, rows, spaced):
    narrow, wide = rank_dense(dense_cells(X), np.zeros(X.shape[1], np.int64), rows, spaced, 2)
    return (wide if len(wide) else narrow).T


@pytest.mark.parametrize("spaced", [False, True])
@pytest.mark.parametrize("n_rows", [1, 15, 300, 70_000])
def test_ranks_are_scipys(n_rows, spaced):
    X, rows = awkward_columns(n_rows), np.random.default_rng(1).permutation(n_rows)
    ranks = dense_ranks(X, rows.astype(np.uint32), spaced)
    if spaced:
        ranks = rankdata(np.where(ranks, ranks, np.nan), "dense", axis=0, nan_policy="omit")
    expected = rankdata(X[rows], "dense", axis=0, nan_policy="omit")
    np.testing.assert_array_equal(np.nan_to_num(ranks), np.nan_to_num(expected))


@pytest.mark.parametrize("spaced", [False, True])
def test_a_sparse_table_has_the_dense_ones_ranks(spaced):
    X, rows = awkward_columns(200), np.arange(150, dtype=np.uint32)[::-1].copy()
    X[::3, 1:] = 0
    starts, listed, stored, zeros, _ = rank_sparse(scipy.sparse.csr_array(X), rows, spaced)
    ranks = np.tile(zeros, (len(rows), 1))
    ranks[listed, np.repeat(np.arange(X.shape[1]), np.diff(starts))] = stored
    np.testing.assert_array_equal(ranks, dense_ranks(X, rows, spaced))


@pytest.mark.parametrize("n_columns", [1, 4])
@pytest.mark.parametrize("values", [[0, 1, 2, 90, 100], [0.1, 0.11, 0.5, 7.3, 7.4]])
def test_a_drawn_threshold_is_even_between_the_extremes(values, n_columns):
    X = np.array(values)[:, None] * (np.arange(n_columns) == 0)
    forest = ExtraTreesRegressor(2000, max_depth=1, random_state=0).fit(X, np.arange(5.0))
    thresholds = forest.trees_.nodes["threshold"][::3]
    assert kstest(thresholds, "uniform", (values[0], values[-1] - values[0])).pvalue > 0.01
