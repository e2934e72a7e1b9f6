"""The automatic ensemble: honest scores first, then what it promises besides."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn import metrics
from sklearn.datasets import make_classification, make_friedman1
from sklearn.utils.estimator_checks import parametrize_with_checks

from ensembla import AutoEnsembleClassifier, AutoEnsembleRegressor
from ensembla.diagnostics import conformalize
from ensembla.ensemble.auto import schedule, trials
from ensembla.ensemble.auto.blend import learn_blend
from ensembla.ensemble.auto.roster import MEMBERS
from ensembla.ensemble.training import read_training

QUICK = ["extra_trees", "boosting", "linear"]


def classifier(**settings):
    return AutoEnsembleClassifier(**{"members": QUICK, "random_state": 0} | settings)


def regressor(**settings):
    return AutoEnsembleRegressor(**{"members": QUICK, "random_state": 0} | settings)


def line(model, name="ensemble"):
    return next(each for each in model.leaderboard_ if each["name"] == name)


def mixed_table(n_rows=300):
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": np.where(random.random(n_rows) < 0.1, np.nan, random.normal(size=n_rows)),
            "shop": random.choice(["a", "b", "c", None], n_rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.permutation(n_rows), "D"),
            "same": 1.0,
            "empty": np.nan,
        }
    )
    return X, (X["size"].fillna(2) + (X["shop"] == "a") + random.normal(0, 0.3, n_rows)).to_numpy()


def test_random_labels_score_as_chance():
    accuracies = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        X, y = random.normal(size=(200, 20)), random.permutation(200) % 2
        model = classifier(metric="balanced_accuracy", random_state=seed).fit(X, y)
        accuracies.append(line(model)["score"])
        assert np.abs(model.predict_proba(random.normal(size=(200, 20))) - 0.5).mean() < 0.15
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.035)
    assert line(regressor(metric="r2").fit(X, random.normal(size=200)))["score"] < 0.03


@pytest.mark.parametrize("in_time", [False, True])
def test_scored_rows_have_no_say_in_their_own_predictions(in_time, monkeypatch):
    """With one fold, changing a block's targets must leave that block's predictions as they are."""
    monkeypatch.setattr("ensembla.ensemble.splits.HOLD_OUT_ROWS", 100)
    monkeypatch.setattr(schedule, "_is_enough", lambda *_: True)
    X, y = make_friedman1(500, noise=1, random_state=0)
    times = np.arange(500) if in_time else None
    before = regressor().fit(X, y, times=times).held_out_
    block = before.rows[-10:]
    y[block] += 30
    after = regressor().fit(X, y, times=times).held_out_
    np.testing.assert_array_equal(after.predictions[-10:], before.predictions[-10:])
    # Other blocks learn their weights from this one, unless they come before it in time.
    assert np.array_equal(after.predictions, before.predictions) == in_time


def test_the_score_agrees_with_new_rows_and_probabilities_are_calibrated():
    X, y = make_classification(8000, 12, n_informative=6, flip_y=0.1, random_state=0)
    model = classifier(members=None).fit(X[:1500], y[:1500])
    chances, reported = model.predict_proba(X[1500:])[:, 1], line(model)
    assert (
        abs(metrics.log_loss(y[1500:], chances) - reported["score"]) < 3 * reported["uncertainty"]
    )
    for part in np.array_split(np.argsort(chances), 5):
        assert y[1500:][part].mean() == pytest.approx(chances[part].mean(), abs=0.06)
    members = model.leaderboard_[1:-1]
    assert reported["score"] < members[0]["score"] + reported["uncertainty"] / 2
    assert sum(each["weight"] for each in members) == pytest.approx(1)
    assert {each["name"] for each in members if each["weight"]} == set(model.estimator_names_)
    assert len(model.estimators_) < len(members)
    held = model.held_out_
    losses = -np.log(held.predictions[np.arange(1500), y[held.rows]])
    assert reported["uncertainty"] == pytest.approx(losses.std() / 1500**0.5, rel=0.4)


@pytest.mark.parametrize("hint", ["groups", "times", "copies", "copies across groups"])
@pytest.mark.usefixtures("few_rounds")
def test_related_rows_do_not_vouch_for_each_other(hint):
    random = np.random.default_rng(0)
    unit = random.permutation(np.repeat(np.arange(150), 4))
    X, y = random.normal(size=(150, 4))[unit], random.integers(2, size=150)[unit]
    if "copies" not in hint:
        X = X + random.normal(0, 1e-6, X.shape)
    extras = {"copies": {}, "copies across groups": {"groups": np.arange(600)}}.get(
        hint, {hint: unit}
    )
    model = classifier(metric="accuracy").fit(X, y, **extras)
    assert line(model)["score"] < 0.65
    assert model.n_copies_ == (450 if "copies" in hint else 0)
    assert line(classifier(metric="accuracy", group_copies=False).fit(X, y))["score"] > 0.9


def test_repeats_that_chance_explains_are_not_copies():
    X = np.random.default_rng(0).integers(2, size=(400, 3))
    model = classifier(metric="accuracy").fit(X, X.sum(axis=1) % 2)
    assert (model.n_copies_, line(model)["score"]) == (0, 1)


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("log_loss", lambda y, p, d, w: metrics.log_loss(y, p, sample_weight=w)),
        ("accuracy", lambda y, p, d, w: metrics.accuracy_score(y, d, sample_weight=w)),
        (
            "balanced_accuracy",
            lambda y, p, d, w: metrics.recall_score(y, d, average="macro", sample_weight=w),
        ),
        ("f1", lambda y, p, d, w: metrics.f1_score(y, d, average="macro", sample_weight=w)),
        (
            "roc_auc",
            lambda y, p, d, w: metrics.roc_auc_score(y, p, multi_class="ovr", sample_weight=w),
        ),
    ],
)
def test_metrics_are_those_of_scikit_learn(name, oracle):
    X, y = make_classification(300, 6, n_informative=4, n_classes=3, random_state=0)
    weights = np.random.default_rng(0).uniform(1, 3, 300)
    model = classifier(metric=name, members=["linear"]).fit(X, y, weights)
    held = model.held_out_
    wanted = oracle(y[held.rows], held.predictions, held.decisions, weights[held.rows])
    assert line(model)["score"] == pytest.approx(wanted)


@pytest.mark.parametrize("name", ["f1", "balanced_accuracy"])
def test_the_threshold_is_tuned_for_the_rare_class(name):
    random = np.random.default_rng(0)
    X = random.normal(size=(12_000, 2))
    y = np.where(X[:, 0] + random.logistic(size=12_000) > 3, "fraud", "ok")
    plain = classifier(members=["linear"]).fit(X[:3000], y[:3000])
    tuned = classifier(members=["linear"], metric=name).fit(X[:3000], y[:3000])
    measure = metrics.f1_score if name == "f1" else metrics.balanced_accuracy_score
    scores = [measure(y[3000:] == "fraud", m.predict(X[3000:]) == "fraud") for m in (plain, tuned)]
    assert scores[1] > scores[0] + 0.1
    assert line(tuned)["score"] == pytest.approx(scores[1], abs=0.05)
    assert (tuned.positive_class_, plain.threshold_) == ("fraud", 0.5)
    flagged = tuned.predict_proba(X)[:, 0] > tuned.threshold_
    np.testing.assert_array_equal(tuned.predict(X) == "fraud", flagged)


def test_mae_aims_at_the_median():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 3))
    y = X[:, 0] + 20 * (random.random(3000) < 0.2)
    model = regressor(metric="mae").fit(X[:1000], y[:1000])
    assert np.median(np.abs(model.predict(X[1000:]) - X[1000:, 0])) < 0.7


def test_weights_match_a_general_optimiser():
    random = np.random.default_rng(0)
    scores = random.normal(size=(3, 20_000, 3))
    y = (0.5 * scores[0] + 1.5 * scores[1] + random.gumbel(size=(20_000, 3))).argmax(axis=1)
    outputs = list(softmax(scores, axis=2))
    blend = learn_blend(outputs, np.zeros(3), read_training(y, y, classify=True))

    def loss(weights):
        return metrics.log_loss(y, softmax(np.tensordot(weights, scores, 1), axis=1))

    best = minimize(loss, np.ones(3), bounds=[(0, None)] * 3).x
    np.testing.assert_allclose(blend.weights, best, atol=0.02)
    assert blend.weights[2] == 0


@pytest.mark.parametrize("name", MEMBERS)
def test_every_member_learns_a_mixed_table_at_any_scale(name):
    X, y = mixed_table()
    model = regressor(members=[name], metric="r2").fit(X, 1e9 + y * 1e-3)
    assert line(model)["score"] > 0.6
    unseen = X.assign(shop="new", same=1e300, empty=3.0, size=-1e300)[:5]
    assert np.abs(model.predict(unseen) - 1e9).max() < 0.01
    model = classifier(members=[name], metric="accuracy").fit(X, np.where(y > 0.5, "hi", "lo"))
    assert line(model)["score"] > 0.8


@pytest.mark.parametrize("make", [classifier, regressor])
@pytest.mark.usefixtures("few_rounds")
def test_the_seed_alone_decides_the_model(make):
    X, y = mixed_table(120)
    y = np.sin(2 * y) if make is regressor else np.digitize(y, [0, 1])
    ask = "predict" if make is regressor else "predict_proba"
    settings = [{"n_jobs": 1}, {"n_jobs": 2}, {"time_limit": 1e6}, {"random_state": 1}]
    models = [make(members=None, **each).fit(X, y) for each in settings]
    models.append(pickle.loads(pickle.dumps(models[0])))
    first, *others = (getattr(model, ask)(X) for model in models)
    assert [np.array_equal(first, other) for other in others] == [True, True, False, True]


@pytest.mark.usefixtures("few_rounds")
def test_exactly_balanced_tables_trouble_no_member():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (25, 1))
    y = X[:, 0] ^ X[:, 1]
    assert classifier(members=list(MEMBERS)).fit(X, y).score(X, y) == 1
    blind = classifier(members=list(MEMBERS)).fit(np.ones((100, 2)), y)
    np.testing.assert_allclose(blind.predict_proba(X), 0.5, atol=0.03)


def test_a_row_of_weight_0_is_absent():
    X, y = mixed_table()
    weights = np.arange(300) % 3 > 0
    model = regressor().fit(X, np.where(weights, y, 99), weights * 1e-3)
    np.testing.assert_allclose(model.predict(X), regressor().fit(X[weights], y[weights]).predict(X))
    assert weights[model.held_out_.rows].all()


def use_clock(monkeypatch, cost):
    """Make time pass only in fits, by `cost(estimator)` each."""
    clock, fit_member = [0.0], trials.fit_member

    def slow_fit(estimator, *arguments):
        clock[0] += cost(estimator)
        return fit_member(estimator, *arguments)

    monkeypatch.setattr(trials, "fit_member", slow_fit)
    for module in ("trials", "base"):
        monkeypatch.setattr(f"ensembla.ensemble.auto.{module}.perf_counter", lambda: clock[0])
    return clock


def test_compiling_is_not_taken_for_the_cost_of_every_fit(monkeypatch):
    costs = iter([20.0])
    use_clock(monkeypatch, lambda _: next(costs, 1e-4))
    X, y = mixed_table()
    limited = regressor(time_limit=30, n_jobs=1).fit(X, y)
    np.testing.assert_array_equal(limited.predict(X), regressor().fit(X, y).predict(X))


def test_a_time_limit_shrinks_and_skips_members(monkeypatch):
    """On a clock where every tree, round or step takes 10 ms."""
    clock = use_clock(
        monkeypatch, lambda each: 0.01 * getattr(each, "n_estimators", getattr(each, "effort", 0))
    )
    X, y = mixed_table()
    model = regressor(members=None, metric="r2", time_limit=10, n_jobs=1).fit(X, y)
    assert 5 < clock[0] <= 10
    assert 3 < len(model.leaderboard_) < len(MEMBERS) + 2
    assert line(model)["score"] > 0.6
    assert len(regressor(time_limit=1e-9).fit(X, y).leaderboard_) == 3


def test_the_held_out_model_has_not_seen_its_rows():
    X, y = mixed_table()
    model = pickle.loads(pickle.dumps(regressor().fit(X, y, times=X["day"])))
    copy, rows = model.held_out_model(X, y, times=X["day"])
    assert X["day"].iloc[rows].min() > X["day"].drop(rows).max()
    assert copy.score(X.iloc[rows], y[rows]) > 0.6
    assert conformalize(copy, X.iloc[rows], y[rows]).how == "held-out"
    y = np.where(np.isin(np.arange(300), rows), 99, y)
    again = model.held_out_model(X, y, times=X["day"])[0]
    np.testing.assert_array_equal(again.predict(X), copy.predict(X))


@pytest.mark.usefixtures("few_rounds")
def test_a_held_out_booster_is_the_last_folds_own_and_has_not_seen_it(monkeypatch):
    X, y = make_friedman1(300, random_state=0)
    model = regressor(members=["boosting"]).fit(X, y)
    with monkeypatch.context() as patch:
        patch.setattr(trials, "fit_member", None)  # Nothing may be fitted.
        copy, rows = model.held_out_model(X, y)
    y[rows] += 1
    other = regressor(members=["boosting"]).fit(X, y).held_out_model(X, y)[0]
    np.testing.assert_array_equal(other.estimators_[0].predict(X), copy.estimators_[0].predict(X))
    assert copy.estimators_[0] is not model.estimators_[0]


@pytest.mark.parametrize("n_rows", [2, 7, 60])
@pytest.mark.parametrize("hint", [None, "groups", "times"])
@pytest.mark.usefixtures("few_rounds")
def test_tiny_tables_and_classes_of_one_row(n_rows, hint):
    X = np.random.default_rng(0).normal(size=(n_rows, 2))
    y = np.append(X[:-1, 0] > 0, 2)
    extras = {hint: np.arange(n_rows) * 3 // n_rows} if hint else {}
    for model in classifier(members=None), classifier(metric="f1"), classifier(metric="roc_auc"):
        np.testing.assert_allclose(model.fit(X, y, **extras).predict_proba(X).sum(axis=1), 1)
    assert np.isfinite(regressor(members=None, time_limit=1e6).fit(X, y, **extras).predict(X)).all()


@pytest.mark.parametrize(
    ("settings", "extras", "message"),
    [
        ({"metric": "rmse"}, {}, "'metric' parameter must be one of"),
        ({"time_limit": 0}, {}, "'time_limit' parameter"),
        ({"members": ["svm"]}, {}, "'members' parameter"),
        ({}, {"groups": [1] * 6}, "same group"),
        ({}, {"times": [1] * 6}, "same time"),
        ({}, {"times": list("abcdef")}, "times holds text"),
        ({}, {"times": [1, 2, np.nan, 4, 5, 6]}, "no value at row 2"),
        ({}, {"times": [1, 2]}, "one value for each of 6 rows"),
    ],
)
def test_bad_input_is_named(settings, extras, message):
    with pytest.raises(ValueError, match=message):
        classifier(**settings).fit(np.arange(6.0)[:, None], [0, 1] * 3, **extras)


@parametrize_with_checks(
    [classifier(members=["boosting"]), regressor(members=["boosting"])],
    expected_failed_checks=lambda estimator: {
        f"check_sample_weight_equivalence_on_{kind}_data": "repeated rows make other folds"
        for kind in ("dense", "sparse")
    },
)
@pytest.mark.usefixtures("few_rounds")
def test_estimator_checks(estimator, check):
    check(estimator)
