"""A table as its file holds it, before any column is given a meaning."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensembla.files.tables.names import default_name, quoted
from ensembla.files.tables.options import ReadOptions

MAX_FILE_COLUMNS = 100_000

_SHORT_COLUMN = 1024
_REPEATED_HEADER = "Skipped rows that repeat the header."
_TOTALS = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|average|mean", re.IGNORECASE)


@dataclass(frozen=True)
class Cells:
    """One column of some rows. Text is trimmed, and an empty cell is null."""

    name: str
    values: pa.Array
    rows: np.ndarray  # each value's data row in the file, counted from 1

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_large_string(self.values.type))

    def first(self, where: pa.Array) -> tuple[int, str]:
        """The row and value of the first cell for which ``where`` is true."""
        at = pc.index(where, True).as_py()
        return int(self.rows[at]), str(self.values[at].as_py())

    def cite(self, where: pa.Array) -> str:
        row, value = self.first(where)
        return f"Column {self.name!r} has {quoted(value)} in data row {row}"

    def require_all(self, values: pa.Array, option: str) -> None:
        """Refuse a gap in ``values``, which are these cells as they were read for ``option``."""
        if values.null_count:
            row, _ = self.first(values.is_null())
            raise ValueError(
                f"{option} needs a value in every row, but {self.name!r} has none in data row "
                f"{row}. Fill it in, or pass --skip-row {row}."
            )

    def filter(self, keep: np.ndarray) -> "Cells":
        return self if keep.all() else Cells(self.name, self.values.filter(keep), self.rows[keep])


@dataclass(frozen=True)
class Batch:
    names: Sequence[str]
    columns: pa.Table
    rows: np.ndarray

    def cells(self, position: int) -> Cells:
        if (text := self._all_text) is None:
            values = _plain(self.columns.column(position))
        else:
            values = text.slice(position * len(self.rows), len(self.rows))
        return Cells(self.names[position], values, self.rows)

    @cached_property
    def _all_text(self) -> pa.Array | None:
        """The columns end to end, where they are so short that a call for each would cost more."""
        if len(self.rows) > _SHORT_COLUMN or set(self.columns.schema.types) != {pa.string()}:
            return None
        chunks = [chunk for column in self.columns.itercolumns() for chunk in column.chunks]
        return _plain(pa.chunked_array(chunks, pa.string()))

    def filter(self, keep: np.ndarray) -> "Batch":
        return self if keep.all() else Batch(self.names, self.columns.filter(keep), self.rows[keep])


@dataclass
class RawTable:
    """Column names, and a way to go through the rows any number of times.

    ``scan`` yields tables that start with the named columns. A grid (text or a worksheet) may have
    further columns, which must be empty; in delimited text a null marks a row that ended early.
    """

    label: str
    names: list[str]
    scan: Callable[[], Iterable[pa.Table]]
    options: ReadOptions
    is_grid: bool = False
    is_typed: bool = False
    has_header: bool = True
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    empty_rows: int = 0  # of separators alone; known once all rows have been read

    def batches(self) -> Iterator[Batch]:
        """The rows in order, without blank and skipped ones; at least one batch has rows."""
        count, last = 0, None
        for columns in self._filled():
            rows = np.arange(count + 1, count + 1 + len(columns))
            count += len(columns)
            if (skipped := np.isin(rows, self.options.skip_rows)).any():
                columns, rows = columns.filter(~skipped), rows[~skipped]
            if len(rows):
                self._check_widths(columns, rows)
                if rows[0] == 1:
                    self._check_units(columns)
                # One batch is held back, so that a totals row is refused before it is used.
                if last is not None:
                    yield last
                last = Batch(self.names, columns, rows)
        if last is None:
            raise ValueError(f"{self.label} has no data rows. Check that it was saved whole.")
        self._check_totals(last)
        yield last

    def whole(self) -> Batch:
        batches = list(self.batches())
        columns = pa.concat_tables(batch.columns for batch in batches)
        return Batch(self.names, columns, np.concatenate([batch.rows for batch in batches]))

    def _filled(self) -> Iterator[pa.Table]:
        only_blanks, any_filled, empty_rows = None, False, 0
        for columns in map(self._without_headers, self.scan()):
            if self.is_grid and (blank := _blank_rows(columns)).any():
                ends = columns.column(len(self.names) - 1).filter(blank)
                empty_rows += len(ends) - ends.null_count
                only_blanks, columns = columns, columns.filter(~blank)
            any_filled = any_filled or len(columns) > 0
            yield columns
        # Separators alone are padding, unless they are the one row that the file has.
        if not any_filled and only_blanks is not None and len(only_blanks) == 1:
            yield only_blanks.filter(only_blanks.column(len(self.names) - 1).is_valid())
        else:
            self.empty_rows = empty_rows

    def _without_headers(self, columns: pa.Table) -> pa.Table:
        """Files that were joined end to end repeat their header."""
        if not self.is_grid or not self.has_header or len(self.names) < 2:
            return columns
        is_header = np.ones(len(columns), dtype=bool)
        for position, name in reversed(list(enumerate(self.names))):
            text = _plain(columns.column(position)).fill_null(default_name(position))
            is_header &= pc.equal(text, name).to_numpy(zero_copy_only=False)
            if not is_header.any():
                return columns
        if _REPEATED_HEADER not in self.notes:
            self.notes.append(_REPEATED_HEADER)
        return columns.filter(~is_header)

    def _check_widths(self, columns: pa.Table, rows: np.ndarray) -> None:
        width = len(self.names)
        if self.separator is not None and columns.column(width - 1).null_count:
            row = rows[pc.index(columns.column(width - 1).is_null(), True).as_py()]
            raise ValueError(
                f"Data row {row} of {self.label} has fewer than {width} values. "
                f"Complete it, or leave it out with --skip-row {row}."
            )
        for extra in columns.columns[width:]:
            if (values := _plain(extra)).null_count < len(values):
                row, value = Cells("", values, rows).first(values.is_valid())
                raise ValueError(
                    f"Data row {row} of {self.label} has more than {width} values ({quoted(value)} "
                    "is too many). Put quotes around values that contain the separator, name the "
                    f"right one with --separator, or leave the row out with --skip-row {row}."
                )

    def _check_units(self, columns: pa.Table) -> None:
        """Other units are refused as words among numbers; dashes would pass as missing values."""
        if not self.is_grid or not self.has_header or len(columns) < 3 or len(self.names) < 2:
            return
        cells = (column[0].as_py() or "" for column in columns.itercolumns())
        if not any(cell.strip(" :-–—") for cell in cells):
            raise ValueError(
                f"Data row 1 of {self.label} holds only dashes, like a row of units or a rule. "
                "Leave it out with --skip-row 1; if it is data, move it down."
            )

    def _check_totals(self, batch: Batch) -> None:
        if not self.is_grid or len(batch.rows) < 3:
            return
        for position, column in enumerate(batch.columns.columns[: len(self.names)]):
            value = (column[-1].as_py() or "").strip()
            if _TOTALS.fullmatch(value) and pc.sum(pc.equal(column, column[-1])).as_py() == 1:
                row = batch.rows[-1]
                raise ValueError(
                    f"Column {self.names[position]!r} has {value!r} in data row {row}, the last, "
                    f"which looks like a row of totals. Leave it out with --skip-row {row}; "
                    "if it is data, move it up."
                )
            if value:
                return


def check_width(width: int, label: str) -> None:
    if width > MAX_FILE_COLUMNS:
        raise ValueError(
            f"{label} has {width:,} columns; the limit is {MAX_FILE_COLUMNS:,}. "
            "Check that each example is a row, or select columns first."
        )


def batch_rows(width: int) -> int:
    """Rows per batch: enough to hide the cost per column, few enough to keep memory flat."""
    return min(max(4_000_000 // width, 512), 131_072)


def _blank_rows(columns: pa.Table) -> np.ndarray:
    blank = np.ones(len(columns), dtype=bool)
    for column in columns.itercolumns():
        blank &= _plain(column).is_null().to_numpy(zero_copy_only=False)
        if not blank.any():
            break
    return blank


def _plain(column: pa.ChunkedArray) -> pa.Array:
    """One array, with one type for all text, and null as the only way to be empty."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type in (pa.string(), pa.large_string(), pa.null()):
        text = pc.utf8_trim_whitespace(column.cast(pa.large_string()).combine_chunks())
        return blank_out(text, pc.invert(pc.binary_length(text).cast(pa.bool_())))
    values = column.combine_chunks()
    return blank_out(values, pc.is_nan(values)) if pa.types.is_floating(values.type) else values


def blank_out(values: pa.Array, where: pa.Array) -> pa.Array:
    if not where.true_count:
        return values
    return pc.if_else(where, pa.nulls(len(values), values.type), values)
