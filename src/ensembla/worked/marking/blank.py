"""Writing a file of answers with a gap for every step."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import tomlkit

from ensembla.worked.marking.steps import Step

_INSTRUCTIONS = """\
# Replace each "" with your answer; any you leave are skipped.
# Write a number as 0.1667 or "1/6", a name in quotes, and a set of points as "3, 7, 10" or "none".
"""


def blank_sheet(steps: Sequence[Step]) -> str:
    # The steps' labels, nested by their keys.
    labels: dict[Any, Any] = {}
    for step in steps:
        *tables, last = step.key
        place = labels
        for part in tables:
            place = place.setdefault(part, {})
        place[last] = step.label
    return f"{_INSTRUCTIONS}\n{tomlkit.dumps(_fill(tomlkit.document(), labels))}"


def _fill(table: Any, labels: dict[str, Any]) -> Any:
    for key, part in labels.items():
        table.add(key, _gaps(part))
    return table


def _gaps(labels: str | dict[Any, Any]) -> Any:
    if isinstance(labels, str):
        return tomlkit.string("").comment(labels)
    is_list = isinstance(next(iter(labels)), int)
    if all(isinstance(part, str) for part in labels.values()):
        line: Any = tomlkit.item([""] * len(labels)) if is_list else tomlkit.inline_table()
        if not is_list:
            line.update(dict.fromkeys(labels, ""))
        line.trivia.comment_ws, line.trivia.comment = " ", f"# {_merged([*labels.values()])}"
        return line
    if not is_list:
        return _fill(tomlkit.table(), labels)
    tables = tomlkit.aot()
    for index in range(max(labels) + 1):
        tables.append(_fill(tomlkit.table(), labels.get(index, {})))
    return tables


def _merged(labels: list[str]) -> str:
    """Labels with their common ends written once: "error of h1, h2 in round 1"."""
    words = [label.split() for label in labels]
    start = _shared_start(words)
    end = _shared_start([each[start:][::-1] for each in words])
    middles = ", ".join(" ".join(each[start : len(each) - end]) for each in words)
    return " ".join([*words[0][:start], middles, *words[0][len(words[0]) - end :]]).strip()


def _shared_start(lists: list[list[str]]) -> int:
    return len(list(takewhile(lambda items: len(set(items)) == 1, zip(*lists, strict=False))))
