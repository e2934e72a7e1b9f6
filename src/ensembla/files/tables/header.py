"""Finding the header among the first rows of a grid of text."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse

from ensembla.files.tables.names import default_name, fold_name
from ensembla.files.tables.numbers import MISSING_MARKS
from ensembla.runtime.text import counted

HEAD_ROWS = 200
_TITLE_ROWS = 50

# Numbers, dates and times: what a cell of data looks like and a column name seldom does.
_FIGURES = re.compile(r"[-+]?[.,]?\d[\d.,:/ T-]*([eE][-+]?\d+)?Z?")

Row = list[str]


@dataclass(frozen=True)
class Header:
    names: list[str]
    first_data_row: int  # an index into the rows examined
    is_present: bool
    titles: int  # rows with text that stand above the table
    known_names: int  # how many of the expected names it has

    def notes(self) -> list[str]:
        notes = [f"Skipped {counted(self.titles, 'row')} above the table."] if self.titles else []
        if not self.is_present:
            notes.append("The first row is read as data; pass --header if it holds column names.")
        return notes


def find_header(rows: list[Row], expected: Sequence[str], present: bool | None) -> Header:
    """Where the table starts in ``rows``, of which at least one has text.

    A row with some of the ``expected`` names is the header. Otherwise the table starts at the first
    row that is as wide as the rest, and that row is the header unless it looks like data.
    """
    filled = [index for index, row in enumerate(rows) if any(row)]
    width = usual([used_width(rows[index]) for index in filled])
    fields = usual([len(rows[index]) for index in filled])
    wanted = {fold_name(name) for name in expected if not _FIGURES.fullmatch(name)}
    wide = [index for index in filled[:_TITLE_ROWS] if _spans(rows[index], width)] or filled[:1]
    words = (filterfalse(_FIGURES.fullmatch, rows[index]) for index in wide)
    known = [len(wanted.intersection(map(fold_name, row))) for row in words]
    start = wide[known.index(max(known))] if present is not False else wide[0]
    below = [rows[index] for index in filled if index > start]
    if present is None:
        present = max(known) > 0 or not _looks_like_data(rows[start], below)
    if present:
        names = _names(rows[start], below)
    else:
        # Without a header to mark the start, a sparse row of the right length is data.
        start = next((index for index in filled if len(rows[index]) == fields), start)
        longest = max(used_width(row) for row in rows if len(row) == fields)
        names = [default_name(position) for position in range(longest)]
    return Header(names, start + present, present, filled.index(start), max(known))


def usual(widths: list[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width))


def used_width(row: Row) -> int:
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def _spans(row: Row, width: int) -> bool:
    filled = sum(map(bool, row))
    unnamed_index = width == 2 and not row[0]
    return used_width(row) >= width - 1 - width // 4 and (2 * filled > width or unnamed_index)


def _names(row: Row, below: list[Row]) -> list[str]:
    # R writes row numbers without a name above them.
    if below and all(
        len(each) == len(row) + 1 and each[0] == str(number) and each[-1]
        for number, each in enumerate(below, start=1)
    ):
        row = ["", *row]
    width = min(len(row), max(map(used_width, [row, *below])))
    return [name or default_name(position) for position, name in enumerate(row[:width])]


def _looks_like_data(row: Row, below: list[Row]) -> bool:
    if len(row) > 2 and row == [str(position) for position in range(len(row))]:
        return False  # pandas numbers unnamed columns from 0
    if not below:
        return any(map(_FIGURES.fullmatch, row))
    like = unlike = 0
    for position, cell in enumerate(row[:HEAD_ROWS]):
        column = [each[position] for each in below if position < len(each) and each[position]]
        if not cell or cell.lower() in MISSING_MARKS or not column:
            continue
        if 2 * sum(bool(_FIGURES.fullmatch(value)) for value in column) > len(column):
            if not _FIGURES.fullmatch(cell):
                return False
            like += 1
        elif cell in column:
            like += 1
        elif 4 * len(set(column)) <= len(column):
            unlike += 1
    return like > unlike
