"""Inputs on which AdaBoost is easily got wrong."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.datasets import (
    load_breast_cancer,
    load_diabetes,
    load_digits,
    load_iris,
    make_classification,
)
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ensembla import AdaBoostClassifier, AdaBoostRegressor


@pytest.mark.parametrize(
    ("load", "depth", "most"),
    [(load_digits, 3, 0.3), (load_breast_cancer, 1, 0.16), (load_breast_cancer, 3, 0.16)],
)
def test_held_out_log_loss(load, depth, most):
    X, X_test, y, y_test = train_test_split(*load(return_X_y=True), random_state=0)
    model = AdaBoostClassifier(max_depth=depth, n_estimators=200).fit(X, y)
    shares = model.predict_proba(X_test)
    assert log_loss(y_test, shares) < most
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_array_equal(shares.argmax(axis=1), model.predict(X_test))


@pytest.mark.parametrize("counts", [(52, 48), (90, 10), (50, 30, 20)])
def test_constant_columns_give_the_class_shares(counts):
    y = np.repeat(range(len(counts)), counts)
    shares = AdaBoostClassifier().fit(np.ones((100, 2)), y).predict_proba([[1, 1]])
    assert shares[0] == pytest.approx(np.array(counts) / 100, abs=0.03)


def test_a_perfect_member_after_the_first_round_decides():
    X, y = load_iris(return_X_y=True)
    model = AdaBoostClassifier(max_depth=4, n_estimators=500).fit(X, y)
    assert model.stop_reason_ == "perfect_member"
    assert len(model) > 1
    assert model.history_[-1].alpha == np.inf
    anywhere = np.random.default_rng(0).uniform(X.min(0), X.max(0), (500, 4))
    np.testing.assert_array_equal(model.predict(anywhere), model[-1].predict(anywhere))
    assert np.isfinite(model.predict_log_proba(anywhere)).all()


def test_balanced_class_weight_has_the_rare_class_predicted_more_often():
    X, y = make_classification(4000, weights=[0.9], flip_y=0.1, random_state=0)
    plain, balanced = (
        AdaBoostClassifier(class_weight=choice).fit(X[:2000], y[:2000]).predict(X[2000:]).mean()
        for choice in (None, "balanced")
    )
    assert balanced > 1.25 * plain


def test_no_member_beats_chance():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    with pytest.raises(ValueError, match=r"error of 0.5, .* 1 - 1/K = 0.5 .*max_depth=2"):
        AdaBoostClassifier().fit(X, y)
    assert AdaBoostClassifier(max_depth=2).fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("routing", [False, True])
def test_one_round_of_an_svc_is_that_svc(routing):
    X, y = load_digits(n_class=5, return_X_y=True)
    with config_context(enable_metadata_routing=routing):
        model = AdaBoostClassifier(SVC(), n_estimators=1).fit(X[:300], y[:300])
    np.testing.assert_array_equal(model.predict(X), SVC().fit(X[:300], y[:300]).predict(X))


def test_members_that_take_no_weights_get_samples():
    X, y = load_iris(return_X_y=True, as_frame=True)
    for member in (KNeighborsClassifier(), make_pipeline(StandardScaler(), KNeighborsClassifier())):
        model = AdaBoostClassifier(member, n_estimators=8, random_state=0).fit(X, y)
        assert model.score(X[X.columns[::-1]], y) > model[0].score(X, y) > 0.9
    model = AdaBoostRegressor(KNeighborsRegressor(), n_estimators=4, random_state=0)
    assert model.fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("kind", [AdaBoostClassifier, AdaBoostRegressor])
def test_text_and_missing_values(kind):
    X = pd.DataFrame({"town": list("abcabc") * 20, "age": [0, 0, 0, np.nan, np.nan, np.nan] * 20})
    y = ((X["town"] == "b") | X["age"].isna()).astype(int)
    model = kind().fit(X, y)
    np.testing.assert_array_equal(model.predict(X), y)
    unseen, missing = (model.predict(X.assign(town=town)) for town in ("z", None))
    np.testing.assert_array_equal(unseen, missing)


@pytest.mark.parametrize("member", [None, SVC()])
def test_a_huge_learning_rate_stays_finite(member):
    X, y = load_iris(return_X_y=True)
    n_rounds = 2000 if member is None else 20
    model = AdaBoostClassifier(member, learning_rate=23, n_estimators=n_rounds).fit(X, y)
    assert len(model) > 2
    for numbers in (model.estimator_weights_, model.predict_proba(X), model.decision_function(X)):
        assert np.isfinite(numbers).all()
    regressor = AdaBoostRegressor(learning_rate=2300, loss="exponential").fit(X, y)
    assert np.isfinite(regressor.estimator_weights_).all()


def test_two_thousand_rounds_keep_their_bound():
    X, y = load_breast_cancer(return_X_y=True)
    history = AdaBoostClassifier(n_estimators=2000).fit(X[:, :5], y).history_
    assert len(history) == 2000
    assert all(0 <= each.training_error <= each.bound < 1 for each in history)


def test_a_clean_boundary_is_found_at_any_scale():
    for X in (1.7e9 + np.arange(1000), 2**60 + np.arange(1000), np.arange(1000) * 1e-300):
        model = AdaBoostClassifier().fit(X[:, None], np.arange(1000) < 333)
        assert (len(model), model.stop_reason_) == (1, "perfect_member")


def test_a_scaled_or_shifted_target_gives_the_same_fit():
    X, y = load_diabetes(return_X_y=True)
    model = AdaBoostRegressor(n_estimators=5)
    expected = model.fit(X, y).predict(X)
    np.testing.assert_allclose(model.fit(X, y * 1e-9).predict(X) * 1e9, expected)
    np.testing.assert_allclose(model.fit(X, y + 1e9).predict(X) - 1e9, expected, rtol=1e-6)
