import numpy as np
import pytest
from sklearn import metrics
from sklearn.neighbors import KNeighborsClassifier

from ensembla import DecisionTreeClassifier, RandomForestClassifier, RandomForestRegressor
from ensembla.diagnostics.scores import Predictions, measure
from ensembla.diagnostics.scoring import Rows, fit_and_score
from ensembla.ensemble import splits


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("model", "how"),
    [
        (RandomForestClassifier(random_state=0), "out-of-bag"),
        (RandomForestClassifier(5, random_state=0), "cross-validation"),
        (RandomForestClassifier(20, bootstrap=False, random_state=0), "cross-validation"),
        (KNeighborsClassifier(1), "cross-validation"),
    ],
)
def test_random_labels_score_as_chance_though_the_model_learns_them(model, how, random):
    rows = Rows(random.normal(size=(400, 4)), random.choice(["a", "b"], 400))
    score = fit_and_score(model, rows)
    assert (score.how, score.rows) == (how, 400)
    assert score.model["accuracy"] == pytest.approx(0.5, abs=0.1)
    assert model.score(rows.X, rows.y) > 0.9


@pytest.mark.parametrize("kind", [RandomForestClassifier, DecisionTreeClassifier])
def test_near_copies_in_a_group_do_not_help(kind, random):
    groups = np.repeat(np.arange(100), 5)
    X = random.normal(size=(100, 4))[groups] + random.normal(0, 1e-3, (500, 4))
    y = random.integers(2, size=100)[groups]
    assert fit_and_score(kind(random_state=0), Rows(X, y)).model["accuracy"] > 0.9
    assert fit_and_score(kind(random_state=0), Rows(X, y, groups=groups)).model["accuracy"] < 0.65


def test_in_time_order_the_future_is_not_known(random):
    times = random.permutation(300)
    X, y = times[:, None].astype(float), np.sin(times / 5)
    assert fit_and_score(RandomForestRegressor(), Rows(X, y)).model["r2"] > 0.9
    score = fit_and_score(RandomForestRegressor(), Rows(X, y, times=times))
    assert (score.how, score.rows) == ("time-ordered", 150)
    assert score.model["r2"] < 0.2


def test_equal_times_and_known_groups_stay_out_of_the_scored_rows(random):
    times = np.sort(random.integers(8, size=200))
    groups = times + random.integers(3, size=200)
    for learn, test in splits.plan_in_time(times, groups).splits:
        assert times[learn].max() < times[test].min()
        assert not set(groups[learn]) & set(groups[test])


@pytest.mark.parametrize(
    ("extras", "said"),
    [
        ({"groups": np.zeros(4)}, "same group"),
        ({"times": np.zeros(4)}, "same time"),
        ({"times": np.arange(4), "groups": np.arange(4) % 2}, "No group is new"),
    ],
)
def test_rows_that_allow_no_honest_score(extras, said):
    with pytest.raises(ValueError, match=said):
        fit_and_score(DecisionTreeClassifier(), Rows(np.eye(4), np.arange(4) % 2, **extras))


@pytest.mark.parametrize("labels", ["a" * 29 + "b", "a" * 15 + "b" + "c" * 14])
def test_a_class_of_one_row_is_scored_as_missed(labels):
    y = np.array(list(labels))
    X = (y == "c")[:, None] * 1.0
    score = fit_and_score(DecisionTreeClassifier(), Rows(X, y))
    assert score.model["accuracy"] == pytest.approx(29 / 30)


def test_a_large_table_is_held_out_unless_its_other_classes_are_rare():
    n_rows = splits.HOLD_OUT_ROWS
    plan = splits.plan_splits(n_rows, np.arange(n_rows) % 2, None, 0)
    ((learn, test),) = plan.splits
    assert (plan.how, len(test), len({*learn, *test})) == ("hold-out", n_rows // 5, n_rows)
    assert len(splits.plan_splits(n_rows, (np.arange(n_rows) < 30) * 1, None, 0).splits) == 5


def test_weights_reach_the_model_the_score_and_the_baseline():
    y = np.repeat([0, 1], [80, 20])
    rows = Rows(np.zeros((100, 1)), y, weights=np.where(y, 36.0, 1.0))
    score = fit_and_score(DecisionTreeClassifier(), rows)
    assert score.model["accuracy"] == score.baseline["accuracy"] == pytest.approx(0.9)


def test_measures_agree_with_scikit_learn(random):
    truth, values, weights = random.uniform(size=(3, 50))
    weighted = {"sample_weight": weights}
    assert measure(truth, Predictions(values), truth, weights, False)[0] == pytest.approx(
        {
            "r2": metrics.r2_score(truth, values, **weighted),
            "rmse": metrics.root_mean_squared_error(truth, values, **weighted),
            "mae": metrics.mean_absolute_error(truth, values, **weighted),
        }
    )
    values = values.round(1)
    codes, predicted = (truth > 0.7) * 1, (values > 0.5) * 1
    assert measure(codes, Predictions(predicted, values), codes, weights, True)[0] == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(codes, predicted, **weighted),
            "balanced_accuracy": metrics.balanced_accuracy_score(codes, predicted, **weighted),
            "roc_auc": metrics.roc_auc_score(codes, values, **weighted),
        }
    )


def test_many_classes_are_scored_in_blocks_and_not_out_of_bag(monkeypatch):
    y = np.arange(600) % 30
    rows = Rows(y[:, None] + np.random.default_rng(0).normal(0, 0.3, (600, 1)), y)
    forest = RandomForestClassifier(30, random_state=0)
    expected = fit_and_score(forest, rows, out_of_bag=False)
    monkeypatch.setattr("ensembla.diagnostics.scoring._MOST_OUT_OF_BAG", 10_000)
    monkeypatch.setattr("ensembla.diagnostics.scores.MOST_PROBABILITIES", 1_000)
    assert fit_and_score(forest, rows) == expected
