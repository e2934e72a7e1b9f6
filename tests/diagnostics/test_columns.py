"""Importance and contributions, against their definitions and against scikit-learn."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from matplotlib.figure import Figure
from sklearn import inspection
from sklearn.linear_model import Ridge

import ensembla as en
from ensembla.diagnostics import feature_contributions, permutation_importance
from ensembla.diagnostics.losses import choose_loss
from ensembla.diagnostics.shuffling import rises_by_asking, rises_in_trees
from ensembla.diagnostics.trial import make_trial
from tests.reference.models import TREE_SUMS, fitted, rows


def expected_value(tree, row, known, node=0):
    """What a tree gives when only the `known` columns are looked at."""
    left, right, column = tree.children_left[node], tree.children_right[node], tree.feature[node]
    if left < 0:
        return tree.value[node, 0]
    if column not in known:
        sizes = tree.weighted_n_node_samples
        sides = (sizes[side] * expected_value(tree, row, known, side) for side in (left, right))
        return sum(sides) / sizes[node]
    if np.isnan(row[column]):
        goes_left = tree.missing_go_to_left[node]
    elif tree.is_categorical[node]:
        goes_left = row[column] in tree.left_levels(node)
    else:
        goes_left = row[column] <= tree.threshold[node]
    return expected_value(tree, row, known, left if goes_left else right)


def shapley(tree, row):
    count = len(row)
    subsets = [frozenset(s) for size in range(count + 1) for s in combinations(range(count), size)]
    worth = {known: expected_value(tree, row, known) for known in subsets}
    return [
        sum(
            (worth[s | {c}] - worth[s]) / count / comb(count - 1, len(s))
            for s in subsets
            if c not in s
        )
        for c in range(count)
    ]


@pytest.mark.parametrize("name", ["three forest", "two forest", "value extra trees"])
def test_contributions_are_shapley_values(name):
    X, _ = rows(name, 40, seed=1)
    X = X.iloc[[0, 35, int(X["size"].isna().argmax())]]
    tree = fitted(name).estimators_[0]
    expected = [shapley(tree.tree_, row) for row in tree.schema_.encode(X)]
    np.testing.assert_allclose(feature_contributions(tree, X).values, expected, atol=1e-12)


@pytest.mark.parametrize("name", TREE_SUMS)
def test_contributions_add_up(name):
    X, _ = rows(name, 70, seed=1)
    found = feature_contributions(fitted(name), X)
    np.testing.assert_allclose(found.total, en.explain(fitted(name), X).total, atol=1e-10)
    np.testing.assert_array_equal(
        feature_contributions(fitted(name), X[69:]).values[0], found.values[69]
    )
    assert len(found.plot(Figure().add_subplot(), row=3).patches) == X.shape[1]


def test_contributions_of_a_very_deep_tree_on_sparse_rows():
    X = scipy.sparse.identity(150, format="csc")
    tree = en.DecisionTreeRegressor().fit(X, 1.05 ** np.arange(150))
    assert tree.get_depth() > 100
    np.testing.assert_allclose(
        feature_contributions(tree, X).total[:, 0], tree.predict(X), rtol=1e-8
    )


def test_contributions_need_a_sum_of_trees():
    with pytest.raises(ValueError, match="permutation_importance"):
        feature_contributions(fitted("value adaboost"), rows("value")[0])


@pytest.mark.parametrize("name", TREE_SUMS)
def test_the_short_cut_through_trees_equals_shuffling_and_predicting(name):
    model = fitted(name)
    is_bagged = getattr(model, "bootstrap", False)
    trial = make_trial(model, *rows(name, seed=0 if is_bagged else 1))
    assert (trial.how == "out-of-bag") == is_bagged
    donors = np.array([np.random.default_rng(seed).permutation(len(trial)) for seed in (0, 1)])
    loss = choose_loss(None, trial.classes, "brier")
    slow = rises_by_asking(trial, trial.X, loss, donors, np.arange(7))
    for ours, expected in zip(rises_in_trees(trial, loss, donors), slow, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-9)


@pytest.mark.parametrize("model", [Ridge(), en.RandomForestRegressor(20, random_state=0)])
@pytest.mark.parametrize(
    "form", [np.asarray, scipy.sparse.csr_matrix, pd.DataFrame, pl.DataFrame, "arrow"]
)
def test_importance_agrees_with_scikit_learn(model, form):
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 3))
    y, weights = X @ [3, 1, 0] + random.normal(size=600) / 4, random.uniform(1, 3, 300)
    scoring = {
        "scoring": "neg_root_mean_squared_error",
        "sample_weight": weights,
        "random_state": 0,
    }
    expected = inspection.permutation_importance(
        model.fit(X[:300], y[:300]), X[300:], y[300:], **scoring
    )
    form = (lambda part: pa.table(list(part.T), names=list("abc"))) if form == "arrow" else form
    model.fit(form(X[:300]), y[:300])
    found = permutation_importance(model, form(X[300:]), y[300:], sample_weight=weights)
    np.testing.assert_allclose(
        found.importances_mean, expected.importances_mean, rtol=0.08, atol=0.02
    )


def test_a_binary_signal_outranks_continuous_noise_out_of_bag():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"noise": random.random(1000), "signal": random.integers(2, size=1000)})
    y = X["signal"] ^ (random.random(1000) < 0.25)
    forest = en.RandomForestClassifier(random_state=0).fit(X, y)
    found = permutation_importance(forest, X, y)
    (first, gain, error), (_, idle, idle_error) = found.top()
    assert forest.feature_importances_.argmax() == 0
    assert (first, found.how) == ("signal", "out-of-bag")
    assert gain > 4 * error
    assert abs(idle) < 3 * idle_error
    assert found.plot(Figure().add_subplot()).get_yticklabels()[0].get_text() == "signal"


def test_the_standard_error_is_the_spread_over_new_tables():
    def table(seed):
        X = np.random.default_rng(seed).normal(size=(200, 3))
        return X[:, :2], X[:, 0] + X[:, 2]

    model = Ridge().fit(*table(0))
    found = [
        permutation_importance(model, *table(s), random_state=s).top(1)[0] for s in range(1, 60)
    ]
    _, means, errors = zip(*found, strict=True)
    assert np.mean(errors) == pytest.approx(np.std(means), rel=0.35)


def test_importance_in_a_wide_table_is_the_same_on_any_number_of_threads():
    X = scipy.sparse.random(1500, 30, 0.5, random_state=0)
    y = X.tocsc()[:, 17].toarray().ravel()
    forests = (en.RandomForestRegressor(10, n_jobs=n, random_state=0).fit(X, y) for n in (1, 3))
    one, three = (permutation_importance(forest, X, y) for forest in forests)
    np.testing.assert_array_equal(one.importances, three.importances)
    assert one.top()[0][0] == "x17"
