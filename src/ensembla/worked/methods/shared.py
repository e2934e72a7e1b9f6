"""Parts of a solution that several kinds of problem have in common."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from ensembla.rules.adaboost import chance_limit
from ensembla.worked.document.model import (
    Block,
    Figure,
    Heading,
    mistake,
    paragraph,
    table,
    verb,
)
from ensembla.worked.document.numbers import short
from ensembla.worked.marking.steps import Route, Step, name, number, position
from ensembla.worked.pictures.plane import can_map, point_map
from ensembla.worked.problem.data import Data
from ensembla.worked.problem.pool import Pool
from ensembla.worked.problem.reading import Key


def points_section(data: Data) -> Iterator[Block]:
    if not data.y:
        return
    header = ["point", *data.features, "class" if data.classes else "target"]
    rows = [
        [
            data.names[row],
            *(map(short, data.points[row]) if data.points else [""] * len(data.features)),
            data.show(y) if data.classes else short(y),
        ]
        for row, y in enumerate(data.y)
    ]
    yield Heading("The points")
    yield table(header, rows, given=len(header))
    if can_map(data):
        drawings = [point_map(data, "The points")]
        yield Figure(drawings, "The points by class.", drawings)


def pool_tables(data: Data, pool: Pool) -> Iterator[Block]:
    """Each classifier's outputs with its mistakes marked. Given outputs stay on a worksheet."""
    cases = [*data.names, *(f"q{index + 1}" for index in range(pool.query_outputs.shape[1]))]
    ruled: list[list[Any]] = []
    listed: list[list[Any]] = []
    for member, rule in enumerate(pool.rules):
        codes = [*pool.outputs[member], *pool.query_outputs[member]]
        wrong = [row < len(data.y) and code != data.y[row] for row, code in enumerate(codes)]
        outputs = [mistake(data.show(code), bad) for code, bad in zip(codes, wrong, strict=True)]
        cells = [*outputs, *[sum(wrong)] * bool(data.y)]
        if rule:
            ruled.append([pool.names[member], rule.text(data.features), *cells])
        else:
            listed.append([pool.names[member], *cells])
    ending = [*cases, *["mistakes"] * bool(data.y)]
    marked = ", with its mistakes marked" if data.y else ""
    yield paragraph("Each classifier's output on each point{}.", marked)
    if ruled:
        yield table(["classifier", f"{data.show(1)} where", *ending], ruled, given=2)
    if listed:
        yield table(["classifier", *ending], listed, given=1 + len(cases))


def pool_remarks(data: Data, pool: Pool, errors: Sequence[Fraction]) -> Block:
    """Which members are perfect, useless, or the negation of another."""
    limit = chance_limit(len(data.classes))
    negations = pool.negations() if len(data.classes) == 2 else {}
    groups = {
        "never wrong": pool.named(m for m, error in enumerate(errors) if error == 0),
        "exactly at chance": pool.named(m for m, error in enumerate(errors) if error == limit),
        "worse than chance": pool.named(m for m, error in enumerate(errors) if error > limit),
    }
    remarks = [f"{verb(names, 'is', 'are')} {kind}." for kind, names in groups.items() if names]
    if pairs := [f"{pool.names[a]} and {pool.names[b]}" for b, a in negations.items() if a < b]:
        remarks.append(f"These negate each other, differing on every point: {'; '.join(pairs)}.")
    question = "Which are no better than chance? Is any the negation of another?"
    return paragraph("{}", " ".join(remarks) or "All beat chance.", question=question)


def output_step(data: Data, key: Key, label: str, *routes: Route) -> Step:
    """A step whose answer is a class or, in regression, a number."""
    return (name if data.classes else number)(key, label, *routes)


def as_output(data: Data, answer: Any) -> Any:
    """A student's answer as a model's output: a class code or an exact number."""
    return position(answer, data.classes) if data.classes else Fraction(repr(answer))
