"""Excel workbooks, read by fastexcel into the same grid of text as a CSV file."""

from collections.abc import Sequence
from pathlib import Path

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from ensembla.files.tables.header import HEAD_ROWS, Header, find_header
from ensembla.files.tables.names import listing
from ensembla.files.tables.options import ReadOptions
from ensembla.files.tables.raw import RawTable, batch_rows, check_width


def open_workbook(
    path: Path, label: str, options: ReadOptions, expected: Sequence[str]
) -> RawTable:
    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheet, text, header = _choose_sheet(book, label, options, expected)
        numbers = book.load_sheet(sheet, header_row=None, dtypes="float", eager=True)
    except fastexcel.FastExcelError as error:
        raise ValueError(
            f"{label} is not a workbook that can be read. Unpack it if it is a zip archive; "
            "otherwise save it again as xlsx or CSV, without a password."
        ) from error
    columns = [_restore(*pair) for pair in zip(text.columns, numbers.columns, strict=True)]
    grid = pa.table(columns, names=text.column_names).slice(header.first_data_row)
    step = batch_rows(len(columns))
    notes = header.notes()
    if options.sheet is None and len(book.sheet_names) > 1:
        notes.append(f"Read sheet {sheet!r} of {listing(book.sheet_names)}; --sheet picks another.")
    return RawTable(
        label,
        header.names,
        lambda: (grid.slice(start, step) for start in range(0, len(grid), step)),
        options,
        is_grid=True,
        has_header=header.is_present,
        notes=notes,
    )


def _choose_sheet(
    book: fastexcel.ExcelReader, label: str, options: ReadOptions, expected: Sequence[str]
) -> tuple[str, pa.RecordBatch, Header]:
    """The sheet asked for, else the first with an expected column, else the first with any text."""
    if options.sheet is not None and options.sheet not in book.sheet_names:
        raise ValueError(
            f"--sheet: {label} has no sheet {options.sheet!r}, only {listing(book.sheet_names)}."
        )
    first = None
    for sheet in book.sheet_names if options.sheet is None else [options.sheet]:
        text = book.load_sheet(sheet, header_row=None, dtypes="string", eager=True)
        check_width(text.num_columns, label)
        head = text.slice(0, HEAD_ROWS).to_pylist()
        rows = [[(cell or "").strip() for cell in row.values()] for row in head]
        if any(map(any, rows)):
            header = find_header(rows, expected, options.header)
            if header.known_names:
                return sheet, text, header
            first = first or (sheet, text, header)
    if first is None:
        raise ValueError(f"{label} is empty. Check that it was saved whole.")
    return first


def _restore(text: pa.Array, numbers: pa.Array) -> pa.Array:
    """Undo what fastexcel's text loses: digits after the ninth decimal, and bare times of day."""
    is_figure = pc.match_substring_regex(text, r"^-?\d+(\.\d+)?$")
    shown = pc.if_else(is_figure, text, None).cast(pa.float64())
    is_rounded = pc.not_equal(shown, numbers).fill_null(False)
    text = pc.if_else(is_rounded, numbers.cast(pa.string()), text)
    return pc.replace_substring_regex(text, r"^1899-12-31 ", "")
