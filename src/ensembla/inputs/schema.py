"""The columns seen in `fit`, applied again in `predict`."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import scipy.sparse

from ensembla.inputs.column import Column, has_huge_values, infer_column
from ensembla.inputs.limits import MAX_COLUMNS, MAX_ROWS
from ensembla.inputs.table import (
    as_table,
    column_labels,
    column_readers,
    plain_numbers,
    python_rows,
    take_columns,
)
from ensembla.inputs.values import Values
from ensembla.runtime.threads import run_tasks, thread_count

# Up to this many rows, reading a frame value by value beats paying for each column.
_FEW_ROWS = 24
# From this many on, a column is read mostly outside the interpreter's lock.
_ROWS_FOR_THREADS = 8_000

# A float32 or float64 array in either order, or a sparse matrix if the input was sparse. With
# `keep_integers`, a table of plain integers or booleans stays as it is, which can spare a copy.
Matrix = Any


@dataclass(frozen=True)
class Schema:
    """The columns of a table. If it was `named`, later frames are matched to it by name."""

    columns: tuple[Column, ...]
    named: bool

    @cached_property
    def names(self) -> list[str]:
        """The column names; x0, x1, ... where the table had none."""
        return [column.name for column in self.columns]

    @cached_property
    def is_plain(self) -> bool:
        """Whether a numeric array passes through unchanged."""
        return all(column.is_plain for column in self.columns)

    @cached_property
    def n_levels(self) -> np.ndarray:
        """Each column's number of levels; 0 for a column of ordered values."""
        return np.array([len(column.levels) for column in self.columns], dtype=np.int64)

    def align(self, X: Any, owner: str = "the model") -> Any:
        """Return the user's table with just the schema's columns, in the schema's order."""
        table = as_table(X)
        labels = column_labels(table) if self.named else None
        if labels is not None and labels != self.names:
            table = take_columns(table, self._positions_in([str(label) for label in labels]))
        if table.shape[1] != len(self.columns):
            raise ValueError(
                f"X has {table.shape[1]} features, but {owner} is expecting "
                f"{len(self.columns)} features as input."
            )
        return table

    def encode(
        self, X: Any, owner: str = "the model", n_jobs: int | None = 1, keep_integers: bool = False
    ) -> Matrix:
        """Return a table as floats; see `Column` for what they mean. It may be `X` itself."""
        return self._finite(self.encode_unchecked(X, owner, n_jobs), keep_integers)

    def encode_unchecked(self, X: Any, owner: str, n_jobs: int | None) -> Matrix:
        """Encode a table for a caller that will itself make floats of it and look for infinity."""
        table = self.align(X, owner)
        if scipy.sparse.issparse(table):
            if not self.is_plain:
                raise ValueError("This model has category or date columns; X cannot be sparse.")
            return _sparse_floats(table)
        if self.is_plain and (numbers := plain_numbers(table)) is not None:
            return numbers
        if table.shape[0] <= _FEW_ROWS:
            return self._encode_rows(python_rows(table))
        return _encode_columns(table, self.names, lambda at, _: self.columns[at], n_jobs)[1]

    def infinity_error(self, matrix: Matrix) -> ValueError:
        """Name the first infinite cell of an encoded table."""
        rows, columns = (abs(_floats(matrix)) == np.inf).nonzero()
        return ValueError(
            f"Column {self.names[columns[0]]!r} holds infinity at row {rows[0]}. "
            "Replace it with a finite number, or with NaN if it is unknown."
        )

    def _positions_in(self, names: list[str]) -> list[int]:
        wanted = set(self.names)
        _refuse_repeats([name for name in names if name in wanted])
        positions = {name: position for position, name in enumerate(names)}
        if absent := [name for name in self.names if name not in positions]:
            near = get_close_matches(absent[0], [n for n in names if n not in wanted], n=1)
            others = f" (and {len(absent) - 1} more)" if len(absent) > 1 else ""
            remedy = f"Is it {near[0]!r}? Rename it." if near else "Add it, empty if unknown."
            raise ValueError(
                f"Column {absent[0]!r}{others} was used in fit but is missing. {remedy}"
            )
        return [positions[name] for name in self.names]

    def _encode_rows(self, rows: list[Sequence[Any]]) -> np.ndarray:
        encoded = [list(map(Column.encode_value, self.columns, row)) for row in rows]
        return np.array(encoded, dtype=np.float64).reshape(len(rows), len(self.columns))

    def _finite(self, matrix: Matrix, keep_integers: bool = False) -> Matrix:
        if matrix.dtype.kind != "f":
            return matrix if keep_integers else _floats(matrix)
        matrix = _floats(matrix)
        if np.isinf(matrix if isinstance(matrix, np.ndarray) else matrix.data).any():
            raise self.infinity_error(matrix)
        return matrix


@dataclass(frozen=True, eq=False)
class Encoded:
    """Some rows of a larger table, encoded by that table's schema; `fit` takes them as X."""

    schema: Schema
    matrix: np.ndarray


def learn_schema(
    X: Any,
    categorical_features: Any = "from_dtype",
    n_jobs: int | None = 1,
    keep_integers: bool = False,
) -> tuple[Schema, Matrix]:
    """Describe a table, and return it encoded as well."""
    if isinstance(X, Encoded):
        return X.schema, X.matrix
    table = as_table(X)
    check_shape(table.shape)
    labels = column_labels(table)
    named = labels is not None
    unnamed = _unnamed_columns(table.shape[1]) if labels is None else None
    names = column_names(labels, table.shape[1])
    as_category = category_choices(categorical_features, names)
    if scipy.sparse.issparse(table):
        if any(as_category):
            raise ValueError("categorical_features cannot be used with sparse X.")
        assert unnamed is not None
        return unnamed, unnamed.encode(table)
    numbers = None if any(as_category) else plain_numbers(table)
    if numbers is not None and not _may_need_anchors(numbers, named):
        schema = unnamed or Schema(tuple(map(Column, names)), named)
        return schema, schema._finite(numbers, keep_integers)

    columns, matrix = _encode_columns(
        table, names, lambda at, values: infer_column(names[at], values, as_category[at]), n_jobs
    )
    schema = Schema(tuple(columns), named)
    return schema, schema._finite(matrix)


def column_names(labels: list[Any] | None, n_columns: int) -> list[str]:
    """Name the columns of a frame by its `labels`, and those of an array by position."""
    if labels is None:
        return _unnamed_columns(n_columns).names
    names = [str(label) for label in labels]
    _refuse_repeats(names)
    return names


def check_shape(shape: tuple[int, int]) -> None:
    """Refuse a training table that is empty or past the limits."""
    for size, noun, limit in ((shape[0], "sample", MAX_ROWS), (shape[1], "feature", MAX_COLUMNS)):
        if size == 0:
            raise ValueError(f"X has 0 {noun}(s) (shape={shape}) while a minimum of 1 is required.")
        if size > limit:
            raise ValueError(f"X has {size:,} {noun}s, past the limit of {limit:,}.")


@lru_cache(maxsize=8)
def _unnamed_columns(n_columns: int) -> Schema:
    return Schema(tuple(Column(f"x{position}") for position in range(n_columns)), named=False)


def _may_need_anchors(numbers: np.ndarray, from_frame: bool) -> bool:
    # A frame's integers arrive here as floats if any other column holds floats.
    return (from_frame or numbers.dtype.kind in "iu") and has_huge_values(numbers)


def _encode_columns(
    table: Any, names: list[str], describe: Callable[[int, Values], Column], n_jobs: int | None
) -> tuple[list[Column], np.ndarray]:
    matrix, readers = np.empty(table.shape, order="F"), column_readers(table)

    def encode(position: int) -> Column:
        try:
            values = readers[position]()
        except TypeError as error:
            raise TypeError(f"Column {names[position]!r} cannot be used: {error}.") from None
        column = describe(position, values)
        matrix[:, position] = column.encode(values)
        return column

    n_threads = thread_count(n_jobs) if len(matrix) >= _ROWS_FOR_THREADS else 1
    return run_tasks(encode, range(len(names)), n_threads), matrix


def _floats(numbers: np.ndarray) -> np.ndarray:
    if numbers.dtype == np.float32 or numbers.dtype == np.float64:
        return numbers
    return numbers.astype(np.float32 if numbers.dtype.itemsize <= 2 else np.float64)


def _sparse_floats(table: Any) -> Any:
    matrix = table if table.format in ("csr", "csc") else table.tocsr()
    if not matrix.has_canonical_format:  # Repeated cells add up in the matrix's own type.
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix if matrix.dtype in (np.float32, np.float64) else matrix.astype(np.float64)


def _refuse_repeats(names: list[str]) -> None:
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        raise ValueError(f"Several columns are called {name!r}. Give each its own name.")


def category_choices(choice: Any, names: list[str]) -> list[bool | None]:
    """For each column: True if it was named a category, False if not, None to follow its type."""
    if choice is None or (isinstance(choice, str) and choice == "from_dtype"):
        return [False if choice is None else None] * len(names)
    chosen = np.asarray(choice)
    if chosen.ndim == 1 and chosen.dtype.kind == "b" and len(chosen) == len(names):
        return chosen.tolist()
    known = names if chosen.dtype.kind in "UO" else list(range(len(names)))
    wanted = set(chosen.ravel().tolist())
    if chosen.ndim != 1 or chosen.dtype.kind == "b" or not wanted <= set(known):
        raise ValueError(
            "categorical_features must be 'from_dtype', None, a mask with one entry per column, "
            f"or a list of X's column names or positions; got {choice!r}."
        )
    return [key in wanted for key in known]
