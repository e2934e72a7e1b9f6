"""Predictions for a Dask collection, as another one."""

from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ensembla.distributed.partitions import check_table, whole_rows
from ensembla.distributed.table import once
from ensembla.runtime.backend import is_partitioned
from ensembla.runtime.threads import core_budget


def ask(model: Any, method: str, X: Any, params: dict[str, Any]) -> Any:
    """Return a lazy Array for an Array; for a DataFrame, a Series or DataFrame with its index."""
    model._require_fitted()
    check_table(X)
    if any(map(is_partitioned, params.values())):
        raise TypeError(f"Besides X, {method} takes no Dask collections.")
    is_array = isinstance(X, da.Array)
    if model.schema_ is not None:  # Missing columns are reported now, not when computing.
        model.schema_.align(
            np.empty((0, X.shape[1])) if is_array else X._meta, type(model).__name__
        )
    empty = _no_rows(model, method)
    question = once((model, method, params, empty))
    if not is_array:
        meta = _labelled(model, method, empty, X._meta.index)
        return X.map_partitions(_ask_frame, question, meta=meta, enforce_metadata=False)
    X = whole_rows(X)
    shape = {"drop_axis": 1} if empty.ndim == 1 else {"chunks": (X.chunks[0], empty.shape[1:])}
    return da.map_blocks(_ask, X, question, meta=empty, dtype=empty.dtype, **shape)


def _no_rows(model: Any, method: str) -> np.ndarray:
    """Return an answer without rows, which tells Dask the shape and type of the others."""
    n_outputs = getattr(model, "n_outputs_", 1)
    if not is_classifier(model):
        return np.empty((0, n_outputs) if n_outputs > 1 else 0)
    if isinstance(model.classes_, list):
        if method != "predict":
            raise ValueError(f"With several targets, {method} needs X in memory.")
        return np.column_stack([classes[:0] for classes in model.classes_])
    if method == "predict":
        return model.classes_[:0]
    n_classes = len(model.classes_)
    return np.empty(0 if method == "decision_function" and n_classes <= 2 else (0, n_classes))


def _ask(X: Any, question: tuple[Any, ...]) -> np.ndarray:
    model, method, params, empty = question
    if not len(X):
        return empty
    # Dask runs one task on each core already.
    with core_budget(1):
        answer = getattr(model, method)(X, **params)
    if answer.shape[1:] != empty.shape[1:]:
        raise ValueError(f"This model's {method} has an unusual shape; use map_partitions.")
    return answer


def _ask_frame(X: Any, question: tuple[Any, ...]) -> Any:
    return _labelled(question[0], question[1], _ask(X, question), X.index)


def _labelled(model: Any, method: str, answer: np.ndarray, index: Any) -> Any:
    if answer.ndim == 1:
        # pandas would infer another type for text labels than for none.
        dtype = "str" if answer.dtype.kind in "OU" and _has_text_labels(model) else answer.dtype
        return pd.Series(answer, index, dtype, "prediction")
    return pd.DataFrame(answer, index, None if method == "predict" else model.classes_)


def _has_text_labels(model: Any) -> bool:
    return isinstance(model.classes_[0], str)
