"""A fixed pool of classifiers: given as rules, as outputs, by their mistakes, or as all stumps."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Annotated, Any

import numpy as np

from ensembla.rules.numbers import Array
from ensembla.worked.problem import limits
from ensembla.worked.problem.data import Data, PoolProblem
from ensembla.worked.problem.fields import (
    LabelField,
    Labels,
    Name,
    Point,
    PointList,
    Table,
    expect_length,
    up_to,
)
from ensembla.worked.problem.reading import Key, fault, shown, validated
from ensembla.worked.problem.rule_text import Rule, parse_rule

ALL_STUMPS = "all stumps"


class Listed(Table):
    """A classifier known only by what it says."""

    outputs: Labels | None = None
    wrong: PointList | None = None
    queries: Annotated[list[LabelField], up_to(limits.QUERIES)] = []


class _Entries(Table):
    classifiers: Annotated[dict[Name, Any], up_to(limits.POOL)]


@dataclass(frozen=True)
class Pool:
    """`outputs[m, i]` and `query_outputs[m, q]` are class codes."""

    names: list[str]
    rules: list[Rule | None]
    outputs: Array
    query_outputs: Array

    def named(self, members: Iterable[int]) -> list[str]:
        return [self.names[member] for member in members]

    def mistakes(self, data: Data) -> Array:
        return self.outputs != np.array(data.y)

    def negations(self) -> dict[int, int]:
        """Of two classes: for each member, the first that says the opposite on every point."""
        first: dict[bytes, int] = {}
        for member, outputs in enumerate(self.outputs):
            first.setdefault(outputs.tobytes(), member)
        opposites = enumerate((1 - outputs).tobytes() for outputs in self.outputs)
        return {member: first[outputs] for member, outputs in opposites if outputs in first}


def midpoints(values: Iterable[Fraction]) -> list[Fraction]:
    return [(low + high) / 2 for low, high in pairwise(sorted(set(values)))]


def pool_entries(problem: PoolProblem) -> dict[str, str | Listed]:
    """The `[classifiers]` table, as far as it can be checked without the points."""
    given = problem.classifiers
    if given == ALL_STUMPS:
        return {}
    if not isinstance(given, dict):
        got = "nothing" if given is None else shown(given)
        raise fault("classifiers", f'expected a [classifiers] table or "{ALL_STUMPS}"; got {got}')
    entries = validated(_Entries, {"classifiers": given}).classifiers
    return {name: _entry(("classifiers", name), entry) for name, entry in entries.items()}


def read_pool(problem: PoolProblem, data: Data) -> Pool:
    entries = pool_entries(problem)
    if not entries or any(isinstance(entry, str) for entry in entries.values()):
        _check_rules_apply(problem, data)
    members: dict[str, Rule | Listed] = {
        name: parse_rule(entry, data.features, ("classifiers", name))
        if isinstance(entry, str)
        else entry
        for name, entry in entries.items()
    } or dict(_all_stumps(data))
    listed = [member for member in members.values() if isinstance(member, Listed)]
    n_queries = len(data.queries) or max((len(member.queries) for member in listed), default=0)
    outputs, query_outputs = [], []
    for name, member in members.items():
        key = ("classifiers", name)
        if isinstance(member, Rule):
            if n_queries != len(data.queries):
                raise fault("queries", f"expected their coordinates, for the rule {name}")
            outputs.append(_apply(member, data.points))
            query_outputs.append(_apply(member, data.queries))
        else:
            outputs.append(_listed_outputs(key, member, data))
            expect_length((*key, "queries"), member.queries, n_queries, "query")
            query_outputs.append(data.codes((*key, "queries"), member.queries))
    rules = [member if isinstance(member, Rule) else None for member in members.values()]
    return Pool(list(members), rules, np.array(outputs), np.array(query_outputs, dtype=int))


def _entry(key: Key, entry: Any) -> str | Listed:
    if isinstance(entry, str):
        return entry
    if not isinstance(entry, list | dict):
        forms = 'a rule ("x1 > 0"), outputs ([1, -1]) or mistakes ({ wrong = [2] })'
        raise fault(key, f"expected {forms}; got {shown(entry)}")
    listed = validated(Listed, {"outputs": entry} if isinstance(entry, list) else entry, *key)
    if (listed.outputs is None) == (listed.wrong is None):
        raise fault(key, "expected exactly one of outputs and wrong")
    return listed


def _check_rules_apply(problem: PoolProblem, data: Data) -> None:
    if not data.points:
        raise fault("points", "this key is required when classifiers are rules")
    if len(data.classes) != 2:
        raise fault("labels", f"expected two classes, as a rule gives; got {len(data.classes)}")
    if problem.positive is None and any(isinstance(label, str) for label in data.classes):
        choices = " or ".join(map(shown, data.classes))
        raise fault("positive", f"expected the class that a rule gives where it holds: {choices}")


def _apply(rule: Rule, points: Iterable[Point]) -> list[int]:
    return [int(rule.holds(point)) for point in points]


def _listed_outputs(key: Key, member: Listed, data: Data) -> list[int]:
    if member.outputs is not None:
        expect_length(key, member.outputs, len(data.names), "point")
        return data.codes(key, member.outputs)
    if not data.y or len(data.classes) != 2:
        raise fault((*key, "wrong"), "expected labels of two classes, to tell what it says instead")
    wrong = data.rows((*key, "wrong"), member.wrong or [])
    return [1 - code if row in wrong else code for row, code in enumerate(data.y)]


def _all_stumps(data: Data) -> dict[str, Rule]:
    """Both sides of every cut between neighbouring values, then the two constant answers."""
    width = len(data.features)
    above = [
        Rule.cut(feature, width, ">", threshold)
        for feature, values in enumerate(zip(*data.points, strict=True))
        for threshold in midpoints(values)
    ]
    above.append(Rule((Fraction(0),) * width, ">", Fraction(-1)))
    rules = [rule for cut in above for rule in (cut, cut.negated())]
    if len(rules) > limits.POOL:
        raise fault("classifiers", f"expected at most {limits.POOL} stumps; got {len(rules)}")
    return {f"h{number}": rule for number, rule in enumerate(rules, 1)}
