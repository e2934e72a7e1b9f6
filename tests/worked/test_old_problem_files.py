"""Files in version 1 of the format keep their solutions. Add to version-1/, but change nothing."""

import json
from pathlib import Path

import pytest

from ensembla import check, solve
from ensembla.worked.methods import METHODS

FOLDER = Path(__file__).with_name("version-1")


def assert_still_holds(new, old):
    """A later release may add keys."""
    if isinstance(old, dict):
        for key in old:
            assert_still_holds(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_still_holds(*pair)
    else:
        assert new == (pytest.approx(old) if isinstance(old, float) else old)


@pytest.mark.parametrize("method", METHODS)
def test_a_problem_has_the_same_solution(method):
    solutions = json.loads((FOLDER / "solutions.json").read_text(encoding="utf-8"))
    solution = json.loads(solve(FOLDER / f"{method}.toml").render("json"))
    assert_still_holds(solution, solutions[method])


def test_answers_get_the_same_marks():
    marks = check(FOLDER / "majority.toml", FOLDER / "majority-answers.toml").results
    assert marks["mistakes"] == ["P(3) for 3 voters"]
    assert [step["verdict"] for step in marks["steps"][:3]] == ["right", "wrong", "follows"]
