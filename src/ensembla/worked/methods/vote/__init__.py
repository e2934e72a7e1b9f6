"""Hard and soft votes."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ensembla.rules.numbers import tied_for_most
from ensembla.worked.marking.steps import Get, Step, name, number, position
from ensembla.worked.methods import Working
from ensembla.worked.methods.vote.solver import Count, Election, VoteProblem, hold
from ensembla.worked.methods.vote.writeup import write_up
from ensembla.worked.problem.reading import validated


def work(given: Mapping[str, Any]) -> Working:
    vote = hold(validated(VoteProblem, given))
    return Working("A vote", _results(vote), lambda: write_up(vote), lambda _: _steps(vote))


def _results(vote: Election) -> dict[str, Any]:
    results: dict[str, Any] = {"classes": list(vote.data.classes), "members": vote.pool.names}
    for count in vote.counts:
        cases = zip(vote.cases, count.tallies, strict=True)
        results[count.key] = {
            "cases": [{"name": case, **tally.results(vote.data)} for case, tally in cases],
            "mistakes": len(count.wrong(vote.data)) if vote.data.y else None,
        }
    results["subsets"] = [
        {"members": vote.pool.named(subset.members), "failures": subset.failures}
        for subset in vote.subsets
    ]
    return results


def _steps(vote: Election) -> Iterator[Step]:
    for count in vote.counts:
        during = f"in the {count.title.lower()}"
        for index, case in enumerate(vote.cases):
            key = (count.key, "cases", index)
            where = during if vote.is_lone else f"for point {case} {during}"
            for code, called in enumerate(vote.data.class_names):
                yield number((*key, "totals", code), f"total of class {called} {where}")
            winner = partial(_winner, vote, count, index)
            yield name((*key, "answer"), f"answer {where}", winner)
        if vote.data.y:
            yield number(
                (count.key, "mistakes"), f"mistakes {during}", partial(_mistakes, vote, count)
            )


def _winner(vote: Election, count: Count, case: int, get: Get) -> Any:
    codes = range(len(vote.data.classes))
    totals = np.array([get(count.key, "cases", case, "totals", code) for code in codes])
    leaders, settled = np.flatnonzero(tied_for_most(totals)).tolist(), count.tallies[case].answer
    return vote.data.value(settled if settled in leaders else leaders[0])


def _mistakes(vote: Election, count: Count, get: Get) -> int:
    answers = [get(count.key, "cases", row, "answer") for row in range(len(vote.data.y))]
    codes = [position(answer, [*vote.data.classes, None]) for answer in answers]
    return sum(code != y for code, y in zip(codes, vote.data.y, strict=True))
