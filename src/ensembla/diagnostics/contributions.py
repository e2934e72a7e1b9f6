"""What each column contributes to each prediction of a sum of trees (TreeSHAP)."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from ensembla.diagnostics.panels import Panel, panel_of
from ensembla.diagnostics.tree_sum import dense_rows
from ensembla.kernels.shapley import LANES, Path, add_shapley, measure_nodes
from ensembla.runtime.compile import read_only
from ensembla.runtime.threads import raise_if_stopped, run_tasks, thread_count
from ensembla.tree.trees import NODES

_MOST_NUMBERS = 2**28
# Calls end often enough for Ctrl-C.
_NODES_PER_CALL = 2**19


@dataclass(frozen=True, eq=False)
class Contributions:
    """`base` + `values.sum(axis=1)` is the model's output, on the named `scale`.

    Attributes
    ----------
    values : shape (rows, columns, outputs).
    base : the mean output over the training rows; shape (outputs,).
    labels : the class that each output speaks for; [None] for a value.
    """

    values: np.ndarray = field(repr=False)
    base: np.ndarray
    columns: list[str] = field(repr=False)
    labels: list[Any]
    scale: str

    @property
    def total(self) -> np.ndarray:
        """The model's output; shape (rows, outputs)."""
        return self.base + self.values.sum(axis=1)

    def plot(self, ax: Any = None, row: int | None = None, count: int = 15) -> Any:
        """Draw the columns' mean sizes, or one row's values for its leading class."""
        from ensembla.plots import bars

        if row is None:
            amounts, title = np.abs(self.values).mean(axis=(0, 2)), "mean size of contribution"
        else:
            output = int(self.total[row].argmax())
            label = "" if self.labels[output] is None else f" of {self.labels[output]}"
            amounts, title = self.values[row, :, output], f"contribution to the {self.scale}{label}"
        order = np.argsort(-np.abs(amounts), kind="stable")[:count]
        return bars.ranked(ax, [self.columns[column] for column in order], amounts[order], title)


def feature_contributions(model: Any, X: Any) -> Contributions:
    """Return the exact Shapley values of a tree, a forest, bagged trees or boosted trees.

    A column that is "left out" sends a row down both sides of its splits, in the shares in which
    the training rows went (Lundberg and others, 2020). Categories and missing values are supported.
    """
    return measure_contributions(panel_of(model), X)


def measure_contributions(panel: Panel, X: Any) -> Contributions:
    """Do the work of `feature_contributions`."""
    model, trees = panel.model, panel.trees
    if trees is None or not panel.is_tree_sum:
        raise ValueError(
            f"Contributions need a model that sums ensembla's trees, which this "
            f"{type(model).__name__} does not. Use one of its members, or permutation_importance."
        )
    matrix = model._encode(X)
    matrix = matrix if isinstance(matrix, np.ndarray) else matrix.tocsr()
    (n_rows, n_columns), width = matrix.shape, len(trees.baseline)
    if not 0 < n_rows * n_columns * width <= _MOST_NUMBERS:
        most = _MOST_NUMBERS // (n_columns * width)
        raise ValueError(f"Contributions of this model need 1 to {most:,} rows; got {n_rows:,}.")
    nodes, roots = trees.trees.nodes, trees.trees.starts[:-1, NODES]
    covers, heights = np.zeros(len(nodes)), np.zeros(len(nodes), np.int32)
    covers[trees.trees.is_leaf] = trees.trees.leaves["weight"]
    measure_nodes(nodes, covers, heights)
    depth = int(heights[roots].max())
    points, weights = np.polynomial.legendre.leggauss(max(1, (min(depth, n_columns) + 1) // 2))
    rule = np.column_stack([(points + 1) / 2, weights / 2])
    firsts = np.unique(roots // _NODES_PER_CALL, return_index=True)[1].tolist()
    runs = [trees.for_kernels(slice(*span)) for span in pairwise([*firsts, len(roots)])]
    values = np.empty((n_rows, n_columns, width))

    def of_block(first: int) -> np.ndarray:
        block = dense_rows(matrix, slice(first, first + LANES))
        cells = read_only(np.resize(block, (LANES, n_columns)).T)
        path = _empty_path(depth + 1, n_columns, len(rule), trees.trees.width)
        base, credits = np.zeros(width), np.zeros((n_columns, width, LANES))
        for run in runs:
            raise_if_stopped()
            add_shapley(run, covers, rule, cells, path, base, credits)
        values[first : first + LANES] = credits.transpose(2, 0, 1)[: len(block)] / trees.divisor
        return base

    base = run_tasks(of_block, range(0, n_rows, LANES), thread_count(panel.n_jobs))[0]
    base = trees.baseline + base / trees.divisor
    labels = output_labels(panel.classes, width)
    return Contributions(values, base, model.schema_.names, labels, panel.scale)


def output_labels(classes: np.ndarray | None, width: int) -> list[Any]:
    """Name the class that each output speaks for. One score for two classes is the second's."""
    return [None] if classes is None else classes.tolist()[-width:]


def _empty_path(n_depths: int, n_columns: int, n_points: int, width: int) -> Path:
    vectors = (np.zeros(n_depths * n * LANES) for n in (1, 1, n_points, n_points, n_points * width))
    numbers = (np.zeros(n, np.int64) for n in (n_depths, n_depths, n_depths, n_columns))
    return Path(*numbers, np.zeros(n_depths), *vectors, np.zeros((n_depths, width), bool))  # type: ignore[call-arg,arg-type]
