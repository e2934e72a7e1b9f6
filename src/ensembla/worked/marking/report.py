"""Marks as a document."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from ensembla.runtime.text import counted
from ensembla.worked.document.model import (
    Block,
    Heading,
    Value,
    commas,
    listing,
    mistake,
    paragraph,
    say,
    strong,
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
_LONGEST_CAUSES = 11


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
        [mark.step.label, _verdict(mark), mark.written, _shown(mark, mark.exact)]
        for mark in marks
        if mark.verdict is not Verdict.BLANK
    ]
    return [
        paragraph("{} Of {}: {}.", strong(found), counted(len(marks), "step"), tally),
        *(_explained(mark, marks) for mark in wrong),
        Heading("Step by step"),
        table(["step", "mark", "yours", "exact"], rows),
    ]


def _explained(mark: Mark, marks: Sequence[Mark]) -> Block:
    exact = _shown(mark, mark.exact)
    if mark.exact is MISSING:
        instead = say(", but the solution has no such step")
    elif mark.recomputed is MISSING or mark.inputs_were_right:
        instead = say("; the exact answer is {}", exact)
    else:
        template = ", but your earlier answers give {}. The exact answer is {}"
        instead = say(template, _shown(mark, mark.recomputed), exact)
    later = sum(mark.step.label in other.causes for other in marks)
    carried = f" It carries into {counted(later, 'later answer')}." * bool(later)
    return paragraph("{}: you wrote {}{}.{}", mark.step.label, mark.written, instead, carried)


def _shown(mark: Mark, value: Any) -> Any:
    if value is MISSING:
        return "no such step"
    if mark.step.kind == "set":
        return commas(sorted(value) if isinstance(value, frozenset) else value)
    if isinstance(value, Fraction):
        # In the form that the student used, to compare at a glance.
        return float(value) if "." in mark.written else Value(value, brief=True)
    return "undecided" if value is None else value


def _verdict(mark: Mark) -> Any:
    if mark.verdict is Verdict.FOLLOWS:
        causes = listing(mark.causes)
        return f"follows from {causes if len(causes) <= _LONGEST_CAUSES else 'a mistake'}"
    return mistake(_WORDS[mark.verdict], mark.verdict is Verdict.WRONG)
