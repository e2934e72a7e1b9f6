"""Text with separators.

DuckDB parses the rows, in strict mode: its lenient mode drops text after a stray quote or an odd
line end without a word. So it is given a copy in UTF-8 with one kind of line end, and is told the
layout, which its own sniffer mistakes when a title stands above the header.
"""

import csv
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import pyarrow as pa

from ensembla.files.tables import engine
from ensembla.files.tables.header import HEAD_ROWS, Header, Row, find_header, used_width, usual
from ensembla.files.tables.names import listing
from ensembla.files.tables.options import ReadOptions
from ensembla.files.tables.raw import RawTable, batch_rows, check_width

if TYPE_CHECKING:
    from _csv import Reader

_SPACES = " "  # any run of spaces and tabs
_SEPARATORS = ("\t", ";", "|", ",", _SPACES)
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": _SPACES}
_LONGEST_LINE = 2**24
_HEAD_SIZE = 2**20
_BYTES_PER_COLUMN = 2**18
# A last line of our own. After a quote that is never closed, DuckDB silently drops every row.
_END = "\x04"


@dataclass(frozen=True)
class _Layout:
    separator: str
    quote: str
    rows: list[Row]
    line_ends: list[int]  # the number of lines up to the end of each row
    header: Header

    def merit(self) -> tuple[bool, bool, bool, float]:
        """Compares greater for the separator that gives the more even table."""
        body = [row for row in self.rows[self.header.first_data_row :] if any(row)]
        width = len(self.header.names)
        share = sum(used_width(row) <= width <= len(row) for row in body) / len(body) if body else 1
        is_known = self.header.known_names > 0
        is_table = share >= 0.5 and (width > 1 or is_known)
        return is_table, is_known, width > 1 and self.separator != _SPACES, share


def open_delimited(
    text: TextIO, label: str, options: ReadOptions, expected: Sequence[str], scratch: Path
) -> RawTable:
    copy = scratch / "rows.csv"
    try:
        head = _read_head(text, label)
        layout = _find_layout(head, label, options, expected)
        with open(copy, "w", encoding="utf-8", newline="") as out:
            _copy_rows(head, text, layout, out)
    except csv.Error as error:
        raise ValueError(f"{label} cannot be read: {error}. Check its quotes.") from error
    width = max(map(len, layout.rows)) + 1
    line_size = max(2**21, 4 * max(map(len, head)))
    query = _query(copy, layout, width, line_size)
    most_bytes = 16 * line_size + _BYTES_PER_COLUMN * width
    batches = partial(engine.stream_within, query, batch_rows(width), label, most_bytes)
    return RawTable(
        label,
        layout.header.names,
        lambda: _up_to_the_end(batches(), label),
        options,
        is_grid=True,
        has_header=layout.header.is_present,
        separator=layout.separator,
        notes=layout.header.notes(),
    )


def _read_head(text: TextIO, label: str) -> list[str]:
    head: list[str] = []
    size = 0
    while len(head) < HEAD_ROWS and (size < _HEAD_SIZE or len(head) < 10):
        if not (line := text.readline(_LONGEST_LINE)):
            break
        if len(line) == _LONGEST_LINE:
            raise ValueError(f"{label} has a line of over {_LONGEST_LINE:,} characters. Split it.")
        head.append(line)
        size += len(line)
    if head and "\0" in head[0]:
        raise UnicodeError("text has no NUL in its first line")
    if any(line.lower().startswith(("@relation", "@attribute")) for line in head) or (
        len(head) == HEAD_ROWS and all(line.startswith("%") or line.isspace() for line in head)
    ):
        raise ValueError(
            f"{label} is an ARFF file. Save it as CSV: the attribute names on one line, "
            "then the lines after @data."
        )
    return head


def _find_layout(
    head: list[str], label: str, options: ReadOptions, expected: Sequence[str]
) -> _Layout:
    separators: Sequence[str] = [
        each for each in _SEPARATORS if each in (",", _SPACES) or any(each in line for line in head)
    ]
    if options.separator is not None:
        separators = [_SEPARATOR_NAMES.get(options.separator, options.separator)]
        if len(separators[0]) != 1 or separators[0] in "\"'\r\n":
            raise ValueError("--separator takes one character, or the word tab or space.")
    csv.field_size_limit(_LONGEST_LINE)
    layouts: list[_Layout] = []
    for separator in separators:
        quote = _quote(head, separator)
        reader = _split(head, separator, quote)
        parsed = [([cell.strip() for cell in row], reader.line_num) for row in reader]
        rows, line_ends = [row for row, _ in parsed], [end for _, end in parsed]
        if not any(map(any, rows)):
            raise ValueError(f"{label} is empty. Check that it was saved whole.")
        if separator != _SPACES or not layouts or not max(each.merit() for each in layouts)[0]:
            check_width(usual([used_width(row) for row in rows if any(row)]), label)
            header = find_header(rows, expected, options.header)
            layouts.append(_Layout(separator, quote, rows, line_ends, header))
    return max(layouts, key=_Layout.merit)


def _quote(head: list[str], separator: str) -> str:
    cells = [cell.strip() for line in head if "'" in line for cell in line.split(separator)]
    single = sum(len(cell) > 1 and cell[0] == cell[-1] == "'" for cell in cells)
    return "'" if 2 * single >= len(head) and not any('"' in line for line in head) else '"'


def _split(lines: Iterable[str], separator: str, quote: str) -> "Reader":
    if separator == _SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)


def _copy_rows(head: list[str], rest: TextIO, layout: _Layout, out: TextIO) -> None:
    above = [0, *layout.line_ends][layout.header.first_data_row]
    out.write("\n" * above)  # so that DuckDB's messages count lines as the file does
    separator, quote = layout.separator, layout.quote
    # DuckDB reads neither runs of spaces as one separator, nor a quote after several spaces.
    if separator == _SPACES or any(f"{separator}  " in line and quote in line for line in head):
        writer = csv.writer(out, delimiter=separator, quotechar=quote, lineterminator="\n")
        writer.writerows(_split(chain(head[above:], rest, [_END]), separator, quote))
    else:
        out.writelines(head[above:])
        shutil.copyfileobj(rest, out, _HEAD_SIZE)
        out.write(f"\n{_END}\n")


def _up_to_the_end(batches: Iterator[pa.Table], label: str) -> Iterator[pa.Table]:
    last = None
    for batch in batches:
        if last is not None:
            yield last
        last = batch
    if last is None or last.column(0)[-1].as_py() != _END:
        rows = [] if last is None else last[-1:].to_pylist()
        cells = [cell for row in rows for cell in row.values() if cell]
        raise ValueError(
            f"{label} has a quote that is never closed, just after "
            f"{listing(cells, 6) or 'the start'}. Close or remove it."
        )
    yield last[:-1]


def _query(copy: Path, layout: _Layout, width: int, line_size: int) -> str:
    columns = ", ".join(f"c{position}: 'VARCHAR'" for position in range(width))
    quote = engine.literal(layout.quote)
    # With a null text that no file has, an empty cell stays apart from the padding of a short row.
    return f"""
        FROM read_csv({engine.file_literal(copy)}, columns = {{{columns}}}, auto_detect = false,
            header = false, delim = {engine.literal(layout.separator)}, quote = {quote},
            escape = {quote}, new_line = '\\n', strict_mode = true, null_padding = true,
            nullstr = chr(1), parallel = false, max_line_size = {line_size},
            buffer_size = {2 * line_size})"""
