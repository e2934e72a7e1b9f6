"""The base of estimators that hand X to their members as it is."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import process_routing

from ensembla.ensemble.members import routing_enabled
from ensembla.ensemble.training import count_rows
from ensembla.inputs.column import Column, infer_column
from ensembla.inputs.estimator import TableEstimator
from ensembla.inputs.schema import Schema, check_shape
from ensembla.inputs.table import (
    as_table,
    column_labels,
    columns_of,
    is_frame,
    take_columns,
)


class MetaEstimator(MetaEstimatorMixin, TableEstimator):
    """An ensemble of any models. What X may hold is for them to say.

    `schema_` describes a table and serves to match later frames by name; it is None where X was
    no table, such as a list of texts.
    """

    def _templates(self) -> list[Any]:
        """Return the unfitted members."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Tags are read before `fit` has had the chance to explain invalid members.
        with suppress(AttributeError, TypeError, ValueError):
            inputs = [get_tags(member).input_tags for member in self._templates()]
            tags.input_tags.allow_nan = all(tag.allow_nan for tag in inputs)
            tags.input_tags.sparse = all(tag.sparse for tag in inputs)
            tags.input_tags.pairwise = any(tag.pairwise for tag in inputs)
            tags.input_tags.positive_only = any(tag.positive_only for tag in inputs)
        return tags

    def _describe_input(self, X: Any) -> Any:
        """Set `schema_` and the attributes that go with it; return `X` as members get it."""
        X = _as_member_input(X)
        if not is_frame(X) and getattr(X, "ndim", 1) != 2:
            if count_rows(X) == 0:
                raise ValueError("X has 0 samples while a minimum of 1 is required.")
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)
            self.__dict__["schema_"] = None
            return X
        check_shape(X.shape)
        labels = column_labels(X)
        keep_text = any(isinstance(member, TableEstimator) for member in self._templates())
        has_names = labels is not None and all(isinstance(label, str) for label in labels)
        self._adopt_schema(_describe_table(X, labels, keep_text), has_names)
        return X

    def _align(self, X: Any) -> Any:
        """Return `X` as members get it, with a frame's columns as they were in `fit`."""
        self._require_fitted()
        if self.schema_ is None:
            return _as_member_input(X, tabulate=False)
        return self.schema_.align(X, type(self).__name__)

    def _route(self, method: str, params: dict[str, Any]) -> Any:
        """Share out keyword arguments among the members; None unless routing is switched on."""
        if routing_enabled():
            return process_routing(self, method, **params)
        if params:
            raise ValueError(
                f"Passing extra keyword arguments to {type(self).__name__}.{method} is only "
                "supported if enable_metadata_routing=True, which sklearn.set_config can set. "
                f"Got: {', '.join(sorted(params))}."
            )
        return None


def _as_member_input(X: Any, tabulate: bool = True) -> Any:
    """Turn a list of equally long rows into an array, and leave any other input alone."""
    if isinstance(X, list | tuple):
        if tabulate and len(X) and isinstance(X[0], list | tuple | np.ndarray):
            with suppress(ValueError):
                return as_table(X)
        return X
    if hasattr(X, "shape") or is_frame(X):
        return X
    if not hasattr(X, "__array__") and not hasattr(X, "__len__"):
        raise TypeError(f"X must be a table or a sequence; got {type(X).__name__}.")
    return np.asarray(X) if hasattr(X, "__array__") else X


def _describe_table(X: Any, labels: list[Any] | None, keep_text: bool) -> Schema:
    names = [f"x{position}" for position in range(X.shape[1])]
    named = labels is not None and len(set(map(str, labels))) == len(labels)
    if labels is not None and named:
        names = [str(label) for label in labels]
    if labels is None and (scipy.sparse.issparse(X) or X.dtype.kind in "biuf"):
        return Schema(tuple(map(Column, names)), named)
    try:
        pairs = zip(names, columns_of(X), strict=True)
        columns = [infer_column(name, values, None) for name, values in pairs]
    except (TypeError, ValueError):
        columns = [_describe_column(X, position, name) for position, name in enumerate(names)]
    # Levels may be whole documents, which must not end up in a model that has no use for them.
    return Schema(tuple(c if keep_text else without_text(c) for c in columns), named)


def _describe_column(X: Any, position: int, name: str) -> Column:
    """A column that only a foreign member can read is listed as a category without levels."""
    try:
        return infer_column(name, next(columns_of(take_columns(X, [position]))), None)
    except (TypeError, ValueError):
        return Column(name, "category")


def without_text(column: Column) -> Column:
    """Drop a column's levels if they are text."""
    is_text = bool(column.levels) and isinstance(column.levels[0], str)
    return replace(column, levels=()) if is_text else column
