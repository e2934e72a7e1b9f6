"""The folds, the out-of-fold table and the final model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from ensembla.worked.models.draws import Draw, out_of_bag
from ensembla.worked.models.learners import Fitted, Learner, read_learner
from ensembla.worked.problem import limits
from ensembla.worked.problem.data import Data, TargetProblem, read_data, require_examples
from ensembla.worked.problem.fields import Line, Name, Table, up_to
from ensembla.worked.problem.reading import fault, shown, validated


class StackingProblem(TargetProblem):
    members: Annotated[dict[Name, Line], up_to(limits.STACKED_MEMBERS)]
    folds: Any = 2
    final: Line = "line"


class _GivenFolds(Table):
    folds: Annotated[list[Draw], up_to(limits.FOLDS)]


@dataclass(frozen=True)
class Stack:
    data: Data
    names: list[str]
    learners: list[Learner]
    final_learner: Learner
    folds: list[list[int]]

    @cached_property
    def fold_models(self) -> list[list[Fitted]]:
        return [self.fit_members(out_of_bag(len(self.data.y), fold)) for fold in self.folds]

    @cached_property
    def out_of_fold(self) -> list[list[Any]]:
        """For each point, the outputs of the members that were fitted without its fold."""
        models = {
            row: each
            for fold, each in zip(self.folds, self.fold_models, strict=True)
            for row in fold
        }
        points = enumerate(self.data.points)
        return [[model.predict(point) for model in models[row]] for row, point in points]

    @cached_property
    def final(self) -> Fitted:
        return self.fit_final(self.out_of_fold)

    @cached_property
    def members(self) -> list[Fitted]:
        return self.fit_members(range(len(self.data.y)))

    @cached_property
    def query_outputs(self) -> list[list[Any]]:
        return [[member.predict(query) for member in self.members] for query in self.data.queries]

    @property
    def answers(self) -> list[Any]:
        return [self.final.predict(self.as_inputs(outputs)) for outputs in self.query_outputs]

    def fit_members(self, rows: Sequence[int]) -> list[Fitted]:
        return [learner.fit(self.data, rows) for learner in self.learners]

    def as_inputs(self, outputs: Sequence[Any]) -> list[Fraction]:
        return [Fraction(2 * output - 1 if self.data.classes else output) for output in outputs]

    def fit_final(self, table: Sequence[Sequence[Any]]) -> Fitted:
        inputs = replace(self.data, features=self.names, points=list(map(self.as_inputs, table)))
        return self.final_learner.fit(inputs, range(len(table)))


def pile(problem: StackingProblem) -> Stack:
    data = read_data(problem)
    require_examples(data, 0, "points")
    if len(data.classes) not in (0, 2):
        raise fault("labels", f"expected two classes, or targets; got {len(data.classes)} classes")
    folds, names = _folds(problem.folds, data), list(problem.members)
    require_examples(data, len(names) * (len(folds) + 1), "folds")
    learners = [
        read_learner(("members", name), text, data) for name, text in problem.members.items()
    ]
    final = read_learner(("final",), problem.final, replace(data, features=names))
    return Stack(data, names, learners, final, folds)


def _folds(given: Any, data: Data) -> list[list[int]]:
    size = len(data.y)
    if not isinstance(given, list):
        most = min(size, limits.FOLDS)
        if type(given) is not int or not 2 <= given <= most:
            expected = f"a number from 2 to {most}, or the points of each fold"
            raise fault("folds", f"expected {expected}; got {shown(given)}")
        return [fold.tolist() for fold in np.array_split(np.arange(size), given)]
    listed = validated(_GivenFolds, {"folds": given}).folds
    folds = [data.rows(("folds", index), fold) for index, fold in enumerate(listed)]
    if len(folds) < 2 or sorted(row for fold in folds for row in fold) != list(range(size)):
        raise fault("folds", "expected two or more folds that hold every point exactly once")
    return folds
