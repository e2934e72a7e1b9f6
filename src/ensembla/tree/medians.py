"""Weighted medians of members' values: the lowest at or below which lies half of the weight."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ensembla.inputs.schema import Matrix
from ensembla.kernels.medians import LOWER_HALF, VOTE, add_to_medians, median_ranks
from ensembla.rules.numbers import RELATIVE_TOLERANCE
from ensembla.runtime.compile import read_only
from ensembla.runtime.threads import even_slices, run_tasks, thread_count
from ensembla.tree.sweep import VotePredictor
from ensembla.tree.trees import Trees

# Weights that split evenly but for rounding count as half.
_HALF = 0.5 - RELATIVE_TOLERANCE
_RANKS_PER_TASK = 1 << 18


class MedianPredictor:
    """Takes the median of trees that each predict one number."""

    def __init__(self, trees: Trees, n_levels: np.ndarray, weights: np.ndarray) -> None:
        self._values, ranks = np.unique(trees.values[:, 0], return_inverse=True)
        ranked = replace(trees, values=ranks[:, None].astype(np.float64))
        self._ranks = VotePredictor(ranked, n_levels, len(trees))
        self._weights = (weights / weights.sum() * 2.0**61).astype(np.int64)
        self._half = int(self._weights.sum() * _HALF)

    def medians(self, matrix: Matrix, n_jobs: int | None) -> np.ndarray:
        """Return each row's median."""
        matrix = matrix if isinstance(matrix, np.ndarray) else matrix.tocsr()
        found = np.empty(matrix.shape[0], np.int64)

        def run(rows: slice) -> None:
            ranks = self._ranks.sums(matrix[rows], 1)
            median_ranks(ranks, self._weights, self._half, len(self._values), found[rows])

        n_tasks = -(-len(found) * len(self._weights) // _RANKS_PER_TASK)
        n_threads = thread_count(n_jobs) if n_tasks > 1 else 1
        run_tasks(run, even_slices(len(found), n_tasks), n_threads)
        return self._values.take(found)

    def answers(self, matrix: Matrix, n_jobs: int | None) -> Iterator[np.ndarray]:
        """Yield each tree's values."""
        return (
            self._values.take(own.astype(np.intp)) for own in self._ranks.sums(matrix, n_jobs).T
        )


class RunningMedian:
    """Follows each row's median as members arrive, in logarithmic time per row and member."""

    def __init__(self, n_rows: int, n_expected: int) -> None:
        self._heaps = np.empty((n_rows, 2, n_expected), VOTE)
        self._lower = np.zeros(n_rows, LOWER_HALF)
        self._count, self._total = 0, 0.0

    def add(self, values: np.ndarray, weight: float) -> np.ndarray:
        """Add one member's values, and return the medians so far."""
        if self._count == self._heaps.shape[2]:
            self._heaps = np.concatenate([self._heaps, self._heaps], axis=2)
        self._count, self._total = self._count + 1, self._total + weight
        medians = np.empty(len(values))
        state = self._count, self._heaps, self._lower, np.empty(1, VOTE)
        add_to_medians(read_only(values), weight, self._total * _HALF, *state, medians)
        return medians
