"""Gradient boosting against a naive oracle and scikit-learn, and its options."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import ensemble
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.metrics import log_loss, mean_pinball_loss

from ensembla import GradientBoostingClassifier, GradientBoostingRegressor
from tests.reference.boosting import newton_scores

PLAIN = {"max_features": None, "subsample": 1.0, "l2_regularization": 0.0, "learning_rate": 0.1}


def scores_of(model, X):
    if isinstance(model, GradientBoostingClassifier):
        return model.decision_function(X).reshape(len(X), -1)
    return (np.log(model.predict(X)) if model.loss == "poisson" else model.predict(X))[:, None]


@pytest.mark.parametrize("task", ["squared_error", "poisson", 2, 3])
@pytest.mark.parametrize(("leaves", "depth"), [(7, None), (None, 2), (5, 3)])
def test_agrees_with_the_oracle(task, leaves, depth):
    random = np.random.default_rng(leaves or 0)
    X = random.integers(0, 12, (120, 3)).astype(float)
    signal = X[:, 0] * X[:, 1] / 40 + random.random(120)
    X[random.random(120) < 0.2, 1] = np.nan
    weights = random.uniform(1, 3, 120)
    settings = {**PLAIN, "l2_regularization": 0.5, "n_estimators": 3, "min_samples_leaf": 4}
    settings |= {"max_leaf_nodes": leaves, "max_depth": depth}
    if isinstance(task, int):
        y, model = (2 * signal).astype(int) % task, GradientBoostingClassifier(**settings)
    else:
        y, model = signal, GradientBoostingRegressor(loss=task, **settings)
    model.fit(X, y, weights)
    l2 = 0.5 * (np.average(y, weights=weights) if task == "poisson" else 1)
    limits = {"max_leaves": leaves or np.inf, "max_depth": depth or np.inf, "min_rows": 4}
    expected = newton_scores(
        X, y, weights, model.loss, model.baseline_, n_rounds=3, rate=0.1, l2=l2, **limits
    )
    np.testing.assert_allclose(scores_of(model, X), expected, atol=1e-9)


def test_agrees_with_scikit_learns_histogram_boosting():
    X, y = make_classification(3000, 8, random_state=0)
    X = X.round(1)
    ours = GradientBoostingClassifier(
        n_estimators=15, min_samples_leaf=20, max_leaf_nodes=31, **PLAIN
    )
    theirs = ensemble.HistGradientBoostingClassifier(max_iter=15).fit(X, y)
    gaps = abs(ours.fit(X, y).predict_proba(X) - theirs.predict_proba(X))
    # Its gradients have single precision, so it may settle a near tie otherwise.
    assert np.quantile(gaps, 0.99) < 1e-5
    assert gaps.max() < 1e-3


@pytest.mark.parametrize("loss", ["absolute_error", "huber", "quantile"])
def test_robust_losses_do_as_well_as_scikit_learn(loss):
    X, y = make_friedman1(1400, 5, random_state=0)
    y += np.random.default_rng(0).standard_t(2, len(y))
    shared = {"loss": loss, "n_estimators": 60, "max_depth": 3, "min_samples_leaf": 10}
    models = (
        GradientBoostingRegressor(**shared, **PLAIN),
        ensemble.GradientBoostingRegressor(**shared),
    )
    predictions = [model.fit(X[:700], y[:700]).predict(X[700:]) for model in models]
    alpha = 0.9 if loss == "quantile" else 0.5
    ours, theirs = (mean_pinball_loss(y[700:], p, alpha=alpha) for p in predictions)
    assert ours < 1.05 * theirs
    assert np.mean(y[700:] < predictions[0]) == pytest.approx(alpha, abs=0.06)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "quantile", "huber"])
def test_monotonic_constraints_hold_everywhere(loss):
    random = np.random.default_rng(0)
    X = random.random((1000, 3))
    y = 5 + 2 * X[:, 0] - X[:, 1] + np.sin(20 * X).sum(axis=1) * random.random(1000)
    model = GradientBoostingRegressor(loss=loss, n_estimators=30, monotonic_cst=[1, -1, 0]).fit(
        X, y
    )
    for column, trend in ((0, 1), (1, -1)):
        grid = np.repeat(X[:40], 50, axis=0)
        grid[:, column] = np.tile(np.linspace(0, 1, 50), 40)
        steps = trend * np.diff(model.predict(grid).reshape(40, 50))
        assert steps.min() >= 0
        assert steps.max() > 0


def test_stages_end_at_the_prediction_and_match_shorter_fits():
    X, y = load_digits(n_class=4, return_X_y=True)
    model = GradientBoostingClassifier(n_estimators=6, subsample=0.7, random_state=0).fit(X, y)
    stages = list(model.staged_predict_proba(X))
    np.testing.assert_array_equal(stages[-1], model.predict_proba(X))
    np.testing.assert_array_equal(list(model.staged_predict(X))[-1], model.predict(X))
    np.testing.assert_allclose(np.exp(model.predict_log_proba(X)), stages[-1])
    assert model.apply(X).shape == (len(X), 6, 4)
    np.testing.assert_array_equal(
        stages[2], model.set_params(n_estimators=3).fit(X, y).predict_proba(X)
    )


def test_early_stopping_keeps_the_best_round_of_the_users_rows():
    X, y = make_classification(900, flip_y=0.3, random_state=0)
    labels = np.array(["no", "yes"])[y]
    model = GradientBoostingClassifier(n_estimators=2000, n_iter_no_change=7, tol=0, random_state=0)
    model.fit(X[:600], labels[:600], X_val=X[600:], y_val=labels[600:])
    assert len(model.validation_loss_) == model.n_estimators_ + 7 < 2000
    held_out = log_loss(labels[600:], model.predict_proba(X[600:]))
    assert model.validation_loss_.min() == pytest.approx(held_out)
    with pytest.raises(ValueError, match="validation set: 'maybe' is not one of the classes"):
        model.fit(X, labels, X_val=X[:1], y_val=["maybe"])
    with pytest.raises(ValueError, match="early_stopping is False"):
        model.set_params(early_stopping=False).fit(X, labels, X_val=X, y_val=labels)


def test_early_stopping_holds_out_whole_groups():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 10)
    X, y = random.normal(size=(200, 5))[groups], random.integers(0, 2, 200)[groups]
    model = GradientBoostingClassifier(early_stopping=True, validation_fraction=0.3, random_state=0)
    assert model.fit(X, y).validation_loss_.min() < 0.3
    assert model.fit(X, y, groups=groups).validation_loss_.min() > 0.6


def test_a_noise_column_of_many_levels_does_little_harm_and_a_real_one_is_used():
    random = np.random.default_rng(0)
    x, level = random.normal(size=24_000), random.integers(0, 2000, 24_000)
    X = pd.DataFrame({"x": x, "id": level.astype(str)})
    noise, effect = random.normal(size=len(x)), random.normal(size=2000)[level]

    def test_error(X, y):
        model = GradientBoostingRegressor(n_estimators=100, **PLAIN).fit(X[:20_000], y[:20_000])
        return np.mean((model.predict(X[20_000:]) - y[20_000:]) ** 2)

    assert test_error(X, x + noise) < 1.02 * test_error(X[["x"]], x + noise)
    assert test_error(X, x + effect + noise) < 1.35  # 2 without the column


def test_very_uneven_weights_lose_no_precision():
    X = np.repeat(np.arange(4.0), 5000)[:, None]
    y = np.array([0.0, 1.0, 2.0, 3.0])[X[:, 0].astype(int)]
    weights = np.where(X[:, 0] == 0, 1e8, 1.0)
    model = GradientBoostingRegressor(n_estimators=3, **PLAIN | {"learning_rate": 1.0})
    np.testing.assert_allclose(model.fit(X, y, weights).predict(X), y, atol=1e-7)


def test_one_row_among_millions_keeps_its_precision():
    X, y = np.zeros((3_000_000, 1), np.float32), np.tile([0.1, 0.3], 1_500_000)
    X[-1], y[-1] = np.nan, 0.2001
    model = GradientBoostingRegressor(n_estimators=3, min_samples_leaf=1, **PLAIN)
    predicted = model.set_params(learning_rate=1.0).fit(X, y).predict(X[-2:])
    np.testing.assert_allclose(predicted, [y[:-1].mean(), y[-1]], rtol=1e-9)


def test_weights_as_shares_and_rows_of_weight_zero():
    X, y = make_friedman1(300, random_state=0)
    model = GradientBoostingRegressor(n_estimators=10, random_state=0)
    expected = model.fit(X[:200], y[:200]).predict(X)
    np.testing.assert_allclose(model.fit(X, y, (np.arange(300) < 200) / 200).predict(X), expected)


def test_whole_weights_are_repeated_rows():
    X, y = make_friedman1(200, random_state=0)
    repeats = np.random.default_rng(0).integers(1, 4, 200)
    model = GradientBoostingRegressor(n_estimators=5, max_depth=3, min_samples_leaf=1, **PLAIN)
    expected = model.fit(X.repeat(repeats, axis=0), y.repeat(repeats)).predict(X)
    np.testing.assert_allclose(model.fit(X, y, repeats).predict(X), expected)


def test_the_defaults_learn_from_a_tiny_table():
    X, y = np.array([[0], [0], [0], [np.nan], [np.nan]]), [0, 0, 0, 1, 1]
    assert GradientBoostingClassifier(random_state=0).fit(X, y).predict(X).tolist() == y


def test_class_weight_and_min_impurity_decrease():
    X, y = make_classification(1000, weights=[0.9], flip_y=0.2, random_state=0)
    model = GradientBoostingClassifier(n_estimators=10, random_state=0)
    plain = model.fit(X, y).predict(X).mean()
    assert model.set_params(class_weight="balanced").fit(X, y).predict(X).mean() > plain
    assert len(model.set_params(min_impurity_decrease=1.0).fit(X, y).trees_.nodes) == 10


def test_sparse_and_mostly_zero_tables_give_the_dense_model():
    table = scipy.sparse.random(600, 40, 0.08, random_state=0, format="csr")
    table.data -= 0.4
    y = table @ np.arange(40.0)
    model = GradientBoostingRegressor(n_estimators=8, min_samples_leaf=3, **PLAIN)
    listed = model.fit(table.toarray(), y).predict(table)
    np.testing.assert_array_equal(model.fit(table, y).predict(table.toarray()), listed)
    limits = {"max_leaves": model.max_leaf_nodes, "max_depth": np.inf, "min_rows": 3}
    expected = newton_scores(
        table[:150].toarray(), y[:150], np.ones(150), "squared_error", [y[:150].mean()],
        n_rounds=1, rate=0.1, l2=0, **limits,
    )  # fmt: skip
    model.set_params(n_estimators=1).fit(table[:150], y[:150])
    np.testing.assert_allclose(model.predict(table[:150]), expected[:, 0])


def test_importances_find_the_signal():
    X = np.random.default_rng(0).normal(size=(500, 4))
    model = GradientBoostingRegressor(n_estimators=20, random_state=0).fit(X, X[:, 2])
    assert model.feature_importances_[2] > 0.9
    assert model.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "value"),
    [("max_bins", 70_000), ("subsample", 0), ("loss", "l2"), ("max_leaf_nodes", 1), ("alpha", 1)],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        GradientBoostingRegressor(**{name: value}).fit([[0.0], [1.0]], [0, 1])
