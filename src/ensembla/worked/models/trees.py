"""Decision trees that remember every split they considered."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from ensembla.rules.impurity import IMPURITIES, class_shares, split_impurity, variance
from ensembla.rules.numbers import Array, Number, exact, tied_for_least, tied_for_most
from ensembla.rules.vote import ABSTAIN
from ensembla.worked.problem.data import Data
from ensembla.worked.problem.fields import Point
from ensembla.worked.problem.pool import midpoints
from ensembla.worked.problem.rule_text import Rule


@dataclass(frozen=True)
class Candidate:
    """`yes` and `no` are each side's class counts (or count, sum and sum of squares)."""

    rule: Rule
    yes: Array
    no: Array
    impurity: Number
    is_best: bool


@dataclass(eq=False)
class Node:
    """`rows` holds a point once per draw; `path` the conditions that lead here."""

    rows: list[int]
    path: tuple[Rule, ...] = ()
    rule: Rule | None = None
    children: tuple["Node", ...] = ()
    candidates: list[Candidate] = field(default_factory=list)

    def split(self, rule: Rule, points: Sequence[Point]) -> None:
        self.rule = rule
        self.children = tuple(
            Node([row for row in self.rows if side.holds(points[row])], (*self.path, side))
            for side in (rule, rule.negated())
        )

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def leaves(self) -> list["Node"]:
        return [node for node in self.walk() if node.rule is None]

    def rules(self) -> list[Rule]:
        return [node.rule for node in self.walk() if node.rule]

    def leaf_of(self, point: Point) -> "Node":
        if self.rule is None:
            return self
        return self.children[not self.rule.holds(point)].leaf_of(point)

    def counts(self, data: Data) -> list[int]:
        codes = [data.y[row] for row in self.rows]
        return [codes.count(code) for code in range(len(data.classes))]

    def distribution(self, data: Data) -> Array:
        return class_shares(exact(self.counts(data)))

    def impurity(self, data: Data, criterion: str) -> Number:
        return _number(IMPURITIES[criterion](exact(self.counts(data))))


def leader(values: Any) -> int:
    """The index of the one largest value, or `ABSTAIN` if several tie."""
    tied = np.flatnonzero(tied_for_most(np.asarray(values)))
    return int(tied[0]) if len(tied) == 1 else ABSTAIN


def grow(
    data: Data,
    node: Node,
    max_depth: int,
    criterion: str = "gini",
    choose_features: Callable[[list[int]], list[int]] = list,
) -> Node:
    """Split until pure. Among equally good splits: the first feature, then the lowest threshold."""
    if len(node.path) == max_depth or len({data.y[row] for row in node.rows}) == 1:
        return node
    columns = zip(*(data.points[row] for row in node.rows), strict=True)
    varying = [feature for feature, values in enumerate(columns) if len(set(values)) > 1]
    if features := choose_features(varying):
        node.candidates = _candidates(data, node.rows, features, criterion)
        node.split(next(c.rule for c in node.candidates if c.is_best), data.points)
        for child in node.children:
            grow(data, child, max_depth, criterion, choose_features)
    return node


def _candidates(
    data: Data, rows: list[int], features: list[int], criterion: str
) -> list[Candidate]:
    y = [data.y[row] for row in rows]
    if data.classes:
        parts = np.eye(len(data.classes), dtype=int)[y]
    else:
        parts = exact([[1, target, target**2] for target in y])
    rules, sums = [], []
    for feature in sorted(features):
        values = [data.points[row][feature] for row in rows]
        order = sorted(range(len(rows)), key=values.__getitem__)
        ends = [at for at in range(len(rows) - 1) if values[order[at]] < values[order[at + 1]]]
        rules += [Rule.cut(feature, len(data.features), "≤", cut) for cut in midpoints(values)]
        sums.append(parts[order].cumsum(axis=0)[ends])
    yes = exact(np.concatenate(sums))
    no = exact(parts.sum(axis=0)) - yes
    if data.classes:
        scores = split_impurity(yes, no, criterion)
    else:
        scores = (yes[:, 0] * variance(*yes.T) + no[:, 0] * variance(*no.T)) / len(rows)
    best = tied_for_least(scores.astype(float) if criterion == "entropy" else scores)
    return [
        Candidate(rule, yes[at], no[at], _number(scores[at]), bool(best[at]))
        for at, rule in enumerate(rules)
    ]


def _number(value: Any) -> Number:
    return value if isinstance(value, Fraction) else float(value)
