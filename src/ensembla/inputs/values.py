"""One column's values, taken out of whichever library holds them."""

import datetime as dt
import sys
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np


class Coded(NamedTuple):
    """Values as positions in a list of the distinct ones. Code -1 is a missing value.

    A missing value may also stand in the list. So may unused levels of a declared category.
    """

    codes: np.ndarray
    distinct: list[Any]
    declared_category: bool = False


# An array holds numbers, booleans, dates or durations; everything else is coded.
Values = np.ndarray | Coded


def is_missing(value: Any) -> bool:
    """Recognise None, NaN, NaT and pandas' NA, which is neither equal nor unequal to itself."""
    if value is None:
        return True
    differs = value != value
    return bool(differs) if isinstance(differs, bool | np.bool_) else differs is value


def kind_of(value: Any) -> str | None:
    """Return the kind of column that a value belongs in, or None if there is none."""
    if isinstance(value, str | bytes):
        return "category"
    if isinstance(value, bool | np.bool_):
        return "boolean"
    if isinstance(value, dt.timedelta | np.timedelta64):
        return "duration"
    if isinstance(value, float | int | Real | Decimal):
        return "number"
    if isinstance(value, dt.date | np.datetime64):
        return "datetime"
    return "time" if isinstance(value, dt.time) else None


def as_coded(values: Values) -> Coded:
    """Return the same values in coded form."""
    if isinstance(values, Coded):
        return values
    distinct, codes = np.unique(values, return_inverse=True)
    return Coded(codes, list(distinct) if values.dtype.kind in "mM" else distinct.tolist())


def values_of_array(array: np.ndarray) -> Values:
    """Read a one-dimensional NumPy array."""
    if array.dtype.kind in "biufmM":
        return array
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    positions: dict[Any, int] = {}
    try:
        codes = [positions.setdefault(value, len(positions)) for value in array.tolist()]
    except TypeError as error:
        raise TypeError(f"each argument must be a string, a number or a date ({error})") from None
    return Coded(np.array(codes, dtype=np.intp), list(positions))


def values_of_series(series: Any) -> Values:
    """Read a pandas, Polars or Arrow column."""
    if is_pandas(series):
        return _values_of_pandas(series)
    column = nw.from_native(series, series_only=True)
    dtype = column.dtype
    if dtype.is_nested():
        raise TypeError(f"each argument must be a string, a number or a date, not a {dtype}")
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return _values_of_text(column)
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    elif dtype == nw.Decimal:
        column = column.cast(nw.Float64)
    array = column.to_numpy()
    if dtype.is_integer() and _may_have_lost_digits(array):
        array = np.array(column.to_list(), dtype=object)
    return values_of_array(array)


def is_pandas(data: Any) -> bool:
    """Test for a pandas object without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.Series | pandas.DataFrame | pandas.Index)


def _values_of_text(column: nw.Series[Any]) -> Coded:
    declared = column.dtype != nw.String
    if column.implementation.is_pyarrow():
        return _values_of_arrow(column.to_native(), declared)
    column = column.cast(nw.String)
    distinct = column.drop_nulls().unique().to_list()
    if not distinct:  # With nothing to replace, Polars would return the text.
        return Coded(np.full(len(column), -1), distinct, declared)
    numbered = column.replace_strict(distinct, range(len(distinct)), return_dtype=nw.Int32)
    return Coded(numbered.fill_null(-1).to_numpy(), distinct, declared)


def _values_of_arrow(chunks: Any, declared: bool) -> Coded:
    # Combining copies even a single chunk.
    whole = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    masked = declared or "view" in str(whole.type)
    # As a value of its own, null saves two calls; but among views, Arrow would turn it into "".
    encoded = whole.dictionary_encode() if masked else whole.dictionary_encode("encode")
    codes = encoded.indices
    if masked:
        codes = codes.cast("int32").fill_null(-1)
    return Coded(codes.to_numpy(), encoded.dictionary.to_pylist(), declared)


def _values_of_pandas(series: Any) -> Values:
    # pandas is read directly: through narwhals, each column costs several times as much.
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return values_of_array(series.values)
    name = dtype.name
    if name in ("str", "string") and dtype.storage == "pyarrow":
        return _values_of_arrow(series.array.__arrow_array__(), declared=False)
    if name.startswith(("dictionary<", "string_view")):
        return _values_of_arrow(series.array.__arrow_array__(), name.startswith("dictionary"))
    if name == "category":
        return Coded(series.array.codes, dtype.categories.tolist(), declared_category=True)
    if dtype.kind in "iuf":
        array = series.to_numpy(dtype=np.float64, na_value=np.nan)
        if dtype.kind == "f" or not _may_have_lost_digits(array):
            return array
    if dtype.kind == "M":
        return series.to_numpy(dtype="datetime64[us]", na_value=np.datetime64("NaT", "us"))
    try:
        codes, distinct = series.array.factorize()
    except TypeError:
        return values_of_array(series.to_numpy())
    return Coded(codes, distinct.tolist())


def _may_have_lost_digits(array: np.ndarray) -> bool:
    return array.dtype.kind == "f" and bool((np.abs(array) >= 2.0**53).any())
