import numpy as np
import pandas as pd
import pytest
import sklearn.tree

from ensembla import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from tests.reference.trees import IMPURITY, cost, least_cost

CLASS_CRITERIA = "gini", "entropy"


def tree_for(criterion, library=None, **settings):
    name = "DecisionTreeClassifier" if criterion in CLASS_CRITERIA else "DecisionTreeRegressor"
    ours = DecisionTreeClassifier if criterion in CLASS_CRITERIA else DecisionTreeRegressor
    return (getattr(library, name) if library else ours)(criterion=criterion, **settings)


def target_for(criterion, X, random):
    signal = np.nan_to_num(X[:, 0]) + random.normal(size=len(X))
    return np.digitize(signal, [-1, 0, 1]) if criterion in CLASS_CRITERIA else np.exp(signal / 2)


@pytest.mark.parametrize("criterion", IMPURITY)
@pytest.mark.parametrize("seed", range(6))
def test_every_split_is_the_best_for_its_rows(criterion, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(40, 3)).round(seed % 3)
    X[random.random(X.shape) < 0.2 * (seed % 2)] = np.nan
    y, weights = target_for(criterion, X, random), random.uniform(0.1, 1, 40) ** (seed // 3)
    fewest = 1 + seed % 4
    model = tree_for(criterion, max_depth=3, min_samples_leaf=fewest).fit(X, y, weights)
    passes = model.decision_path(X).toarray().astype(bool)
    splits = np.flatnonzero(model.tree_.children_right >= 0)
    assert len(splits) > 1
    for node in splits:
        rows, right = passes[:, node], passes[:, model.tree_.children_right[node]]
        assert cost(criterion, y[rows], weights[rows], right[rows]) == pytest.approx(
            least_cost(criterion, X[rows], y[rows], weights[rows], fewest), abs=1e-6
        )


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 3},
        {"max_leaf_nodes": 7},
        {"min_impurity_decrease": 0.012},
        {"min_weight_fraction_leaf": 0.07},
        {"min_samples_split": 0.3},
        {"ccp_alpha": 0.012},
    ],
)
def test_limits_give_scikit_learns_tree(criterion, settings):
    random = np.random.default_rng(1)
    X = random.normal(size=(300, 3)).astype(np.float32)
    y, weights = target_for(criterion, X, random), random.uniform(0.5, 2, 300)
    ours, theirs = (
        tree_for(criterion, library, min_samples_leaf=8, **settings).fit(X, y, weights)
        for library in (None, sklearn.tree)
    )
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    for name in ("impurity", "n_node_samples", "weighted_n_node_samples"):
        both = (np.sort(getattr(model.tree_, name)) for model in (ours, theirs))
        np.testing.assert_allclose(*both, atol=1e-9)


def test_the_pruning_path_is_scikit_learns():
    random = np.random.default_rng(2)
    X = random.normal(size=(200, 3)).astype(np.float32)
    y = target_for("squared_error", X, random)
    ours, theirs = (
        tree_for("squared_error", library, max_depth=4).cost_complexity_pruning_path(X, y)
        for library in (None, sklearn.tree)
    )
    np.testing.assert_allclose(ours.ccp_alphas, theirs.ccp_alphas, atol=1e-12)
    np.testing.assert_allclose(ours.impurities, theirs.impurities)


def test_a_category_is_split_into_its_best_two_sets():
    random = np.random.default_rng(3)
    levels = random.integers(7, size=200)
    y = random.normal(size=7)[levels] + random.normal(size=200)
    X, ones = pd.DataFrame({"level": levels.astype(str)}), np.ones(200)
    leaves = DecisionTreeRegressor(max_depth=1).fit(X, y).apply(X)
    best = min(cost("squared_error", y, ones, subset >> levels & 1 > 0) for subset in range(1, 64))
    assert cost("squared_error", y, ones, leaves == 1) == pytest.approx(best)


@pytest.mark.parametrize("n_rows", [30, 3_000, 70_000])
def test_a_forest_finds_a_clean_boundary_exactly(n_rows):
    X = np.random.default_rng(0).permutation(n_rows)[:, None]
    last_below = n_rows * 37 // 100
    forest = RandomForestClassifier(3, bootstrap=False).fit(X, X[:, 0] > last_below)
    for tree in forest.estimators_:
        assert (tree.get_n_leaves(), tree.tree_.threshold[0]) == (2, last_below + 0.5)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("n_rows", [9, 16, 17, 40, 64, 500])
def test_a_forest_tries_every_cut_of_few_rows_or_values(criterion, n_rows):
    kind = RandomForestClassifier if criterion in CLASS_CRITERIA else RandomForestRegressor
    forest = kind(1, criterion=criterion, max_depth=1, max_features=None, bootstrap=False)
    for seed in range(5):
        random = np.random.default_rng(seed)
        X = random.normal(size=(n_rows, 3)).round(1 if n_rows > 64 else 5)
        y, weights = target_for(criterion, X, random), random.integers(1, 4, n_rows) * 1.0
        right = forest.fit(X, y, weights).apply(X)[:, 0] == 2
        best = least_cost(criterion, X, y, weights)
        assert cost(criterion, y, weights, right) == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("seed", range(6))
def test_columns_searched_abreast_give_the_best_split_of_every_node(criterion, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(30, 6 + 13 * (seed > 3))).round(seed % 3)
    X[random.random(X.shape) < 0.2 * (seed % 2)] = np.nan
    y, weights = target_for(criterion, X, random), random.integers(1, 4, len(X)) * 1.0
    kind = RandomForestClassifier if criterion in CLASS_CRITERIA else RandomForestRegressor
    fewest = 1 + seed % 4
    settings = {"criterion": criterion, "max_features": None, "min_samples_leaf": fewest}
    tree = kind(1, bootstrap=False, random_state=seed, **settings).fit(X, y, weights)[0]
    passes = tree.decision_path(X).toarray().astype(bool)
    np.testing.assert_array_equal(passes.sum(axis=0), tree.tree_.n_node_samples)
    for node in np.flatnonzero(tree.tree_.children_right >= 0):
        rows, right = passes[:, node], passes[:, tree.tree_.children_right[node]]
        best = least_cost(criterion, X[rows], y[rows], weights[rows], fewest)
        found = cost(criterion, y[rows], weights[rows], right[rows])
        assert found == pytest.approx(best, rel=1e-3, abs=1e-4)
