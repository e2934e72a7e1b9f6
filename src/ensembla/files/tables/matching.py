"""Reading a table as a fitted model expects it, batch by batch."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensembla.files.tables.categories import LevelMatcher
from ensembla.files.tables.kinds import read_typed
from ensembla.files.tables.names import ColumnFinder, advice, fold_name, listing, quoted
from ensembla.files.tables.numbers import MISSING_MARKS
from ensembla.files.tables.opening import open_table
from ensembla.files.tables.options import ReadOptions
from ensembla.files.tables.parsing import CellParser, is_among
from ensembla.files.tables.raw import Batch, Cells, RawTable
from ensembla.inputs.column import Column
from ensembla.inputs.schema import Schema
from ensembla.runtime.text import counted

_NUMERIC = {"number", "boolean"}


@dataclass(frozen=True)
class Recipe:
    """How the training file was read, beyond what the schema says. It is kept in model files."""

    target: str | None = None
    columns: list[str] = field(default_factory=list)  # all of the file's, in order
    has_header: bool = True
    missing: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    habits: dict[str, str | None] = field(default_factory=dict)


@dataclass
class UnseenLevels:
    """For each column, how many values training did not have, and the first of them."""

    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, count: int, example: str) -> None:
        self.counts[name] += count
        self.examples.setdefault(name, example)

    def extend(self, later: "UnseenLevels") -> None:
        for name, count in later.counts.items():
            self.add(name, count, later.examples[name])

    def notes(self) -> list[str]:
        if not self.counts:
            return []
        counts = [
            f"{count:,} in {name!r} (such as {quoted(self.examples[name])})"
            for name, count in self.counts.most_common()
        ]
        total = counted(self.counts.total(), "value")
        note = f"Took {total} not seen in training as missing: {', '.join(counts[:8])}"
        return [note + (", and more." if len(counts) > 8 else ".")]


@contextmanager
def open_matched(
    source: str | Path, schema: Schema, recipe: Recipe, options: ReadOptions
) -> Iterator["MatchedTable"]:
    options = replace(options, missing=(*options.missing, *recipe.missing))
    with open_table(source, options, recipe.columns or schema.names) as table:
        yield MatchedTable(table, schema, recipe)


class MatchedTable:
    def __init__(self, table: RawTable, schema: Schema, recipe: Recipe) -> None:
        self._table, self._schema, self._recipe = table, schema, recipe
        is_positional = not recipe.has_header or table.options.header is False
        is_same_width = len(table.names) == len(schema.names)
        if not table.has_header and (is_positional or not schema.named):
            table.names = _names_by_position(table, schema, recipe)
        elif not schema.named and is_same_width and set(table.names) != set(schema.names):
            table.names = schema.names
        self.names, self.options = table.names, table.options
        self._finder = ColumnFinder(table.names)
        self._parser = CellParser(table, recipe.habits, may_be_text=False)
        self._positions = self._locate()
        self._levels = {
            column.name: (LevelMatcher(column.levels), _level_array(column.levels))
            for column in schema.columns
            if column.kind == "category"
        }
        self.unseen = UnseenLevels()

    def find(self, name: str, option: str) -> int:
        return self._finder.given(name, option)

    def batches(self, most_rows: int = 2**30) -> Iterator[Batch]:
        for batch in self._table.batches():
            for start in range(0, len(batch.rows), most_rows):
                part = slice(start, start + most_rows)
                yield Batch(batch.names, batch.columns[part], batch.rows[part])

    def features(self, batch: Batch) -> pa.Table:
        columns = [
            self._read(column, self.cells(batch, position))
            for column, position in zip(self._schema.columns, self._positions, strict=True)
        ]
        return pa.table(columns, names=self._schema.names)

    def cells(self, batch: Batch, position: int) -> Cells:
        return self._parser.without_missing(batch.cells(position))

    def quantities(self, cells: Cells) -> np.ndarray:
        """A regression target, with NaN where it is missing."""
        values = self._read(Column(self._recipe.target or cells.name), cells)
        return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)

    def weights(self, cells: Cells) -> np.ndarray:
        return read_weights(cells, self._parser)

    def notes(self) -> list[str]:
        """What the user should know about the rows read so far."""
        notes = list(self._table.notes)
        if count := self._table.empty_rows:
            notes.append(
                f"Skipped {counted(count, 'row')} of empty cells. To get a result for such a row, "
                "write NA in one of them."
            )
        return notes + self.unseen.notes()

    def _locate(self) -> list[int]:
        names = self._schema.names
        header = self._table.names
        # A column that is exactly one of the training file's is no other one in another case.
        taken = set(self._recipe.columns or names)
        found = [self._finder.named(name) for name in names]
        found = [
            at if at is not None and (header[at] == name or header[at] not in taken) else None
            for name, at in zip(names, found, strict=True)
        ]
        if absent := [name for name, at in zip(names, found, strict=True) if at is None]:
            raise ValueError(
                f"{self._table.label} lacks the model's column{'s' * (len(absent) > 1)} "
                f"{listing(absent, 5)}. {self._remedy(absent[0], taken)}"
            )
        return [at for at in found if at is not None]

    def _remedy(self, absent: str, taken: set[str]) -> str:
        if not self._table.has_header or not self._recipe.has_header:
            return "If it has no header and the training file's order of columns, pass --no-header."
        folded = set(map(fold_name, taken))
        spare = [name for name in self._table.names if fold_name(name) not in folded]
        remedy = "Rename or add it; it may be left empty."
        return f"{advice(absent, spare, 'Its other columns')} {remedy}" if spare else remedy

    def _read(self, column: Column, cells: Cells) -> pa.Array:
        if cells.values.null_count == len(cells.values):
            return pa.nulls(len(cells.values), pa.float64())
        if column.kind == "category":
            return self._read_levels(column, cells)
        if not cells.is_text:
            typed = read_typed(cells)
            if typed.kind == column.kind or {typed.kind, column.kind} == _NUMERIC:
                return typed.values
        elif column.kind == "number":
            return self._parser.numbers(cells, self._recipe.units.get(column.name))
        elif column.kind == "boolean":
            return self._parser.booleans(cells)
        elif column.kind == "datetime":
            return self._parser.dates(cells)
        elif column.kind == "time":
            return self._parser.times(cells)
        raise ValueError(
            f"{cells.cite(cells.values.is_valid())}, but it was a {column.kind} column in "
            "training. Give it that type."
        )

    def _read_levels(self, column: Column, cells: Cells) -> pa.Array:
        matcher, levels = self._levels[column.name]
        codes = matcher.codes(cells.values)
        if codes.null_count > cells.values.null_count:
            unseen = cells.values.filter(codes.is_null()).drop_null().cast(pa.large_string())
            if len(unseen := unseen.filter(pc.invert(is_among(unseen, MISSING_MARKS)))):
                self.unseen.add(column.name, len(unseen), unseen[0].as_py())
        return levels.take(codes)


def read_weights(cells: Cells, parser: CellParser) -> np.ndarray:
    values = parser.numbers(cells) if cells.is_text else read_typed(cells).values
    assert values is not None
    if pa.types.is_temporal(values.type):
        raise ValueError(f"--weight needs numbers, but {cells.name!r} holds dates or times.")
    weights = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if (is_bad := ~(weights >= 0)).any():
        at = int(is_bad.argmax())
        raise ValueError(
            f"--weight needs a number of 0 or more in every row, but {cells.name!r} has "
            f"{'none' if np.isnan(weights[at]) else weights[at]} in data row {cells.rows[at]}. "
            "Correct it; 0 leaves a row out."
        )
    return weights


def _level_array(levels: Sequence[Any]) -> pa.Array:
    try:
        return pa.array(levels)
    except (pa.ArrowException, OverflowError) as error:
        raise ValueError(
            f"This model has categories of mixed types ({listing(levels, 4)}), which a file "
            "cannot hold. Use it from Python."
        ) from error


def _names_by_position(table: RawTable, schema: Schema, recipe: Recipe) -> list[str]:
    """The training file's columns: all of them, all but the target, or just the model's."""
    unlabelled = [name for name in recipe.columns if name != recipe.target]
    choices = [names for names in (recipe.columns, unlabelled, schema.names) if names]
    for names in choices:
        if len(names) == len(table.names):
            return names
    widths = " or ".join(map(str, dict.fromkeys(map(len, choices))))
    raise ValueError(
        f"{table.label} has no header and {counted(len(table.names), 'column')}, but the model "
        f"needs {widths}, in the order it was trained on. Add a header, or match the columns."
    )
