"""Stacking: a final model fitted on the members' out-of-fold outputs."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from ensembla.worked.marking.steps import Get, Step
from ensembla.worked.methods import Working
from ensembla.worked.methods.shared import as_output, output_step
from ensembla.worked.methods.stacking.solver import Stack, StackingProblem, pile
from ensembla.worked.methods.stacking.writeup import write_up
from ensembla.worked.problem.reading import validated


def work(given: Mapping[str, Any]) -> Working:
    stack = pile(validated(StackingProblem, given))
    return Working("Stacking", _results(stack), lambda: write_up(stack), lambda _: _steps(stack))


def _results(stack: Stack) -> dict[str, Any]:
    data = stack.data
    return {
        "members": stack.names,
        "folds": [
            {"held_out": data.named(fold), "models": [model.description for model in models]}
            for fold, models in zip(stack.folds, stack.fold_models, strict=True)
        ],
        "out_of_fold": {
            name: [data.value(row[member]) for row in stack.out_of_fold]
            for member, name in enumerate(stack.names)
        },
        "final": stack.final.description,
        "queries": [
            {"inputs": [data.value(output) for output in outputs], "answer": data.value(answer)}
            for outputs, answer in zip(stack.query_outputs, stack.answers, strict=True)
        ],
    }


def _steps(stack: Stack) -> Iterator[Step]:
    data = stack.data
    for name in stack.names:
        for row, point in enumerate(data.names):
            yield output_step(
                data, ("out_of_fold", name, row), f"{name} out of fold on point {point}"
            )
    for query in range(len(data.queries)):
        key, label = ("queries", query), f"q{query + 1}"
        for member, name in enumerate(stack.names):
            yield output_step(data, (*key, "inputs", member), f"output of {name} on {label}")
        route = partial(_answer, stack, query)
        yield output_step(data, (*key, "answer"), f"answer for {label}", route)


def _answer(stack: Stack, query: int, get: Get) -> Any:
    data = stack.data
    table = [
        [as_output(data, get("out_of_fold", name, row)) for name in stack.names]
        for row in range(len(data.names))
    ]
    outputs = [as_output(data, get("queries", query, "inputs", m)) for m in range(len(stack.names))]
    return data.value(stack.fit_final(table).predict(stack.as_inputs(outputs)))
