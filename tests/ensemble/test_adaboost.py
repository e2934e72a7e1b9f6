"""AdaBoost against a textbook problem, a naive oracle and scikit-learn."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import ensemble, tree
from sklearn.datasets import load_diabetes, load_digits, load_wine, make_classification
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB

import ensembla
from ensembla import AdaBoostClassifier, AdaBoostRegressor
from tests.reference.boosting import r2_errors, samme_errors, weighted_quantile

POINTS, LABELS = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]), np.array([1, 1, -1, -1])
RULES = [
    lambda X, column=column, cut=cut, above=above: (X[:, column] > cut) == above
    for column in (0, 1)
    for cut in (-0.5, 0.5)
    for above in (True, False)
]


def fractions(text):
    return [float(Fraction(word)) for word in text.split()]


def test_a_wide_table_of_many_classes_gives_the_errors_of_scikit_learn():
    random = np.random.default_rng(0)
    X = random.integers(200, size=(4000, 90))
    y = (X[:, 0] + X[:, 1] + random.integers(40, size=4000)) // 50
    ours = AdaBoostClassifier(n_estimators=4, max_depth=2, n_jobs=2).fit(X, y)
    member = tree.DecisionTreeClassifier(max_depth=2)
    theirs = ensemble.AdaBoostClassifier(member, n_estimators=4, random_state=0).fit(X, y)
    assert ours.estimator_errors_ == pytest.approx(theirs.estimator_errors_)


def test_the_textbook_problem_over_a_pool():
    model = AdaBoostClassifier(
        pool=RULES, n_estimators=8, stop_at_zero_error=True, keep_weights=True
    ).fit(POINTS, LABELS)
    history = pd.DataFrame(model.history_)
    assert model.stop_reason_ == "zero_training_error"
    assert history["member"].tolist() == [RULES[1], RULES[2], RULES[4]]
    expected = {
        "error": fractions("1/4 1/6 1/10"),
        "alpha": [0.549306, 0.804719, 1.098612],
        "normaliser": [0.866025, 0.745356, 0.6],
        "bound": [0.866025, 0.645497, 0.387298],
        "training_error": [0.25, 0.25, 0],
    }
    for name, values in expected.items():
        assert history[name].tolist() == pytest.approx(values, abs=1e-6)
    weights = fractions("1/2 1/6 1/6 1/6  3/10 1/2 1/10 1/10  1/6 5/18 1/2 1/18")
    assert np.concatenate(history["next_weights"]) == pytest.approx(weights)
    assert model.history_[0].weights.tolist() == [0.25] * 4
    scores = model.vote_totals(np.r_[POINTS, [[0, 0]]]) @ [-0.5, 0.5]
    assert scores == pytest.approx([1.354025, 0.843199, -0.255413, -2.452637, -0.255413], abs=1e-6)
    assert model.predict([[0, 0]]).tolist() == [-1]
    assert model.margins(POINTS, LABELS) == pytest.approx(LABELS * scores[:4] / 2.452637, abs=1e-6)

    model.set_params(stop_at_zero_error=False).fit(POINTS, LABELS)
    assert (model.chosen_ + 1).tolist() == [2, 3, 5, 8, 2, 3, 5, 8]
    assert model.estimator_errors_[3:] == pytest.approx(fractions("1/18 3/34 5/62 3/38 17/210"))
    assert model.stop_reason_ == "rounds_used"


def test_stumps_chosen_by_error_solve_the_same_problem():
    model = AdaBoostClassifier(criterion="error", stop_at_zero_error=True, keep_weights=True)
    assert model.fit(POINTS, LABELS).estimator_errors_ == pytest.approx(fractions("1/4 1/6 1/10"))
    assert sorted(model.row_weights_[-1]) == pytest.approx(fractions("1/18 1/6 5/18 1/2"))


def test_a_pool_takes_fitted_and_unfitted_classifiers():
    X, y = load_wine(return_X_y=True)
    fitted = tree.DecisionTreeClassifier(max_depth=2, random_state=0).fit(X[::2], y[::2])
    pool = [fitted, GaussianNB(), lambda X: np.digitize(-X[:, 12], [-760, -560])]
    model = AdaBoostClassifier(pool=pool, n_estimators=6).fit(X, y)
    assert model.members_[0] is fitted
    assert not hasattr(pool[1], "classes_")
    assert len(set(model.chosen_)) > 1
    assert model.score(X, y) == pytest.approx(1 - model.history_[-1].training_error)
    with pytest.raises(ValueError, match=r"'<lambda>'.*7 is not one of the classes"):
        AdaBoostClassifier(pool=[lambda X: np.full(len(X), 7)]).fit(X, y)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(("depth", "criterion"), [(1, "gini"), (1, "error"), (3, "gini")])
def test_trees_agree_with_the_oracle(n_classes, depth, criterion):
    random = np.random.default_rng(depth)
    X = random.normal(size=(300, 3))
    y = (X[:, 0] * X[:, 1] + X[:, 2] + 9 + random.random(300)).astype(int) % n_classes
    X[random.random(300) < 0.2, 1] = np.nan
    weights = random.uniform(1, 2, 300)
    model = AdaBoostClassifier(n_estimators=6, max_depth=depth, criterion=criterion)
    errors, training_errors = samme_errors(X, y, weights, 6, depth, criterion)
    assert model.fit(X, y, weights).estimator_errors_ == pytest.approx(errors)
    assert model.training_errors_ == pytest.approx(training_errors)
    assert 1 - np.array(list(model.staged_score(X, y, weights))) == pytest.approx(training_errors)


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_regression_trees_agree_with_the_oracle(loss):
    X, y = load_diabetes(return_X_y=True)
    X, y = X[:150, :4], y[:150]
    model = AdaBoostRegressor(n_estimators=5, loss=loss, max_depth=2).fit(X, y)
    assert model.estimator_errors_ == pytest.approx(r2_errors(X, y, 5, 2, loss))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("ours", [True, False], ids=["our trees", "their trees"])
def test_classifier_agrees_with_scikit_learn(n_classes, ours):
    X, y = make_classification(
        700, 6, n_informative=4, n_redundant=0, n_classes=n_classes, random_state=0
    )
    X, member = X.astype(np.float32), tree.DecisionTreeClassifier(max_depth=1 if ours else 2)
    shared = {"n_estimators": 25, "learning_rate": 0.7, "random_state": 3}
    theirs = ensemble.AdaBoostClassifier(member, **shared).fit(X[:500], y[:500])
    model = AdaBoostClassifier(None if ours else member, **shared).fit(X[:500], y[:500])
    for name in ("estimator_weights_", "estimator_errors_", "feature_importances_"):
        np.testing.assert_allclose(getattr(model, name), getattr(theirs, name), atol=1e-9)
    np.testing.assert_array_equal(model.predict(X), theirs.predict(X))
    stages = [list(each.staged_decision_function(X)) for each in (model, theirs)]
    np.testing.assert_allclose(*stages, atol=1e-9)
    np.testing.assert_array_equal(stages[0][-1], model.decision_function(X))
    np.testing.assert_array_equal(model[3].predict(X), theirs[3].predict(X))


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
@pytest.mark.parametrize("member", [LinearRegression(), tree.DecisionTreeRegressor(max_depth=3)])
def test_regressor_agrees_with_scikit_learn(loss, member):
    X, y = load_diabetes(return_X_y=True)
    shared = {"n_estimators": 12, "learning_rate": 0.5, "loss": loss, "random_state": 1}
    model = AdaBoostRegressor(member, **shared).fit(X, y)
    theirs = ensemble.AdaBoostRegressor(member, **shared).fit(X, y)
    np.testing.assert_allclose(model.estimator_weights_, theirs.estimator_weights_)
    np.testing.assert_allclose(list(model.staged_predict(X)), list(theirs.staged_predict(X)))
    np.testing.assert_allclose(model.predict(X), theirs.predict(X))


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, scipy.sparse.csc_array])
def test_the_median_of_trees_agrees_with_sorting(layout):
    X, y = load_diabetes(return_X_y=True)
    model = AdaBoostRegressor(n_estimators=30, loss="square").fit(layout(X), y)
    values = np.array([member.predict(X) for member in model]).T
    expected = [weighted_quantile(own, model.estimator_weights_, 0.5) for own in values]
    assert model.predict(layout(X)).tolist() == expected
    assert model.predict(X[:1]).tolist() == expected[:1]
    assert list(model.staged_predict(layout(X)))[-1].tolist() == expected


@pytest.mark.parametrize("member", [None, LogisticRegression()])
def test_stages_are_shorter_fits(member):
    X, y = load_digits(n_class=3, return_X_y=True)
    model = AdaBoostClassifier(member, n_estimators=4, random_state=0).fit(X[:, 20:24], y)
    stages = list(model.staged_predict_proba(X[:, 20:24]))
    model.set_params(n_estimators=2).fit(X[:, 20:24], y)
    np.testing.assert_array_equal(model.predict_proba(X[:, 20:24]), stages[1])
    np.testing.assert_allclose(np.exp(model.predict_log_proba(X[:, 20:24])), stages[1])


def test_our_small_trees_take_the_fast_path_and_others_do_not():
    X, y = make_classification(200, random_state=0)
    fast = AdaBoostClassifier(ensembla.DecisionTreeClassifier(max_leaf_nodes=5), n_estimators=5)
    assert [member.get_n_leaves() for member in fast.fit(X, y)] == [5] * 5
    assert len(fast.trees_) == 5
    assert fast[0].tree_.n_node_samples[0] == 200
    slow = fast.set_params(estimator__min_samples_leaf=30).fit(X, y)
    assert min(member.tree_.n_node_samples.min() for member in slow.members_) >= 30


@pytest.mark.parametrize("kind", [AdaBoostClassifier, AdaBoostRegressor])
@pytest.mark.parametrize("fast", [True, False])
def test_early_stopping_keeps_the_best_round(kind, fast):
    X, y = make_classification(600, flip_y=0.2, random_state=0)
    y = y if kind is AdaBoostClassifier else y + X[:, 0]
    member = kind._tree_class(max_depth=3, min_samples_leaf=1 if fast else 2)
    model = kind(member, n_estimators=500, n_iter_no_change=4, tol=0, random_state=0)
    model.fit(X[:400], y[:400], X_val=X[400:], y_val=y[400:])
    assert model.stop_reason_ == "early_stopping"
    assert len(model.validation_loss_) - 4 == len(model) == len(model.history_)
    if kind is AdaBoostClassifier:
        losses = -model.predict_log_proba(X[400:])[np.arange(200), y[400:]]
    else:
        losses = (model.predict(X[400:]) - y[400:]) ** 2
    assert model.validation_loss_.min() == pytest.approx(losses.mean())


def test_class_weight_is_a_row_weight_and_weight_zero_is_absence():
    X, y = load_wine(return_X_y=True)
    by_class = AdaBoostClassifier(n_estimators=9, class_weight={0: 0, 1: 3}).fit(X, y)
    by_row = AdaBoostClassifier(n_estimators=9).fit(X[y > 0], y[y > 0], 5 - 2 * y[y > 0])
    np.testing.assert_allclose(by_class.estimator_weights_, by_row.estimator_weights_)
    np.testing.assert_array_equal(by_class.predict(X), by_row.predict(X))


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("learning_rate", {"learning_rate": 0}),
        ("criterion", {"criterion": "entropy"}),
        ("criterion", {"criterion": "error", "estimator": GaussianNB()}),
        ("max_depth", {"max_depth": 2, "estimator": GaussianNB()}),
        ("max_depth", {"max_depth": 0}),
        ("estimator", {"estimator": LinearRegression()}),
        ("estimator", {"estimator": GaussianNB(), "pool": RULES}),
        ("pool", {"pool": []}),
        ("pool", {"pool": ["x1 > 0"]}),
    ],
)
def test_a_bad_or_unused_parameter_is_named(name, parameters):
    with pytest.raises(ValueError, match=name):
        AdaBoostClassifier(**parameters).fit(POINTS, LABELS)
