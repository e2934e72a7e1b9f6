"""Bagging: the draws, the member fitted on each, and the out-of-bag error."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from ensembla.worked.marking.steps import Get, Step, number, spelling
from ensembla.worked.methods import Working
from ensembla.worked.methods.bagging.solver import Bag, BaggingProblem, fill, mean_loss
from ensembla.worked.methods.bagging.writeup import write_up
from ensembla.worked.methods.shared import as_output, output_step
from ensembla.worked.models.tally import combine
from ensembla.worked.problem.reading import validated


def work(given: Mapping[str, Any]) -> Working:
    bag = fill(validated(BaggingProblem, given))
    return Working("Bagging", _results(bag), lambda: write_up(bag), lambda _: _steps(bag))


def _results(bag: Bag) -> dict[str, Any]:
    data = bag.data
    samples: list[dict[str, Any]] = [
        {"draws": data.named(drawn), "out_of_bag": data.named(left_out)}
        for drawn, left_out in zip(bag.draws, bag.left_out, strict=True)
    ]
    if not bag.members:
        return {"samples": samples}
    size = len(data.names)
    for sample, member, outputs in zip(samples, bag.members, bag.outputs, strict=True):
        values = [data.value(output) for output in outputs]
        sample |= {"member": member.description, "outputs": values[:size], "queries": values[size:]}
    votes = [tally.results(data) for tally in bag.votes]
    return {
        "samples": samples,
        "points": votes[:size],
        "queries": votes[size:],
        "out_of_bag": [tally.results(data) for tally in bag.out_of_bag_votes],
        "out_of_bag_error": bag.out_of_bag_error,
    }


def _steps(bag: Bag) -> Iterator[Step]:
    data = bag.data
    queries = [f"q{index + 1}" for index in range(len(data.queries))]
    for index in range(len(bag.draws)):
        key, member = ("samples", index), f"member {index + 1}"
        yield Step((*key, "out_of_bag"), f"points left out of sample {index + 1}", kind="set")
        for part, names in (("outputs", data.names), ("queries", queries)) if bag.members else ():
            for at, case in enumerate(names):
                yield output_step(data, (*key, part, at), f"output of {member} on {case}")
    if not bag.members:
        return
    for row in bag.covered:
        label = f"out-of-bag answer for point {data.names[row]}"
        route = partial(_out_of_bag_answer, bag, row)
        yield output_step(data, ("out_of_bag", row, "answer"), label, route)
    if bag.covered:
        yield number(("out_of_bag_error",), "out-of-bag error", partial(_error, bag))
    for at, case in enumerate(queries):
        route = partial(_query_answer, bag, at)
        yield output_step(data, ("queries", at, "answer"), f"answer for {case}", route)


def _combined(bag: Bag, answers: list[Any]) -> Any:
    return bag.data.value(combine(bag.data, [as_output(bag.data, a) for a in answers]).answer)


def _out_of_bag_answer(bag: Bag, row: int, get: Get) -> Any:
    point = spelling(bag.data.names[row])
    judges = [s for s in range(len(bag.draws)) if point in get("samples", s, "out_of_bag")]
    return _combined(bag, [get("samples", sample, "outputs", row) for sample in judges])


def _query_answer(bag: Bag, query: int, get: Get) -> Any:
    return _combined(bag, [get("samples", s, "queries", query) for s in range(len(bag.draws))])


def _error(bag: Bag, get: Get) -> Any:
    answers = {row: get("out_of_bag", row, "answer") for row in bag.covered}
    kept = {row: as_output(bag.data, a) for row, a in answers.items() if a != spelling(None)}
    return mean_loss(bag.data, kept)
