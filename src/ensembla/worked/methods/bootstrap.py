"""How much of the data a bootstrap sample holds."""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import partial
from typing import Annotated, Any

from ensembla.rules.theory import out_of_bag_probability
from ensembla.worked.document.model import (
    Block,
    Figure,
    Heading,
    Math,
    commas,
    formula,
    paragraph,
    table,
)
from ensembla.worked.marking.steps import Get, Step, number
from ensembla.worked.methods import Working
from ensembla.worked.models.draws import out_of_bag
from ensembla.worked.pictures.axes import Axis
from ensembla.worked.pictures.curves import Curve, chart
from ensembla.worked.problem import limits
from ensembla.worked.problem.fields import OneOrMore, Problem, up_to, whole
from ensembla.worked.problem.reading import Key, fault, validated

_Size = Annotated[int, whole(1, limits.BOOTSTRAP_ROWS)]
_Sample = Annotated[list[_Size], up_to(limits.POINTS)]


class BootstrapProblem(Problem):
    rows: Annotated[list[_Size], up_to(limits.MEMBERS), OneOrMore]
    draws: Annotated[list[_Sample], up_to(limits.MEMBERS)] = []


def work(given: Mapping[str, Any]) -> Working:
    problem = validated(BootstrapProblem, given)
    sizes = []
    for n in problem.rows:
        missed = out_of_bag_probability(n, exact=True)
        sizes.append(
            {"rows": n, "left_out": missed, "drawn": 1 - missed, "distinct": n * (1 - missed)}
        )
    samples = [_sample(problem, index) for index in range(len(problem.draws))]
    results = {"sizes": sizes, "limit": 1 / math.e, "samples": samples}
    return Working("The bootstrap", results, lambda: _write_up(results), lambda _: _steps(problem))


def _sample(problem: BootstrapProblem, index: int) -> dict[str, Any]:
    drawn = problem.draws[index]
    if len(drawn) not in problem.rows:
        expected = f"as many draws as there are rows ({commas(problem.rows)})"
        raise fault(("draws", index), f"expected {expected}; got {len(drawn)}")
    if max(drawn) > len(drawn):
        raise fault(("draws", index), f"expected rows from 1 to {len(drawn)}; got {max(drawn)}")
    left_out = [row + 1 for row in out_of_bag(len(drawn), [row - 1 for row in drawn])]
    return {"draws": drawn, "out_of_bag": left_out, "share": Fraction(len(left_out), len(drawn))}


def _write_up(results: dict[str, Any]) -> Iterator[Block]:
    yield paragraph(
        "A bootstrap sample draws $n$ times, with replacement, from $n$ rows. One draw misses a "
        "given row with chance $1 − 1/n$, and the draws are independent, so"
    )
    yield formula("P(left out) = $(1 − 1/n)^{n}$.")
    sizes = results["sizes"]
    rows = [[s["rows"], 1 - Fraction(1, s["rows"]), s["left_out"]] for s in sizes]
    yield table([Math("n"), "one draw misses", "P(left out)"], rows)
    yield paragraph("On average a sample holds $n$ times P(drawn) different rows.")
    rows = [[s["rows"], s["drawn"], s["distinct"]] for s in sizes]
    yield table([Math("n"), "P(drawn)", "different rows"], rows)
    yield paragraph(
        "As $n$ grows, P(left out) tends to [[$1/e$ = {}]], so a sample holds about [[63.2%]] of "
        "the rows.",
        results["limit"],
    )
    yield _curve([size["rows"] for size in sizes])
    if results["samples"]:
        yield Heading("The samples")
        rows = [
            [len(s["draws"]), commas(s["draws"]), commas(s["out_of_bag"]), s["share"]]
            for s in results["samples"]
        ]
        yield table(["rows", "draws", "out of bag", "share out of bag"], rows, given=2)


def _curve(asked: list[int]) -> Figure:
    def places(sizes: list[int]) -> list[tuple[float, float]]:
        return [(n, float(out_of_bag_probability(n))) for n in sizes]

    most = max(30, *asked)
    sizes = sorted({*range(1, 30), *range(30, most, 1 + most // 50), most})
    curves = [
        Curve("P(left out)", places(sizes), dots=places(asked)),
        Curve("1/e", [(0, 1 / math.e), (most, 1 / math.e)], dashed=True),
    ]
    x, y = Axis("rows", 0, most, whole_ticks=True), Axis("chance", 0, 0.5)
    return Figure([chart("A row left out", x, y, curves)], "The chance nears 1/e quickly.")


def _steps(problem: BootstrapProblem) -> Iterator[Step]:
    for index, n in enumerate(problem.rows):
        key = ("sizes", index)
        yield number((*key, "left_out"), f"P(left out) for n = {n}")
        yield number((*key, "drawn"), f"P(drawn) for n = {n}", partial(_drawn, key))
        yield number((*key, "distinct"), f"different rows for n = {n}", partial(_distinct, key, n))
    for index, drawn in enumerate(problem.draws):
        key, label = ("samples", index), f"out of bag in sample {index + 1}"
        yield Step((*key, "out_of_bag"), f"rows {label}", kind="set")
        yield number((*key, "share"), f"share {label}", partial(_share, key, len(drawn)))


def _drawn(key: Key, get: Get) -> float:
    return 1 - get(*key, "left_out")


def _distinct(key: Key, n: int, get: Get) -> float:
    return n * get(*key, "drawn")


def _share(key: Key, n: int, get: Get) -> float:
    return len(get(*key, "out_of_bag")) / n
