"""A forest of given or grown trees."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ensembla.rules.numbers import tied_for_least
from ensembla.worked.marking.steps import Get, Step, name, number, position
from ensembla.worked.methods import Working
from ensembla.worked.methods.forest.solver import Forest, ForestProblem, Tree, plant
from ensembla.worked.methods.forest.writeup import write_up
from ensembla.worked.models.trees import Node, leader
from ensembla.worked.problem.data import Data
from ensembla.worked.problem.fields import Point
from ensembla.worked.problem.reading import Key, validated


def work(given: Mapping[str, Any]) -> Working:
    forest = plant(validated(ForestProblem, given))
    results = {
        "classes": list(forest.data.classes),
        "trees": [_tree_results(forest.data, tree) for tree in forest.trees],
        "queries": [_query_results(forest, query) for query in forest.data.queries],
    }
    return Working("A forest", results, lambda: write_up(forest), lambda _: _steps(forest))


def _tree_results(data: Data, tree: Tree) -> dict[str, Any]:
    return {
        "name": tree.name,
        "rows": data.named(tree.root.rows),
        "splits": [
            {
                "candidates": [candidate.rule.text(data.features) for candidate in node.candidates],
                "impurities": [candidate.impurity for candidate in node.candidates],
                "chosen": node.children[0].path[-1].text(data.features),
            }
            for node in tree.searched
        ],
        "reached": [tree.leaf_number(point) for point in data.points],
        "leaves": [
            {
                "path": [rule.text(data.features) for rule in leaf.path],
                "counts": leaf.counts(data),
                "distribution": leaf.distribution(data).tolist(),
                "verdict": data.value(leader(leaf.counts(data))),
            }
            for leaf in tree.leaves
        ],
    }


def _query_results(forest: Forest, query: Point) -> dict[str, Any]:
    data, mean = forest.data, forest.mean(query)
    return {
        "leaves": [tree.leaf_number(query) for tree in forest.trees],
        "verdicts": [data.value(leader(t.root.leaf_of(query).counts(data))) for t in forest.trees],
        "mean": mean.tolist(),
        "answer": data.value(leader(mean)),
    }


def _steps(forest: Forest) -> Iterator[Step]:
    data = forest.data
    for index, tree in enumerate(forest.trees):
        yield from _tree_steps(data, tree, ("trees", index))
    for query in range(len(data.queries)):
        key, label = ("queries", query), f"q{query + 1}"
        for index, tree in enumerate(forest.trees):
            yield name((*key, "leaves", index), f"leaf of {label} in {tree.name}")
        for index, tree in enumerate(forest.trees):
            verdict = partial(_verdict, forest, key, index)
            yield name((*key, "verdicts", index), f"verdict of {tree.name} on {label}", verdict)
        for code, called in enumerate(data.class_names):
            mean = partial(_mean, forest, key, code)
            yield number((*key, "mean", code), f"P({called}) for {label}", mean)
        yield name((*key, "answer"), f"class of {label}", partial(_answer, data, key))


def _tree_steps(data: Data, tree: Tree, key: Key) -> Iterator[Step]:
    for index, node in enumerate(tree.searched):
        split, where = (*key, "splits", index), f"at split {index + 1} of {tree.name}"
        for at, candidate in enumerate(node.candidates):
            label = f"impurity of {candidate.rule.text(data.features)} {where}"
            yield number((*split, "impurities", at), label)
        yield name((*split, "chosen"), f"choice {where}", partial(_chosen, data, node, split))
    for row, point in enumerate(data.names):
        yield name((*key, "reached", row), f"leaf of point {point} in {tree.name}")
    for index in range(len(tree.leaves)):
        leaf, where = (*key, "leaves", index), f"in leaf {index + 1} of {tree.name}"
        for code, called in enumerate(data.class_names):
            count = partial(_count, data, tree, key, index + 1, code)
            yield number((*leaf, "counts", code), f"count of {called} {where}", count)
        for code, called in enumerate(data.class_names):
            share = partial(_share, data, leaf, code)
            yield number((*leaf, "distribution", code), f"P({called}) {where}", share)


def _values(data: Data, get: Get, *key: str | int) -> list[float]:
    return [get(*key, code) for code in range(len(data.classes))]


def _chosen(data: Data, node: Node, split: Key, get: Get) -> str:
    scores = np.array([get(*split, "impurities", at) for at in range(len(node.candidates))])
    return node.candidates[tied_for_least(scores).argmax()].rule.text(data.features)


def _count(data: Data, tree: Tree, key: Key, leaf: int, code: int, get: Get) -> int:
    rows = [row for row in tree.root.rows if data.y[row] == code]
    return sum(get(*key, "reached", row) == str(leaf) for row in rows)


def _share(data: Data, leaf: Key, code: int, get: Get) -> float:
    counts = _values(data, get, *leaf, "counts")
    return counts[code] / (sum(counts) or 1)


def _distribution(forest: Forest, query: Key, tree: int, get: Get) -> list[float]:
    numbers = range(1, len(forest.trees[tree].leaves) + 1)
    leaf = position(get(*query, "leaves", tree), numbers)
    return _values(forest.data, get, "trees", tree, "leaves", leaf, "distribution")


def _verdict(forest: Forest, query: Key, tree: int, get: Get) -> Any:
    return forest.data.value(leader(_distribution(forest, query, tree, get)))


def _mean(forest: Forest, query: Key, code: int, get: Get) -> float:
    shares = [_distribution(forest, query, tree, get) for tree in range(len(forest.trees))]
    return sum(share[code] for share in shares) / (sum(map(any, shares)) or 1)


def _answer(data: Data, query: Key, get: Get) -> Any:
    return data.value(leader(_values(data, get, *query, "mean")))
