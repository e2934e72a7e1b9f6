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
