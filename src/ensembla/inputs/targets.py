"""Targets, row weights and groups: checked, and turned into plain arrays."""

import warnings
from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np
import scipy.sparse
from sklearn.exceptions import DataConversionWarning

from ensembla.inputs.limits import MAX_CLASSES
from ensembla.inputs.table import is_frame
from ensembla.inputs.values import as_coded, is_missing, values_of_array, values_of_series


def target_columns(y: Any, n_rows: int, *, several: bool = False) -> list[Any]:
    """Split `y` into one vector per output. More than one is an error unless `several`."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if scipy.sparse.issparse(y):
        raise ValueError("A sparse y is not supported; use y.toarray().")
    if is_frame(y):
        columns = [np.asarray(column) for column in nw.from_native(y).iter_columns()]
    elif nw.dependencies.is_into_series(y):
        return [_of_length(y, n_rows, "y")]
    else:
        array = np.asarray(y)
        if array.ndim == 1:
            return [_of_length(array, n_rows, "y")]
        columns = list(array.T) if array.ndim == 2 else []
    if not columns or (len(columns) > 1 and not several):
        raise ValueError(
            f"y should be a 1d array, with one value per row; got shape {np.shape(y)}."
        )
    if len(columns) == 1:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. Use y.ravel().",
            DataConversionWarning,
            stacklevel=4,
        )
    return [_of_length(column, n_rows, "y") for column in columns]


def encode_labels(column: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes of one output, and each row's position among them."""
    classes, codes = _distinct_and_codes(column, "y")
    if classes.dtype.kind == "f" and (classes != np.floor(classes)).any():
        example = classes[classes != np.floor(classes)][0]
        raise ValueError(
            f"Unknown label type: continuous. y holds fractions such as {example}, which are not "
            "classes. Use a regressor, or turn the labels into text."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} classes, past the limit of {MAX_CLASSES:,}. "
            "If it is a quantity, use a regressor."
        )
    return classes, codes


def numeric_target(column: Any) -> np.ndarray:
    """Return one output of a regression as finite floats."""
    return _finite_floats(column, "y")


def row_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """Return checked weights as a new array, or None if none were given."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    weights = _finite_floats(_of_length(weights, n_rows, "sample_weight"), "sample_weight")
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise ValueError(f"sample_weight is negative at row {row} ({weights[row]}).")
    if not weights.any():
        raise ValueError("Every sample weight is zero; at least one must be a non-zero number.")
    return weights


def group_codes(groups: Any, n_rows: int) -> np.ndarray | None:
    """Number the groups from 0, or return None if none were given."""
    if groups is None:
        return None
    column = groups if nw.dependencies.is_into_series(groups) else np.asarray(groups)
    return _distinct_and_codes(_of_length(column, n_rows, "groups"), "groups")[1]


def weigh_classes(
    class_weight: Any, classes: np.ndarray, codes: np.ndarray, weights: np.ndarray | None
) -> np.ndarray | None:
    """Return the row weights multiplied by each row's class weight."""
    if class_weight is None:
        return weights
    factors = class_factors(class_weight, classes, np.bincount(codes, weights, len(classes)))
    return factors[codes] if weights is None else factors[codes] * weights


def class_factors(class_weight: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return each class's weight, given the total weight of its rows."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        present = totals > 0
        factors = totals.sum() / present.sum() / np.where(present, totals, np.inf)
    elif isinstance(class_weight, Mapping):
        labels = classes.tolist()
        unknown = [label for label in class_weight if label not in labels]
        # A fold may lack a class, so a spare key is a mistake only if a class goes without.
        if unknown and any(label not in class_weight for label in labels):
            raise ValueError(f"class_weight names {unknown[0]!r}, but the classes are {labels}.")
        factors = np.array([class_weight.get(label, 1.0) for label in labels], dtype=np.float64)
        if not (np.isfinite(factors) & (factors >= 0)).all():
            raise ValueError(f"class_weight must be finite and not negative; got {class_weight}.")
    else:
        raise ValueError(f"class_weight must be None, 'balanced' or a dict; got {class_weight!r}.")
    if not (factors * totals).any():
        raise ValueError("class_weight leaves every row with a weight of zero.")
    return factors


def _of_length(column: Any, n_rows: int, name: str) -> Any:
    shape = column.shape if isinstance(column, np.ndarray) else (len(column),)
    if shape != (n_rows,):
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: X has {n_rows} rows, "
            f"and {name} has shape {shape}."
        )
    return column


def _finite_floats(column: Any, name: str) -> np.ndarray:
    array = np.asarray(column)
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    if array.dtype.kind in "mM":
        raise ValueError(f"{name} must hold numbers, not dates or durations.")
    if array.dtype.kind == "O":
        array = np.array([np.nan if is_missing(value) else value for value in array], dtype=object)
    try:
        numbers = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from None
    _refuse_gaps(~np.isfinite(numbers), name)
    return numbers


def _refuse_gaps(gaps: np.ndarray, name: str) -> None:
    if gaps.any():
        raise ValueError(
            f"Input {name} contains NaN, infinity or a missing value at row {np.argmax(gaps)} "
            f"({gaps.sum()} in all). Fill in or remove such rows."
        )


def _distinct_numbers(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    are_whole = values.dtype.kind in "iu" and len(values) > 0
    if are_whole and 0 <= values.min() <= values.max() < len(values):
        # Counting takes a tenth of the time of a sort.
        positions = values.astype(np.intp, copy=False)
        is_used = np.bincount(positions) > 0
        return np.flatnonzero(is_used).astype(values.dtype), (is_used.cumsum() - 1).take(positions)
    return np.unique(values, return_inverse=True)


def _distinct_and_codes(column: Any, name: str) -> tuple[np.ndarray, np.ndarray]:
    is_array = isinstance(column, np.ndarray)
    values = values_of_array(column) if is_array else values_of_series(column)
    if isinstance(values, np.ndarray):
        _refuse_gaps(~np.isfinite(values), name)
        distinct, codes = _distinct_numbers(values)
        # pandas' nullable integers arrive as floats.
        if not is_array and nw.from_native(column, series_only=True).dtype.is_integer():
            distinct = distinct.astype(np.int64) if distinct.dtype.kind == "f" else distinct
        return distinct, codes
    codes, distinct_values, _ = as_coded(values)
    _refuse_gaps(np.array([*map(is_missing, distinct_values), True])[codes], name)
    used = np.flatnonzero(np.bincount(codes, minlength=len(distinct_values))).tolist()
    try:
        used.sort(key=distinct_values.__getitem__)
    except TypeError:
        raise ValueError(f"Unknown label type: {name} mixes text with other values.") from None
    positions = np.zeros(len(distinct_values), dtype=np.intp)
    positions[used] = np.arange(len(used))
    labels = [distinct_values[code] for code in used]
    if is_array and column.dtype.kind != "O":
        return np.array(labels, dtype=column.dtype), positions[codes]
    numeric = all(isinstance(label, int | float | np.number | np.bool_) for label in labels)
    return np.array(labels) if numeric else np.fromiter(labels, object), positions[codes]
