"""Fresh problems that are small enough to do by hand and have something to show."""

from collections.abc import Callable
from fractions import Fraction
from itertools import product
from typing import Any

import tomlkit

from ensembla.worked.methods import METHODS, work
from ensembla.worked.models.draws import Dice
from ensembla.worked.problem.reading import read, suggestion

_Keys = dict[str, Any]
_LARGEST_DENOMINATOR = 60


def exercise(kind: str, seed: int) -> str:
    """The text of a problem file. A release always gives the same one for a kind and a seed."""
    if kind not in METHODS:
        raise ValueError(f"unknown kind of exercise {kind!r}; {suggestion(kind, METHODS)}")
    invent, is_good = _KINDS[kind]
    dice = Dice(seed)
    while True:
        problem = {"method": kind, **invent(dice)}
        if is_good(work(read(problem)).results):
            return f"# ensembla exercise {kind} --seed {seed}\n{tomlkit.dumps(problem)}"


def _plane(dice: Dice, size: int) -> _Keys:
    *points, query = dice.without_replacement(list(product(range(1, 6), repeat=2)), size + 1)
    labels = dice.without_replacement([1, -1] * (size // 2 + 1), size)
    return {"points": sorted(map(list, points)), "labels": labels, "queries": [list(query)]}


def _draws(dice: Dice, size: int, samples: int) -> list[list[int]]:
    return [[row + 1 for row in dice.with_replacement(size, size)] for _ in range(samples)]


def _adaboost(dice: Dice) -> _Keys:
    keys = _plane(dice, dice.choice([5, 6]))
    rules = []
    for feature, cut in dice.without_replacement(list(product((0, 1), (1.5, 2.5, 3.5, 4.5))), 5):
        pairs = zip(keys["points"], keys["labels"], strict=True)
        agreement = sum(label if point[feature] > cut else -label for point, label in pairs)
        rules.append(f"x{feature + 1} {'>' if agreement >= 0 else '<'} {cut}")
    pool = {f"h{number}": rule for number, rule in enumerate(sorted(rules), 1)}
    return {**keys, "rounds": 3, "classifiers": pool}


def _adaboost_is_good(results: _Keys) -> bool:
    weights = [weight for done in results["rounds"] for weight in done["next_weights"]]
    all_split = all(len(set(member["outputs"])) == 2 for member in results["classifiers"])
    finishes = results["stop_reason"] == "zero_training_error" and not results["separable"]
    return finishes and all_split and _are_small(weights)


def _vote(dice: Dice) -> _Keys:
    tenths = dice.without_replacement([1, 2, 3, 4, 6, 7, 8, 9], 3)
    weights = dice.choice([[1, 1, 3], [1, 2, 2], [2, 3, 5], [1, 3, 6], [3, 3, 4]])
    return {
        "classes": ["A", "B"],
        "weights": [weight / sum(weights) for weight in dice.without_replacement(weights, 3)],
        "probabilities": {f"m{n}": [p / 10, (10 - p) / 10] for n, p in enumerate(tenths, 1)},
    }


def _vote_is_good(results: _Keys) -> bool:
    soft, hard = (results[key]["cases"][0] for key in ("soft", "hard"))
    return soft["answer"] != hard["answer"] and not (soft["tied"] or hard["tied"])


def _bagging(dice: Dice) -> _Keys:
    *points, query = dice.without_replacement(range(1, 10), 7)
    labels = dice.without_replacement([1, -1] * 3, 6)
    keys = {"points": sorted(points), "labels": labels, "queries": [query]}
    return {**keys, "member": "stump", "draws": [sorted(each) for each in _draws(dice, 6, 3)]}


def _bagging_is_good(results: _Keys) -> bool:
    members = {sample["member"] for sample in results["samples"]}
    return len(members) == 3 and 0 < (results["out_of_bag_error"] or 0) <= Fraction(1, 2)


def _forest(dice: Dice) -> _Keys:
    keys = _plane(dice, 6)
    trees = {f"T{n}": {"draws": sorted(drawn)} for n, drawn in enumerate(_draws(dice, 6, 2), 1)}
    return {**keys, "max_depth": 2, "trees": trees}


def _forest_is_good(results: _Keys) -> bool:
    sizes = sorted(len(tree["leaves"]) for tree in results["trees"])
    return sizes in ([2, 3], [3, 3]) and results["queries"][0]["answer"] is not None


def _stacking(dice: Dice) -> _Keys:
    *points, query = dice.without_replacement(range(7), 5)
    keys = {"points": sorted(points), "targets": dice.with_replacement(9, 4), "queries": [query]}
    members = {"linear": "line", "nearest": "1-nn"}
    return {**keys, "folds": [[1, 3], [2, 4]], "final": "line", "members": members}


def _stacking_is_good(results: _Keys) -> bool:
    whole = all(value.denominator == 1 for value in results["out_of_fold"]["linear"])
    uses_both = all(name in results["final"] for name in results["members"])
    return whole and uses_both and _are_small([results["queries"][0]["answer"]])


def _majority(dice: Dice) -> _Keys:
    error = dice.choice(["1/10", "1/5", "1/4", "3/10", "1/3", "2/5"])
    return {"voters": dice.choice([3, 4, 5, 6, 7]), "error": error}


def _bootstrap(dice: Dice) -> _Keys:
    size = dice.choice([4, 5, 6, 7, 8])
    return {"rows": size, "draws": _draws(dice, size, 3)}


def _are_small(fractions: list[Fraction]) -> bool:
    return all(fraction.denominator <= _LARGEST_DENOMINATOR for fraction in fractions)


# How to invent a problem of each kind, and whether its solution makes it worth setting.
_KINDS: dict[str, tuple[Callable[[Dice], _Keys], Callable[[_Keys], bool]]] = {
    "adaboost": (_adaboost, _adaboost_is_good),
    "vote": (_vote, _vote_is_good),
    "bagging": (_bagging, _bagging_is_good),
    "forest": (_forest, _forest_is_good),
    "stacking": (_stacking, _stacking_is_good),
    "majority": (_majority, bool),
    "bootstrap": (_bootstrap, bool),
}
