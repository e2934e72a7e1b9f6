"""Shards: some of a table's rows, binned, with all that boosting keeps per row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensembla.inputs.schema import Matrix
from ensembla.kernels.arrays import aligned_zeros
from ensembla.kernels.histogram.classes import ClassRows
from ensembla.kernels.histogram.gradients import GradientRows
from ensembla.kernels.histogram.misses import sum_losses, write_misses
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
from ensembla.rules.adaboost import WEIGHT_FLOOR, loss_factors, relative_losses
from ensembla.runtime.compile import read_only
from ensembla.runtime.threads import run_tasks
from ensembla.tree.histogram.bins import Bins

# A part with fewer rows and columns than this is not worth a thread.
_CELLS_PER_PART = 30_000
_CACHED_BYTES = 1 << 20

# A tally, and the histogram if one was asked for.
Answer = tuple[np.ndarray, np.ndarray | None]


def combine(order: Order, answers: Sequence[Answer]) -> Answer:
    """Return the answer that one shard with all of their rows would have given."""
    tallies, histograms = zip(*answers, strict=True)
    tally = np.max(tallies, 0) if order.head[0]["step"] == GRADIENTS else np.sum(tallies, 0)
    return tally, None if histograms[0] is None else np.sum(histograms, 0)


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
            np.empty(0, np.uint32),
            np.empty(n_rows, np.uint32),
            np.empty(n_rows, np.uint32),
            np.zeros((n_parts, max_nodes + LANES, 2), np.int64),
            np.zeros((n_parts, TOTALS + n_planes + 2 * LANES), np.int64),
            aligned_zeros(n_parts * size, np.int64).reshape(n_parts, size),
        )

    def answer(self, order: Order) -> Answer:
        """Carry out an order."""
        parts, head = self.parts, order.head[0]
        each = range(len(parts.spans))
        run_tasks(lambda i: answer_part(self.rows, self.table, parts, order, i), each, len(each))
        is_counted = head["step"] in (ROOT, SPLIT) and head["counted"] >= 0
        answers = [(parts.tallies[i], parts.counted[i] if is_counted else None) for i in each]
        combined = combine(order, answers)
        if is_counted:
            parts.counted[:] = 0
        return combined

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


class LossShard(GradientShard):
    """Rows with AdaBoost.R2's weights, the largest of which in the whole table is 1.

    Once a tree is grown, `measure_misses`, `weigh_losses`, `reweigh` and `rescale` follow in turn.
    """

    def measure_misses(self, values: np.ndarray) -> float:
        """Return the largest miss of the tree, whose nodes predict `values`."""
        self._misses, parts = np.empty(self.n_rows), self.parts
        write_misses(parts.members, parts.spans, read_only(values), self.rows.target, self._misses)
        return float(self._misses.max())

    def leaf_targets(self, n_nodes: int) -> np.ndarray:
        """Return each node's largest target: what a perfect tree predicts, without rounding."""
        targets = np.full(n_nodes, -np.inf)
        np.maximum.at(targets, self.leaves(n_nodes), self.rows.target[: self.n_rows])
        return targets

    def weigh_losses(self, largest: float, loss: str) -> tuple[int, int]:
        """Return the sums of the weighted losses and of the weights, as integers."""
        self._losses = relative_losses(self._misses, largest, loss)
        return sum_losses(self._losses, self.rows.weights, 2.0 ** (62 - self.rows.count_bits))

    def reweigh(self, loss: str, vote: float) -> float:
        """Lighten the rows that were predicted well, and return the largest weight left."""
        weights = self.rows.weights[: self.n_rows]
        weights *= loss_factors(self._losses, loss, vote)
        return float(weights.max())

    def rescale(self, largest: float) -> None:
        """Divide the weights by the whole table's largest."""
        weights = self.rows.weights[: self.n_rows]
        weights *= 1 / largest
        np.maximum(weights, WEIGHT_FLOOR, out=weights)

    def weights(self) -> np.ndarray:
        """Return each row's weight."""
        return self.rows.weights[: self.n_rows].copy()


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
        votes, leaders = np.zeros((n_classes, self.n_rows)), np.zeros(self.n_rows, np.uint16)
        standing = votes, leaders, np.zeros(self.n_rows)
        classes = codes.astype(np.uint16)
        self.rows = ClassRows(classes, weights, weights.copy(), *standing, bins.n_cells)
        if self.parts.counted[0].nbytes > _CACHED_BYTES:
            # One class after another, so that the plane being added to stays in the cache.
            owners = np.repeat(np.arange(len(self.parts.spans)), np.diff(self.parts.bounds))
            self.parts = self.parts._replace(roster=np.lexsort((classes, owners)).astype(np.uint32))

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
