"""The members that a bagging or stacking problem can name, such as "stump" or "3-nn on x2"."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from ensembla.rules.vote import hard_vote
from ensembla.worked.document.model import commas
from ensembla.worked.document.numbers import short
from ensembla.worked.models.algebra import least_squares
from ensembla.worked.models.trees import Node, grow
from ensembla.worked.problem import limits
from ensembla.worked.problem.data import Data
from ensembla.worked.problem.fields import Point
from ensembla.worked.problem.reading import Key, fault, shown, suggestion
from ensembla.worked.problem.rule_text import Rule, linear_text

_NAME = re.compile(r"(stump|tree|line|constant|([1-9][0-9]?)-(?:nn|NN))(?: on (.+))?")
_EXPECTED = '"stump", "tree", "line", "constant" or "k-nn" (as in "3-nn"), then "on FEATURE" or not'


@dataclass(frozen=True)
class Fitted:
    """`predict` gives a class code or a number; `boundaries` is None unless they are straight."""

    description: str
    predict: Callable[[Point], Any]
    boundaries: Sequence[Rule] | None = None
    # Of a line: the slopes, then the intercept.
    coefficients: Sequence[Fraction] = ()


@dataclass(frozen=True)
class Learner:
    kind: str
    neighbours: int = 0
    feature: int | None = None

    def fit(self, data: Data, rows: Sequence[int]) -> Fitted:
        if self.feature is not None:
            data = replace(data, points=[self._visible(point) for point in data.points])
        if self.kind == "line":
            return _line(data, rows)
        if self.neighbours:
            return self._nearest(data, rows)
        return _tree(data, rows, {"constant": 0, "stump": 1, "tree": limits.DEPTH}[self.kind])

    def explanation(self, data: Data) -> str:
        """How it is fitted, in enough detail to do by hand."""
        summary = "most common class" if data.classes else "mean target"
        impurity = "Gini impurity" if data.classes else "squared error"
        cut = f"the cut halfway between two values with the lowest {impurity} (on a tie, the first)"
        first = f" (on a tie, {data.class_names[0]})" if data.classes else ""
        text = {
            "constant": f"the {summary}{first}",
            "stump": f"{cut}; each side gives its {summary}{first}",
            "tree": f"{cut}, repeated until pure; each leaf gives its {summary}{first}",
            "line": "the least-squares line" + ", fitted to ±1; its sign decides" * bool(first),
        }.get(self.kind)
        if text is None:
            nearest = f"{summary} of the {self.neighbours} nearest points"
            if self.neighbours == 1:
                nearest = f"{'class' if first else 'target'} of the nearest point"
            text = f"the {nearest} (at equal distances, the lower number)"
        return text if self.feature is None else f"from {data.features[self.feature]} alone, {text}"

    def _visible(self, point: Point) -> Point:
        """A hidden feature reads as 0 everywhere, which no learner can use."""
        return [x if self.feature in (None, at) else Fraction(0) for at, x in enumerate(point)]

    def _nearest(self, data: Data, rows: Sequence[int]) -> Fitted:
        def predict(point: Point) -> Any:
            point = self._visible(point)
            distance = {
                row: sum((a - b) ** 2 for a, b in zip(data.points[row], point, strict=True))
                for row in set(rows)
            }
            nearest = sorted(rows, key=lambda row: (distance[row], row))[: self.neighbours]
            y = [data.y[row] for row in nearest]
            if not data.classes:
                return sum(y) / len(y)
            return int(hard_vote(np.array(y)[:, None], len(data.classes))[0])

        return Fitted(f"{self.kind} among points {commas(data.named(sorted(rows)))}", predict)


def read_learner(key: Key, text: str, data: Data) -> Learner:
    match = _NAME.fullmatch(text)
    if not match:
        raise fault(key, f"expected {_EXPECTED}; got {shown(text)}")
    kind, neighbours, feature = match.groups()
    if kind == "line" and len(data.classes) not in (0, 2):
        raise fault(key, f"expected targets or two classes for a line; got {len(data.classes)}")
    if feature and feature not in data.features:
        hint = suggestion(feature, list(data.features))
        raise fault(key, f"unknown feature {shown(feature)}; {hint}")
    return Learner(kind, int(neighbours or 0), data.features.index(feature) if feature else None)


def _tree(data: Data, rows: Sequence[int], depth: int) -> Fitted:
    root = grow(data, Node(list(rows)), depth)

    def output(leaf: Node) -> Any:
        if data.classes:
            return int(np.argmax(leaf.counts(data)))
        return sum(data.y[row] for row in leaf.rows) / len(leaf.rows)

    outputs = {leaf: output(leaf) for leaf in root.leaves()}

    def describe(node: Node) -> str:
        if node.rule is None:
            return data.show(outputs[node]) if data.classes else short(outputs[node])
        yes, no = node.children
        then = f"({describe(yes)})" if yes.rule else describe(yes)
        return f"{then} if {node.rule.text(data.features)}, else {describe(no)}"

    description = describe(root) if root.rule else f"always {describe(root)}"
    return Fitted(description, lambda point: outputs[root.leaf_of(point)], root.rules())


def _line(data: Data, rows: Sequence[int]) -> Fitted:
    targets = [Fraction(2 * data.y[row] - 1) if data.classes else data.y[row] for row in rows]
    *slopes, intercept = least_squares([data.points[row] for row in rows], targets)
    if data.classes:
        rule = Rule(tuple(slopes), ">", -intercept)
        description = f"{data.show(1)} if {rule.text(data.features)}, else {data.show(0)}"
        if not any(slopes):
            description = f"always {data.show(int(intercept > 0))}"
        return Fitted(
            description, lambda point: int(rule.holds(point)), [rule], [*slopes, intercept]
        )
    return Fitted(
        linear_text([*slopes, intercept], [*data.features, ""]),
        lambda point: intercept + sum(a * x for a, x in zip(slopes, point, strict=True)),
        coefficients=[*slopes, intercept],
    )
