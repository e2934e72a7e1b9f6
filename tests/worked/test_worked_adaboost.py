import json
from fractions import Fraction

import numpy as np
import pytest

from ensembla import solve
from tests.reference.hand_adaboost import by_hand
from tests.reference.problems import EXAMPLES, FOUR_POINTS

PROBLEM = EXAMPLES / "adaboost.toml"


def chosen(solution):
    return [done["chosen"] for done in solution.results["rounds"]]


def boost(labels, classifiers, **keys):
    return solve(method="adaboost", labels=labels, classifiers=classifiers, **keys)


@pytest.mark.parametrize("seed", range(10))
def test_matches_the_exponential_update(seed):
    rng = np.random.default_rng(seed)
    labels = [1, -1] * 6
    pool = {f"h{m}": (labels * rng.choice([1, 1, -1], 12)).tolist() for m in range(6)}
    rounds = boost(labels, pool, rounds=6).results["rounds"]
    expected = by_hand(pool, labels, 6)
    assert len(rounds) == len(expected) > 0
    for done, by_floats in zip(rounds, expected, strict=True):
        assert done["training_error"] <= done["bound"]
        for key, value in by_floats.items():
            assert done[key] == pytest.approx(value)


def test_every_form_of_a_pool_gives_the_same_rounds():
    mixed = {
        "h2": "2x1 + 1 <= 0",
        "h3": {"outputs": [1, -1, -1, -1], "queries": [-1]},
        "h5": {"wrong": ["C"], "queries": [1]},
    }
    result = solve(PROBLEM, classifiers=mixed, names=list("ABCD")).results
    expected = solve(PROBLEM).results
    assert result["queries"] == expected["queries"]
    for done, other in zip(result["rounds"], expected["rounds"], strict=True):
        assert done["next_weights"] == other["next_weights"]


def test_a_pool_of_mistakes_needs_no_labels():
    pool = {"h2": {"wrong": ["A"]}, "h3": {"wrong": ["B"]}, "h5": {"wrong": ["C"]}}
    rounds = solve(method="adaboost", names=list("ABCD"), classifiers=pool).results["rounds"]
    for done, labelled in zip(rounds, solve(PROBLEM).results["rounds"], strict=True):
        for key in ("chosen", "alpha", "next_weights", "training_error"):
            assert done[key] == labelled[key]


def test_all_stumps_include_the_constants():
    result = boost([1, -1, 1], "all stumps", points=[1, 2, 3]).results
    rules = [member["rule"] for member in result["classifiers"]]
    assert rules == ["x1 > 1.5", "x1 ≤ 1.5", "x1 > 2.5", "x1 ≤ 2.5", "always", "never"]
    assert result["stop_reason"] == "zero_training_error"


def test_options_for_choosing():
    assert chosen(solve(PROBLEM, ties="last")) == ["h8", "h5", "h3"]
    assert chosen(solve(PROBLEM, forced=["", "h8"]))[:2] == ["h2", "h8"]
    furthest = solve(PROBLEM, choose="furthest_from_half")
    assert chosen(furthest) == ["h1", "h3", "h5"]
    assert furthest.results["rounds"][0]["alpha"] == pytest.approx(-0.549306, abs=1e-6)


def test_initial_weights_are_exact_and_normalised():
    first = solve(PROBLEM, weights=[0.4, "3/10", 0.2, 0.1]).results["rounds"][0]
    assert (first["chosen"], first["error"]) == ("h8", Fraction(1, 10))
    assert solve(PROBLEM, weights=[4, 3, 2, 1]).results["rounds"][0] == first


def test_a_score_of_exactly_zero_is_undecided():
    # Odds of 3 and 3 cancel on the two points where the members disagree.
    pool = {"a": {"wrong": [1, 2]}, "b": {"wrong": [3, 4, 5]}}
    last = boost([1, -1] * 4, pool, rounds=2).results["rounds"][-1]
    assert last["scores"][:5] == [0] * 5
    assert last["training_error"] == Fraction(5, 8)


def test_a_perfect_member_decides():
    solution = solve(
        PROBLEM, classifiers={"a": "x1 > 0", "b": {"wrong": [], "queries": [1]}}, forced=["a"]
    )
    result = json.loads(solution.render("json"))
    assert result["stop_reason"] == "perfect_member"
    assert (result["rounds"][1]["alpha"], result["rounds"][1]["training_error"]) == (None, "0")
    assert result["queries"][0]["answer"] == 1
    assert "b is always right" in solution.render()


def test_no_member_beats_chance_on_four_corners():
    solution = boost([1, 1, -1, -1], "all stumps", points=[[0, 0], [1, 1], [0, 1], [1, 0]])
    assert solution.results["rounds"] == []
    assert solution.results["stop_reason"] == "no_better_than_chance"
    assert "the ensemble is empty" in solution.render()


def test_text_labels_need_the_positive_class_for_rules():
    keys = {"points": FOUR_POINTS["points"], "labels": ["a", "a", "b", "b"]}
    with pytest.raises(ValueError, match="positive: expected"):
        solve(PROBLEM, **keys)
    assert chosen(solve(PROBLEM, **keys, positive="a")) == ["h2", "h3", "h5"]


def test_digits_change_only_what_is_shown():
    short = solve(PROBLEM, digits=2)
    assert short.results == solve(PROBLEM).results
    assert "5/18 ≈ 0.28\n" in short.render()
