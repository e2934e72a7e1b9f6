import tomllib
from decimal import Decimal
from fractions import Fraction

import pytest

from ensembla import check, solve
from ensembla.worked.checking import blank_answers
from ensembla.worked.marking.marker import mark_steps
from ensembla.worked.marking.steps import spelling
from ensembla.worked.methods import work
from ensembla.worked.problem.reading import key_text, read
from tests.reference.hand_adaboost import by_hand
from tests.reference.problems import EXAMPLE_FILES, EXAMPLES, FOUR_POINTS

PROBLEM = EXAMPLES / "adaboost.toml"
POOL = {member["name"]: member["outputs"] for member in solve(PROBLEM).results["classifiers"]}
HAND_STEPS = [
    (t, *step)
    for t in range(3)
    for step in [
        *[("chosen",), ("error",), ("alpha",), ("z",)],
        *((key, row) for key in ("unnormalised", "next_weights") for row in range(4)),
    ]
]


def keys_marked(marks, verdict):
    return [step["key"] for step in marks.results["steps"] if step["verdict"] == verdict]


def student(digits, slip=None):
    """Answers that carry their own rounding forward, and perhaps one slip."""

    def write(key, value):
        if key[1] == "chosen":
            return "h8" if key == slip else value
        return round(value * (1.15 if key == slip else 1), digits)

    def as_written(value):
        if isinstance(value, list):
            return [as_written(item) for item in value]
        return value if isinstance(value, str) else Decimal(f"{value:.{digits}f}")

    rounds = by_hand(POOL, FOUR_POINTS["labels"], 8, write)
    return {"rounds": [{key: as_written(item) for key, item in done.items()} for done in rounds]}


def gaps(sheet, key=()):
    if sheet == "":
        yield key
    else:
        for part, item in sheet.items() if isinstance(sheet, dict) else enumerate(sheet):
            yield from gaps(item, (*key, part))


def at(tree, key):
    return at(tree[key[0]], key[1:]) if key else tree


def filled_in(problem):
    """The blank file with the exact answer in every gap."""
    sheet, results = tomllib.loads(blank_answers(problem)), solve(problem).results
    keys = list(gaps(sheet))
    for key in keys:
        value = at(results, key)
        at(sheet, key[:-1])[key[-1]] = "undecided" if value is None else value
    return sheet, keys


def test_the_published_solution_has_one_mistake():
    marks = check(PROBLEM, EXAMPLES / "answers" / "adaboost.toml")
    assert marks.results["mistakes"] == ["Z₃"]
    assert keys_marked(marks, "follows") == [f"rounds[3].next_weights[{n}]" for n in (1, 2, 3, 4)]
    assert "rounds[2].alpha" in keys_marked(marks, "rounding")
    assert "follows from Z₃" in marks.render()


@pytest.mark.parametrize("digits", [2, 3, 4, 6])
def test_rounding_alone_is_never_a_mistake(digits):
    counts = check(PROBLEM, student(digits)).results["counts"]
    assert counts["wrong"] == counts["follows"] == 0


@pytest.mark.parametrize("slip", HAND_STEPS, ids=key_text)
def test_a_slip_that_is_carried_on_is_the_only_mistake(slip):
    marks = check(PROBLEM, student(4, slip))
    assert keys_marked(marks, "wrong") == [key_text(("rounds", *slip))]
    blamed = {cause for step in marks.results["steps"] for cause in step["follows_from"]}
    assert blamed <= set(marks.results["mistakes"])


@pytest.mark.parametrize("problem", EXAMPLE_FILES, ids=lambda path: path.stem)
def test_a_mistake_planted_at_any_step_is_found_there(problem):
    sheet, keys = filled_in(problem)
    assert check(problem, sheet).results["counts"]["right"] == len(keys)
    for key in keys:
        place, right = at(sheet, key[:-1]), at(sheet, key)
        place[key[-1]] = right + Fraction(1, 7) if isinstance(right, float | Fraction) else "99"
        assert keys_marked(check(problem, sheet), "wrong") == [key_text(key)]
        place[key[-1]] = right


@pytest.mark.parametrize("problem", EXAMPLE_FILES, ids=lambda path: path.stem)
def test_each_step_follows_from_the_exact_earlier_ones(problem):
    working = work(read(problem))
    for mark in mark_steps(list(working.steps({})), working.results, {}):
        if mark.step.kind == "number":
            assert mark.recomputed == pytest.approx(mark.exact), mark.step.label
        elif mark.step.kind == "name":
            assert mark.recomputed == spelling(mark.exact), mark.step.label


def test_a_miscounted_leaf_is_followed_to_the_forests_answer():
    answers = """
        [[trees]]
        leaves = [{ counts = [2, 1], distribution = [0.667, 0.333] }]
        [[queries]]
        verdicts = [-1, "+1"]
        mean = ["1/3", 0.667]
    """
    marks = check(EXAMPLES / "forest.toml", answers)
    assert marks.results["mistakes"] == ["count of −1 in leaf 1 of T1"]
    assert marks.results["counts"]["follows"] == 5


@pytest.mark.parametrize(
    ("written", "verdict"),
    [(0.25, "right"), ("1/4", "right"), (0.26, "wrong"), (0.3, "wrong"), (0, "wrong")],
)
def test_precision_does_not_excuse_a_wrong_number(written, verdict):
    marks = check(PROBLEM, {"rounds": [{"error": written, "alpha": 0.5493}]})
    assert "rounds[1].error" in keys_marked(marks, verdict)
    assert "rounds[1].alpha" in keys_marked(marks, "right")


@pytest.mark.filterwarnings("error")
def test_an_infinite_answer_is_just_wrong():
    marks = check(EXAMPLES / "soft-vote.toml", {"soft": {"cases": [{"totals": ["inf", 0.42]}]}})
    assert keys_marked(marks, "wrong") == ["soft.cases[1].totals[1]"]


def test_a_round_after_the_end_is_wrong():
    marks = check(PROBLEM, {"rounds": [{}, {}, {}, {"chosen": "h8"}]})
    assert marks.results["mistakes"] == ["choice in round 4"]
    assert "no such step" in marks.render()


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"rounds": [{"alfa": 1}]}, r"rounds\[1\].alfa: unknown key; did you mean alpha"),
        ({"rounds": [{"z": "a lot"}]}, r"rounds\[1\].z: expected a number"),
        ({"rounds": [{"next_weights": [1] * 5}]}, "next_weights: expected a list of at most 4"),
        ({"rounds": [3]}, r"rounds\[1\]: expected a table"),
        ({"rounds": [{"z": ""}]}, "at least one answer"),
    ],
)
def test_a_faulty_answers_file(answers, message):
    with pytest.raises(ValueError, match=message):
        check(PROBLEM, answers)
