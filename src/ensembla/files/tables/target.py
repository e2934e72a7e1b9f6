"""The target column: which rows have one, whether it is a class or a quantity, and its labels."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensembla.files.tables import numbers
from ensembla.files.tables.categories import merge_spellings
from ensembla.files.tables.kinds import ReadColumn, read_category, read_column
from ensembla.files.tables.names import quoted
from ensembla.files.tables.parsing import CellParser, distinct_values, is_among
from ensembla.files.tables.raw import Cells
from ensembla.inputs.limits import MAX_CLASSES

_MOST_NUMBERED_CLASSES = 20
_ROWS_PER_CLASS = 3


@dataclass(frozen=True)
class Target:
    name: str
    task: str
    reason: str
    values: np.ndarray  # of the rows that have one
    is_present: np.ndarray
    unit: str | None = None


def read_target(
    cells: Cells, parser: CellParser, is_typed: bool, task: str | None, as_written: bool
) -> Target:
    if as_written and task == "regression":
        raise ValueError(
            f"--text makes {cells.name!r} a class, but --task is regression. Drop one."
        )
    column = _read(cells, parser, is_typed, task, as_written)
    assert column.values is not None
    is_present = column.values.is_valid().to_numpy(zero_copy_only=False)
    values = column.values.drop_null()
    if not len(values):
        raise ValueError(f"The target {cells.name!r} is empty in every row. Name another column.")
    if column.kind not in ("number", "boolean", "category"):
        raise ValueError(
            f"The target {cells.name!r} holds dates or times. Turn it into a number, such as days "
            "from a start, or pass --task classification to take each value as a class."
        )
    task, reason = (task, "as asked") if task else _guess_task(column.kind, values)
    if task == "regression":
        quantities = values.cast(pa.float64(), safe=False).to_numpy()
        return Target(cells.name, task, reason, quantities, is_present, column.unit)
    _check_classes(cells.name, values, column.kind == "number")
    if column.kind != "category":
        values = cells.values.filter(is_present)
    return Target(cells.name, task, reason, _labels(values, as_written), is_present)


def _read(
    cells: Cells, parser: CellParser, is_typed: bool, task: str | None, as_written: bool
) -> ReadColumn:
    if as_written:
        return read_category(cells, as_written=True)
    if task == "classification" and cells.is_text:
        distinct, _ = distinct_values(cells.values)
        if numbers.is_number(distinct).false_count:
            return read_category(cells)
    column = read_column(cells, parser, is_typed)
    if task == "regression" and column.kind == "category":
        return ReadColumn(cells.name, "number", parser.numbers(cells))
    return column


def _guess_task(kind: str, values: pa.Array) -> tuple[str, str]:
    if kind != "number":
        return "classification", "it holds labels"
    distinct = values.unique().to_numpy()
    if len(distinct) <= 2:
        return "classification", "it has two values"
    is_few = len(distinct) <= min(_MOST_NUMBERED_CLASSES, len(values) / _ROWS_PER_CLASS)
    if is_few and (distinct == np.round(distinct)).all():
        return "classification", "it holds a few whole numbers; --task regression if they measure"
    return "regression", "it holds many numbers; --task classification if they are labels"


def _check_classes(name: str, values: pa.Array, is_number: bool) -> None:
    distinct = values.unique()
    remedy = (
        "It looks like a quantity: pass --task regression."
        if is_number
        else "Check that it is the right column, or merge rare classes."
    )
    if len(distinct) > MAX_CLASSES:
        raise ValueError(
            f"The target {name!r} has {len(distinct):,} different values; the limit is "
            f"{MAX_CLASSES:,} classes. {remedy}"
        )
    if len(distinct) > max(_MOST_NUMBERED_CLASSES, len(values) / 2):
        raise ValueError(
            f"The target {name!r} has {len(distinct):,} different values in {len(values):,} rows, "
            f"too few rows per class to learn from. {remedy}"
        )


def _labels(values: pa.Array, as_written: bool) -> np.ndarray:
    """Labels that print as the file spells them: integers or booleans where possible, else text."""
    if pa.types.is_boolean(values.type) or pa.types.is_integer(values.type):
        return values.to_numpy(zero_copy_only=False)
    if not pa.types.is_dictionary(values.type):
        values, _ = merge_spellings(values.cast(pa.large_string()))
    labels = values.dictionary
    if (
        not as_written
        and not pc.match_substring_regex(labels, r"^(0|-?[1-9]\d{0,17})$").false_count
    ):
        labels = labels.cast(pa.int64())
    return labels.to_numpy(zero_copy_only=False)[values.indices.to_numpy()]


def check_variety(target: Target, values: np.ndarray) -> None:
    if (values == values[0]).all():
        raise ValueError(
            f"The target {target.name!r} has only one class or value, {quoted(values[0])}. "
            "Add rows with another, or name another column."
        )


def check_marks(cells: Cells, numeric: Iterable[Cells]) -> None:
    """Ask about a class such as ``NA`` if the same word stands for missing numbers in this file."""
    if not cells.is_text:
        return
    labels = cells.values.unique()
    marks = labels.filter(is_among(labels, numbers.MISSING_MARKS))
    for other in numeric if len(marks) else ():
        if other.is_text and len(shared := marks.filter(pc.is_in(marks, other.values))):
            mark = shared[0].as_py()
            raise ValueError(
                f"{cells.cite(pc.equal(cells.values, mark))}, which marks missing numbers "
                f"elsewhere in this file. Pass --missing {shlex.quote(mark)} to leave such rows "
                f"out, or --text {shlex.quote(cells.name)} to keep it as a class."
            )
