"""The graph's inputs, and their encoding by a schema."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from ensembla.files.onnx.formulas import count_below, join, look_up, per_row, where
from ensembla.files.onnx.graph import Port, Tensor, op
from ensembla.inputs.column import LARGEST_EXACT_INTEGER, Column
from ensembla.inputs.schema import Schema
from ensembla.inputs.table import columns_of
from ensembla.inputs.values import Values, as_coded, is_missing

DOUBLE, TEXT = np.dtype(np.float64), np.dtype(object)
# Rows that a model should be able to predict. Each is made only if a check calls for it.
Samples = list[Callable[[], Any]]


@dataclass(frozen=True)
class Field:
    """Column `position` of the matrix `source`, which has `width` columns of one type."""

    column: Column
    dtype: np.dtype
    source: Tensor
    position: int = 0
    width: int = 1

    @property
    def values(self) -> Tensor:
        """This column alone."""
        return self.source if self.width == 1 else self.source.columns([self.position])

    @property
    def is_missing(self) -> Tensor:
        """Whether a number is missing."""
        if self.dtype == DOUBLE:
            return op("IsNaN", self.values)
        return op("Equal", self.values, np.array(np.iinfo(self.dtype).min, self.dtype))

    def as_number(self) -> "Field":
        """Return the column as doubles."""
        if self.dtype == TEXT:
            raise ValueError(f"it needs numbers, but column {self.column.name!r} holds text.")
        if self.dtype == DOUBLE:
            return self
        return self._derive(where(self.is_missing, np.nan, self.values.astype(float)))

    def encode(self, column: Column) -> "Field":
        """Return what `column.encode` does."""
        if column.levels:
            as_key = str if self.dtype == TEXT else self.dtype.type
            keys = np.array(list(map(as_key, column.levels)), self.dtype)
            if len(set(keys.tolist())) < len(keys):
                raise ValueError(f"column {column.name!r} has a level both as text and as number.")
            codes = np.arange(len(keys), dtype=float)
            if self.dtype == np.uint64:
                keys = keys.view(np.int64)
                return self._derive(look_up(self.values.astype(np.int64), keys, codes, np.nan))
            return self._derive(look_up(self.values, keys, codes, np.nan))
        if column.kind == "category" or self.dtype == TEXT:
            # The member met no value in this column.
            return self._derive(per_row(self.source, np.nan))
        if not column.anchors:
            return self.as_number()
        halfway = np.array([(a + b) // 2 for a, b in pairwise(column.anchors)], self.dtype)
        nearest = count_below(halfway, self.values).astype(float)
        return self._derive(where(self.is_missing, np.nan, nearest))

    def _derive(self, numbers: Tensor) -> "Field":
        return Field(Column(self.column.name), DOUBLE, numbers)


@dataclass(frozen=True)
class Table:
    """The columns that a model is given, and samples of them as it would get them in Python."""

    fields: Sequence[Field]
    named: bool
    samples: Samples

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return [field.column.name for field in self.fields]

    def derive(self, fields: Sequence[Field], named: bool, change: Callable[[Any], Any]) -> "Table":
        """Return other columns, which `change` computes from these in Python."""
        samples: Samples = [lambda rows=rows: change(rows()) for rows in self.samples]  # type: ignore[misc]
        return Table(fields, named, samples)

    def align(self, schema: Schema | None) -> "Table":
        """Return just the schema's columns, in its order."""
        if schema is None:
            raise ValueError("it was not fitted on a table of rows and columns.")
        if not (self.named and schema.named) or self.names == schema.names:
            return self
        by_name = dict(zip(self.names, self.fields, strict=True))
        if absent := [name for name in schema.names if name not in by_name]:
            raise ValueError(f"it reads the column {absent[0]!r}, which it is not given.")
        return self.derive([by_name[name] for name in schema.names], True, schema.align)

    def numbers(self) -> Tensor:
        """Return the columns as one matrix of doubles."""
        return side_by_side([field.as_number() for field in self.fields])

    def encode(self, schema: Schema) -> Tensor:
        """Return what `schema.encode` does."""
        pairs = zip(self.align(schema).fields, schema.columns, strict=True)
        return side_by_side([field.encode(column) for field, column in pairs])


def side_by_side(fields: Sequence[Field]) -> Tensor:
    """Join columns of one type, taking neighbours from one source in one step."""
    parts = []
    for (source, width), run in groupby(fields, lambda field: (field.source, field.width)):
        positions = [field.position for field in run]
        parts.append(source if positions == list(range(width)) else source.columns(positions))
    return join(parts)


def number_fields(matrix: Tensor, names: Sequence[str]) -> list[Field]:
    """Name the columns of a matrix of doubles."""
    return [Field(Column(name), DOUBLE, matrix, at, len(names)) for at, name in enumerate(names)]


def declare_inputs(schema: Schema) -> tuple[list[Port], list[Field]]:
    """Return one input per column, or the one matrix X for a model of unnamed numbers."""
    types, width = list(map(input_type, schema.columns)), len(schema.columns)
    if not schema.named and set(types) == {DOUBLE}:
        matrix = Tensor()
        fields = [Field(c, DOUBLE, matrix, at, width) for at, c in enumerate(schema.columns)]
        return [Port("X", matrix, DOUBLE, (width,))], fields
    ports, fields = [], []
    for column, dtype in zip(schema.columns, types, strict=True):
        # In ONNX, an empty name means no tensor at all.
        name = column.name or unused("unnamed", schema.names)
        ports.append(Port(name, Tensor(), dtype))
        fields.append(Field(column, dtype, op("Unsqueeze", ports[-1].tensor, [1])))
    return ports, fields


def feed(schema: Schema, X: Any) -> dict[str, np.ndarray]:
    """Return a table as the inputs that `declare_inputs` declares."""
    # Refuses what `predict` does, such as postcodes that have turned into integers.
    schema.encode(X)
    ports, fields = declare_inputs(schema)
    arrays = input_arrays(fields, schema.align(X))
    if ports[0].row_shape:
        return {ports[0].name: np.column_stack(arrays)}
    return {port.name: array for port, array in zip(ports, arrays, strict=True)}


def input_arrays(fields: Sequence[Field], table: Any) -> list[np.ndarray]:
    """Return each column of a table in the form in which a graph takes it."""
    table = table.toarray() if hasattr(table, "toarray") else table
    return [_input_array(*pair) for pair in zip(fields, columns_of(table), strict=True)]


def input_type(column: Column) -> np.dtype:
    """Choose the type that holds a column's values exactly."""
    known = column.levels or column.anchors
    if column.kind == "category" and (not known or any(isinstance(v, str) for v in known)):
        return TEXT
    if not any(type(value) is int and abs(value) > LARGEST_EXACT_INTEGER for value in known):
        return DOUBLE
    for dtype in map(np.dtype, ("i8", "u8")):
        if np.iinfo(dtype).min < min(known) and max(known) <= np.iinfo(dtype).max:
            return dtype
    raise ValueError(f"column {column.name!r} holds integers that do not fit ONNX's 64 bits.")


def unused(name: str, taken: Sequence[Any]) -> str:
    """Add underscores to a name until it is none of those taken."""
    while name in taken:
        name += "_"
    return name


def _input_array(field: Field, values: Values) -> np.ndarray:
    column, dtype = field.column, field.dtype
    if dtype == DOUBLE:
        as_given = Column(column.name) if column.levels or column.anchors else column
        return np.ascontiguousarray(as_given.encode(values), DOUBLE)
    convert, gap = (str, unused("", column.levels)) if dtype == TEXT else (int, np.iinfo(dtype).min)
    coded = as_coded(values)
    distinct = [gap if is_missing(value) else convert(value) for value in coded.distinct]
    return np.array([*distinct, gap], dtype)[coded.codes]
