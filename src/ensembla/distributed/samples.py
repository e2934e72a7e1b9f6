"""Deal a table's rows into samples that each fit a worker, drawn across all partitions.

Every row, or group, draws one lot on a circle of length 1. Sample k takes the rows whose lots lie
in an arc that starts at k / (number of samples) and is as long as the row's chance. Without
weights the arcs tile the circle, so the samples share no row and together hold all. A heavy row
has a longer arc, and enters several samples.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ensembla.distributed.cluster import room_in
from ensembla.distributed.table import Rows, Table, lots
from ensembla.inputs.parameters import is_whole

# What a fit holds for each row: its pieces, the joined sample, ranks, distinct values and scratch.
_BYTES_PER_CELL = 44
_BYTES_PER_ROW = 120
_BYTES_PER_ROW_AND_THREAD = 130
# What a full tree keeps for each row that it draws from, if the target is noisy.
_TREE_BYTES_PER_ROW = {True: 12, False: 40}
_FEWEST_ROWS = 1_000


@dataclass(frozen=True, eq=False)
class Deal:
    """How rows are dealt into `n_samples`.

    `factors` multiply each class's weights. A row's chance is `rate` times its weight if
    `by_weight`; its class's entry in `class_chances` if there are any; and else `rate`.
    """

    n_samples: int
    seed: int
    rate: float = 1.0
    by_weight: bool = False
    factors: np.ndarray | None = None
    class_chances: np.ndarray | None = None

    @property
    def share(self) -> float:
        """The part of the rows, or of the rarest class if classes are even, that a sample holds."""
        if self.class_chances is None:
            return 1 / self.n_samples
        return min(1.0, float(self.class_chances.max()))

    def cut(self, rows: Rows, n_first: int) -> Iterator[Rows]:
        """Yield a partition's share of each of the first samples."""
        weights, chances = rows.weights, np.full(len(rows), self.rate)
        if self.factors is not None:
            weights = self.factors[rows.targets[:, 0]] * rows.weights_or_ones
        if self.class_chances is not None:
            chances = self.class_chances[rows.targets[:, 0]]
        elif self.by_weight and weights is not None:
            # Being drawn more often has used up that much of a row's weight.
            chances, weights = self.rate * weights, np.maximum(weights * self.rate, 1.0)
        if weights is not None:
            chances = chances * (weights > 0)
        rows, drawn = replace(rows, weights=weights), lots(rows.keys, self.seed)
        for sample in range(n_first):
            offsets = drawn - sample / self.n_samples
            yield rows.where(offsets + (offsets < 0) < chances)


def plan_deal(
    table: Table,
    most_rows: int,
    seed: int,
    factors: np.ndarray | None,
    *,
    grouped: bool,
    even: bool,
) -> Deal:
    """Plan samples of up to about `most_rows`. If `even`, classes get equal shares of each."""
    n_samples, found = ceil(table.n_rows / most_rows), table.found
    if n_samples == 1:
        return Deal(1, seed, factors=factors)
    # A group must be in a sample whole or not at all, so its rows cannot differ in their chances.
    if grouped:
        return Deal(n_samples, seed, 1 / n_samples, factors=factors)
    if even:
        counts = found.tallies[0][0]
        chances = table.n_rows / n_samples / len(counts) / counts
        return Deal(n_samples, seed, factors=factors, class_chances=chances)
    weight = found.weight if factors is None else float(factors @ found.tallies[0][1])
    return Deal(n_samples, seed, table.n_rows / n_samples / weight, True, factors)


def bytes_per_row(n_columns: int, n_threads: int) -> int:
    """Return how much memory a fit needs for each row, at most."""
    return _BYTES_PER_ROW + _BYTES_PER_CELL * n_columns + _BYTES_PER_ROW_AND_THREAD * n_threads


def rows_that_fit(model: Any, table: Table) -> int:
    """Return the size of a sample that a worker can fit on, and whose model all can hold."""
    if table.cluster.sample_rows is not None:
        return table.cluster.sample_rows
    workers = table.cluster.workers()
    given, n_columns = table.found.n_bytes / table.n_rows, len(table.schema.columns)
    most = min(w.room / (given + bytes_per_row(n_columns, w.n_threads)) for w in workers)
    # The client joins the members, and each worker needs all of them to predict.
    room = min(room_in(None) // 2, *(worker.room for worker in workers))
    return max(_FEWEST_ROWS, int(min(most, _rows_for_model(model, room))))


def _rows_for_model(model: Any, room: int) -> float:
    """Return how many rows members may draw from before, as trees, they outgrow `room`."""
    settings = {key.rpartition("__")[2]: value for key, value in model.get_params().items()}

    def limit(name: str, otherwise: float) -> float:
        return settings[name] if is_whole(settings.get(name)) and settings[name] > 0 else otherwise

    per_row = model.n_estimators * _TREE_BYTES_PER_ROW[is_classifier(model)]
    leaves = min(limit("max_leaf_nodes", np.inf), 2.0 ** min(limit("max_depth", 99), 99))
    if min(leaves, limit("max_samples", np.inf)) * per_row < room:
        return np.inf
    return room / per_row * limit("min_samples_leaf", 1)
