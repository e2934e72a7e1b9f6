"""One tree's nodes, spelt out in the arrays that scikit-learn documents for `tree_`."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import scipy.sparse

from ensembla.inputs.schema import Matrix
from ensembla.kernels.nodes import IS_CATEGORY, MISSING_GOES_RIGHT
from ensembla.kernels.summary import total_upwards
from ensembla.tree.paths import parents_and_depths, paths_to
from ensembla.tree.predict import Predictor
from ensembla.tree.trees import Trees

LEAF_CHILD = -1
UNDEFINED = -2


class TreeStructure:
    """Parallel arrays with one entry per node; node 0 is the root.

    Values at or below `threshold` go left. A split on a category has a NaN threshold: see
    `left_levels`. `n_classes` has one entry per output, which is 1 in a regression.
    """

    def __init__(
        self, tree: Trees, criterion: int, n_classes: Sequence[int], n_levels: np.ndarray
    ) -> None:
        self._tree, self._n_levels = tree, n_levels
        nodes, is_leaf = tree.nodes, tree.is_leaf
        self.node_count = self.capacity = len(nodes)
        self.n_leaves = len(tree.leaves)
        self.n_features = len(n_levels)
        self.n_outputs = len(n_classes)
        self.n_classes = np.array(n_classes, np.intp)
        self.max_n_classes = max(n_classes)

        first_children = np.arange(len(nodes)) + nodes["child"]
        self.children_left = np.where(is_leaf, LEAF_CHILD, first_children)
        self.children_right = np.where(is_leaf, LEAF_CHILD, first_children + 1)
        self.feature = np.where(is_leaf, UNDEFINED, tree.columns.astype(np.intp))
        self.is_categorical = (nodes["test"] & IS_CATEGORY) != 0
        self.split_kind = np.where(is_leaf, -1, self.is_categorical).astype(np.int8)
        self.threshold = np.where(is_leaf, UNDEFINED, nodes["threshold"])
        self.threshold[self.is_categorical] = np.nan
        self.missing_go_to_left = ~is_leaf & ((nodes["test"] & MISSING_GOES_RIGHT) == 0)

        leaves = np.flatnonzero(is_leaf)
        self.n_node_samples = np.empty(len(nodes), np.int64)
        self.weighted_n_node_samples, self.impurity = np.empty(len(nodes)), np.empty(len(nodes))
        self.flat_value = np.empty((len(nodes), tree.width))
        totals = self.n_node_samples, self.weighted_n_node_samples, self.flat_value, self.impurity
        facts = tree.leaves["rows"], tree.leaves["weight"], tree.leaf_values(leaves)
        for array, known in zip(totals, (*facts, tree.leaves["impurity"]), strict=True):
            array[leaves] = known
        total_upwards(nodes["child"].astype(np.int64), criterion, self.n_outputs, *totals)
        if len(tree.splits):
            self.flat_value[~is_leaf] = tree.splits[:, :-1]
            self.impurity[~is_leaf] = tree.splits[:, -1]

    @cached_property
    def value(self) -> np.ndarray:
        """What each node predicts, shape (nodes, outputs, most classes)."""
        value = np.zeros((self.node_count, self.n_outputs, self.max_n_classes))
        value[:, np.arange(self.max_n_classes) < self.n_classes[:, None]] = self.flat_value
        return value

    @cached_property
    def parent(self) -> np.ndarray:
        """Each node's parent; -1 for the root."""
        return parents_and_depths(self._tree)[0]

    def compute_node_depths(self) -> np.ndarray:
        """Return each node's depth, counting the root as 1."""
        return parents_and_depths(self._tree)[1]

    @cached_property
    def max_depth(self) -> int:
        """The number of splits on the longest path."""
        return int(self.compute_node_depths().max()) - 1

    def left_levels(self, node: int) -> np.ndarray:
        """Return the codes of the levels that a split on a category sends left."""
        split = self._tree.nodes[node]
        ranks = self._tree.level_ranks[split["index"] :][: self._n_levels[self.feature[node]]]
        return np.flatnonzero(ranks <= int(split["cut"]))

    def apply(self, X: Matrix) -> np.ndarray:
        """Return the node at which each row of numbers ends; a category is given by its code."""
        X = X.tocsr() if scipy.sparse.issparse(X) else np.asarray(X, np.float64)
        if X.ndim != 2 or X.shape[1] != self.n_features:
            raise ValueError(f"X must have {self.n_features} columns; got shape {X.shape}.")
        for column in np.flatnonzero(self._n_levels):
            codes = scipy.sparse.coo_array(X[:, [column]]).data
            if (codes < 0).any() or (codes >= self._n_levels[column]).any():
                raise ValueError(f"Column {column} holds a number that is no code of a level.")
        return Predictor(self._tree).leaves(X)[:, 0]

    def predict(self, X: Matrix) -> np.ndarray:
        """Return the `value` of each row's leaf; see `apply`."""
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

    def decision_path(self, X: Matrix) -> scipy.sparse.csr_matrix:
        """Return a sparse (rows, nodes) matrix of the nodes each row passes; see `apply`."""
        return paths_to(self._tree, self.apply(X))

    def compute_feature_importances(self, normalize: bool = True) -> np.ndarray:
        """Return the fall in impurity that each column's splits bring."""
        costs = self.impurity * (self.weighted_n_node_samples / self.weighted_n_node_samples[0])
        splits = np.flatnonzero(self.children_left != LEAF_CHILD)
        falls = (
            costs[splits] - costs[self.children_left[splits]] - costs[self.children_right[splits]]
        )
        importances = np.bincount(self.feature[splits], np.maximum(falls, 0), self.n_features)
        return as_shares(importances) if normalize else importances


def as_shares(amounts: np.ndarray) -> np.ndarray:
    """Scale amounts to sum to 1, unless all are 0."""
    return amounts / (amounts.sum() or 1.0)
