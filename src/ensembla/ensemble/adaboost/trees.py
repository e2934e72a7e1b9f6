"""Stumps and shallow trees from the histogram grower, whose rows may be on any machine."""

from typing import Any

import numpy as np

from ensembla.inputs.parameters import size_limits
from ensembla.kernels.histogram.terms import FULL_SCALE
from ensembla.rules import adaboost as rules
from ensembla.tree.decision_tree import BaseDecisionTree
from ensembla.tree.histogram.bins import bin_limit
from ensembla.tree.histogram.growers import Grower
from ensembla.tree.histogram.planner import Shape
from ensembla.tree.predict import Predictor
from ensembla.tree.trees import Trees, join_trees

# Deeper trees have nodes so small that the exact grower is quicker.
_MOST_LEAVES = 256
# What a template may set and still be grown here.
_FREE_PARAMETERS = ("max_depth", "max_leaf_nodes", "random_state", "categorical_features")
_USUAL_BINS = 255
# Every cut is tried in tables of up to this many rows, and this many rows × columns × classes.
_EXACT_ROWS = 2_048
_EXACT_CELLS = 1 << 21


def is_shallow_tree(estimator: Any, tree_class: type[BaseDecisionTree]) -> bool:
    """Test for one of our trees that is small, and otherwise has the default settings."""
    if type(estimator) is not tree_class:
        return False
    given, defaults = estimator.get_params(), tree_class().get_params()
    for name in defaults.keys() - _FREE_PARAMETERS:
        if type(given[name]) is not type(defaults[name]) or given[name] != defaults[name]:
            return False
    leaves, depth = size_limits(estimator)
    return min(leaves or np.inf, 2.0 ** min(depth or 64, 64)) <= _MOST_LEAVES


def tree_shape(tree: Any, n_columns: int) -> Shape:
    """Read a template's limits."""
    return Shape(*size_limits(tree), n_columns)


def bin_count(max_bins: Any, n_rows: int, n_columns: int, n_planes: int) -> int:
    """Resolve the `max_bins` parameter."""
    if max_bins is not None:
        return bin_limit(max_bins)
    is_small = n_rows <= _EXACT_ROWS and n_rows * n_columns * n_planes <= _EXACT_CELLS
    return max(n_rows, _USUAL_BINS) if is_small else _USUAL_BINS


class TreeLearner:
    """Grows one tree a round. The row weights stay with the grower's shards."""

    def __init__(self, grower: Grower) -> None:
        self._grower, self._planner = grower, grower.planner
        self._taken: list[Trees] = []

    def weights(self) -> np.ndarray:
        weights = self._grower.gather("weights")
        return weights / weights.sum()

    def trees(self) -> Trees:
        """Return all trees proposed so far."""
        self._take_trees()
        return join_trees(self._taken)

    def _take_trees(self) -> None:
        if self._planner.has_trees:
            self._taken.append(self._planner.take_trees())

    def _last_values(self, X: Any) -> np.ndarray:
        self._take_trees()
        return Predictor(self._taken[-1]).sums(X, 1)


class ClassTrees(TreeLearner):
    """SAMME over `ClassShard`s, where `n_classes` have any weight."""

    def __init__(self, grower: Grower, learning_rate: float, n_classes: int) -> None:
        super().__init__(grower)
        self._rate, self._n_classes = learning_rate, n_classes
        self._first_total = 0

    def propose(self) -> float:
        self._grower.grow(1)
        plan, tree = self._planner.plan, self._planner.last_tree
        sizes = sum(self._grower.ask("node_sizes", tree.stop - tree.start))
        plan.nodes["rows"][tree] = sizes
        self._total = int(plan.nodes["size"][tree.start])
        self._first_total = self._first_total or self._total
        return (self._total - int(plan.sums[tree][sizes > 0].max(axis=1).sum())) / self._total

    def accept(self, error: float, vote: float) -> float:
        head, scale = self._planner.head, FULL_SCALE / self._total
        factors = rules.update_factors(error, self._n_classes, self._rate) if error else (1, 1)
        head["if_right"], head["if_wrong"] = factors[0] * scale, factors[1] * scale
        head["vote"] = vote
        self._grower.finish()
        return sum(self._grower.ask("mistakes")) / self._first_total

    def answers(self, X: Any) -> np.ndarray:
        return self._last_values(X).argmax(axis=1)


class ValueTrees(TreeLearner):
    """AdaBoost.R2 over `LossShard`s, whose scores all stand at `centre`."""

    def __init__(self, grower: Grower, centre: float, loss: str, rounding: float) -> None:
        super().__init__(grower)
        self._centre, self._loss, self._rounding = centre, loss, rounding

    def propose(self) -> float:
        grower, planner = self._grower, self._planner
        grower.grow(1)
        values = planner.plan.nodes["value"][planner.last_tree]
        values += self._centre
        # Each tree stands alone, so the scores must not move.
        planner.order.values[:] = 0
        largest = max(grower.ask("measure_misses", values))
        if largest <= self._rounding:
            targets = np.max(grower.ask("leaf_targets", len(values)), axis=0)
            np.copyto(values, targets, where=np.isfinite(targets))
            return 0.0
        lost, total = map(sum, zip(*grower.ask("weigh_losses", largest, self._loss), strict=True))
        return float(max(1, lost) / total)

    def accept(self, error: float, vote: float) -> None:
        if error:
            self._grower.ask("rescale", max(self._grower.ask("reweigh", self._loss, vote)))

    def answers(self, X: Any) -> np.ndarray:
        return self._last_values(X)[:, 0]
