"""The error of a majority of independent voters."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import Annotated, Any

from ensembla.rules import theory
from ensembla.rules.numbers import Number
from ensembla.runtime.text import counted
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
from ensembla.worked.document.numbers import short
from ensembla.worked.marking.steps import Get, Step, number
from ensembla.worked.methods import Working
from ensembla.worked.pictures.axes import Axis
from ensembla.worked.pictures.curves import Curve, chart
from ensembla.worked.problem import limits
from ensembla.worked.problem.fields import OneOrMore, Probability, Problem, up_to, whole
from ensembla.worked.problem.reading import Key, fault, validated

_TIES: dict[theory.Ties, str] = {
    "right": "counts as right",
    "wrong": "counts as wrong",
    "coin": "is settled by a coin",
}
# With more voters, a term is too long to write out as a product.
_MOST_WRITTEN_TERMS = 40


class MajorityProblem(Problem):
    voters: Annotated[list[Annotated[int, whole(1, limits.VOTERS)]], up_to(4), OneOrMore] = []
    error: Annotated[list[Probability], up_to(limits.MEMBERS), OneOrMore]
    ties: theory.Ties = "coin"
    target: Probability | None = None


@dataclass(frozen=True)
class _Panel:
    """n voters, with one error for all or one each."""

    n: int
    errors: list[Fraction]
    ties: theory.Ties

    @cached_property
    def terms(self) -> dict[int, Fraction]:
        """The chance of exactly k wrong voters, from a tie or the smallest wrong majority up."""
        chances = theory.wrong_voter_distribution(self.n, self._error)
        return {k: chances[k] for k in range((self.n + 1) // 2, self.n + 1)}

    def failure(self, ties: theory.Ties | None = None) -> Number:
        return theory.majority_error(self.n, self._error, ties or self.ties)

    @property
    def _error(self) -> Fraction | list[Fraction]:
        return self.errors if len(self.errors) > 1 else self.errors[0]


def work(given: Mapping[str, Any]) -> Working:
    problem = validated(MajorityProblem, given)
    errors = problem.error
    if len(errors) > 1 and problem.voters not in ([], [len(errors)]):
        raise fault("voters", f"expected {len(errors)}, the number of errors listed")
    if len(errors) == 1 and not problem.voters:
        raise fault("voters", "this key is required, unless error lists one for each voter")
    panels = [_Panel(n, errors, problem.ties) for n in problem.voters or [len(errors)]]
    needed = _voters_needed(problem)
    votes = [
        {
            "voters": p.n,
            "terms": {str(k): term for k, term in p.terms.items()},
            "error": p.failure(),
        }
        for p in panels
    ]
    return Working(
        "The error of a majority vote",
        {"votes": votes, "voters_needed": needed},
        lambda: _write_up(problem, panels, needed),
        lambda _: _steps(panels, needed),
    )


def _voters_needed(problem: MajorityProblem) -> int | None:
    if problem.target is None:
        return None
    if len(problem.error) > 1:
        raise fault("target", "expected one error for all voters, to find how many are needed")
    try:
        return theory.voters_needed(problem.error[0], problem.target)
    except ValueError as error:
        raise fault("target", str(error)) from None


def _write_up(
    problem: MajorityProblem, panels: list[_Panel], needed: int | None
) -> Iterator[Block]:
    equal = len(problem.error) == 1
    yield paragraph(
        "The voters err independently, with chance{} $ε$ = {}. The vote fails when more than half "
        "of the $n$ voters are wrong; a tie {}.",
        "" if equal else "s",
        commas(map(short, problem.error)),
        _TIES[problem.ties],
    )
    if equal:
        yield paragraph("Exactly $k$ are wrong in $C(n, k)$ ways, and so with chance")
        yield formula("$P(k) = C(n, k) ε^{k} (1 − ε)^{n−k}$.")
    else:
        yield paragraph(
            "For the chance $P(k)$ that exactly $k$ are wrong, take every set of $k$ voters, "
            "multiply their $ε$ by the others' $1 − ε$, and add up."
        )
    for panel in panels:
        yield from _sum(panel, equal)
    if problem.target is not None:
        yield Heading("How many voters")
        template = "The fewest voters that bring the error to {} or less: [[{}]]."
        yield paragraph(template, short(problem.target), needed)
    yield from _curves(panels, equal)


def _sum(panel: _Panel, equal: bool) -> Iterator[Block]:
    n, first = panel.n, panel.n // 2 + 1
    written = equal and n <= _MOST_WRITTEN_TERMS
    yield Heading(counted(n, "voter"))
    wrong, right = short(panel.errors[0]), short(1 - panel.errors[0])
    rows = [
        [
            k if k >= first else f"{k} (tie)",
            *[Math(f"{math.comb(n, k)} × ({wrong})^{{{k}}} ({right})^{{{n - k}}}")] * written,
            term,
        ]
        for k, term in panel.terms.items()
    ]
    yield table([Math("k"), *["term"] * written, Math("P(k)")], rows)
    named = [f"P({k})" for k in range(first, n + 1)]
    terms = " + ".join(named if len(named) <= 3 else [named[0], "…", named[-1]])
    if n % 2:
        yield formula("error = {} = [[{}]]", Math(terms), panel.failure())
        return
    sums = {"right": terms, "wrong": f"P({n // 2}) + {terms}", "coin": f"½ P({n // 2}) + {terms}"}
    options = [[words, Math(sums[ties]), panel.failure(ties)] for ties, words in _TIES.items()]
    yield table(["if a tie", "sum", "error"], options)
    yield formula("Here a tie {}: error = [[{}]]", _TIES[panel.ties], panel.failure())


def _curves(panels: list[_Panel], equal: bool) -> Iterator[Block]:
    def failure(n: int, error: Fraction) -> float:
        return float(theory.majority_error(n, error, panels[0].ties))

    grid = [Fraction(step, 60) for step in range(61)]
    error = sum(panels[0].errors) / Fraction(len(panels[0].errors))
    curves = [
        Curve(
            counted(panel.n, "voter"),
            [(float(x), failure(panel.n, x)) for x in grid],
            dots=[(float(error), float(panel.failure()))] * equal,
        )
        for panel in panels
    ]
    curves.append(Curve("one voter", [(0, 0), (1, 1)], dashed=True))
    y = Axis("error of the vote", 0, 1)
    by_error = chart("By the voters' error", Axis("error of one voter", 0, 1), y, curves)
    most = max(25, *(panel.n for panel in panels)) | 1
    places = [(float(n), failure(n, error)) for n in range(1, most + 1, 2)]
    y = Axis(y.name, 0, min(1, 1.1 * max(height for _, height in places)) or 1)
    name = f"{'ε' if equal else 'the mean ε'} = {short(error)}"
    x = Axis("voters (odd)", 0, most + 1, whole_ticks=True)
    by_size = chart("By their number", x, y, [Curve(name, places, dots=places * (most < 50))])
    caption = "With equal voters, a vote helps when their error is below 1/2 and harms above it."
    yield Figure([by_error, by_size], caption)


def _steps(panels: list[_Panel], needed: int | None) -> Iterator[Step]:
    for index, panel in enumerate(panels):
        key, voters = ("votes", index), counted(panel.n, "voter")
        for k in panel.terms:
            yield number((*key, "terms", str(k)), f"P({k}) for {voters}")
        yield number((*key, "error"), f"error of {voters}", partial(_total, panel, key))
    if needed:
        yield number(("voters_needed",), "voters needed")


def _total(panel: _Panel, key: Key, get: Get) -> float:
    losses = {k: theory.TIE_LOSS[panel.ties] if 2 * k == panel.n else 1 for k in panel.terms}
    return sum(get(*key, "terms", str(k)) * loss for k, loss in losses.items())
