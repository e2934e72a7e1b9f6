import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import PartialDependenceDisplay, permutation_importance
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline

import ensembla
from ensembla import RandomForestClassifier, RandomForestRegressor

NAMES = [f + r for f in ("RandomForest", "ExtraTrees") for r in ("Classifier", "Regressor")]


def data_for(name):
    is_class = name.endswith("Classifier")
    return load_digits(return_X_y=True) if is_class else make_friedman1(1500, random_state=0)


@pytest.mark.parametrize("name", NAMES)
def test_scores_match_scikit_learns(name):
    X, X_test, y, y_test = train_test_split(*data_for(name), random_state=0)
    ours, theirs = (
        getattr(library, name)(50, random_state=0).fit(X, y).score(X_test, y_test)
        for library in (ensembla, sklearn.ensemble)
    )
    assert ours > theirs - 0.015


@pytest.mark.parametrize("name", NAMES)
def test_the_same_seed_gives_the_same_bits_on_any_threads(name):
    X, y = data_for(name)
    X = pd.DataFrame(X).assign(level=(np.arange(len(y)) % 90).astype(str)).rename(columns=str)
    settings = {"bootstrap": True, "oob_score": True, "random_state": 5}
    one, *others = (getattr(ensembla, name)(30, n_jobs=n, **settings).fit(X, y) for n in (1, 2, 7))
    method = "predict_proba" if name.endswith("Classifier") else "predict"
    for other in others:
        assert other.trees_.nodes.tobytes() == one.trees_.nodes.tobytes()
        assert other.oob_score_ == one.oob_score_
        np.testing.assert_array_equal(getattr(other, method)(X), getattr(one, method)(X))


@pytest.mark.parametrize("name", NAMES)
def test_warm_start_grows_the_forest_of_one_fit(name):
    X, y = data_for(name)
    warm = getattr(ensembla, name)(3, warm_start=True, random_state=0).fit(X, y)
    whole = getattr(ensembla, name)(8, random_state=0).fit(X, y)
    warm.set_params(n_estimators=8).fit(X, y)
    np.testing.assert_array_equal(warm.apply(X), whole.apply(X))


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(3),
        RandomForestClassifier(3, criterion="entropy", min_samples_leaf=3),
        RandomForestRegressor(3, max_depth=8),
        ensembla.ExtraTreesClassifier(3),
        ensembla.DecisionTreeClassifier(),
        ensembla.DecisionTreeRegressor(criterion="poisson", max_depth=8),
    ],
    ids=str,
)
def test_sparse_input_gives_the_dense_model(model):
    random = np.random.default_rng(0)
    X = random.integers(-3, 6, (400, 40)) * (random.random((400, 40)) < np.linspace(0, 0.3, 40))
    y = np.digitize(X @ random.normal(size=40), [-2, 2])
    X = np.where(random.random(X.shape) < 0.001, np.nan, X)
    sparse, weights = scipy.sparse.csr_array(X), random.uniform(1, 2, 400)
    expected = model.set_params(random_state=0).fit(X, y, weights).apply(X)
    np.testing.assert_array_equal(model.fit(sparse, y, weights).apply(sparse), expected)
    np.testing.assert_array_equal(model.predict(sparse), model.predict(X))


@pytest.mark.parametrize("kind", [RandomForestRegressor, ensembla.ExtraTreesRegressor])
def test_monotonic_constraints_hold(kind):
    random = np.random.default_rng(0)
    X = random.random((500, 3))
    y = X[:, 0] - X[:, 1] + np.sin(20 * X[:, 0]) + random.normal(size=500)
    forest = kind(10, monotonic_cst=[1, -1, 0]).fit(X, y)
    change = forest.predict(X + np.array([0.1, -0.1, 0])) - forest.predict(X)
    assert change.min() >= -1e-12
    assert change.mean() > 0.05


def test_soft_and_hard_votes_follow_the_trees():
    X, y = load_digits(return_X_y=True)
    soft, hard = (
        RandomForestClassifier(7, max_depth=3, voting=voting, random_state=0).fit(X, y)
        for voting in ("soft", "hard")
    )
    each = np.array([tree.predict_proba(X) for tree in soft.estimators_])
    np.testing.assert_allclose(soft.predict_proba(X), each.mean(axis=0))
    np.testing.assert_allclose(hard.predict_proba(X), np.eye(10)[each.argmax(axis=2)].mean(axis=0))


def test_rows_never_out_of_bag_are_left_out_of_the_score():
    X, y = make_friedman1(400, random_state=0)
    forest = RandomForestRegressor(5, oob_score=True, random_state=0).fit(X, y + 100)
    each = np.ma.array([tree.predict(X) for tree in forest.estimators_])
    for tree, drawn in enumerate(forest.estimators_samples_):
        each[tree, drawn] = np.ma.masked
    np.testing.assert_allclose(forest.oob_prediction_, each.mean(axis=0).filled(np.nan))
    assert 0.8 < forest.oob_coverage_ == np.isfinite(forest.oob_prediction_).mean() < 1
    assert forest.oob_score_ > 0.3


def test_a_row_of_weight_zero_is_absent():
    X, y = load_digits(return_X_y=True)
    weights = np.arange(len(y)) >= 150
    forest = RandomForestClassifier(20, oob_score=True, random_state=0)
    with_rows = forest.fit(X, np.where(weights, y, 9 - y), sample_weight=weights).oob_score_
    assert with_rows == forest.fit(X[weights], y[weights]).oob_score_


def test_scaling_the_weights_changes_no_draw():
    X, y = load_digits(return_X_y=True)
    weights = np.random.default_rng(0).uniform(1, 2, len(y))
    forest = RandomForestClassifier(3, max_samples=0.8, random_state=0)
    drawn = forest.fit(X, y, weights).estimators_samples_
    assert len(drawn[0]) == pytest.approx(0.8 * len(y), abs=1)
    shares = weights / weights.sum()
    np.testing.assert_array_equal(forest.fit(X, y, shares).estimators_samples_, drawn)


def test_near_copies_flatter_no_score_when_groups_are_given():
    random, groups = np.random.default_rng(0), np.arange(5000) // 5
    X = random.normal(size=(1000, 5))[groups] + random.normal(0, 0.01, (5000, 5))
    y, forest = random.integers(2, size=1000)[groups], RandomForestClassifier(oob_score=True)
    assert forest.set_params(random_state=0).fit(X, y).oob_score_ > 0.95
    assert forest.fit(X, y, groups=groups).oob_score_ == pytest.approx(0.5, abs=0.1)


def test_many_levels_leak_no_out_of_bag_target():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"id": random.integers(2_000, size=4_000).astype(str)})
    forest = RandomForestClassifier(oob_score=True, random_state=0)
    assert forest.fit(X, random.integers(2, size=4_000)).oob_score_ == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {1: 20}])
def test_class_weights_make_full_trees_predict_the_rare_class_more(class_weight):
    data = make_classification(4_000, weights=[0.95], class_sep=0.5, random_state=0)
    X, X_test, y, _ = train_test_split(*data, random_state=0)
    plain, weighted = (
        RandomForestClassifier(class_weight=choice, random_state=0).fit(X, y).predict(X_test).sum()
        for choice in (None, class_weight)
    )
    assert weighted > 1.3 * plain


def test_scikit_learns_tools_accept_a_forest():
    X = np.random.default_rng(0).random((200, 4))
    y, forest = X[:, 2] > 0.5, RandomForestClassifier(10, random_state=0)
    search = GridSearchCV(make_pipeline(forest), {"randomforestclassifier__max_depth": [1, 3]})
    assert search.fit(X, y).best_score_ > 0.9
    assert CalibratedClassifierCV(forest).fit(X, y).score(X, y) > 0.9
    for selector in (RFE(forest, n_features_to_select=1), SelectFromModel(forest)):
        assert selector.fit(X, y).get_support(indices=True).tolist() == [2]
    assert permutation_importance(forest.fit(X, y), X, y).importances_mean.argmax() == 2
    curve = PartialDependenceDisplay.from_estimator(forest, X, [2]).pd_results[0]["average"][0]
    assert curve[0] < 0.2 < 0.8 < curve[-1]
