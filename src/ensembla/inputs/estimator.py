"""The base of every estimator: it learns a schema in `fit` and applies it afterwards."""

from collections.abc import Callable
from functools import cache, cached_property, wraps
from inspect import signature
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, metadata_routing

from ensembla.inputs.schema import Matrix, Schema, learn_schema
from ensembla.inputs.table import column_labels
from ensembla.rules.hashes import brief_hashes, witness_rows
from ensembla.runtime.backend import fit_partitioned, is_partitioned

Fit = TypeVar("Fit", bound=Callable[..., Any])


def replacing_fit(fit: Fit) -> Fit:
    """Make `fit` start afresh, unless `warm_start` is on, and keep the old model if it fails.

    A Dask collection is fitted on its cluster.
    """

    @wraps(fit)
    def replacing(self: "TableEstimator", *arguments: Any, **keywords: Any) -> Any:
        state, before = self.__dict__, dict(self.__dict__)
        keep_fitted = getattr(self, "warm_start", False)
        for name in before:
            fitted = name.endswith("_") and not (keep_fitted and not name.startswith("oob_"))
            if fitted or name in self._derived_attributes():
                del state[name]
        try:
            if is_partitioned(arguments[0] if arguments else keywords.get("X")):
                bound = signature(fit).bind(self, *arguments, **keywords)
                return fit_partitioned(bound.arguments.pop("self"), bound.arguments)
            return fit(self, *arguments, **keywords)
        except BaseException:
            state.clear()
            state.update(before)
            raise

    return cast(Fit, replacing)


# From scikit-learn 1.10 on, its estimators take routed sample weights without being asked to.
_AutoRequests: Any = getattr(metadata_routing, "AutoRequestMixin", type("NoAutoRequests", (), {}))


class TableEstimator(_AutoRequests, BaseEstimator):
    """An estimator that takes arrays and frames, with text, dates and missing values."""

    schema_: Schema

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @classmethod
    @cache
    def _derived_attributes(cls) -> frozenset[str]:
        """Name the cached properties. They follow from the state, so they are never saved."""
        members = {name: item for base in cls.__mro__[::-1] for name, item in vars(base).items()}
        return frozenset(n for n, member in members.items() if isinstance(member, cached_property))

    def __getstate__(self) -> dict[str, Any]:
        derived = self._derived_attributes()
        return {name: v for name, v in super().__getstate__().items() if name not in derived}

    @property
    def _repr_html_(self) -> Callable[[], str]:
        diagram = super()._repr_html_
        return lambda: self._summary_html() + diagram()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a few lines on what was fitted stand above scikit-learn's diagram."""
        bundle = super()._repr_mimebundle_(**options)
        if "text/html" in bundle:
            bundle["text/html"] = self._summary_html() + bundle["text/html"]
        return bundle

    def _summary_html(self) -> str:
        from ensembla.inputs.summary import summary_html

        return summary_html(self) if "schema_" in vars(self) else ""

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's `locals()` unchanged, as scikit-learn requires."""
        self.__dict__.update({n: v for n, v in arguments.items() if n not in ("self", "__class__")})

    def _learn_schema(
        self, X: Any, categorical_features: Any = "from_dtype", keep_integers: bool = False
    ) -> Matrix:
        """Set `schema_`, `n_features_in_` and `feature_names_in_`; return `X` encoded."""
        schema, matrix = learn_schema(X, categorical_features, self._allowed_jobs, keep_integers)
        if isinstance(matrix, np.ndarray):  # By these, diagnostics know the training rows again.
            self._witnesses_ = brief_hashes(matrix, witness_rows(len(matrix)))
        labels = column_labels(X)
        self._adopt_schema(schema, labels is not None and all(isinstance(n, str) for n in labels))
        return matrix

    def _adopt_schema(self, schema: Schema, has_feature_names: bool) -> None:
        self.schema_ = schema
        self.n_features_in_ = len(schema.columns)
        if has_feature_names:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _require_fitted(self, attribute: str = "schema_") -> None:
        if attribute not in vars(self):
            name = type(self).__name__
            raise NotFittedError(f"This {name} instance is not fitted yet. Call 'fit' first.")

    def _encode(self, X: Any, keep_integers: bool = False) -> Matrix:
        """Return `X` as floats, with the columns matched to those seen in `fit`."""
        self._require_fitted()
        return self.schema_.encode(X, type(self).__name__, self._allowed_jobs, keep_integers)

    @property
    def is_categorical_(self) -> np.ndarray | None:
        """Which columns were taken as categories; None if none was."""
        self._require_fitted()
        chosen = np.array([column.kind == "category" for column in self.schema_.columns])
        return chosen if chosen.any() else None

    @property
    def _allowed_jobs(self) -> int | None:
        return getattr(self, "n_jobs", None)
