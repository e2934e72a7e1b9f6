"""Diversity, size, margins, calibration, bias and variance; and which rows they may stand on."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn import calibration, metrics
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

import ensembla as en
from ensembla import diagnostics as dg
from tests.reference.models import BUILDS, fitted, rows


def drawn(result):
    figure = Figure()
    ax = result.plot(ax=figure.add_subplot())
    figure.draw_without_rendering()
    return ax.has_data()


@pytest.mark.parametrize("name", BUILDS)
def test_every_model_is_measured_by_its_own_predictions(name):
    model, (X, y) = fitted(name), rows(name, 90, seed=1)
    predicted = model.predict(X)
    error = (
        metrics.root_mean_squared_error(y, predicted)
        if "value" in name
        else np.mean(y != predicted)
    )
    if "boosting" not in name:
        assert dg.member_diversity(model, X, y).ensemble_error == pytest.approx(error)
    if "stack" not in name and name not in ("three hard vote", "two auto"):  # they overrule argmax
        assert dg.size_curve(model, X, y).errors[-1] == pytest.approx(error)
    assert dg.permutation_importance(model, X, y, n_repeats=1).columns == list(X)


@pytest.mark.parametrize("name", ["three forest", "value forest", "three bagged neighbours"])
def test_out_of_bag_diversity_by_its_definition(name):
    model, (X, y) = fitted(name), rows(name)
    found, bags = dg.member_diversity(model, X, y, rows="out_of_bag"), model.estimators_oob_samples_
    said = [member.predict(X) for member in model.estimators_]
    misses = [each - y if "value" in name else 1.0 * (each != y) for each in said]
    power = 0.5 if "value" in name else 1
    expected = [np.mean(miss[bag] ** 2) ** power for miss, bag in zip(misses, bags, strict=True)]
    np.testing.assert_allclose(found.member_errors, expected)
    for i, j in combinations(range(3), 2):
        both = np.intersect1d(bags[i], bags[j])
        gaps = (said[i] - said[j]) ** 2 if "value" in name else said[i] != said[j]
        assert found.disagreement[i, j] == pytest.approx(gaps[both].mean() ** power)
        correlation = np.corrcoef(misses[i][both], misses[j][both])[0, 1]
        assert found.error_correlation[j, i] == pytest.approx(correlation)
    assert drawn(found)
    assert found.plot_correlation(Figure().add_subplot()).images


def voters(n_classes, errors, weights=None, n_rows=20_000):
    """A vote of members that each read a column, in which the truth is spoilt independently."""
    random = np.random.default_rng(0)
    y = random.integers(n_classes, size=n_rows)
    is_wrong = random.random((n_rows, len(errors))) < errors
    X = (y[:, None] + is_wrong * random.integers(1, n_classes, is_wrong.shape)) % n_classes
    pool = [(f"m{at}", en.DecisionTreeClassifier().fit(X, X[:, at])) for at in range(len(errors))]
    return en.VotingClassifier(pool, weights=weights, prefit=True).fit(X, y), X, y


@pytest.mark.parametrize(("n_classes", "weights"), [(2, None), (2, [3, 2, 2, 1, 1]), (4, None)])
def test_independent_voters_reach_the_independent_error(n_classes, weights):
    found = dg.member_diversity(*voters(n_classes, [0.3] * 5, weights), rows="new")
    assert found.ensemble_error == pytest.approx(found.independent_error, abs=0.01)
    assert abs(found.mean_error_correlation) < 0.02
    if (n_classes, weights) == (2, None):
        assert found.independent_error == pytest.approx(0.16308, abs=0.01)
        # A raw margin is ±1, so s = 1 − 2ε; five independent ones keep a fifth of the variance.
        assert (found.strength, found.correlation) == pytest.approx((0.4, 0.2), abs=0.01)
        assert found.ensemble_error < found.error_bound


def test_the_size_curve_is_that_of_smaller_forests():
    X, y = rows("value")
    curve = dg.size_curve(fitted("value forest"), X, y, loss="mae")
    smaller = en.RandomForestRegressor(6, oob_score=True, random_state=0).fit(X, y)
    assert curve.errors[5] == pytest.approx(np.nanmean(np.abs(smaller.oob_prediction_ - y)))
    assert (curve.errors[curve.enough() - 1 :] <= 1.02 * curve.errors[-1]).all()
    assert curve.errors[curve.enough() - 2] > 1.02 * curve.errors[-1]
    assert drawn(curve)


def test_margins_are_adaboosts_own():
    model, (X, y) = fitted("three adaboost"), rows("three", seed=1)
    found = dg.vote_margins(model, X, y)
    np.testing.assert_allclose(found.values, model.margins(X, y), atol=1e-12)
    assert found.share_below(0) == pytest.approx(1 - model.score(X, y))
    assert drawn(found)


def test_calibration_agrees_with_scikit_learn():
    X = np.random.default_rng(0).normal(size=(2000, 2))
    y = np.where(X.sum(axis=1) > 0, "yes", "no")
    model = LogisticRegression().fit(X[:1000, :1], y[:1000])
    found = dg.calibration_curve(model, X[1000:, :1], y[1000:])
    hits, chances = y[1000:] == "yes", model.predict_proba(X[1000:, :1])[:, 1]
    expected = calibration.calibration_curve(hits, chances, n_bins=10, strategy="quantile")
    np.testing.assert_allclose((found.observed, found.predicted), expected)
    assert found.brier == pytest.approx(metrics.brier_score_loss(hits, chances))
    assert found.log_loss == pytest.approx(metrics.log_loss(hits, chances))
    assert drawn(found)


def test_bias_and_variance_of_a_mean_and_of_a_line():
    X = np.random.default_rng(0).normal(size=(400, 2))
    y = 3 * X[:, 0] + X[:, 1]
    mean, line = (
        dg.bias_and_variance(m, X[:, :1], y, n_rounds=100)
        for m in (DummyRegressor(), LinearRegression())
    )
    assert (mean.bias, line.bias) == pytest.approx((10, 1), rel=0.3)
    # σ²/n for each number that is estimated from the 300 rows.
    assert (mean.variance, line.variance) == pytest.approx((10 / 300, 2 / 300), rel=0.3)
    assert line.loss == pytest.approx(line.bias + line.variance)
    ax = line.plot(mean.plot(Figure().add_subplot(), "mean"), "line")
    assert [label.get_text() for label in ax.get_yticklabels()] == ["mean", "line"]


def test_bagging_lowers_a_trees_variance():
    models = en.DecisionTreeClassifier(), en.BaggingClassifier(n_estimators=25)
    tree, bag = (dg.bias_and_variance(model, *rows("three", 400), n_rounds=15) for model in models)
    assert bag.variance < 0.8 * tree.variance
    assert tree.net_variance < tree.variance


def test_bias_and_variance_keep_groups_apart():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 5)
    X, y = random.random((200, 3))[groups], random.integers(2, size=200)[groups]
    assert (
        dg.bias_and_variance(en.DecisionTreeClassifier(), X, y, groups=groups, n_rounds=5).loss
        > 0.35
    )


@pytest.mark.parametrize(
    "name",
    [
        "value extra trees",
        "two boosting",
        "three adaboost",
        "three tree",
        "three stack",
    ],
)
def test_training_rows_without_bags_are_refused_in_any_order(name):
    X, y = rows(name)
    with pytest.raises(ValueError, match="learnt from"):
        dg.permutation_importance(fitted(name), X[::-1], y[::-1])
    for seed in (1, 2, 3):
        assert dg.conformalize(fitted(name), *rows(name, seed=seed)).how == "held-out"


def test_an_automatic_ensemble_refuses_its_training_rows_but_has_measured_itself():
    model = fitted("value auto")
    with pytest.raises(ValueError, match="learnt from"):
        dg.size_curve(model, *rows("value"))
    X, y = rows("value", 2000, seed=1)
    low, high = dg.conformalize(model).predict_interval(X, 0.8).T
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize(
    "model",
    [
        en.AutoEnsembleRegressor(members=["linear"]),
        en.RandomForestRegressor(5),
        en.GradientBoostingRegressor(n_estimators=5),
    ],
)
def test_a_part_of_the_training_rows_is_refused(model):
    X, y = rows("value", 3000)
    model.set_params(random_state=0).fit(X[:2000], y[:2000])
    for part in (slice(100), slice(1800, 2400)):
        with pytest.raises(ValueError, match="learnt from"):
            dg.conformalize(model, X[part], y[part])
    assert dg.conformalize(model, X[2000:], y[2000:]).how == "held-out"


def test_a_forest_knows_its_training_rows():
    X, y = rows("value", 400)
    forest = en.RandomForestRegressor(30, oob_score=True, random_state=0).fit(X[:300], y[:300])
    error = metrics.root_mean_squared_error(y[:300], forest.oob_prediction_)
    assert dg.size_curve(forest, X[:300], y[:300]).errors[-1] == pytest.approx(error)
    assert dg.size_curve(forest, *rows("value", 300, seed=1)).how == "held-out"
    for chosen in (np.arange(300)[::-1], np.arange(400)):
        with pytest.raises(ValueError, match="in their order"):
            dg.size_curve(forest, X.iloc[chosen], y[chosen])


def test_training_rows_are_found_among_many_others():
    X, y = rows("value", 1500)
    forest = en.RandomForestRegressor(5, random_state=0).fit(X[:750], y[:750])
    with pytest.raises(ValueError, match="learnt from"):
        dg.size_curve(forest, X, y)


def test_new_rows_that_repeat_the_training_rows_by_chance_are_new():
    random = np.random.default_rng(0)
    X, y = random.integers(2, size=(9000, 8)), random.normal(size=9000)
    forest = en.RandomForestRegressor(5, random_state=0).fit(X[:1000], y[:1000])
    assert dg.size_curve(forest, X[1000:], y[1000:]).how == "held-out"


def test_bags_of_other_members_are_used_only_when_asked_for():
    X, y = rows("three")
    with pytest.raises(ValueError, match="'out_of_bag' for the training rows in their order"):
        dg.size_curve(fitted("three bagged neighbours"), X[::-1], y[::-1])


def test_a_label_that_the_model_lacks_counts_as_wrong():
    X, y = rows("three", 60, seed=1)
    model, y = fitted("three forest"), np.where(np.arange(60) < 20, "new", y)
    assert dg.member_diversity(model, X, y).ensemble_error == pytest.approx(1 - model.score(X, y))
    with pytest.raises(ValueError, match="Spell the labels"):
        dg.member_diversity(model, X, np.arange(60) % 3)


def test_a_row_of_weight_0_is_absent():
    model, (X, y) = fitted("three forest"), rows("three", 60, seed=1)
    weighted = dg.member_diversity(model, X, y, sample_weight=np.arange(60) < 40)
    np.testing.assert_allclose(
        weighted.member_errors, dg.member_diversity(model, X[:40], y[:40]).member_errors
    )


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_target_whose_squares_would_be_wrong_is_refused(unit):
    X, y = rows("value")
    forest = en.RandomForestRegressor(20).fit(X, y * unit)
    assert 0.01 < en.explain(forest, X[:1]).spread[0] / unit < 10
    for measure in (dg.member_diversity, dg.size_curve, dg.permutation_importance):
        with pytest.raises(ValueError, match="Change its unit"):
            measure(forest, X, y * unit)
