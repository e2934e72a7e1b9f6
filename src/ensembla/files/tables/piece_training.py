"""Reading a folder for ``fit`` when no machine can hold it.

What each column means is judged from an excerpt of every piece, by the rules for a whole table.
Each piece is then read to match.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensembla.files.tables import kinds
from ensembla.files.tables.categories import LevelMatcher, fold
from ensembla.files.tables.matching import MatchedTable, Recipe
from ensembla.files.tables.names import ColumnFinder
from ensembla.files.tables.parsing import CellParser
from ensembla.files.tables.pieces import Layout, Piece
from ensembla.files.tables.raw import Batch, Cells
from ensembla.files.tables.training import Roles, TrainingReader, TrainingTable
from ensembla.inputs.limits import MAX_CLASSES
from ensembla.inputs.schema import Schema, learn_schema

# Rows are taken in runs, in which a column of row numbers still looks like one.
_RUN_LENGTH = 16
# More different numbers than this are a quantity, unless the user says otherwise.
_MOST_NUMBERS_LISTED = 64


def excerpt(piece: Piece, layout: Layout, roles: Roles, share: float) -> Batch:
    """About ``share`` of the rows, and rows that show each class and that a column varies."""
    batch = piece.read(layout)
    chosen = np.zeros(len(batch.rows), dtype=bool)
    for start in range(0, len(chosen), max(_RUN_LENGTH, int(_RUN_LENGTH / share))):
        chosen[start : start + _RUN_LENGTH] = True
    target = ColumnFinder(layout.names).given(roles.target, "--target")
    for position, kind in enumerate(batch.columns.schema.types):
        if pa.types.is_nested(kind):
            continue
        cells = batch.cells(position)
        if position == target:
            is_class = cells.is_text or roles.task == "classification"
            chosen[
                _first_of_each(cells.values, MAX_CLASSES if is_class else _MOST_NUMBERS_LISTED)
            ] = True
        elif len(cells.values.filter(chosen).unique()) < 2:
            chosen[_first_of_each(cells.values, 1)] = True
    return batch.filter(chosen)


def _first_of_each(values: pa.Array, most: int) -> np.ndarray:
    """Where each value first stands, for one more than the ``most`` first values."""
    codes = values.dictionary_encode(null_encoding="encode").indices.to_numpy()
    return np.unique(codes, return_index=True)[1][: most + 1]


def read_excerpts(excerpts: Sequence[Batch], layout: Layout, roles: Roles) -> TrainingTable:
    columns = pa.concat_tables(each.columns for each in excerpts)
    batch = Batch(layout.names, columns, np.concatenate([each.rows for each in excerpts]))
    return TrainingReader(layout.table(batch), roles).read()


class PieceRows(NamedTuple):
    """The rows of a piece that have a target."""

    X: pa.Table
    y: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None
    times: np.ndarray | None


@dataclass(frozen=True)
class PieceReader:
    """Reads pieces as their excerpts were read. ``classes`` is None in a regression."""

    layout: Layout
    roles: Roles
    schema: Schema
    recipe: Recipe
    classes: np.ndarray | None

    @classmethod
    def like(cls, sample: TrainingTable, layout: Layout, roles: Roles) -> "PieceReader":
        is_class = sample.target.task == "classification"
        classes = np.unique(sample.target.values) if is_class else None
        return cls(layout, roles, learn_schema(sample.X)[0], sample.recipe, classes)

    def __call__(self, piece: Piece) -> PieceRows:
        batch = piece.read(self.layout)
        raw = self.layout.table(batch)
        table = MatchedTable(raw, self.schema, self.recipe)
        y, has_target = self._targets(table, self._cells(table, batch, "target"))
        batch = batch.filter(has_target)
        as_written = {table.names[table.find(name, "--text")] for name in self.roles.text}
        weights = groups = times = None
        if self.roles.weight is not None and len(y):
            weights = table.weights(self._cells(table, batch, "weight"))
        if self.roles.group is not None:
            cells = self._cells(table, batch, "group")
            groups = _groups(cells, cells.name in as_written)
        if self.roles.time is not None and len(y):
            parser = CellParser(raw, self.recipe.habits, may_be_text=False)
            times = _times(self._cells(table, batch, "time"), parser)
        return PieceRows(self._features(table, batch, as_written), y, weights, groups, times)

    def _cells(self, table: MatchedTable, batch: Batch, role: str) -> Cells:
        return table.cells(batch, table.find(getattr(self.roles, role), f"--{role}"))

    def _targets(self, table: MatchedTable, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        if self.classes is None:
            values = table.quantities(cells)
            return values[~np.isnan(values)], ~np.isnan(values)
        codes = LevelMatcher(self.classes.tolist()).codes(cells.values).fill_null(-1).to_numpy()
        return self.classes[codes[codes >= 0]], codes >= 0

    def _features(self, table: MatchedTable, batch: Batch, as_written: set[str]) -> pa.Table:
        """A level that the excerpts lack is kept, unless it is a variant of one that they have."""
        columns: list[Any] = table.features(batch).columns
        for position, column in enumerate(self.schema.columns):
            if column.kind == "category":
                cells = table.cells(batch, table.names.index(column.name))
                own, known = (v.cast(pa.large_string()) for v in (cells.values, columns[position]))
                columns[position] = own if column.name in as_written else pc.coalesce(known, own)
        return pa.table(columns, names=self.schema.names)


def _groups(cells: Cells, as_written: bool) -> np.ndarray:
    cells.require_all(cells.values, "--group")
    if not cells.is_text or as_written:
        return cells.values.to_numpy(zero_copy_only=False)
    # Which spellings are one group can only be told from all rows; joining too many is harmless.
    encoded = cells.values.dictionary_encode()
    folded = np.array(list(map(fold, encoded.dictionary.to_pylist())), dtype=object)
    return folded[encoded.indices.to_numpy()]


def _times(cells: Cells, parser: CellParser) -> np.ndarray:
    cells.require_all(cells.values, "--time")
    column = kinds.read_column(cells, parser, is_typed=True)
    values = parser.numbers(cells) if column.kind == "category" else column.values
    assert values is not None
    cells.require_all(values, "--time")
    return (values.cast(pa.int64()) if pa.types.is_temporal(values.type) else values).to_numpy()
