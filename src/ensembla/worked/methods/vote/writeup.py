"""A vote as a document."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from ensembla.rules.adaboost import chance_limit
from ensembla.rules.numbers import Array
from ensembla.rules.vote import vote_totals
from ensembla.runtime.text import counted
from ensembla.worked.document.model import (
    Block,
    Figure,
    Heading,
    commas,
    formula,
    listing,
    mistake,
    paragraph,
    strong,
    table,
)
from ensembla.worked.document.numbers import short
from ensembla.worked.methods.shared import points_section, pool_remarks, pool_tables
from ensembla.worked.methods.vote.solver import Count, Election
from ensembla.worked.models.trees import leader
from ensembla.worked.pictures.plane import MOST_BOUNDARIES, can_map, point_map
from ensembla.worked.pictures.shapes import Drawing
from ensembla.worked.problem.fields import Point

_TIE_RULES = {
    "first_member": "the class of the earliest member that backs a tied class",
    "heaviest_member": "the class of the heaviest member that backs a tied class",
    "first_class": "the first tied class",
    "last_class": "the last tied class",
}
# Sums are written out for at most this many points.
_MOST_SUMS = 3


def write_up(vote: Election) -> Iterator[Block]:
    yield from points_section(vote.data)
    yield Heading("The members")
    yield from _probabilities(vote) if vote.problem.probabilities else _outputs(vote)
    if vote.problem.weights:
        weights = zip(vote.pool.names, map(short, vote.problem.weights), strict=True)
        yield table(["member", "weight"], weights, given=2)
    for count in vote.counts:
        yield Heading(count.title)
        if count.weights is vote.counts[0].weights:
            yield _rule(vote, count)
        if count.is_soft:
            yield from _soft_sums(vote, count)
        yield from _lone_tally(vote, count) if vote.is_lone else _tallies(vote, count)
    if vote.equal_count.failed(vote.data):
        yield from _failure(vote)
    yield from _figure(vote)


def _outputs(vote: Election) -> Iterator[Block]:
    yield from pool_tables(vote.data, vote.pool)
    if vote.data.y:
        errors = [Fraction(int(wrong.sum()), len(wrong)) for wrong in vote.pool.mistakes(vote.data)]
        yield pool_remarks(vote.data, vote.pool, errors)


def _probabilities(vote: Election) -> Iterator[Block]:
    data = vote.data
    header = ["point", "member", *(f"P({name})" for name in data.class_names), "its class"]
    rows = [
        [point, name, *map(short, cases[row]), data.show(vote.pool.outputs[member, row])]
        for row, point in enumerate(data.names)
        for member, (name, cases) in enumerate(vote.problem.probabilities.items())
    ]
    skip = len(data.names) == 1
    yield paragraph("A member's class is its most probable one (on a tie, the first).")
    yield table(header[skip:], (row[skip:] for row in rows), len(header) - skip - 1)


def _tie_rule(vote: Election, otherwise: str) -> str:
    if vote.problem.tie_class is None:
        return otherwise
    fixed = vote.data.show(vote.data.classes.index(vote.problem.tie_class))
    more = f" if it is among those tied, else to {otherwise}" * (len(vote.data.classes) > 2)
    return f"class {fixed}{more}"


def _rule(vote: Election, count: Count) -> Block:
    if count.is_soft:
        template = "Each class gets the weighted mean of its probabilities. A tie goes to {}."
        return paragraph(template, _tie_rule(vote, _TIE_RULES["first_class"]))
    given = "its whole weight" if vote.problem.weights else "one vote"
    template = "Each member gives {} to its class. A tie goes to {}."
    return paragraph(template, given, _tie_rule(vote, _TIE_RULES[vote.problem.ties]))


def _soft_sums(vote: Election, count: Count) -> Iterator[Block]:
    data, total = vote.data, count.weights.sum()
    for row, point in enumerate(data.names if len(data.names) <= _MOST_SUMS else ()):
        for code, name in enumerate(data.class_names):
            terms = " + ".join(
                (f"{short(weight)} × " if weight != 1 else "") + short(cases[row][code])
                for weight, cases in zip(
                    count.weights, vote.problem.probabilities.values(), strict=True
                )
            )
            written = terms if total == 1 else f"({terms}) / {short(total)}"
            where = f"Point {point}: " * (len(data.names) > 1)
            yield formula(
                "{}P({}) = [[{} = {}]]", where, name, written, count.tallies[row].totals[code]
            )


def _lone_tally(vote: Election, count: Count) -> Iterator[Block]:
    data, tally = vote.data, count.tallies[0]
    if not count.is_soft:
        backs = vote.pool.outputs[:, 0]
        rows = [
            [name, commas(vote.pool.named(np.flatnonzero(backs == code))), tally.totals[code]]
            for code, name in enumerate(data.class_names)
        ]
        yield table(["class", "backed by", "total"], rows)
    yield paragraph("The answer is [[{}]].", strong(tally.verdict(data)))


def _tallies(vote: Election, count: Count) -> Iterator[Block]:
    data, wrong = vote.data, count.wrong(vote.data)
    column = "P({})" if count.is_soft else "votes for {}"
    header = ["point", *["class"] * bool(data.y), *map(column.format, data.class_names), "answer"]
    rows = []
    for row, (case, tally) in enumerate(zip(vote.cases, count.tallies, strict=True)):
        label = [data.show(data.y[row]) if row < len(data.y) else ""] * bool(data.y)
        rows.append([case, *label, *tally.totals, mistake(tally.verdict(data), row in wrong)])
    yield table(header, rows, given=1 + bool(data.y))
    if data.y:
        tied = sum(bool(tally.tied) for tally in count.tallies[: len(data.y)])
        template = "Of {}, the vote ties on [[{}]] and ends up wrong on [[{}]]."
        yield paragraph(template, counted(len(data.y), "point"), tied, len(wrong))


def _failure(vote: Election) -> Iterator[Block]:
    data, pool = vote.data, vote.pool
    mistakes, failed = pool.mistakes(data), vote.equal_count.failed(data)
    weak = int((mistakes.sum(axis=1) >= chance_limit(len(data.classes)) * len(data.y)).sum())
    right = (~mistakes).sum(axis=0)
    by_support: dict[int, list[str]] = {}
    for row in failed:
        by_support.setdefault(right[row], []).append(data.names[row])
    support = "; ".join(
        f"{count} of {len(pool.names)} on point{'s' * bool(names[1:])} {listing(names)}"
        for count, names in by_support.items()
    )
    cancels = len(data.classes) == 2 and bool(pool.negations())
    reasons = [
        "A vote helps only if its members beat chance and err on different points.",
        f"Here too few are right: {support}.",
        f"The pool has {counted(weak, 'member')} no better than chance, each with a full vote."
        * bool(weak),
        "A member and its negation cancel on every point." * cancels,
    ]
    yield Heading("Why an equal vote fails")
    yield paragraph("{}", " ".join(filter(None, reasons)), question="Why does an equal vote fail?")
    if not vote.subsets:
        yield paragraph("No subset tried does better.", question="Does a subset do better?")
        return
    yield paragraph("An equal vote of fewer members does better.")
    rows = [[s.description, commas(pool.named(s.members)), s.failures] for s in vote.subsets]
    yield table(["subset", "members", "points wrong or tied"], rows)
    for subset in vote.subsets:
        if subset.can_spare_any:
            template = "Any {} of {} do as well as all {}."
            size, names = len(subset.members), listing(pool.named(subset.members))
            yield paragraph(template, size - 1, names, size, question="Can any one be left out?")


def _figure(vote: Election) -> Iterator[Figure]:
    data = vote.data
    rules = [rule for rule in vote.pool.rules if rule]
    if not can_map(data) or len(rules) < len(vote.pool.names) or len(rules) > MOST_BOUNDARIES:
        return

    def regions(title: str, members: list[int], weights: Array | None) -> Drawing:
        def classify(point: Point) -> int:
            codes = [[int(rules[member].holds(point))] for member in members]
            return leader(vote_totals(codes, 2, weights)[0])

        ringed = [row for row, y in enumerate(data.y) if classify(data.points[row]) != y]
        boundaries = [rules[member] for member in members]
        return point_map(data, title, rules=boundaries, classify=classify, ringed=ringed)

    drawings = [regions("All members", list(range(len(rules))), vote.counts[0].weights)]
    for subset in vote.subsets[-1:]:
        drawings.append(regions(commas(vote.pool.named(subset.members)), subset.members, None))
    yield Figure(drawings, "The vote's regions. Grey is a tie; rings mark points wrong or tied.")
