"""Worked solutions, in fractions, and the estimators, in floats, give the same results."""

from fractions import Fraction

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

import ensembla
from ensembla import solve
from ensembla.rules.vote import TIE_RULES
from tests.reference.problems import EXAMPLES, FOUR_POINTS


class Table(ClassifierMixin, BaseEstimator):
    """A member that looks up its probabilities by the row number in X."""

    def __init__(self, probabilities):
        self.probabilities = probabilities

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return self.probabilities[np.asarray(X)[:, 0]].astype(float)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def column(rows, key):
    return [row[key] for row in rows]


def floats(values):
    return pytest.approx(np.array(values, dtype=float), abs=1e-12, nan_ok=True)


def assert_same_rounds(model, result, X):
    assert model.stop_reason_ == result["stop_reason"]
    for ours, worked in zip(model.history_, result["rounds"], strict=True):
        found = [ours.error, ours.alpha, ours.normaliser, ours.bound]
        assert found == pytest.approx([worked[key] for key in ("error", "alpha", "z", "bound")])
        assert ours.next_weights == floats(worked["next_weights"])
        # A score of exactly 0 is undecided by hand, where an estimator must answer.
        if all(worked["scores"]):
            assert ours.training_error == pytest.approx(worked["training_error"])
    against, behind = model.vote_totals(X).T
    scores = (behind - against) / 2
    if model.stop_reason_ == "perfect_member":
        scores *= np.inf  # An estimator gives it a finite vote that outweighs the rest.
    assert scores == pytest.approx(result["rounds"][-1]["scores"], abs=1e-9)


def pool_of(result):
    """Each classifier of a solution, as a function of the row number."""
    outputs = np.array(column(result["classifiers"], "outputs"))
    return [lambda X, said=said: said[np.asarray(X, dtype=int)[:, 0]] for said in outputs]


@pytest.mark.parametrize("stop", ["zero_training_error", "rounds"])
def test_adaboost_on_the_four_points(stop):
    result, X = solve(EXAMPLES / "adaboost.toml", stop=stop).results, np.arange(4)[:, None]
    model = ensembla.AdaBoostClassifier(
        pool=pool_of(result), n_estimators=8, stop_at_zero_error=stop != "rounds", keep_weights=True
    )
    assert_same_rounds(model.fit(X, FOUR_POINTS["labels"]), result, X)


@pytest.mark.parametrize("seed", range(8))
def test_adaboost_over_all_stumps_with_starting_weights(seed):
    rng = np.random.default_rng(seed)
    keys = {"points": rng.integers(0, 9, (12, 2)), "labels": [1, -1] * 6}
    weights, X = rng.integers(1, 5, 12), np.arange(12)[:, None]
    problem = {"method": "adaboost", "classifiers": "all stumps", "rounds": 7, "stop": "rounds"}
    result = solve(problem, **keys, weights=weights).results
    model = ensembla.AdaBoostClassifier(pool=pool_of(result), n_estimators=7, keep_weights=True)
    assert_same_rounds(model.fit(X, keys["labels"], sample_weight=weights), result, X)


@pytest.mark.parametrize("seed", range(8))
def test_adaboost_with_stumps_of_least_error(seed):
    # Weights this uneven leave no ties, which the two settle in different orders.
    rng = np.random.default_rng(seed)
    X, y, weights = rng.integers(0, 30, (20, 2)), [1, -1] * 10, rng.integers(10**5, 10**6, 20)
    problem = {"method": "adaboost", "classifiers": "all stumps", "rounds": 5, "stop": "rounds"}
    result = solve(problem, points=X, labels=y, weights=weights).results
    model = ensembla.AdaBoostClassifier(criterion="error", n_estimators=5, keep_weights=True)
    assert_same_rounds(model.fit(X, y, sample_weight=weights), result, X)


@pytest.mark.parametrize(
    ("voting", "ties"), [("soft", "first_member"), *(("hard", rule) for rule in TIE_RULES)]
)
def test_votes_and_their_ties(voting, ties):
    tenths = np.random.default_rng(0).multinomial(10, [1 / 3] * 3, (4, 100))
    tables, weights = tenths * Fraction(1, 10), [0.1, 0.2, 0.3, 0.4]
    given = {f"m{index}": table for index, table in enumerate(tables)}
    cases = solve(method="vote", probabilities=given, weights=weights, ties=ties).results[voting]
    cases = cases["cases"]
    assert any(column(cases, "tied"))

    X, members = np.arange(100)[:, None], [(name, Table(table)) for name, table in given.items()]
    model = ensembla.VotingClassifier(members, voting=voting, weights=weights, tie_break=ties)
    model.fit(X, np.arange(100) % 3)
    totals = model.predict_proba(X) if voting == "soft" else model.vote_shares(X)
    assert totals == floats(column(cases, "totals"))
    for answer, case in zip(model.predict(X), cases, strict=True):
        # A soft vote takes the largest float, so rounding may settle an exact tie.
        assert answer == case["answer"] or (voting == "soft" and answer in case["tied"])


# By Gini impurity, a forest tries every cut only in nodes of up to 16 rows.
@pytest.mark.parametrize(("criterion", "rows"), [("gini", 16), ("entropy", 40)])
def test_a_forest_on_the_same_draws(criterion, rows):
    compared = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X, y = rng.integers(0, 100, (rows, 2)), np.arange(rows) % 3
        queries = rng.integers(0, 200, (20, 2)) / 2
        shape = {"criterion": criterion, "max_depth": 2}
        model = ensembla.RandomForestClassifier(2, max_features=None, random_state=seed, **shape)
        samples = model.fit(X, y).estimators_samples_
        trees = {f"T{index}": {"draws": drawn + 1} for index, drawn in enumerate(samples)}
        keys = {"points": X, "labels": y, "queries": queries, "trees": trees}
        result = solve(method="forest", **keys, **shape).results
        splits = [split["impurities"] for tree in result["trees"] for split in tree["splits"]]
        # Among equally good splits, an estimator's choice depends on its seed.
        if all(sum(score < min(scores) + 1e-9 for score in scores) == 1 for scores in splits):
            compared += 1
            assert model.predict_proba(queries) == floats(column(result["queries"], "mean"))
    assert compared >= 5


@pytest.mark.filterwarnings("ignore:.*out.of.bag")
def test_bagging_on_the_same_draws():
    rng = np.random.default_rng(1)
    X, y = rng.permutation(50)[:14, None], rng.integers(0, 1000, 14)
    stump = ensembla.DecisionTreeRegressor(max_depth=1)
    model = ensembla.BaggingRegressor(stump, 4, oob_score=True, random_state=0).fit(X, y)
    draws = [drawn + 1 for drawn in model.estimators_samples_]
    result = solve(method="bagging", points=X, targets=y, draws=draws).results
    assert model.predict(X) == floats(column(result["points"], "answer"))
    assert model.oob_prediction_ == floats(column(result["out_of_bag"], "answer"))
    assert model.oob_error_curve_[-1] == pytest.approx(result["out_of_bag_error"])


def test_stacking_on_the_same_folds():
    rng = np.random.default_rng(2)
    X, y, queries = rng.integers(0, 999, (12, 2)), rng.integers(0, 30, 12), [[5, 70], [400, 12]]
    members = [("line", LinearRegression()), ("near", KNeighborsRegressor(2))]
    model = ensembla.StackingRegressor(members, LinearRegression(), cv=KFold(3)).fit(X, y)
    keys = {"points": X, "targets": y, "queries": queries, "folds": 3}
    result = solve(method="stacking", **keys, members={"line": "line", "near": "2-nn"}).results
    assert model.transform(queries) == floats(column(result["queries"], "inputs"))
    assert model.predict(queries) == pytest.approx(column(result["queries"], "answer"))
