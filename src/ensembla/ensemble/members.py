"""Fitting one member of an ensemble, whoever wrote it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from inspect import Parameter, signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from ensembla.ensemble.training import Training
from ensembla.inputs.parameters import draw_seeds


def fit_member(
    estimator: Any,
    name: str | int,
    data: Training,
    params: Mapping[str, Any] | None = None,
    seed: int | None = None,
) -> Any:
    """Fit a clone of `estimator` on `data`, with `params` as further arguments of its `fit`.

    It gets the original labels, the weights, and the groups if it takes them. `seed` replaces
    every `random_state` in it.
    """
    if isinstance(estimator, FrozenEstimator):
        return estimator
    with blame(name, estimator, "fit"):
        arguments = {**_row_arguments(estimator, data), **(params or {})}
        # A regressor among classifiers learns the position of the class.
        y = data.codes if data.codes is not None and is_regressor(estimator) else data.y
        member = seeded_clone(estimator, seed)
        try:
            member.fit(data.X, y, **arguments)
        except (ValueError, TypeError, IndexError):
            member = _fit_despite_labels(seeded_clone(estimator, seed), data, arguments)
            if member is None:
                raise
        return member


def seeded_clone(estimator: Any, seed: int | None) -> Any:
    """Return an unfitted copy; given a seed, each `random_state` in it gets its own value."""
    member = clone(estimator)
    if seed is not None:
        keys = sorted(key for key in member.get_params() if key.split("__")[-1] == "random_state")
        seeds = [int(seed)] if len(keys) == 1 else draw_seeds(int(seed), len(keys)).tolist()
        member.set_params(**dict(zip(keys, seeds, strict=True)))
    return member


@contextmanager
def blame(name: str | int, estimator: Any, action: str) -> Iterator[None]:
    """Put the member's name in front of any error, which keeps its type and traceback."""
    try:
        yield
    except Exception as error:
        culprit = f"{describe(name, estimator)} failed in {action}"
        if len(error.args) == 1 and isinstance(error.args[0], str):
            error.args = (f"{culprit}: {error.args[0]}",)
        if culprit not in str(error):
            error.add_note(f"{culprit}.")
        raise


def describe(name: str | int, estimator: Any) -> str:
    """Name a member at the start of a message."""
    if isinstance(estimator, FrozenEstimator | RecodedClassifier):
        estimator = estimator.estimator
    return f"Member {name!r} ({type(estimator).__name__})"


def routing_enabled() -> bool:
    """Test whether scikit-learn's metadata routing is switched on."""
    return bool(get_config()["enable_metadata_routing"])


def takes_weights(estimator: Any) -> bool:
    """Test whether `fit_member` can hand row weights to this estimator."""
    if routing_enabled():
        return _is_requested(estimator, "sample_weight")
    inner = _last_step(estimator)[1]
    members = getattr(inner, "estimators", None)
    if isinstance(members, list) and not all(m == "drop" or takes_weights(m) for _, m in members):
        return False
    return has_fit_parameter(inner, "sample_weight")


def is_pairwise(estimator: Any) -> bool:
    """Test whether the estimator's columns are its training rows, as in a precomputed kernel."""
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.pairwise


def _member_has(method: str) -> Any:
    return available_if(lambda self: hasattr(self.estimator, method))


class RecodedClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that insists on the labels 0..K-1, such as XGBoost's, made to take any.

    `estimator` is fitted in place, and its other attributes can be read through this one.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "estimator" not in vars(self):
            raise AttributeError(name)
        return getattr(self.estimator, name)

    def fit(self, X: Any, y: Any, **params: Any) -> "RecodedClassifier":
        """Fit the estimator on each label's position among the classes."""
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator.fit(X, codes, **params)
        return self

    def predict(self, X: Any, **params: Any) -> np.ndarray:
        """Predict the original labels."""
        return self.classes_[np.asarray(self.estimator.predict(X, **params), dtype=np.intp)]

    @_member_has("predict_proba")
    def predict_proba(self, X: Any, **params: Any) -> np.ndarray:
        """Return one column per class, in the order of `classes_`."""
        return self.estimator.predict_proba(X, **params)


def _fit_despite_labels(member: Any, data: Training, arguments: Mapping[str, Any]) -> Any:
    """Fit a member whose failure the labels may explain; return None if they do not."""
    if data.classes is None or data.codes is None or is_regressor(member):
        return None
    present = data.classes[np.unique(data.codes)]
    if len(present) == 1 < len(data.classes):
        return DummyClassifier().fit(data.X, data.y)
    # Weights keyed by label would land on other classes once these are renumbered.
    keyed_by_label = any(
        key.endswith("class_weight") and isinstance(value, Mapping)
        for key, value in member.get_params().items()
    )
    if not keyed_by_label and present.tolist() != list(range(len(present))):
        with suppress(Exception):
            return RecodedClassifier(member).fit(data.X, data.y, **arguments)
    return None


def _row_arguments(estimator: Any, data: Training) -> dict[str, Any]:
    routed = routing_enabled()
    prefix, inner = ("", estimator) if routed else _last_step(estimator)
    arguments = {}
    if data.weights is not None:
        kinds = [parameter.kind for parameter in signature(inner.fit).parameters.values()]
        if not has_fit_parameter(inner, "sample_weight") and Parameter.VAR_KEYWORD not in kinds:
            raise TypeError(f"{type(inner).__name__} does not support sample weights.")
        arguments[f"{prefix}sample_weight"] = data.weights
    if data.groups is not None and (
        has_fit_parameter(inner, "groups") or (routed and _is_requested(inner, "groups"))
    ):
        arguments[f"{prefix}groups"] = data.groups
    return arguments


def _is_requested(estimator: Any, argument: str) -> bool:
    return bool(get_routing_for_object(estimator).consumes("fit", [argument]))


def _last_step(estimator: Any) -> tuple[str, Any]:
    """Return the model at the end of a pipeline, and the prefix of its arguments to `fit`."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator
