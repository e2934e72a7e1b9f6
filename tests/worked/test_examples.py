"""The textbook problems under examples/, against their known answers."""

import json
from fractions import Fraction

import pytest

from ensembla import solve
from tests.reference.problems import EXAMPLES


def solved(name, **keys):
    return json.loads(solve(EXAMPLES / f"{name}.toml", **keys).render("json"))


def near(*values):
    return pytest.approx(list(values), abs=1e-6)


def column(rows, key):
    return [row[key] for row in rows]


def test_adaboost():
    result = solved("adaboost")
    rounds = result["rounds"]
    assert [" ".join(done["errors"].values()) for done in rounds] == [
        "3/4 1/4 1/4 3/4 1/4 3/4 3/4 1/4",
        "1/2 1/2 1/6 5/6 1/6 5/6 5/6 1/6",
        "7/10 3/10 1/2 1/2 1/10 9/10 9/10 1/10",
    ]
    assert [" ".join(done["tied"]) for done in rounds] == ["h2 h3 h5 h8", "h3 h5 h8", "h5 h8"]
    assert column(rounds, "chosen") == ["h2", "h3", "h5"]
    assert column(rounds, "error") == ["1/4", "1/6", "1/10"]
    assert column(rounds, "alpha") == near(0.549306, 0.804719, 1.098612)
    assert column(rounds, "z") == near(0.866025, 0.745356, 0.6)
    assert column(rounds, "bound") == near(0.866025, 0.645497, 0.387298)
    assert column(rounds, "training_error") == ["1/4", "1/4", "0"]
    assert [" ".join(done["next_weights"]) for done in rounds] == [
        "1/2 1/6 1/6 1/6",
        "3/10 1/2 1/10 1/10",
        "1/6 5/18 1/2 1/18",
    ]
    assert rounds[1]["unnormalised"] == near(0.223607, 0.372678, 0.074536, 0.074536)
    assert rounds[2]["scores"] == near(1.354025, 0.843199, -0.255413, -2.452637)
    assert result["queries"] == [{"score": pytest.approx(-0.255413, abs=1e-6), "answer": -1}]
    assert (result["separable"], result["stop_reason"]) == (False, "zero_training_error")


def test_adaboost_run_on_to_eight_rounds():
    later = solved("adaboost", stop="rounds")["rounds"][3:]
    assert column(later, "chosen") == ["h8", "h2", "h3", "h5", "h8"]
    assert column(later, "error") == ["1/18", "3/34", "5/62", "3/38", "17/210"]


def test_adaboost_document():
    text = " ".join(solve(EXAMPLES / "adaboost.toml").render().split())
    assert "No straight line separates the classes" in text
    assert "h1, h4, h6 and h7 are worse than chance." in text
    assert "h1 and h2; h3 and h4; h5 and h6; h7 and h8" in text
    assert "1/30 ≈ 0.033333" in text


def test_equal_vote():
    result = solved("equal-vote")
    assert column(result["hard"]["cases"], "totals") == [["4", "4"]] * 4
    assert column(result["hard"]["cases"], "tied") == [[-1, 1]] * 4
    assert result["hard"]["mistakes"] == 2
    assert result["subsets"][0] == {"members": ["h2", "h3", "h5", "h8"], "failures": 0}
    assert "Any 3 of h2, h3, h5 and h8" in solve(EXAMPLES / "equal-vote.toml").render()


def test_forest():
    result = solved("forest")
    first, second = result["trees"]
    assert column(first["leaves"], "counts") == [[1, 1], [1, 0], [0, 1]]
    assert column(second["leaves"], "counts") == [[1, 0], [0, 2], [1, 0]]
    assert [leaf["distribution"][0] for leaf in first["leaves"]] == ["1/2", "1", "0"]
    assert (first["reached"], second["reached"]) == ([3, 1, 2, 1], [2, 2, 3, 1])
    assert result["queries"] == [
        {"leaves": [1, 2], "verdicts": [None, 1], "mean": ["1/4", "3/4"], "answer": 1}
    ]


@pytest.mark.parametrize(
    ("ties", "of_ten"), [("right", 0.019728), ("wrong", 0.078127), ("coin", 0.048927)]
)
def test_majority(ties, of_ten):
    eleven, ten = solved("majority", ties=ties)["votes"]
    assert list(eleven["terms"]) == ["6", "7", "8", "9", "10", "11"]
    assert eleven["error"] == "35995/1048576"
    assert [Fraction(ten["error"])] == near(of_ten)


def test_soft_vote():
    result = solved("soft-vote")
    soft, equal, hard = (result[key]["cases"][0] for key in ("soft", "soft_equal", "hard"))
    assert (soft["totals"], soft["answer"]) == (["29/50", "21/50"], 0)
    assert equal["totals"] == ["7/10", "3/10"]
    assert hard["answer"] == 1


def test_bootstrap():
    result = solved("bootstrap")
    assert [Fraction(size["left_out"]) for size in result["sizes"]] == near(0.339917, 0.348678)
    left_out = column(result["samples"], "out_of_bag")
    assert left_out == [[3, 7, 10], [6, 9], [3, 7, 8, 10], [5, 6], [4, 5, 6]]
