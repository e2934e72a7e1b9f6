"""Marks as a document."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ensembla.worked.document.model import (
    Block,
    Heading,
    commas,
    counted,
    listing,
    mistake,
    paragraph,
    say,
    table,
)
from ensembla.worked.marking.marker import MISSING, Mark, Verdict
from ensembla.worked.problem.reading import key_text

_WORDS = {
    Verdict.RIGHT: "right",
    Verdict.ROUNDING: "rounding carried forward",
    Verdict.WRONG: "wrong",
    Verdict.FOLLOWS: "following from an earlier mistake",
    Verdict.BLANK: "left blank",
}


def mark_results(marks: Sequence[Mark]) -> dict[str, Any]:
    counts = Counter(mark.verdict for mark in marks)
    return {
        "mistakes": [mark.step.label for mark in marks if mark.verdict is Verdict.WRONG],
        "counts": {verdict.value: counts[verdict] for verdict in Verdict},
        "steps": [
            {
                "key": key_text(mark.step.key),
                "step": mark.step.label,
                "verdict": mark.verdict.value,
                "answer": mark.written,
                "exact": None if mark.exact is MISSING else mark.exact,
                "follows_from": mark.causes,
            }
            for mark in marks
        ],
    }


def mark_blocks(marks: Sequence[Mark]) -> list[Block]:
    counts = Counter(mark.verdict for mark in marks)
    wrong = [mark for mark in marks if mark.verdict is Verdict.WRONG]
    tally = ", ".join(
        f"{counts[verdict]} {_WORDS[verdict]}" for verdict in Verdict if counts[verdict]
    )
    found = "No mistakes."
    if wrong:
        found = f"{counted(len(wrong), 'mistake')}: {listing([m.step.label for m in wrong])}."
    rows = [
        [mark.step.label, mark.written, _shown(mark, mark.exact), _verdict(mark)]
        for mark in marks
        if mark.verdict is not Verdict.BLANK
    ]
    return [
        paragraph("{} Of {}: {}.", found, counted(len(marks), "step"), tally),
        *map(_explained, wrong),
        Heading("Step by step"),
        table(["step", "your answer", "exact answer", "mark"], rows),
    ]


def _explained(mark: Mark) -> Block:
    start = say("{}: you wrote {}", mark.step.label, mark.written)
    if mark.exact is MISSING:
        return paragraph("{}, but the solution has no such step.", start)
    exact = _shown(mark, mark.exact)
    if not mark.step.routes or mark.recomputed is MISSING:
        return paragraph("{}; the exact answer is {}.", start, exact)
    template = "{}, but your earlier answers give {}. The exact answer is {}."
    return paragraph(template, start, _shown(mark, mark.recomputed), exact)


def _shown(mark: Mark, value: Any) -> Any:
    if value is MISSING:
        return "no such step"
    if mark.step.kind == "set":
        return commas(sorted(value) if isinstance(value, frozenset) else value)
    return "undecided" if value is None else value


def _verdict(mark: Mark) -> Any:
    if mark.verdict is Verdict.FOLLOWS:
        return f"follows from {listing(mark.causes)}"
    return mistake(_WORDS[mark.verdict], mark.verdict is Verdict.WRONG)
