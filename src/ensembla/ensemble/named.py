"""The base of voting and stacking: a list of named members of different kinds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import TransformerMixin, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Bunch, Tags
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping
from sklearn.utils.validation import check_is_fitted

from ensembla.ensemble.dispatch import member_threads
from ensembla.ensemble.members import describe, routing_enabled
from ensembla.ensemble.meta import MetaEstimator
from ensembla.ensemble.out_of_fold import Member
from ensembla.ensemble.outputs import member_output
from ensembla.ensemble.training import Training, read_training
from ensembla.inputs.parameters import ParameterError


class NamedEnsemble(TransformerMixin, MetaEstimator):
    """An ensemble whose `estimators` are (name, estimator or "drop") pairs."""

    estimators: list[tuple[str, Any]]
    n_jobs: int | None
    estimators_: list[Any]
    estimator_names_: list[str]

    # Under metadata routing the members ask for weights, and the ensemble always wants groups.
    __metadata_request__fit: ClassVar = {"sample_weight": UNUSED, "groups": True}

    @property
    def named_estimators(self) -> Bunch:
        """The members as given, by name."""
        return Bunch(**dict(self.estimators))

    @property
    def named_estimators_(self) -> Bunch:
        """The fitted members by name; "drop" for those left out."""
        self._require_fitted()
        dropped = {name: "drop" for name, _ in self.estimators}
        return Bunch(**dropped | dict(zip(self.estimator_names_, self.estimators_, strict=True)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if `deep`, also each member and its own, as `name__parameter`."""
        params = super().get_params(deep=deep)
        for name, member in self._pairs() if deep else ():
            params[name] = member
            if hasattr(member, "get_params") and not isinstance(member, type):
                params |= {f"{name}__{key}": value for key, value in member.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. `name=other` replaces a member, and `name="drop"` leaves it out."""
        self.estimators = params.pop("estimators", self.estimators)
        if any(name in params for name, _ in self._pairs()):
            self.estimators = [(name, params.pop(name, member)) for name, member in self._pairs()]
        return super().set_params(**params)

    def get_metadata_routing(self) -> MetadataRouter:
        """Describe how scikit-learn's metadata routing reaches the members."""
        router = MetadataRouter(owner=self).add_self_request(self)
        for name, member in self._active().items():
            mapping = MethodMapping().add(caller="fit", callee="fit")
            router.add(method_mapping=mapping, **{name: member})
        return router

    def __sklearn_clone__(self) -> Self:
        copy = super().__sklearn_clone__()
        if self._is_prefit():
            copy.estimators = list(self.estimators)
        return copy

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _is_prefit(self) -> bool:
        raise NotImplementedError

    def _pairs(self) -> list[tuple[str, Any]]:
        """Return the members, or none if they are malformed: only `fit` may complain."""
        well_formed = isinstance(self.estimators, list | tuple) and all(
            isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)
            for pair in self.estimators
        )
        return list(self.estimators) if well_formed else []

    def _active(self) -> dict[str, Any]:
        return {name: member for name, member in self._pairs() if member != "drop"}

    def _templates(self) -> list[Any]:
        return list(self._active().values())

    def _already_fitted(self) -> dict[str, Any]:
        return {
            name: member
            for name, member in self._active().items()
            if self._is_prefit() or isinstance(member, FrozenEstimator)
        }

    def _check_members(self, any_kind: bool = False) -> None:
        self._check_names([name for name, _ in self._pairs()])
        if not self._active():
            raise ValueError("All estimators are dropped. At least one is required.")
        kind = "classifier" if is_classifier(self) else "regressor"
        is_of_kind = is_classifier if is_classifier(self) else is_regressor
        for name, member in self._active().items():
            if isinstance(member, type) or not hasattr(member, "fit"):
                raise ParameterError(name, "an estimator or 'drop'", member)
            if not any_kind and not is_of_kind(member):
                raise ValueError(f"{describe(name, member)} should be a {kind}.")
        for name, member in self._already_fitted().items():
            try:
                check_is_fitted(member)
            except NotFittedError:
                raise NotFittedError(
                    f"{describe(name, member)} was given as already fitted, but is not fitted yet."
                ) from None

    def _check_names(self, names: list[str]) -> None:
        if not names:
            expected = "a non-empty list of (string, estimator) tuples"
            raise ParameterError("estimators", expected, self.estimators)
        if len(set(names)) < len(names):
            raise ValueError(f"Names provided are not unique: {names}.")
        if taken := sorted(set(names) & set(self.get_params(deep=False))):
            raise ValueError(f"Estimator names conflict with constructor arguments: {taken}.")
        if nested := [name for name in names if "__" in name]:
            raise ValueError(f"Estimator names must not contain __: got {nested}.")

    def _read_training(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, several: bool = False
    ) -> Training:
        X = self._describe_input(X)
        classify = is_classifier(self)
        return read_training(X, y, sample_weight, groups, classify=classify, several=several)

    def _members(
        self, methods: Sequence[str | None], data: Training, fit_params: dict[str, Any]
    ) -> list[Member]:
        """Say how each member is fitted, and which of its methods is asked out of fold."""
        fitted = self._already_fitted()
        members = [
            Member(name, estimator, method, is_fitted=name in fitted)
            for (name, estimator), method in zip(self._active().items(), methods, strict=True)
        ]
        if routing_enabled() and data.weights is not None:
            fit_params = fit_params | {"sample_weight": data.weights}
        if (routed := self._route("fit", fit_params)) is None:
            return members
        return [replace(member, routed=dict(routed[member.name]["fit"])) for member in members]

    def _ask_members(
        self, X: Any, methods: Sequence[str | None], classes: np.ndarray | None
    ) -> list[Any]:
        """Return each member's output for aligned `X`; None where its method is None."""
        with member_threads(self.n_jobs):
            return [
                None if method is None else member_output(member, name, method, X, classes)
                for name, member, method in zip(
                    self.estimator_names_, self.estimators_, methods, strict=True
                )
            ]

    def _output_names(self, widths: Sequence[int], input_features: Any) -> list[str]:
        """Name the members' columns, after checking any `input_features` against `fit`."""
        if input_features is not None:
            given = list(input_features)
            if given != list(getattr(self, "feature_names_in_", given)):
                raise ValueError("input_features is not equal to feature_names_in_.")
            if len(given) != getattr(self, "n_features_in_", len(given)):
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(given)}."
                )
        prefix = type(self).__name__.lower()
        return [
            f"{prefix}_{name}{column if width > 1 else ''}"
            for name, width in zip(self.estimator_names_, widths, strict=True)
            for column in range(width)
        ]
