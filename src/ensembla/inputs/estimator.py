"""The base of every estimator: it learns a schema in `fit` and applies it afterwards."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from ensembla.inputs.schema import Matrix, Schema, learn_schema
from ensembla.inputs.table import column_labels


class TableEstimator(BaseEstimator):
    """An estimator that takes arrays and frames, with text, dates and missing values."""

    schema_: Schema

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _learn_schema(self, X: Any, categorical_features: Any = "from_dtype") -> Matrix:
        """Set `schema_`, `n_features_in_` and `feature_names_in_`; return `X` encoded."""
        schema, matrix = learn_schema(X, categorical_features)
        labels = column_labels(X)
        self._adopt_schema(schema, labels is not None and all(isinstance(n, str) for n in labels))
        return matrix

    def _adopt_schema(self, schema: Schema, has_feature_names: bool) -> None:
        self.schema_ = schema
        self.n_features_in_ = len(schema.columns)
        if has_feature_names:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
        else:
            vars(self).pop("feature_names_in_", None)

    def _require_fitted(self, attribute: str = "schema_") -> None:
        if attribute not in vars(self):
            name = type(self).__name__
            raise NotFittedError(f"This {name} instance is not fitted yet. Call 'fit' first.")

    def _encode(self, X: Any) -> Matrix:
        """Return `X` as floats, with the columns matched to those seen in `fit`."""
        self._require_fitted()
        return self.schema_.encode(X, type(self).__name__)
