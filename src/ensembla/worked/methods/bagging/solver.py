"""Drawing the samples, fitting the members and voting."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any

from ensembla.worked.models.draws import Dice, Draw, out_of_bag
from ensembla.worked.models.learners import Fitted, Learner, read_learner
from ensembla.worked.models.tally import Tally, combine
from ensembla.worked.problem import limits
from ensembla.worked.problem.data import Data, TargetProblem, read_data, require_examples
from ensembla.worked.problem.fields import Line, Seed, up_to, whole
from ensembla.worked.problem.reading import fault


class BaggingProblem(TargetProblem):
    rows: Annotated[int, whole(1, limits.POINTS)] | None = None
    draws: Annotated[list[Draw], up_to(limits.MEMBERS)] = []
    samples: Annotated[int, whole(1, limits.MEMBERS)] | None = None
    sample_size: Annotated[int, whole(1, limits.POINTS)] | None = None
    seed: Seed | None = None
    member: Line = "stump"


@dataclass(frozen=True)
class Bag:
    """Without data there is no learner, and there are no members."""

    problem: BaggingProblem
    data: Data
    draws: list[list[int]]
    learner: Learner | None

    @cached_property
    def left_out(self) -> list[list[int]]:
        return [out_of_bag(len(self.data.names), drawn) for drawn in self.draws]

    @cached_property
    def judges(self) -> list[list[int]]:
        """For each point, the samples that leave it out."""
        rows = range(len(self.data.names))
        return [[s for s, left in enumerate(self.left_out) if row in left] for row in rows]

    @property
    def covered(self) -> list[int]:
        return [row for row, judges in enumerate(self.judges) if judges]

    @cached_property
    def members(self) -> list[Fitted]:
        return [self.learner.fit(self.data, drawn) for drawn in self.draws] if self.learner else []

    @cached_property
    def outputs(self) -> list[list[Any]]:
        """Each member's outputs on the points, then on the queries."""
        cases = [*self.data.points, *self.data.queries]
        return [[member.predict(case) for case in cases] for member in self.members]

    @cached_property
    def votes(self) -> list[Tally]:
        return [combine(self.data, outputs) for outputs in zip(*self.outputs, strict=True)]

    @cached_property
    def out_of_bag_votes(self) -> list[Tally]:
        return [
            combine(self.data, [self.outputs[sample][row] for sample in judges])
            for row, judges in enumerate(self.judges)
        ]

    @property
    def out_of_bag_error(self) -> Fraction | None:
        answers = {row: self.out_of_bag_votes[row].answer for row in self.covered}
        return mean_loss(self.data, answers) if answers else None


def mean_loss(data: Data, answers: Mapping[int, Any]) -> Fraction:
    """The share of wrong classes, or the mean squared error."""
    pairs = [(answer, data.y[row]) for row, answer in answers.items()]
    return Fraction(sum(a != y if data.classes else (a - y) ** 2 for a, y in pairs), len(pairs))


def fill(problem: BaggingProblem) -> Bag:
    data = read_data(problem, size=problem.rows or len(problem.names))
    size = len(data.names)
    if not size:
        raise fault("rows", "expected the number of rows, or points with labels or targets")
    if problem.rows not in (None, size):
        raise fault("rows", f"expected {size}, the number of points; got {problem.rows}")
    draws = _draws(problem, data)
    if not (data.points or data.queries or "member" in problem.model_fields_set):
        return Bag(problem, data, draws, None)
    require_examples(data, len(draws), "draws" if problem.draws else "samples")
    return Bag(problem, data, draws, read_learner(("member",), problem.member, data))


def _draws(problem: BaggingProblem, data: Data) -> list[list[int]]:
    if problem.draws:
        for key in ("samples", "sample_size", "seed"):
            if getattr(problem, key) is not None:
                raise fault(key, "expected either this key or draws, not both")
        return [data.rows(("draws", index), drawn) for index, drawn in enumerate(problem.draws)]
    if problem.samples is None or problem.seed is None:
        raise fault("draws", "expected lists of the points drawn, or both samples and seed")
    dice, size = Dice(problem.seed), len(data.names)
    return [
        dice.with_replacement(size, problem.sample_size or size) for _ in range(problem.samples)
    ]
