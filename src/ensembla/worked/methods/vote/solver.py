"""Counting a vote, and looking for a part of the pool that does better."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from ensembla.rules.adaboost import chance_limit
from ensembla.rules.numbers import Array, exact
from ensembla.rules.vote import TieRule, soft_vote
from ensembla.worked.document.numbers import short
from ensembla.worked.models.tally import Tally, hard_tallies
from ensembla.worked.problem import limits
from ensembla.worked.problem.data import Data, PoolProblem, ordered_classes, read_data
from ensembla.worked.problem.fields import (
    Exact,
    LabelField,
    Name,
    Probability,
    expect_distinct,
    expect_length,
    up_to,
)
from ensembla.worked.problem.pool import Listed, Pool, pool_entries, read_pool
from ensembla.worked.problem.reading import fault

# Subsets are tried by size while there are at most this many.
_MOST_SUBSETS = 5_000


def _as_cases(value: Any) -> Any:
    return (
        [value] if isinstance(value, list) and value and not isinstance(value[0], list) else value
    )


_Cases = Annotated[
    list[Annotated[list[Probability], up_to(limits.CLASSES)]],
    up_to(limits.POINTS),
    BeforeValidator(_as_cases),
]


class VoteProblem(PoolProblem):
    probabilities: Annotated[dict[Name, _Cases], up_to(limits.MEMBERS)] = {}
    classes: Annotated[list[LabelField], up_to(limits.CLASSES)] = []
    weights: Annotated[list[Exact], up_to(limits.POOL)] = []
    ties: TieRule = "first_member"
    tie_class: LabelField | None = None


@dataclass(frozen=True)
class Count:
    """One way of counting: a tally for each point, then for each query."""

    key: str
    title: str
    weights: Array
    tallies: list[Tally]

    @property
    def is_soft(self) -> bool:
        return self.key.startswith("soft")

    def wrong(self, data: Data) -> list[int]:
        return [row for row, y in enumerate(data.y) if self.tallies[row].answer != y]

    def failed(self, data: Data) -> list[int]:
        """Wrong, or right only by the tie rule."""
        return sorted({*self.wrong(data), *(r for r in range(len(data.y)) if self.tallies[r].tied)})


@dataclass(frozen=True)
class Subset:
    """`failures` counts the points that its equal vote gets wrong or ties on."""

    members: list[int]
    failures: int
    description: str
    can_spare_any: bool = False


@dataclass(frozen=True)
class Election:
    problem: VoteProblem
    data: Data
    pool: Pool
    cases: list[str]
    counts: list[Count]
    subsets: list[Subset]

    @property
    def equal_count(self) -> Count:
        return self.counts[-1]

    @property
    def is_lone(self) -> bool:
        """One case to decide, with no name and no known class."""
        return len(self.cases) == 1 and not (self.data.y or self.problem.names)


def hold(problem: VoteProblem) -> Election:
    data, pool = _from_probabilities(problem) if problem.probabilities else _from_pool(problem)
    weights = exact(problem.weights or [1] * len(pool.names))
    expect_length("weights", weights, len(pool.names), "member")
    if weights.min() < 0 or weights.max() == 0:
        raise fault("weights", "expected numbers of 0 or more, and not all 0")
    if {"ties", "tie_class"} <= problem.model_fields_set:
        raise fault("ties", "expected either this key or tie_class, not both")
    fixed = None if problem.tie_class is None else data.codes("tie_class", [problem.tie_class])[0]
    codes = np.hstack([pool.outputs, pool.query_outputs])

    weightings = [("", "", weights)]
    if len(set(weights)) > 1:
        weightings.append(("_equal", " with equal weights", exact([1] * len(weights))))
    counts = []
    for key, title, each in weightings:
        if problem.probabilities:
            means = soft_vote(exact(list(problem.probabilities.values())), each)
            tallies = [_soft_tally(mean, fixed) for mean in means]
            counts.append(Count(f"soft{key}", f"Soft vote{title}", each, tallies))
        tallies = hard_tallies(
            codes, len(data.classes), each, problem.ties if fixed is None else fixed
        )
        counts.append(Count(f"hard{key}", f"Hard vote{title}", each, tallies))
    queries = [data.query_name(index) for index in range(pool.query_outputs.shape[1])]
    failures = len(counts[-1].failed(data))
    subsets = _better_subsets(data, pool, failures) if failures else []
    return Election(problem, data, pool, [*data.names, *queries], counts, subsets)


def _soft_tally(mean: Array, fixed: int | None) -> Tally:
    tally = Tally.of(mean, int(mean.argmax()))
    return replace(tally, answer=fixed) if fixed in tally.tied else tally


def _read_classes(problem: VoteProblem, found: Sequence[Any]) -> Sequence[Any]:
    expect_distinct("classes", [str(label) for label in problem.classes])
    if not problem.classes:
        return ordered_classes(found, problem.positive)
    if problem.positive not in (None, problem.classes[-1]):
        raise fault("classes", "expected the positive class to come last")
    return problem.classes


def _from_pool(problem: VoteProblem) -> tuple[Data, Pool]:
    listed = [entry for entry in pool_entries(problem).values() if isinstance(entry, Listed)]
    said = [label for entry in listed for label in (*(entry.outputs or ()), *entry.queries)]
    size = max((len(entry.outputs or ()) for entry in listed), default=0)
    # With labels, an output that is none of them is a slip unless `classes` lists it.
    data = read_data(problem, size=size, classes=_read_classes(problem, problem.labels or said))
    return data, read_pool(problem, data)


def _from_probabilities(problem: VoteProblem) -> tuple[Data, Pool]:
    for key in ("classifiers", "queries", "positive"):
        if getattr(problem, key) not in (None, []):
            raise fault(key, "expected either this key or [probabilities], not both")
    first = next(iter(problem.probabilities.values()))
    classes = _read_classes(problem, range(len(first[0])))
    if not problem.classes and not set(problem.labels) <= set(classes):
        raise fault("classes", "expected the classes, in the order of each member's probabilities")
    data = read_data(problem, size=len(first), classes=classes)
    for name, cases in problem.probabilities.items():
        expect_length(("probabilities", name), cases, len(data.names), "point")
        for case in cases:
            expect_length(("probabilities", name), case, len(classes), "class")
            if (total := exact(case).sum()) != 1:
                raise fault(("probabilities", name), f"expected a sum of 1; got {short(total)}")
    outputs = exact(list(problem.probabilities.values())).argmax(axis=2)
    names = list(problem.probabilities)
    return data, Pool(names, [None] * len(names), outputs, outputs[:, :0])


def _better_subsets(data: Data, pool: Pool, to_beat: int) -> list[Subset]:
    ballots = np.eye(len(data.classes), dtype=np.int16)[pool.outputs]
    truth = np.eye(len(data.classes), dtype=bool)[list(data.y)]

    def failures(members: Sequence[int]) -> int:
        totals = ballots[list(members)].sum(axis=0)
        return int((totals[truth] <= np.where(truth, 0, totals).max(axis=1)).sum())

    mistakes = pool.mistakes(data).sum(axis=1).tolist()
    ranked = sorted(range(len(mistakes)), key=mistakes.__getitem__)
    limit = chance_limit(len(data.classes)) * len(data.y)
    good = [member for member, count in enumerate(mistakes) if count < limit]
    tried: list[Sequence[int]] = [sorted(ranked[:size]) for size in range(1, len(ranked))]
    for size in range(1, len(ranked)):
        if len(tried) + math.comb(len(ranked), size) > _MOST_SUBSETS:
            break
        tried += combinations(range(len(ranked)), size)
    best = list(min(tried, key=lambda members: (failures(members), len(members)), default=[]))
    spare = len(good) > 2 and all(
        failures(rest) <= failures(good) for rest in combinations(good, len(good) - 1)
    )
    found = [Subset(good, failures(good), "those that beat chance", spare)]
    if best != good:
        found.append(Subset(best, failures(best), "the best and smallest found"))
    return [subset for subset in found if subset.members and subset.failures < to_beat]
