"""Building a forest's trees, and averaging their leaves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

from ensembla.rules.numbers import Array
from ensembla.rules.vote import soft_vote
from ensembla.worked.models.draws import Dice, Draw
from ensembla.worked.models.trees import Node, grow
from ensembla.worked.problem import limits
from ensembla.worked.problem.data import Data, DataProblem, read_data, require_examples
from ensembla.worked.problem.fields import Name, Point, Seed, Table, up_to, whole
from ensembla.worked.problem.reading import Key, fault, shown, suggestion, validated
from ensembla.worked.problem.rule_text import parse_rule


class ForestProblem(DataProblem):
    trees: Any
    seed: Seed | None = None
    criterion: Literal["gini", "entropy", "error"] = "gini"
    max_depth: Annotated[int, whole(1, limits.DEPTH)] = limits.DEPTH
    max_features: Annotated[int, whole(1, limits.FEATURES)] | None = None


class _Branch(Table):
    split: str | None = None
    yes: dict[str, Any] = {}
    no: dict[str, Any] = {}


class _GivenTree(_Branch):
    draws: Draw = []
    features: Annotated[list[Name], up_to(limits.FEATURES)] = []


class _GivenTrees(Table):
    trees: Annotated[dict[Name, _GivenTree], up_to(limits.MEMBERS)]


@dataclass(frozen=True)
class Tree:
    name: str
    root: Node
    grown: bool

    @cached_property
    def leaves(self) -> list[Node]:
        return self.root.leaves()

    @property
    def searched(self) -> list[Node]:
        return [node for node in self.root.walk() if node.candidates]

    def leaf_number(self, point: Point) -> int:
        return self.leaves.index(self.root.leaf_of(point)) + 1


@dataclass(frozen=True)
class Forest:
    problem: ForestProblem
    data: Data
    trees: list[Tree]

    def mean(self, point: Point) -> Array:
        """A tree whose leaf holds no point has no say; if none has, every share is 0."""
        leaves = [tree.root.leaf_of(point) for tree in self.trees]
        filled = [leaf for leaf in leaves if leaf.rows] or leaves
        return soft_vote([leaf.distribution(self.data) for leaf in filled])


def plant(problem: ForestProblem) -> Forest:
    data, dice = read_data(problem), Dice(problem.seed or 0)
    given = _given_trees(problem, data, dice)
    require_examples(data, sum(tree.split is None for tree in given.values()), "trees")
    if len(data.classes) < 2:
        raise fault("labels", "expected at least two classes")
    if problem.max_features and problem.seed is None:
        raise fault("seed", "this key is required with max_features")
    if all(tree.split for tree in given.values()):
        for unused in sorted({"criterion", "max_depth", "max_features"} & problem.model_fields_set):
            raise fault(unused, "expected a tree to grow, but every tree's splits are given")
    trees = []
    for name, tree in given.items():
        key = ("trees", name)
        root = Node(data.rows((*key, "draws"), tree.draws) or list(range(len(data.y))))
        if tree.split is None and not (tree.yes or tree.no):
            chooser = _feature_chooser(problem, data, dice, key, tree.features)
            grow(data, root, problem.max_depth, problem.criterion, chooser)
        elif tree.features:
            raise fault((*key, "features"), "expected either this key or a given split, not both")
        else:
            _build(data, key, tree, root)
        trees.append(Tree(name, root, tree.split is None))
    return Forest(problem, data, trees)


def _given_trees(problem: ForestProblem, data: Data, dice: Dice) -> dict[str, _GivenTree]:
    count, size = problem.trees, len(data.names)
    if isinstance(count, dict):
        return validated(_GivenTrees, {"trees": count}).trees
    if type(count) is not int or not 1 <= count <= limits.MEMBERS:
        expected = f"[trees.NAME] tables, or a number from 1 to {limits.MEMBERS}"
        raise fault("trees", f"expected {expected}; got {shown(count)}")
    if problem.seed is None:
        raise fault("seed", "this key is required to draw each tree's points")
    return {
        f"T{number}": _GivenTree.model_construct(
            draws=[row + 1 for row in dice.with_replacement(size, size)]
        )
        for number in range(1, count + 1)
    }


def _feature_chooser(
    problem: ForestProblem, data: Data, dice: Dice, key: Key, allowed: list[str]
) -> Callable[[list[int]], list[int]]:
    for name in allowed:
        if name not in data.features:
            hint = suggestion(name, list(data.features))
            raise fault((*key, "features"), f"unknown feature {shown(name)}; {hint}")

    def choose(varying: list[int]) -> list[int]:
        usable = [index for index in varying if not allowed or data.features[index] in allowed]
        return dice.without_replacement(usable, problem.max_features or len(usable))

    return choose


def _build(data: Data, key: Key, branch: _Branch, node: Node) -> None:
    if branch.split is None:
        if branch.yes or branch.no:
            raise fault((*key, "split"), "this key is required beside yes and no")
        return
    if len(node.path) == limits.DEPTH:
        raise fault(key[:2], f"expected at most {limits.DEPTH} levels of splits")
    node.split(parse_rule(branch.split, data.features, (*key, "split")), data.points)
    for side, child in zip(("yes", "no"), node.children, strict=True):
        _build(data, (*key, side), validated(_Branch, getattr(branch, side), *key, side), child)
