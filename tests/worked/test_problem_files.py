import copy
import random
import re
import tomllib
from fractions import Fraction

import pytest

from ensembla import check, solve
from ensembla.worked.checking import blank_answers
from ensembla.worked.exercises import exercise
from ensembla.worked.formats import Format
from ensembla.worked.methods import METHODS
from ensembla.worked.problem.reading import ProblemError
from ensembla.worked.problem.rule_text import parse_rule
from tests.reference.problems import EXAMPLE_FILES, EXAMPLES, large_problem

FEATURES = ["x1", "x2"]
ODD_VALUES = [
    *[0, 1, -1, 2, 3, 0.5, 1e-30, 1e300, 10**19, 10**40, float("nan"), float("inf"), True],
    *["", " ", "a", "1/0", "1/3", "x1 > 0", "x9 < 1", "all stumps", "tree", "line", "3-nn", "\n"],
    *[[], [[]], [1], [0, 0], [[1, 2], [3]], ["a", 1], {}, {"a": {}}, {"wrong": [1]}, {"a": [1]}],
]
OTHER_KEYS = """points labels targets names features queries weights positive classes tie_class
    forced classifiers probabilities rows seed samples member draws max_features final folds
    target split yes no""".split()  # noqa: SIM905


@pytest.mark.parametrize(
    ("text", "normal"),
    [
        ("2*x1 - x2 > 1", "2·x1 − x2 > 1"),
        ("x2 ≥ 0.1x1 + 1/3", "−0.1·x1 + x2 ≥ 1/3"),
        ("−(x₁ − 2(x2 + 1))/4 <= 1e-1", "−0.25·x1 + 0.5·x2 ≤ −0.4"),
    ],
)
def test_rule_text(text, normal):
    assert parse_rule(text, FEATURES).text(FEATURES) == normal


@pytest.mark.parametrize(
    "text",
    ["x1", "x1 = 1", "0 < x1 < 1", "x1*x2 > 0", "1/x1 > 0", "x1/0 > 1", "x1 > 1,5", "x1 > 1 000",
     "x1² > 1", "x12 > 0", "abs(x1) > 1", "(x1 > 0", "x1 > 1e999", "(" * 199, "x1 + " * 99],
)  # fmt: skip
def test_faulty_rule_text(text):
    with pytest.raises(ProblemError, match=r"rule: expected .* in the rule"):
        parse_rule(text, FEATURES)


def test_random_rules_mean_what_arithmetic_says():
    rng = random.Random(0)
    point = [Fraction(3, 7), Fraction(-5, 2)]

    def expression(depth):
        if not depth:
            return rng.choice([*zip(FEATURES, point, strict=True), ("0.1", Fraction(1, 10))])
        (a, x), (b, y), k = (
            expression(depth - 1),
            expression(rng.randrange(depth)),
            rng.randint(1, 9),
        )
        sums = [(f"{a} + {b}", x + y), (f"{a} - ({b})", x - y)]
        return rng.choice([*sums, (f"{k}({a})", k * x), (f"-({a})/{k}", -x / k)])

    for _ in range(300):
        (left, x), (right, y) = expression(3), expression(2)
        rule = parse_rule(f"{left} <= {right}", FEATURES)
        assert rule.holds(point) == (x <= y) != rule.negated().holds(point)


def test_fuzzed_rule_text_is_parsed_or_refused():
    rng, parsed = random.Random(1), 0
    tokens = [*[*FEATURES, "+", "-", "2", "1.5"] * 4, *"*/()<>=.e_² 0", "<=", "9" * 25, "1e400"]
    for _ in range(4000):
        sides = ("".join(rng.choices(tokens, k=rng.randint(1, 4))) for _ in range(2))
        try:
            rule = parse_rule(">".join(sides), FEATURES)
        except ProblemError:
            continue
        parsed += 1
        if any(rule.coefficients):
            assert parse_rule(rule.text(FEATURES), FEATURES) == rule
    assert parsed > 100


def mutated(rng, document):
    document = copy.deepcopy(document)
    for _ in range(rng.choice([1, 1, 2])):
        place = document
        while place:
            key = rng.choice(list(place) if isinstance(place, dict) else range(len(place)))
            if isinstance(place[key], dict | list) and place[key] and rng.random() < 0.6:
                place = place[key]
                continue
            if (action := rng.random()) < 0.25:
                del place[key]
            else:
                is_new = action < 0.45 and isinstance(place, dict)
                place[rng.choice(OTHER_KEYS) if is_new else key] = copy.deepcopy(
                    rng.choice(ODD_VALUES)
                )
            break
    return document


def outcome(function, *arguments, format):
    try:
        return bool(function(*arguments).render(format))
    except ProblemError as error:
        return "\n" in str(error) and pytest.fail(f"not one line: {error}")


@pytest.mark.parametrize("path", EXAMPLE_FILES, ids=lambda path: path.stem)
def test_fuzzed_problems_and_answers_are_worked_or_refused(path):
    rng, text = random.Random(path.name), path.read_text()
    problem, sheet = tomllib.loads(text), tomllib.loads(blank_answers(path))
    worked = []
    for _ in range(100):
        format, cut = rng.choice(list(Format)), rng.randrange(len(text))
        damaged = text[:cut] + rng.choice('[]{}"=,.-0\n#é') + text[cut + rng.randrange(3) :]
        worked.append(outcome(solve, mutated(rng, problem), format=format))
        worked.append(outcome(solve, damaged, format=format))
    worked += [outcome(check, path, mutated(rng, sheet), format="text") for _ in range(20)]
    assert 0 < sum(worked) < len(worked)


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("adaboost", {"method": "adabost"}, "method: unknown method 'adabost'; did you mean adab"),
        ("adaboost", {"round": 3}, "round: unknown key; did you mean rounds?"),
        ("adaboost", {"version": 2}, "version: expected 1"),
        ("adaboost", {"labels": [1, -1]}, "labels: expected 4 value(s), one per point; got 2"),
        ("adaboost", {"points": [[1, "x"]]}, "points[1][2]: expected a number"),
        ("adaboost", {"ties": "coin"}, "ties: expected 'first' or 'last'; got 'coin'"),
        ("adaboost", {"weights": [1, 1, 0, 1]}, "weights[3]: expected a number above 0"),
        ("adaboost", {"classifiers": {"h": "x3 > 0"}}, "classifiers.h: expected a number or a"),
        ("adaboost", {"classifiers": {"h": {"wrong": [0]}}}, "h.wrong: expected a point's name"),
        ("adaboost", {"classifiers": {"h": [1, 1, 1, 1]}}, "h.queries: expected 1 value(s)"),
        ("adaboost", {"rounds": 10**6}, "rounds: expected at most 50"),
        ("adaboost", {"points": [[0, 0]] * 101}, "points: expected at most 100 items"),
        ("adaboost", {"classifiers": dict.fromkeys(range(401), "x1 > 0")}, "at most 400 items"),
        ("soft-vote", {"weights": [-1, 2, 1]}, "weights: expected numbers of 0 or more"),
        ("soft-vote", {"probabilities": {"m": [0.5, 0.6]}}, "m: expected a sum of 1; got 1.1"),
        ("forest", {"trees": {"T": {"split": "x1 < 0", "left": {}}}}, "trees.T.left: unknown key"),
        ("forest", {"max_depth": 1}, "max_depth: expected a tree to grow"),
        ("equal-vote", {"ties": "last_class"}, "ties: expected either this key or tie_class"),
        ("bagging", {"draws": [[0, 1]]}, "draws[1]: expected a point's name, or its number from 1"),
        ("stacking", {"folds": [[1, 2], [2, 3]]}, "hold every point exactly once"),
        ("majority", {"error": 1.5}, "error[1]: expected a number from 0 to 1; got 1.5"),
    ],
)
def test_a_fault_names_the_file_and_the_key(name, keys, message):
    with pytest.raises(ValueError, match=f"{name}.toml: .*{re.escape(message)}"):
        solve(EXAMPLES / f"{name}.toml", **keys)


def test_fractions_that_outgrow_the_limit_name_the_rounds_that_fit():
    problem = large_problem() | {"rounds": 50, "stop": "rounds"}
    with pytest.raises(ValueError, match=r"rounds: expected at most \d+ for this") as refusal:
        solve(problem)
    fitting = int(re.search(r"\d+", str(refusal.value))[0])
    assert solve(problem, rounds=fitting).render("json").count('"chosen"') == fitting


def test_a_syntax_error_shows_the_line_with_what_an_editor_hides():
    with pytest.raises(ValueError, match=re.escape(r"in 'rows =\xa07'")):
        solve('method = "bootstrap"\nrows =\N{NO-BREAK SPACE}7')


def test_spaces_and_quotes_make_no_new_class():
    problem = {"method": "forest", "points": [1, 2, 3, 4], "trees": {"T": {}}}
    assert solve(problem, labels=["é", "e\u0301 ", " b", "b"]).results["classes"] == ["b", "é"]
    assert solve(problem, labels=["1", "+", "−1", -1]).results["classes"] == [-1, 1]


def test_a_point_named_like_a_number_is_found_by_its_name():
    result = solve(method="bagging", names=["2", "1", "-1"], draws=[["1", "-1"], [1]]).results
    assert [sample["out_of_bag"] for sample in result["samples"]] == [["2"], ["1", "-1"]]


def test_a_file_saved_on_windows(tmp_path):
    path, clean = tmp_path / "p.toml", EXAMPLES / "adaboost.toml"
    path.write_text(clean.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert solve(path).results == solve(clean).results
    path.write_text(clean.read_text(), encoding="utf-16")
    with pytest.raises(ValueError, match="UTF-8"):
        solve(path)


@pytest.mark.parametrize(
    "value",
    ["[" * 5000, "9" * 5001, "1e" + "9" * 30, "#" * 600_000, "1\n" + "a.'b'." * 80_000 + "c = 1"],
    ids=len,
)
def test_extreme_files_are_refused(value):
    with pytest.raises(ProblemError):
        solve(f'method = "bootstrap"\nrows = {value}')


@pytest.mark.parametrize("kind", METHODS)
def test_exercises_are_fresh_repeatable_and_small(kind):
    texts = [exercise(kind, seed) for seed in range(4)]
    assert texts[0] == exercise(kind, 0)
    assert len({text.partition("\n")[2] for text in texts}) > 2
    assert all(len(solve(text).render().splitlines()) < 250 for text in texts)
