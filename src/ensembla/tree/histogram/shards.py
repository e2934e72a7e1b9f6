"""Shards: some of a table's rows, binned, with all that boosting keeps per row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ensembla.inputs.schema import Matrix
from ensembla.kernels.arrays import aligned_zeros
from ensembla.kernels.histogram.classes import ClassRows
from ensembla.kernels.histogram.gradients import GradientRows
from ensembla.kernels.histogram.shard import Parts, answer_part, label_leaves
from ensembla.kernels.histogram.terms import (
    FULL_SCALE,
    GRADIENTS,
    LANES,
    MISTAKES,
    ROOT,
    SPLIT,
    TOTALS,
    Order,
)
from ensembla.runtime.threads import run_tasks
from ensembla.tree.histogram.bins import Bins

# A part with fewer rows and columns than this is not worth a thread.
_CELLS_PER_PART = 30_000


class Shard:
    """Carries out a planner's orders. Every method is a call that a grower may make remotely."""

    rows: Any

    def __init__(
        self, bins: Bins, matrix: Matrix, n_planes: int, max_nodes: int, n_threads: int
    ) -> None:
        self.table = bins.apply(matrix, n_threads)
        self.n_rows = n_rows = matrix.shape[0]
        self.cost = self.table.by_row.size + 2 * len(self.table.listed_cells) + 8 * n_rows
        size = n_planes * bins.n_cells
        # Every further part has a histogram to be added up.
        n_parts = max(1, min(n_threads, self.cost // (_CELLS_PER_PART + 2 * size)))
        bounds = np.arange(n_parts + 1) * n_rows // n_parts // LANES * LANES
        bounds[-1] = n_rows
        self.parts = Parts(
            bounds,
            np.empty(n_rows, np.uint32),
            np.empty(n_rows, np.uint32),
            np.zeros((n_parts, max_nodes + LANES, 2), np.int64),
            np.zeros((n_parts, TOTALS + n_planes + 2 * LANES), np.int64),
            aligned_zeros(n_parts * size, np.int64).reshape(n_parts, size),
        )

    def answer(self, order: Order) -> tuple[np.ndarray, np.ndarray | None]:
        """Carry out an order; return the tally, and the histogram if one was asked for."""
        parts, head = self.parts, order.head[0]
        each = range(len(parts.spans))
        run_tasks(lambda i: answer_part(self.rows, self.table, parts, order, i), each, len(each))
        tally = parts.tallies.max(0) if head["step"] == GRADIENTS else parts.tallies.sum(0)
        if head["step"] not in (ROOT, SPLIT) or head["counted"] < 0:
            return tally, None
        counted = parts.counted.sum(axis=0)
        parts.counted[:] = 0
        return tally, counted

    def node_sizes(self, n_nodes: int) -> np.ndarray:
        """Return the number of rows in each leaf of the tree just grown; 0 for a split."""
        spans = self.parts.spans[:, :n_nodes].sum(axis=0)
        return spans[:, 1] - spans[:, 0]

    def leaves(self, n_nodes: int) -> np.ndarray:
        """Return each row's node in the tree just grown."""
        leaves = np.empty(self.n_rows, np.uint32)
        label_leaves(self.parts.members, self.parts.spans, n_nodes, leaves)
        return leaves


@dataclass(frozen=True)
class Objective:
    """What all shards of one gradient-boosting fit agree on."""

    loss: int  # a code of `kernels/histogram/gradients.py`
    baseline: np.ndarray  # the first score of each output
    count_bits: int
    subsample: float = 1.0
    seed: int = 0


class GradientShard(Shard):
    """Rows with targets and scores. `first_row` is the first one's place in the whole table."""

    rows: GradientRows

    def __init__(
        self,
        bins: Bins,
        matrix: Matrix,
        target: np.ndarray,
        weights: np.ndarray | None,
        objective: Objective,
        max_nodes: int,
        n_threads: int = 1,
        first_row: int = 0,
    ) -> None:
        super().__init__(bins, matrix, 2, max_nodes, n_threads)
        n_outputs, padded = len(objective.baseline), -(-self.n_rows // LANES) * LANES
        scores = aligned_zeros(n_outputs * padded, np.float64).reshape(n_outputs, padded)
        scores += objective.baseline[:, None]
        self.rows = GradientRows(
            _padded(target, padded),
            np.ones(LANES) if weights is None else _padded(weights, padded),
            scores,
            np.empty((2, padded if n_outputs > 1 else 0)),
            aligned_zeros(2 * padded, np.int64),
            *(self.n_rows, first_row, objective.loss, objective.count_bits),
            *(objective.subsample, objective.seed),
        )

    def residuals(self) -> np.ndarray:
        """Return each row's target less its score."""
        return (self.rows.target - self.rows.scores[0])[: self.n_rows]

    def set_weights(self, weights: np.ndarray) -> None:
        """Take this shard's rows from the whole table's weights. It must have begun with some."""
        self.rows.weights[: self.n_rows] = weights[self.rows.first_row :][: self.n_rows]


class ClassShard(Shard):
    """Rows with classes and AdaBoost's weights. `shares` add up to 1 over the whole table."""

    rows: ClassRows

    def __init__(
        self,
        bins: Bins,
        matrix: Matrix,
        codes: np.ndarray,
        shares: np.ndarray,
        n_classes: int,
        max_nodes: int,
        n_threads: int = 1,
    ) -> None:
        super().__init__(bins, matrix, n_classes, max_nodes, n_threads)
        weights = np.ceil(shares * FULL_SCALE).astype(np.int64)
        votes, leaders = np.zeros((self.n_rows, n_classes)), np.zeros(self.n_rows, np.uint16)
        classes = codes.astype(np.uint16)
        self.rows = ClassRows(classes, weights, weights.copy(), votes, leaders, bins.n_cells)

    def mistakes(self) -> int:
        """Return the first weight of the rows that the last finished ensemble gets wrong."""
        return sum(self.parts.tallies[:, MISTAKES].tolist())

    def weights(self) -> np.ndarray:
        """Return each row's weight, as an integer."""
        return self.rows.weights.copy()


def _padded(values: np.ndarray, length: int) -> np.ndarray:
    padded = aligned_zeros(length, np.float64)
    padded[: len(values)] = values
    return padded
