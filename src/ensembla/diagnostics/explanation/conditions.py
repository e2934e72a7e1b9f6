"""A tree's splits and leaves, in the user's own column names, values and classes."""

import datetime as dt
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensembla.diagnostics.panels import Panel
from ensembla.inputs.column import Column
from ensembla.runtime.text import counted, figure
from ensembla.tree.predict import Predictor
from ensembla.tree.structure import LEAF_CHILD, TreeStructure
from ensembla.tree.trees import Trees

_MOST_LEVELS = 6


@dataclass(frozen=True)
class Step:
    """One split that a row passes: its `value` in `column` meets the `condition`."""

    column: str
    value: Any
    condition: str


@dataclass(frozen=True)
class TreePath:
    """The splits from a tree's root to a row's leaf, and what that leaf holds."""

    steps: list[Step]
    leaf: str


class WordedTree:
    """One tree. In gradient boosting its leaves are steps, and `labels` has at most one class."""

    def __init__(self, panel: Panel, position: int) -> None:
        assert panel.trees is not None
        self.tree: Trees = panel.trees.trees[position]
        self.columns: tuple[Column, ...] = panel.model.schema_.columns
        self.nodes = TreeStructure(self.tree, 0, [self.tree.width], panel.model.schema_.n_levels)
        self.is_step = not panel.are_voters
        self.labels = [] if panel.classes is None else panel.classes.tolist()
        if self.is_step and self.labels:
            width = len(panel.trees.baseline)
            self.labels = [self.labels[-width:][position % width]]

    def children(self, node: int) -> list[int]:
        """Return a split's left and right child, or nothing for a leaf."""
        left = int(self.nodes.children_left[node])
        return [] if left == LEAF_CHILD else [left, left + 1]

    def verdict(self, node: int) -> str:
        """Say what a node predicts, and from how many rows."""
        values, count = self.nodes.flat_value[node], self.nodes.n_node_samples[node]
        rows = counted(count, "row")
        if self.is_step:
            towards = f" for {self.labels[0]}" if self.labels else ""
            return f"{'+' * int(values[0] >= 0)}{figure(values[0])}{towards} ({rows})"
        if self.labels:
            return f"{self.labels[values.argmax()]} ({values.max():.0%} of {rows})"
        return f"{figure(values[0], 5)} ({rows})"

    def takes_missing(self, child: int) -> bool:
        """Test whether a missing value goes this way."""
        parent = self.nodes.parent[child]
        return bool(self.nodes.missing_go_to_left[parent]) == (child == self.children(parent)[0])

    def column(self, child: int) -> Column:
        """Return the column that is tested on the way to a node."""
        return self.columns[self.nodes.feature[self.nodes.parent[child]]]

    def condition(self, child: int, value: float = np.nan) -> str:
        """Say which values go to a node, so that the encoded `value` can be seen to be one."""
        parent, column = int(self.nodes.parent[child]), self.column(child)
        is_left, threshold = child == self.children(parent)[0], self.nodes.threshold[parent]
        if self.nodes.is_categorical[parent]:
            goes_left = np.isin(np.arange(len(column.levels)), self.nodes.left_levels(parent))
            return _among(column, goes_left == is_left, value)
        if np.isinf(threshold):
            return "is not missing" if is_left == (threshold > 0) else "is missing"
        if column.kind == "boolean" and 0 <= threshold < 1:
            return "is false" if is_left else "is true"
        cut = column.decode(threshold)
        if isinstance(cut, float):
            cut = _short_cut(cut, [value, *self._cuts_near(parent)])
        return f"{'≤' if is_left else '>'} {spelt(cut)}"

    def path(self, row: np.ndarray) -> TreePath:
        """Follow an encoded row."""
        leaf = node = int(Predictor(self.tree).leaves(row[None])[0, 0])
        steps = []
        while node:
            parent, column = int(self.nodes.parent[node]), self.column(node)
            value = row[self.nodes.feature[parent]]
            condition = self.condition(node, value)
            if np.isnan(value) and condition != "is missing":
                condition = f"goes with those that are {condition.removeprefix('is ')}"
            steps.append(Step(column.name, value_of(column, value), condition))
            node = parent
        return TreePath(steps[::-1], self.verdict(leaf))

    def _cuts_near(self, split: int) -> list[float]:
        """Return the same column's thresholds further up the path."""
        cuts, node = [], self.nodes.parent[split]
        while node >= 0:
            if self.nodes.feature[node] == self.nodes.feature[split]:
                cuts.append(float(self.nodes.threshold[node]))
            node = self.nodes.parent[node]
        return cuts


def value_of(column: Column, number: float) -> Any:
    """Decode one cell; None if it is missing, or a level that training did not have."""
    value = column.decode(number)
    return bool(value) if column.kind == "boolean" and value is not None else value


def spelt(value: Any) -> str:
    """Write a cell or a threshold."""
    if value is None:
        return "missing"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        # A float32 is written as it was typed, not with the digits that widening gave it.
        with np.errstate(over="ignore"):
            narrow = np.float32(value)
        is_narrow = float(narrow) == value and abs(value) < 1e6
        return (str(narrow) if is_narrow else repr(value)).removesuffix(".0")
    if isinstance(value, dt.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)


def _short_cut(cut: float, others: list[float]) -> float:
    """Round a threshold as far as it stays on the same side of the other numbers."""
    whole_digits = len(f"{abs(cut):.0f}")
    for digits in range(max(5, whole_digits + 1 if whole_digits < 16 else 0), 17):
        short = float(f"{cut:.{digits}g}")
        if all(not abs(short - cut) > abs(other - cut) / 4 for other in others):
            return short
    return cut


def _among(column: Column, chosen: np.ndarray, value: float) -> str:
    if chosen.all() or not chosen.any():
        return "is not missing" if chosen.any() else "is missing"
    is_negated = chosen.sum() > max(_MOST_LEVELS, (~chosen).sum())
    codes = np.flatnonzero(chosen != is_negated).tolist()
    codes.sort(key=lambda code: code != value)
    names = [spelt(column.levels[code]) for code in codes[:_MOST_LEVELS]]
    more = f" or {len(codes) - len(names):,} more" if len(codes) > len(names) else ""
    listed = (
        ", ".join(names) if more or len(names) == 1 else f"{', '.join(names[:-1])} or {names[-1]}"
    )
    return f"is {'not ' * int(is_negated)}{listed}{more}"
