"""An AdaBoost run as plain results, and how each follows from those before it."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ensembla.rules import adaboost
from ensembla.rules.numbers import Array
from ensembla.rules.vote import ABSTAIN
from ensembla.worked.marking.steps import Get, Step, name, number, position
from ensembla.worked.methods.adaboost.solver import Choice, Run, Verdict, best_members, forced_name
from ensembla.worked.problem.rule_text import Rule

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def results(run: Run) -> dict[str, Any]:
    data, pool = run.data, run.pool

    def choice(made: Choice) -> dict[str, Any]:
        return {
            "errors": dict(zip(pool.names, made.errors, strict=True)),
            "tied": pool.named(made.best),
            "chosen": pool.names[made.member],
            "error": made.error,
        }

    def answer(verdict: Verdict) -> dict[str, Any]:
        return {"score": verdict.score, "answer": data.value(verdict.code)}

    return {
        "separable": None if run.separation is None else isinstance(run.separation, Rule),
        "classifiers": [
            {
                "name": pool.names[member],
                "rule": rule and rule.text(data.features),
                "outputs": [data.value(code) for code in pool.outputs[member]],
            }
            for member, rule in enumerate(pool.rules)
        ],
        "rounds": [
            {
                "weights": done.weights,
                **choice(done.choice),
                "alpha": done.choice.alpha,
                "unnormalised": [float(weight) for weight in done.unnormalised],
                "z": float(done.z),
                "next_weights": done.next_weights,
                "scores": [verdict.score for verdict in done.verdicts],
                "training_error": done.training_error,
                "bound": float(done.bound),
            }
            for done in run.rounds
        ],
        "rejected": run.rejected and choice(run.rejected),
        "stop_reason": run.stop_reason.value,
        "queries": [answer(verdict) for verdict in run.query_verdicts()],
    }


def steps(run: Run, answers: Mapping[str, Any]) -> Iterator[Step]:
    # A mistake can rightly lead to more rounds than the solution has.
    written = answers.get("rounds")
    count = max(len(run.rounds), len(written) if isinstance(written, list) else 0)
    count = min(count, run.problem.rounds)
    for index in range(count):
        yield from _Round(run, index).steps()
    if not run.rounds:
        for member in run.pool.names:
            yield number(("rejected", "errors", member), f"error of {member}")
    for query, codes in enumerate(run.pool.query_outputs.T if count else ()):
        key, label = ("queries", query), f"q{query + 1}"
        yield number((*key, "score"), f"score of {label}", partial(_final_score, run, count, codes))
        yield name((*key, "answer"), f"class of {label}", partial(_final_class, run, query))


class _Round:
    """Each method takes `get` last and works one value out from the student's earlier ones."""

    def __init__(self, run: Run, index: int) -> None:
        self.run, self.index = run, index
        self.key = ("rounds", index)
        self.mistakes = run.pool.mistakes(run.data)
        self.rows = range(len(run.data.y))

    def steps(self) -> Iterator[Step]:
        key, names = self.key, self.run.data.names
        t, during = str(self.index + 1).translate(_SUBSCRIPTS), f"in round {self.index + 1}"
        for member, called in enumerate(self.run.pool.names):
            label = f"error of {called} {during}"
            yield number((*key, "errors", called), label, partial(self.member_error, member))
        yield name((*key, "chosen"), f"choice {during}", self.chosen)
        yield number((*key, "error"), f"ε{t}", self.listed_error, self.summed_error)
        yield number((*key, "alpha"), f"α{t}", lambda get: adaboost.alpha(get(*key, "error")))
        for row in self.rows:
            label = f"unnormalised w of point {names[row]} {during}"
            yield number((*key, "unnormalised", row), label, partial(self.unnormalised, row))
        yield number((*key, "z"), f"Z{t}", self.summed_z, self.z_from_error)
        for row in self.rows:
            routes = partial(self.divided_by_z, row), partial(self.rescaled, row)
            label = f"new weight of point {names[row]} {during}"
            yield number((*key, "next_weights", row), label, *routes)
        yield number((*key, "training_error"), f"training error {during}", self.training_error)
        yield number((*key, "bound"), f"bound {during}", self.bound)

    def weight(self, row: int, get: Get) -> float:
        if self.index == 0:
            return float(self.run.first_weights[row])
        if _has_stopped(self.run, self.index, get):
            raise LookupError("no further round")
        return get("rounds", self.index - 1, "next_weights", row)

    def wrong(self, get: Get) -> Array:
        return self.mistakes[_member(self.run, self.index, get)]

    def member_error(self, member: int, get: Get) -> float:
        return math.fsum(self.weight(row, get) for row in self.rows if self.mistakes[member, row])

    def chosen(self, get: Get) -> str:
        problem, names = self.run.problem, self.run.pool.names
        best = best_members(problem, np.array([get(*self.key, "errors", each) for each in names]))
        return forced_name(problem, self.index) or names[best[0 if problem.ties == "first" else -1]]

    def listed_error(self, get: Get) -> float:
        return get(*self.key, "errors", self.run.pool.names[_member(self.run, self.index, get)])

    def summed_error(self, get: Get) -> float:
        return self.member_error(_member(self.run, self.index, get), get)

    def unnormalised(self, row: int, get: Get) -> float:
        sign = 1 if self.wrong(get)[row] else -1
        return self.weight(row, get) * math.exp(sign * get(*self.key, "alpha"))

    def summed_z(self, get: Get) -> float:
        return math.fsum(get(*self.key, "unnormalised", row) for row in self.rows)

    def z_from_error(self, get: Get) -> float:
        return adaboost.normaliser(get(*self.key, "error"))

    def divided_by_z(self, row: int, get: Get) -> float:
        return get(*self.key, "unnormalised", row) / get(*self.key, "z")

    def rescaled(self, row: int, get: Get) -> float:
        factors = adaboost.update_factors(get(*self.key, "error"))
        return self.weight(row, get) * factors[int(self.wrong(get)[row])]

    def training_error(self, get: Get) -> float:
        scores = _scores(self.run, self.index + 1, self.run.pool.outputs, get)
        missed = np.array([_code(score) for score in scores]) != np.array(self.run.data.y)
        return float(adaboost.weighted_error(self.run.first_weights.astype(float), missed))

    def bound(self, get: Get) -> float:
        return math.prod(get("rounds", index, "z") for index in range(self.index + 1))


def _member(run: Run, index: int, get: Get) -> int:
    return position(get("rounds", index, "chosen"), run.pool.names)


def _has_stopped(run: Run, rounds: int, get: Get) -> bool:
    stops = run.problem.stop == "zero_training_error"
    # The student's own error decides, unless the solution goes on: then so may they.
    return stops and rounds >= len(run.rounds) and get("rounds", rounds - 1, "training_error") == 0


def _scores(run: Run, rounds: int, codes: Array, get: Get) -> Any:
    return sum(
        get("rounds", index, "alpha") * (2 * codes[_member(run, index, get)] - 1)
        for index in range(rounds)
    )


def _code(score: float) -> int:
    return ABSTAIN if abs(score) < 1e-12 else int(score > 0)


def _final_score(run: Run, count: int, codes: Array, get: Get) -> float:
    stops = run.problem.stop == "zero_training_error"
    done = (t + 1 for t in range(count) if stops and get("rounds", t, "training_error") == 0)
    return float(_scores(run, next(done, count), codes, get))


def _final_class(run: Run, query: int, get: Get) -> Any:
    return run.data.value(_code(get("queries", query, "score")))
