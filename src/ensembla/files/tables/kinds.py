"""Working out what a column holds from its cells."""

import re
import shlex
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensembla.files.tables import dates, numbers
from ensembla.files.tables.categories import merge_spellings
from ensembla.files.tables.names import fold_name
from ensembla.files.tables.parsing import CellParser, distinct_values, is_among
from ensembla.files.tables.raw import Cells
from ensembla.inputs.limits import MAX_LEVELS
from ensembla.runtime.text import counted

# More distinct figures than a set of codes such as 2, 3, 4, 5more usually has.
_MANY = 10
_FEW_WORDS = 3
_ROWS_TO_TELL = 30
_COUNTER_NAME = re.compile(r"id|index|row( ?(names?|id|number))?|unnamed: 0|index level 0")
_NO_NAME = re.compile(r"column\d+")
_IDENTIFIER_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|guid)$|[a-z]I[dD]$")
# An identifier may repeat where rows were duplicated; one that repeats more names a kind of row.
_IDENTIFIER_SHARE = 0.9
_CODE = r"^0\d+$"


@dataclass(frozen=True)
class ReadColumn:
    """A column ready for an estimator, or with ``values`` None, the reason to leave it out."""

    name: str
    kind: str
    values: pa.Array | None
    remark: str = ""
    unit: str | None = None


def read_column(cells: Cells, parser: CellParser, is_typed: bool) -> ReadColumn:
    """Read cells as the kind that most of them suggest; the rest must then fit it."""
    if not cells.is_text:
        return read_typed(cells)
    if not is_typed and (plain := parser.plain_numbers(cells)) is not None:
        if pa.types.is_floating(plain.type) or not _has_leading_zeros(cells.values):
            return ReadColumn(cells.name, "number", plain)
        return read_category(cells, remark="codes with leading zeros")
    if (moments := dates.read_iso(cells.values)) is not None:
        return ReadColumn(cells.name, "datetime", moments)
    distinct, codes = distinct_values(cells.values)
    counts = np.bincount(codes.drop_null().to_numpy(), minlength=len(distinct))
    counts, distinct = counts[_mask(distinct.is_valid())], distinct.drop_null()
    if not len(distinct):
        return read_category(cells)
    if is_among(distinct, ("true", "false")).false_count == 0:
        return ReadColumn(cells.name, "boolean", parser.booleans(cells))
    if _prevails(dates.is_date(distinct), counts):
        return ReadColumn(cells.name, "datetime", parser.dates(cells))
    if _prevails(dates.is_time(distinct), counts):
        return ReadColumn(cells.name, "time", parser.times(cells))
    return _read_figures(cells, parser, distinct, counts, is_typed)


def _read_figures(
    cells: Cells, parser: CellParser, distinct: pa.Array, counts: np.ndarray, is_typed: bool
) -> ReadColumn:
    unit = None
    is_figure = numbers.is_number(distinct)
    if is_figure.false_count:
        figures, units = numbers.split_units(distinct)
        # 2WD, 1st and 12A are codes. A symbol, a space or a fraction marks a measurement.
        is_measure = pc.and_(units.is_valid(), pc.match_substring_regex(distinct, r"[^\pL\d+-]"))
        tally = pc.value_counts(units.filter(is_measure)).to_pylist()
        if tally and (is_measure.true_count > _MANY or len(tally) == 1 < is_measure.true_count):
            commonest = max(tally, key=lambda each: each["counts"])["values"]
            is_figure = pc.or_(is_figure, pc.and_(is_measure, numbers.is_number(figures)))
            unit = commonest if _prevails(is_measure, counts) else None
    if not _prevails(is_figure, counts):
        return read_category(cells)
    if not pc.match_substring_regex(distinct.filter(is_figure), r"[^\d-]").true_count:
        if _has_leading_zeros(distinct):
            return read_category(cells, remark="codes with leading zeros")
        if is_typed:
            return read_category(cells, remark="digits that the file stores as text")
    remark = f"in {unit}" if unit else ""
    return ReadColumn(cells.name, "number", parser.numbers(cells, unit), remark, unit)


def read_category(cells: Cells, remark: str = "", as_written: bool = False) -> ReadColumn:
    text = cells.values.cast(pa.large_string())
    levels, merged = (text.dictionary_encode(), {}) if as_written else merge_spellings(text)
    remarks = [counted(len(levels.dictionary), "level"), remark]
    if merged:
        spelling, usual = next(iter(merged.items()))
        others = f" and {len(merged) - 1} more alike" if len(merged) > 1 else ""
        remarks.append(f"{spelling!r} read as {usual!r}{others}")
    return ReadColumn(cells.name, "category", levels, ", ".join(filter(None, remarks)))


def read_typed(cells: Cells) -> ReadColumn:
    """Read a column whose type the file states."""
    values, kind = cells.values, cells.values.type
    if pa.types.is_floating(kind) and (infinite := pc.is_inf(values)).true_count:
        raise ValueError(
            f"{cells.cite(infinite)}, which no model can use. Correct it, or pass "
            f"--missing={cells.first(infinite)[1]} to count it as missing."
        )
    if pa.types.is_decimal(kind):
        # Through text, the float is the one nearest to the decimal, as it is from a CSV file.
        return ReadColumn(cells.name, "number", values.cast(pa.string()).cast(pa.float64()))
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        return ReadColumn(cells.name, "number", values)
    if pa.types.is_boolean(kind):
        return ReadColumn(cells.name, "boolean", values)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return ReadColumn(cells.name, "datetime", values.cast(dates.TIMESTAMP, safe=False))
    if pa.types.is_time(kind):
        return ReadColumn(cells.name, "time", values.cast(pa.time64("us"), safe=False))
    if pa.types.is_duration(kind):
        return ReadColumn(cells.name, "duration", values)
    raise ValueError(
        f"Column {cells.name!r} has the type {kind}, which no model can use. "
        f"Convert it to numbers or text, or pass --drop {shlex.quote(cells.name)} to fit."
    )


def without_useless(column: ReadColumn) -> ReadColumn:
    """Leave out a column that can teach nothing about new rows, or that would mislead."""
    reason = _why_useless(column)
    return column if reason is None else ReadColumn(column.name, "left out", None, reason)


def _why_useless(column: ReadColumn) -> str | None:
    values = column.values
    if values is None or values.null_count == len(values):
        return "empty"
    if len(values) < _ROWS_TO_TELL:
        return None
    if len(values[:1024].unique()) == 1 and len(values.unique()) == 1:
        return "the same in every row"
    if column.kind == "category" and len(values.dictionary) == len(values):
        return "different text in every row"
    if pa.types.is_integer(values.type) and _counts_rows(column.name, values):
        return "row numbers"
    is_code = column.kind == "category" or pa.types.is_integer(values.type)
    named = is_code and _IDENTIFIER_NAME.search(column.name)
    if named and len(values.unique()) >= _IDENTIFIER_SHARE * len(values):
        return "an identifier"
    return None


def _counts_rows(name: str, values: pa.Array) -> bool:
    """In a table sorted by its target, the row number predicts perfectly and means nothing.

    Shuffling or sampling the rows afterwards does not change that.
    """
    is_named = bool(_COUNTER_NAME.fullmatch(fold_name(name)))
    if not is_named and not _NO_NAME.fullmatch(name):
        return False
    steps = np.diff(np.sort(values.to_numpy(zero_copy_only=False).astype(float)))
    return bool((steps > 0).all() and (is_named or np.median(steps) == 1))


def check_levels(column: ReadColumn) -> None:
    if column.kind != "category" or column.values is None:
        return
    if (count := len(column.values.dictionary)) > MAX_LEVELS:
        raise ValueError(
            f"Column {column.name!r} has {count:,} different values; the limit for a category is "
            f"{MAX_LEVELS:,}. If it is an identifier, pass --drop {shlex.quote(column.name)}."
        )


def _prevails(fits: pa.Array, counts: np.ndarray) -> bool:
    """Whether most cells fit, or the cells that do not are a few words, however often used."""
    if 2 * counts[_mask(fits)].sum() > counts.sum():
        return True
    return bool(fits.true_count > _MANY and fits.false_count <= _FEW_WORDS)


def _has_leading_zeros(text: pa.Array) -> bool:
    return bool(
        pc.match_substring_regex(text.filter(pc.starts_with(text, "0")).unique(), _CODE).true_count
    )


def _mask(truths: pa.Array) -> np.ndarray:
    return truths.to_numpy(zero_copy_only=False)
