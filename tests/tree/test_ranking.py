import numpy as np
import pytest
from scipy.stats import rankdata

from ensembla.tree.ranking import rank_table


@pytest.mark.parametrize("n_rows", [300, 140_000])
def test_ranks_are_scipys_and_lead_back_to_the_values(n_rows):
    random = np.random.default_rng(0)
    X = np.column_stack(
        [
            random.normal(size=n_rows),
            random.normal(size=n_rows).astype(np.float32),
            -1.7e9 + random.integers(1000, size=n_rows) / 1e6,  # apart only in their last bits
            random.choice([-0.0, 0.0, -5e-324, 0.5, np.nan, -1e300], n_rows),
            random.integers(-3, 9, n_rows),
        ]
    )
    order = random.permutation(n_rows)
    (narrow, wide), columns = rank_table(X, np.zeros(X.shape[1], np.int64), order, 2)
    ranks = wide if len(wide) else narrow
    expected = np.nan_to_num(rankdata(X[order], "dense", axis=0, nan_policy="omit"))
    np.testing.assert_array_equal(ranks.T, expected)
    np.testing.assert_array_equal(columns.values[columns.value_starts + ranks.T], X[order])
