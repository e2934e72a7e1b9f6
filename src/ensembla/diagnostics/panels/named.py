"""Members of different kinds, each with a name."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ensembla.diagnostics.panels.base import Panel
from ensembla.ensemble.outputs import one_hot
from ensembla.ensemble.weighting import weighted_median
from ensembla.inputs.schema import Schema


class Named(Panel):
    """What votes, stacks and automatic ensembles share."""

    @property
    def size(self) -> int:
        return len(self.names)

    @cached_property
    def names(self) -> list[str]:
        return list(self.model.estimator_names_)

    def member(self, position: int) -> Any:
        return self.model.estimators_[position]


class Vote(Named):
    """A vote of classifiers or regressors."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.takes_median = model.voting == "median"

    @cached_property
    def weights(self) -> np.ndarray:
        return self.model.weights_ / self.model.weights_.sum()

    def member_outputs(self, X: Any) -> Iterator[np.ndarray]:
        if self.classes is None:
            return iter(np.asarray(self.model.transform(X)).T[:, :, None])
        soft = self.model.voting == "soft"
        ballots = self.model._ballots(X, soft, np.ones(self.size, bool))
        return (each if soft else one_hot(each, len(self.classes)) for each in ballots)

    def outputs(self, X: Any, unseen: np.ndarray | None = None) -> np.ndarray:
        return self.model.vote_shares(X) if self.model.voting == "hard" else super().outputs(X)

    def stages(self, X: Any, unseen: np.ndarray | None = None) -> Iterator[np.ndarray]:
        if not self.takes_median:
            yield from super().stages(X)
            return
        values = np.asarray(self.model.transform(X)).T
        for size in range(1, self.size + 1):
            if self.weights[:size].any():
                yield weighted_median(values[:size], self.weights[:size])[:, None]
            else:
                yield np.full((values.shape[1], 1), np.nan)


class Blended(Named):
    """The automatic ensemble: each member moves the answer away from a constant guess."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.base_name = "start" if self.classes is None else "class shares and rescaling"

    @cached_property
    def weights(self) -> np.ndarray:
        return self.model.blend_.weights / (self.model.blend_.weights.sum() or 1.0)

    @property
    def scale(self) -> str:
        if self.classes is None:
            return "value"
        return "log-odds" if len(self.classes) == 2 else "log probability"

    def member(self, position: int) -> Any:
        """The members know columns, levels and classes by number; the copy knows their names."""
        member, schema = copy(self.model.estimators_[position]), self.model.schema_
        if "trees_" not in vars(member):
            return None
        columns = [
            replace(outer, levels=tuple(outer.levels[int(code)] for code in inner.levels))
            for outer, inner in zip(schema.columns, member.schema_.columns, strict=True)
        ]
        member._adopt_schema(Schema(tuple(columns), schema.named), False)
        if self.classes is not None:
            member.classes_ = self.classes[member.classes_.astype(np.intp)]
        return member

    def member_outputs(self, X: Any) -> Iterator[np.ndarray]:
        outputs = self.model.member_outputs(X).values()
        return (output.reshape(len(output), -1) for output in outputs)

    def decisions(self, X: Any, outputs: np.ndarray) -> np.ndarray:
        return self.model.decide(outputs)

    def stages(self, X: Any, unseen: np.ndarray | None = None) -> Iterator[np.ndarray]:
        blend, outputs = self.model.blend_, list(self.model.member_outputs(X).values())
        for size in range(1, self.size + 1):
            part = blend.only(np.arange(size))
            part = replace(part, weights=part.weights * blend.weights.sum() / part.weights.sum())
            yield part.apply(outputs, len(outputs[0])).reshape(len(outputs[0]), -1)

    def account(self, X: Any, said: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        blend, parts = self.model.blend_, np.empty(said.shape)
        for member, weight in enumerate(blend.weights):
            output = said[:, member, 0] if self.classes is None else said[:, member]
            parts[:, member] = weight * blend.departure(output, member)
        if self.classes is None:
            return blend.base, parts
        # The base takes in the steps that turn the sum into probabilities.
        totals = np.log(self.outputs(X).clip(min=np.finfo(np.float64).tiny))
        if len(self.classes) == 2:
            totals, parts = np.diff(totals), np.diff(parts)
        return totals - parts.sum(axis=1), parts
