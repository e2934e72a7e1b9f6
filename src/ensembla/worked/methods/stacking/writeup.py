"""Stacking as a document."""

from collections.abc import Iterator
from dataclasses import replace

from ensembla.worked.document.model import Block, Heading, commas, formula, paragraph, strong, table
from ensembla.worked.methods.shared import points_section
from ensembla.worked.methods.stacking.solver import Stack
from ensembla.worked.models.draws import out_of_bag


def write_up(stack: Stack) -> Iterator[Block]:
    yield from points_section(stack.data)
    yield Heading("The members")
    for name, learner in zip(stack.names, stack.learners, strict=True):
        yield paragraph("{}: {}.", strong(name), learner.explanation(stack.data))
    yield from _folds(stack)
    yield from _final(stack)
    if stack.data.queries:
        yield from _queries(stack)


def _folds(stack: Stack) -> Iterator[Block]:
    data = stack.data
    yield Heading("The folds")
    yield paragraph(
        "A member looks better on the points it was fitted on than it will on new ones. So each "
        "fold is held out in turn, and predicted by members fitted on the rest."
    )
    splits = [
        [number, commas(data.named(fold)), commas(data.named(out_of_bag(len(data.y), fold)))]
        for number, fold in enumerate(stack.folds, 1)
    ]
    yield table(["fold", "held out", "fitted on"], splits, given=3)
    fitted = [
        [number, name, model.description]
        for number, models in enumerate(stack.fold_models, 1)
        for name, model in zip(stack.names, models, strict=True)
    ]
    yield table(["fold", "member", "fitted model"], fitted, given=2)
    yield Heading("The out-of-fold table")
    fold_of = {row: number for number, fold in enumerate(stack.folds, 1) for row in fold}
    rows = [
        [data.names[row], fold_of[row], data.show(data.y[row]), *map(data.show, outputs)]
        for row, outputs in enumerate(stack.out_of_fold)
    ]
    yield table(["point", "fold", "class" if data.classes else "target", *stack.names], rows, 3)


def _final(stack: Stack) -> Iterator[Block]:
    data = stack.data
    yield Heading("The final model")
    coding = ""
    if list(data.classes) not in ([], [-1, 1]):
        coding = f" As an input, {data.show(1)} counts as +1 and {data.show(0)} as −1."
    yield paragraph(
        "It learns from the members' columns of that table: {}.{}",
        stack.final_learner.explanation(replace(data, features=stack.names)),
        coding,
    )
    yield formula("final model: [[{}]]", stack.final.description)
    if stack.final.coefficients:
        terms = zip([*stack.names, "intercept"], stack.final.coefficients, strict=True)
        yield table(["input", "coefficient"], terms)


def _queries(stack: Stack) -> Iterator[Block]:
    data = stack.data
    yield Heading("The answer")
    yield paragraph("The members are fitted once more, on all points, and feed the final model.")
    refitted = zip(stack.names, (member.description for member in stack.members), strict=True)
    yield table(["member", "fitted model"], refitted)
    rows = [
        [data.query_name(query), *map(data.show, outputs), strong(data.show(answer))]
        for query, (outputs, answer) in enumerate(
            zip(stack.query_outputs, stack.answers, strict=True)
        )
    ]
    yield table(["query", *stack.names, "answer"], rows)
