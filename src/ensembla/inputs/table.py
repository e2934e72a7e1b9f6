"""One view of NumPy arrays and of pandas, Polars and Arrow frames."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import scipy.sparse

from ensembla.inputs.values import Values, is_pandas, values_of_array, values_of_series
from ensembla.runtime.backend import is_partitioned


def is_frame(X: Any) -> bool:
    """Test for a pandas, Polars or Arrow frame."""
    if isinstance(X, np.ndarray):
        return False
    return X.ndim == 2 if is_pandas(X) else nw.dependencies.is_into_dataframe(X)


def as_table(X: Any) -> Any:
    """Return a frame or a sparse matrix as it is, and anything else as a 2-D array."""
    if is_frame(X):
        return X
    if is_partitioned(X):
        raise TypeError(
            "This needs X in memory, but got a Dask collection. Pass X.compute() if it fits, "
            "or work on each partition with map_partitions or map_blocks."
        )
    if not scipy.sparse.issparse(X):
        array = np.asarray(X)
        # Rows that mix text and numbers would otherwise all turn into text.
        mixed = array.dtype.kind in "US" and not isinstance(X, np.ndarray)
        X = np.asarray(X, dtype=object) if mixed else array
    if X.ndim != 2:
        raise ValueError(
            f"X must be a table of rows and columns; got {X.ndim} dimension(s), shape {X.shape}. "
            "Reshape your data: X.reshape(-1, 1) for one column, X.reshape(1, -1) for one row."
        )
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    return X


def column_labels(table: Any) -> list[Any] | None:
    """Return a frame's column labels, or None for an array."""
    if is_pandas(table):
        return table.columns.tolist()
    return nw.from_native(table, eager_only=True).columns if is_frame(table) else None


def take_rows(table: Any, rows: np.ndarray) -> Any:
    """Return the rows at the given positions, as the same type of table."""
    if is_pandas(table):
        return table.iloc[rows]
    if is_frame(table):
        return nw.from_native(table, eager_only=True)[rows].to_native()
    return table.tocsr()[rows] if scipy.sparse.issparse(table) else table[rows]


def take_columns(table: Any, columns: Sequence[int]) -> Any:
    """Return the columns at the given positions, as the same type of table."""
    if is_pandas(table):
        return table.iloc[:, columns]
    if is_frame(table):
        return nw.from_native(table, eager_only=True)[:, list(columns)].to_native()
    return (table.tocsr() if scipy.sparse.issparse(table) else table)[:, columns]


def plain_numbers(table: Any) -> np.ndarray | None:
    """Return the table as one numeric array if that takes a single call, else None."""
    if isinstance(table, np.ndarray):
        return table if table.dtype.kind in "biuf" else None
    if is_pandas(table):
        dtypes = set(table.dtypes.tolist())
        plain = all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes)
        return table.to_numpy() if plain else None
    frame = nw.from_native(table, eager_only=True)
    plain = all(dtype.is_float() or dtype.is_integer() for dtype in frame.schema.dtypes())
    return frame.to_numpy() if plain else None


def python_rows(table: Any) -> list[Sequence[Any]]:
    """Return a small table's rows as Python values."""
    if isinstance(table, np.ndarray):
        return [list(row) for row in table]
    if is_pandas(table):
        return table.to_numpy(dtype=object).tolist()
    return list(nw.from_native(table, eager_only=True).rows())


def columns_of(table: Any) -> Iterator[Values]:
    """Yield each column's values in turn."""
    return (read() for read in column_readers(table))


def column_readers(table: Any) -> list[Callable[[], Values]]:
    """Return, for each column, a function that any thread can call for its values."""
    if isinstance(table, np.ndarray):
        return [partial(values_of_array, column) for column in table.T]
    if is_pandas(table):
        return [partial(values_of_series, series) for _, series in table.items()]
    frame = nw.from_native(table, eager_only=True)
    return [partial(values_of_series, series.to_native()) for series in frame.iter_columns()]
