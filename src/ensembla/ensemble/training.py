"""The rows that members learn from, kept in the form in which the user gave them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
import scipy.sparse

from ensembla.inputs import table
from ensembla.inputs.targets import (
    encode_labels,
    group_codes,
    numeric_target,
    row_weights,
    target_columns,
)


@dataclass(frozen=True, eq=False)
class Training:
    """`X` is whatever members take: a frame, an array, a sparse matrix, a list of texts.

    `y` holds the original labels, or floats. With one label per row, `classes` are the sorted
    labels and `codes` each row's position among them. `groups` are numbered from 0.
    """

    X: Any
    y: np.ndarray
    classes: np.ndarray | None = None
    codes: np.ndarray | None = None
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def units(self) -> np.ndarray:
        """What is held out whole: each row's group or, without groups, its own number."""
        return np.arange(len(self)) if self.groups is None else self.groups

    def take(self, rows: np.ndarray | None, columns: np.ndarray | None = None) -> "Training":
        """Return some rows and columns; None stands for all."""
        X = take(self.X, rows, columns)
        if rows is None:
            return replace(self, X=X)
        codes, weights, groups = (
            None if values is None else values[rows]
            for values in (self.codes, self.weights, self.groups)
        )
        return Training(X, self.y[rows], self.classes, codes, weights, groups)


def read_training(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    *,
    classify: bool,
    several: bool = False,
) -> Training:
    """Check the arguments of `fit`. `y` may have more than one column if `several`."""
    n_rows = count_rows(X)
    columns = target_columns(y, n_rows, several=several)
    classes = codes = None
    if classify:
        encoded = [encode_labels(column) for column in columns]
        outputs = [compact_labels(labels)[positions] for labels, positions in encoded]
        if len(encoded) == 1:
            classes, codes = encoded[0]
    else:
        outputs = [numeric_target(column) for column in columns]
    y = outputs[0] if len(outputs) == 1 else np.column_stack(outputs)
    weights = row_weights(sample_weight, n_rows)
    return Training(X, y, classes, codes, weights, group_codes(groups, n_rows))


def compact_labels(classes: np.ndarray) -> np.ndarray:
    """Hold short texts in a NumPy string array, which members sort much faster than objects."""
    if classes.dtype.kind == "O" and all(type(c) is str and len(c) <= 64 for c in classes):
        texts = classes.astype(str)
        return texts if texts.tolist() == classes.tolist() else classes
    return classes


def count_rows(X: Any) -> int:
    """Return the number of rows of a table, or of items of a sequence."""
    return X.shape[0] if hasattr(X, "shape") else len(X)


def take(X: Any, rows: np.ndarray | None, columns: np.ndarray | None = None) -> Any:
    """Return some rows and columns of `X`, in its own type; None stands for all."""
    if scipy.sparse.issparse(X) and X.format == "csc":
        X = X if rows is None else X[rows]
        return X if columns is None else X[:, columns]
    if rows is not None:
        if isinstance(X, list | tuple):
            X = [X[row] for row in rows.tolist()]
        elif nw.dependencies.is_into_series(X):
            X = nw.from_native(X, series_only=True)[rows].to_native()
        else:
            X = table.take_rows(X, rows)
    return X if columns is None else table.take_columns(X, columns.tolist())


def prepend_columns(numbers: np.ndarray, X: Any, names: list[str]) -> Any:
    """Put columns in front of a table, keeping its type. A frame gets `names` for all of them."""
    if scipy.sparse.issparse(X):
        return scipy.sparse.hstack([numbers, X], format=X.format)
    if not table.is_frame(X):
        return np.hstack([numbers, X.astype(object) if X.dtype.kind in "US" else X])
    frame = nw.from_native(X, eager_only=True)
    frame = frame.rename(dict(zip(frame.columns, names[numbers.shape[1] :], strict=True)))
    front = dict(zip(names, numbers.T, strict=False))
    added = nw.from_dict(front, backend=frame.implementation)
    return frame.with_columns(*added.iter_columns()).select(names).to_native()


def take_params(params: Mapping[str, Any], rows: np.ndarray | None, n_rows: int) -> dict[str, Any]:
    """Cut down to `rows` those keyword arguments that have one entry per row."""

    def is_per_row(value: Any) -> bool:
        if isinstance(value, np.ndarray) or scipy.sparse.issparse(value):
            return value.shape[:1] == (n_rows,)
        listed = isinstance(value, list | tuple) or hasattr(value, "shape")
        return listed and hasattr(value, "__len__") and len(value) == n_rows

    return {key: take(value, rows) if is_per_row(value) else value for key, value in params.items()}
