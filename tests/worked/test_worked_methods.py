from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensembla import solve
from ensembla.rules.numbers import exact
from ensembla.worked.models.algebra import least_squares, separate
from ensembla.worked.problem.rule_text import Rule
from tests.reference.problems import EXAMPLES, FOUR_POINTS


@pytest.mark.parametrize("seed", range(40))
def test_separability_agrees_with_a_linear_program(seed):
    rng = np.random.default_rng(seed)
    points, codes = rng.integers(-3, 4, (6, 1 + seed % 3)), [0, 1, *rng.integers(0, 2, 4).tolist()]
    signed = np.c_[points, np.ones(6)] * (1 - 2 * np.array(codes))[:, None]
    program = linprog(np.zeros(signed.shape[1]), signed, -np.ones(6), bounds=(None, None))
    found = separate(exact(points.tolist()).tolist(), codes)
    assert isinstance(found, Rule) == program.success
    if program.success:
        assert [found.holds(point) for point in points.tolist()] == codes


@pytest.mark.parametrize("rows", [2, 3, 8])
def test_least_squares_matches_scikit_learn_even_when_singular(rows):
    rng = np.random.default_rng(rows)
    x, y = rng.integers(0, 9, (rows, 3)), rng.integers(0, 9, rows)
    x = np.c_[x[:, 0], x]
    model = LinearRegression().fit(x, y)
    fitted = least_squares(exact(x.tolist()), exact(y.tolist()))
    assert fitted == pytest.approx([*model.coef_, model.intercept_], abs=1e-9)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("seed", range(4))
def test_the_best_split_is_as_good_as_scikit_learns(seed, criterion):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(0, 20, (15, 3)), rng.integers(0, 3, 15)
    solution = solve(method="forest", points=x, labels=y, trees={"T": {}}, criterion=criterion)
    tree = DecisionTreeClassifier(criterion=criterion, max_depth=1).fit(x, y).tree_
    expected = np.average(tree.impurity[1:], weights=tree.n_node_samples[1:])
    assert min(solution.results["trees"][0]["splits"][0]["impurities"]) == pytest.approx(expected)


def test_an_empty_leaf_has_no_say():
    trees = {"far": {"split": "x1 > 5"}, "near": {"split": "x1 > 0.5"}}
    query = solve(method="forest", **FOUR_POINTS, queries=[[9, 0]], trees=trees).results["queries"][
        0
    ]
    assert (query["verdicts"], query["mean"]) == ([None, 1], [0, 1])


def test_a_tree_keeps_to_its_features():
    solution = solve(method="forest", **FOUR_POINTS, trees={"T": {"features": ["x2"]}})
    splits = solution.results["trees"][0]["splits"]
    assert [split["candidates"] for split in splits] == [["x2 ≤ −0.5", "x2 ≤ 0.5"], ["x2 ≤ 0.5"]]


def test_bagging_example():
    result = solve(EXAMPLES / "bagging.toml").results
    assert [sample["out_of_bag"] for sample in result["samples"]] == [
        ["4", "6"],
        ["1", "3"],
        ["2", "5"],
    ]
    assert result["samples"][0]["member"] == "fail if hours ≤ 2.5, else pass"
    assert result["out_of_bag_error"] == Fraction(1, 3)
    assert result["queries"] == [{"totals": [1, 2], "tied": [], "answer": "pass"}]


def test_bagged_regression_stumps_match_scikit_learn():
    rng = np.random.default_rng(0)
    x, y = np.arange(9)[:, None], rng.integers(0, 100, 9)
    result = solve(method="bagging", points=x, targets=y, samples=3, seed=1).results
    draws = [[int(name) - 1 for name in sample["draws"]] for sample in result["samples"]]
    outputs = np.array(
        [DecisionTreeRegressor(max_depth=1).fit(x[d], y[d]).predict(x) for d in draws]
    )
    assert [point["answer"] for point in result["points"]] == pytest.approx(outputs.mean(axis=0))
    unseen = np.array([[row not in drawn for row in range(9)] for drawn in draws])
    covered = unseen.any(axis=0)
    assert not covered.all()
    answers = (outputs * unseen).sum(axis=0)[covered] / unseen.sum(axis=0)[covered]
    assert result["out_of_bag_error"] == pytest.approx(np.mean((answers - y[covered]) ** 2))


def test_a_seed_gives_these_draws_in_every_release():
    sample = solve(method="bagging", rows=6, samples=1, seed=0).results["samples"][0]
    assert sample == {"draws": ["6", "5", "3", "2", "4", "3"], "out_of_bag": ["1"]}


def test_stacking_matches_scikit_learn():
    rng = np.random.default_rng(3)
    x, y, queries = rng.integers(0, 999, (10, 2)), rng.integers(0, 30, 10), [[5, 70], [400, 12]]
    members = {"line": "line", "near": "2-nn"}
    result = solve(
        method="stacking", points=x, targets=y, queries=queries, folds=3, members=members
    )
    estimators = [("line", LinearRegression()), ("near", KNeighborsRegressor(2))]
    expected = StackingRegressor(estimators, LinearRegression(), cv=3).fit(x, y).predict(queries)
    assert [query["answer"] for query in result.results["queries"]] == pytest.approx(expected)


def test_weights_of_tenths_tie_exactly():
    members = {"a": ["dog"], "b": ["cat"], "c": ["cat"]}
    solution = solve(method="vote", classifiers=members, weights=[0.3, 0.1, 0.2])
    assert solution.results["hard"]["cases"][0]["tied"] == ["cat", "dog"]
    assert "tie → dog" in solution.render()


def test_unequal_voters_and_a_target():
    (vote,) = solve(method="majority", error=[0.1, 0.2, 0.3]).results["votes"]
    assert vote["terms"] == {"2": Fraction(92, 1000), "3": Fraction(6, 1000)}
    assert (
        solve(method="majority", voters=3, error=0.25, target=0.035).results["voters_needed"] == 11
    )
