"""Two-class AdaBoost over a fixed pool."""

from collections.abc import Mapping
from typing import Any

from ensembla.worked.methods import Working
from ensembla.worked.methods.adaboost.solver import AdaBoostProblem, boost
from ensembla.worked.methods.adaboost.steps import results, steps
from ensembla.worked.methods.adaboost.writeup import write_up
from ensembla.worked.problem.reading import validated


def work(given: Mapping[str, Any]) -> Working:
    run = boost(validated(AdaBoostProblem, given))
    return Working(
        "AdaBoost, round by round",
        results(run),
        lambda: write_up(run),
        lambda answers: steps(run, answers),
    )
