"""Quantiles, intervals and class sets."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.dummy import DummyRegressor

import ensembla as en
from ensembla.diagnostics import conformalize
from tests.reference.models import fitted, rows

LEVELS = [0, 0.05, 0.5, 0.83, 1]


def meinshausen(forest, X, y, new):
    bags = np.column_stack([forest.sampling_.weights(seed) for seed in forest.seeds_])
    order, leaves, found = np.argsort(y), forest.apply(X), []
    for reached in forest.apply(new):
        shares = bags * (leaves == reached)
        shares = (shares / shares.sum(axis=0)).mean(axis=1)[order]
        values, below = y[order][shares > 0], shares[shares > 0].cumsum()
        found.append([values[np.argmax(below >= level - 1e-9)] for level in LEVELS])
    return found


def uneven(n_rows, seed):
    """The noise grows tenfold along the first column."""
    random = np.random.default_rng(seed)
    X = random.random((n_rows, 3))
    return X, 20 * X[:, 0] + (0.3 + 2.7 * X[:, 0]) * random.normal(size=n_rows)


@pytest.mark.parametrize("name", ["value forest", "value extra trees"])
def test_full_trees_give_exact_quantiles_without_training_rows(name, tmp_path):
    forest, (X, y), (new, _) = fitted(name), rows(name), rows(name, 30, seed=1)
    en.save(forest, tmp_path / "model")
    found = en.load(tmp_path / "model").predict_quantiles(new, LEVELS)
    np.testing.assert_allclose(found, meinshausen(forest, X, y, new))
    np.testing.assert_array_equal(forest.predict_quantiles(new, 0.5), found[:, 2])


def test_larger_leaves_give_exact_quantiles_with_training_rows():
    (X, y), (new, _) = rows("value"), rows("value", 30, seed=1)
    forest = en.RandomForestRegressor(9, min_samples_leaf=6).fit(X, y, np.arange(150) % 4)
    found = forest.predict_quantiles(new, LEVELS, training=(X, y))
    np.testing.assert_allclose(found, meinshausen(forest, X, y, new))
    with pytest.raises(ValueError, match="same order"):
        forest.predict_quantiles(new, training=(X[::-1], y[::-1]))


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_leaf_summaries_come_close_to_the_exact_quantiles(criterion):
    (X, y), (new, truth) = uneven(1500, 0), uneven(2000, 1)
    forest = en.RandomForestRegressor(30, min_samples_leaf=20, criterion=criterion, random_state=0)
    low, high = forest.fit(X, y).predict_quantiles(new, [0.05, 0.95]).T
    exact = forest.predict_quantiles(new, [0.05, 0.95], training=(X, y))
    assert np.mean(high - low) == pytest.approx(np.diff(exact).mean(), rel=0.06)
    assert np.mean((low <= truth) & (truth <= high)) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("levels", [50, -0.1, np.nan, [], "median", [[0.5]]])
def test_impossible_quantiles_are_refused(levels):
    with pytest.raises(ValueError, match="from 0 to 1"):
        fitted("value forest").predict_quantiles(rows("value")[0], levels)


def test_the_interval_is_the_textbook_order_statistic():
    model = DummyRegressor(strategy="constant", constant=0).fit([[0]], [0])
    sure = conformalize(model, np.zeros((19, 1)), np.arange(1, 20) * (-1) ** np.arange(19))
    np.testing.assert_allclose(sure.predict_interval([[0]], 0.9), [[-18, 18]])
    np.testing.assert_allclose(sure.predict_interval([[0]], 0.901), [[-19, 19]])
    with pytest.raises(ValueError, match=r"19 measured rows support a coverage of at most 0\.95"):
        sure.predict_interval([[0]], 0.99)


@pytest.mark.parametrize(
    ("model", "how"),
    [
        (en.RandomForestRegressor(60), "auto"),
        (en.GradientBoostingRegressor(), "out_of_fold"),
    ],
)
def test_intervals_cover_both_easy_and_hard_rows(model, how):
    (X, y), (new, truth) = uneven(5000, 0), uneven(10_000, 1)
    sure = conformalize(model.set_params(random_state=0).fit(X, y), X, y, rows=how)
    low, high = sure.predict_interval(new, 0.9).T
    inside, is_easy = (low <= truth) & (truth <= high), new[:, 0] < 0.3
    assert inside.mean() == pytest.approx(0.9, abs=0.02)
    assert inside[is_easy].mean() == pytest.approx(0.9, abs=0.035)
    assert (high - low)[is_easy].mean() < (high - low)[~is_easy].mean() / 2
    assert sure.plot(new, truth, ax=Figure().add_subplot()).has_data()


@pytest.mark.parametrize("coverage", [0.3, 0.8, 0.95])
def test_sets_are_never_empty_and_cover(coverage):
    (X, y), (new, truth) = rows("three", 3000), rows("three", 5000, seed=1)
    forest = en.RandomForestClassifier(random_state=0).fit(X, y)
    sure = conformalize(forest, X, y)
    sets = sure.predict_set(new, coverage)
    assert sets[forest.predict(new)[:, None] == forest.classes_].all()
    covered = sets[truth[:, None] == forest.classes_].mean()
    assert covered == pytest.approx(max(coverage, forest.score(new, truth)), abs=0.025)
    assert sure.plot(new, truth, coverage, Figure().add_subplot()).has_data()


def test_a_perfect_model_has_intervals_of_no_width():
    X, y = np.arange(400)[:, None] % 2, np.arange(400) % 2 * 5.0
    sure = conformalize(en.RandomForestRegressor(20).fit(X, y), X, y)
    assert sure.predict_interval([[1]]).tolist() == [[5, 5]]
    with pytest.raises(ValueError, match="predict_interval"):
        sure.predict_set(X)
