"""Bagging as a document."""

from collections.abc import Iterator
from typing import Any

from ensembla.rules.theory import out_of_bag_probability
from ensembla.runtime.text import counted
from ensembla.worked.document.model import (
    Block,
    Figure,
    Heading,
    commas,
    joined,
    mistake,
    paragraph,
    table,
)
from ensembla.worked.methods.bagging.solver import Bag
from ensembla.worked.methods.shared import points_section
from ensembla.worked.models.tally import Tally, combine
from ensembla.worked.pictures.plane import MOST_BOUNDARIES, can_map, point_map
from ensembla.worked.problem.data import Data
from ensembla.worked.problem.fields import Point


def write_up(bag: Bag) -> Iterator[Block]:
    yield from points_section(bag.data)
    yield from _samples(bag)
    if bag.learner:
        yield Heading("The members")
        template = "One member is fitted on each sample: {}. A point drawn twice counts twice."
        yield paragraph(template, bag.learner.explanation(bag.data))
        fitted = [[f"m{number}", m.description] for number, m in enumerate(bag.members, 1)]
        yield table(["member", "fitted model"], fitted)
        yield from _vote(bag)
        yield from _out_of_bag(bag)


def _samples(bag: Bag) -> Iterator[Block]:
    data, size = bag.data, len(bag.data.names)
    yield Heading("The samples")
    yield paragraph(
        "Each sample is drawn with replacement from {}. The points it misses are out of bag.",
        counted(size, "point"),
    )
    rows = [
        [index + 1, commas(data.named(drawn)), commas(data.named(bag.left_out[index]))]
        for index, drawn in enumerate(bag.draws)
    ]
    yield table(["sample", "draws", "out of bag"], rows, given=2)
    for draws in sorted({len(drawn) for drawn in bag.draws}):
        template = "The chance that {} miss a given point is [[{}]]."
        yield paragraph(
            template, counted(draws, "draw"), out_of_bag_probability(size, draws, exact=True)
        )
    never = [name for name, judges in zip(data.names, bag.judges, strict=True) if not judges]
    yield paragraph(
        "Points in every sample, which have no out-of-bag answer: [[{}]].", commas(never)
    )


def _answer(data: Data, row: int, tally: Tally) -> Any:
    return mistake(tally.verdict(data), _is_wrong(data, row, tally.answer))


def _is_wrong(data: Data, row: int, output: Any) -> bool:
    return bool(data.classes) and row < len(data.y) and output != data.y[row]


def _vote(bag: Bag) -> Iterator[Block]:
    data = bag.data
    truth, result = ("class", "vote") if data.classes else ("target", "mean")
    yield Heading(f"The {result}")
    if data.classes:
        yield paragraph("Each member has one vote. In a tie, the earliest tied vote wins.")
    cases = [*data.names, *map(data.query_name, range(len(data.queries)))]
    rows = [
        [
            case,
            data.show(data.y[row]) if row < len(data.y) else "",
            *(mistake(data.show(o[row]), _is_wrong(data, row, o[row])) for o in bag.outputs),
            _answer(data, row, bag.votes[row]),
        ]
        for row, case in enumerate(cases)
    ]
    members = [f"m{index + 1}" for index in range(len(bag.members))]
    yield table(["point", truth, *members, result], rows, given=2)
    yield from _figure(bag)


def _out_of_bag(bag: Bag) -> Iterator[Block]:
    data = bag.data
    yield Heading("The out-of-bag error")
    if not bag.covered:
        yield paragraph("No point is ever out of bag, so there is no out-of-bag error.")
        return
    yield paragraph("Each point is judged only by the members that never saw it.")
    rows = []
    for row, judges in enumerate(bag.judges):
        outputs = joined((data.show(bag.outputs[sample][row]) for sample in judges), "; ")
        answer = _answer(data, row, bag.out_of_bag_votes[row]) if judges else "left out"
        members = commas(f"m{sample + 1}" for sample in judges)
        rows.append([data.names[row], data.show(data.y[row]), members, outputs, answer])
    truth, measure = (
        ("class", "share of mistakes") if data.classes else ("target", "mean squared error")
    )
    yield table(["point", truth, "members", "their outputs", "answer"], rows, given=2)
    template = "Points with an answer: [[{}]] of {}. The out-of-bag error, their {}, is [[{}]]."
    yield paragraph(template, len(bag.covered), len(data.y), measure, bag.out_of_bag_error)


def _figure(bag: Bag) -> Iterator[Figure]:
    data = bag.data
    rules = [rule for member in bag.members for rule in member.boundaries or ()]
    if not can_map(data) or not 0 < len(set(rules)) <= MOST_BOUNDARIES:
        return

    def classify(point: Point) -> int:
        return combine(data, [member.predict(point) for member in bag.members]).answer

    wrong = [row for row in range(len(data.y)) if _is_wrong(data, row, bag.votes[row].answer)]
    drawing = point_map(data, "The vote", rules=rules, classify=classify, ringed=wrong)
    caption = "The members' boundaries and the vote's regions. Rings mark mistakes."
    task = "Draw the members' boundaries and shade the vote's regions."
    yield Figure([drawing], caption, [point_map(data, "The vote")], task)
