"""Printing results (standard output) and notes (standard error)."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ensembla.diagnostics.measure_names import MEASURE_NAMES
from ensembla.runtime.text import aligned, figure, printable

if TYPE_CHECKING:
    from ensembla.diagnostics.scores import Score

_MOST_COLUMNS = 40


def say(lines: Iterable[str]) -> None:
    print(*map(printable, lines), sep="\n", flush=True)


def note(notes: Iterable[str]) -> None:
    for line in notes:
        print(printable(line), file=sys.stderr)


def say_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, indent=2, default=repr))


def column_lines(columns: Sequence[tuple[str, str, str]]) -> list[str]:
    """Name, kind and remark of each column. In a wide table, plain numbers share one line."""
    plain = [name for name, kind, remark in columns if kind == "number" and not remark]
    if len(columns) > _MOST_COLUMNS and len(plain) > _MOST_COLUMNS // 2:
        columns = [column for column in columns if column[1:] != ("number", "")]
        columns.append((f"{plain[0]} ... {plain[-1]}", "number", f"{len(plain):,} columns"))
    return aligned(columns)


def score_lines(score: "Score") -> list[str]:
    guess = "commonest class" if "accuracy" in score.model else "mean"
    rows = [
        (measure_name(name), written(name, value), written(name, score.baseline[name]))
        for name, value in score.model.items()
    ]
    table = aligned([("", "model", f"always the {guess}"), *rows])
    return [f"Scored {score.description} ({score.rows:,} rows):", *table]


def measure_name(name: str) -> str:
    return MEASURE_NAMES.get(name, name)


def written(name: str, value: float) -> str:
    return figure(value, 5) if name in ("rmse", "mae") else f"{value:z.3f}"
