"""Predict batches with the small trees of boosting, in a layout derived from `Trees`."""

from collections.abc import Callable, Iterator
from functools import cached_property
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from ensembla.inputs.schema import Matrix, Schema
from ensembla.kernels import sweep
from ensembla.kernels.arrays import aligned_zeros
from ensembla.kernels.nodes import IS_CATEGORY, MISSING_GOES_RIGHT
from ensembla.runtime.threads import even_slices, run_tasks, thread_count
from ensembla.tree.cells import dense_cells
from ensembla.tree.predict import Predictor
from ensembla.tree.trees import NODES, Trees

_FEWEST_ROWS = 16
# Tests of one row by one split: what pays for waking a thread, and what leaves time for Ctrl-C.
_TESTS_PER_THREAD = 1_500_000
_TESTS_PER_TASK = 400_000_000


class _Layout(NamedTuple):
    splits: np.ndarray
    split_starts: np.ndarray
    outcomes: np.ndarray
    node_starts: np.ndarray
    ranks: np.ndarray
    columns: np.ndarray
    is_category: np.ndarray


class VotePredictor:
    """Sums trees that each add one number to one output, with the same bits as `Predictor`.

    Given `weights`, each tree adds its weight to its leaf's class. Otherwise tree t adds its
    leaf's value to output t modulo `n_outputs`.
    """

    def __init__(
        self, trees: Trees, n_levels: np.ndarray, n_outputs: int, weights: np.ndarray | None = None
    ) -> None:
        self.trees, self.n_outputs = trees, n_outputs
        self._n_levels, self._weights = n_levels, weights
        self._sizes = np.diff(trees.starts[:, NODES])

    @cached_property
    def walker(self) -> Predictor:
        """Serves few rows, sparse ones and large trees."""
        hard = self._weights is not None
        outputs = None if hard else np.arange(len(self.trees)) % self.n_outputs
        return Predictor(self.trees, self._weights, outputs, hard)

    def sums_of_table(
        self, X: Any, schema: Schema, encode: Callable[..., Matrix], n_jobs: int | None
    ) -> np.ndarray:
        """Return the sums of a user's table, taking a short cut for one row of numbers."""
        if type(X) is np.ndarray and X.shape == (1, len(schema.columns)) and schema.is_plain:
            sums = self.walker.sums_of_row(X)
            if sums is not None:
                return sums
        return self.sums(encode(X, keep_integers=True), n_jobs)

    def sums(self, matrix: Matrix, n_jobs: int | None = None) -> np.ndarray:
        """Return each row's sums, shape (rows, outputs)."""
        suits = isinstance(matrix, np.ndarray) and len(matrix) >= _FEWEST_ROWS
        if not suits or self._sizes.max() > sweep.MOST_NODES:
            return self.walker.sums(matrix, n_jobs)
        *model, columns, is_category = self._layout
        source, row_step, column_step = dense_cells(matrix)
        n_rows, places = len(matrix), columns * column_step
        sums = np.empty((n_rows, self.n_outputs))

        def run(rows: slice) -> None:
            sizes = sweep.BLOCK * np.array([len(columns), len(columns), 1, self.n_outputs])
            scratch = map(aligned_zeros, sizes.tolist(), ("f8", "u1", "u1", "f8"))
            data = places, is_category, source[rows.start * row_step :], row_step
            arguments: list[Any] = [*model, *data, *scratch, sums[rows]]
            sweep.sweep_trees(*arguments)

        n_tests = n_rows * (len(self.trees.nodes) // 2 + 8 * len(self.trees))
        n_threads = max(1, min(thread_count(n_jobs), n_tests // _TESTS_PER_THREAD))
        n_tasks = n_threads * ceil(n_tests / _TESTS_PER_TASK / n_threads)
        blocks = even_slices(ceil(n_rows / sweep.BLOCK), n_tasks)
        run_tasks(
            run, [slice(b.start * sweep.BLOCK, b.stop * sweep.BLOCK) for b in blocks], n_threads
        )
        return sums

    def stages(self, matrix: Matrix, n_jobs: int | None, per_stage: int) -> Iterator[np.ndarray]:
        """Yield the sums after every `per_stage` trees, in one array that is updated in place."""
        sums = np.zeros((matrix.shape[0], self.n_outputs))
        rows = np.arange(len(sums)) * self.n_outputs
        amounts, outputs = self._outcomes
        at_once = per_stage * max(1, 2**21 // (per_stage * max(1, len(sums))))
        for first in range(0, len(self.trees), at_once):
            run = self.trees[first : first + at_once]
            leaves = Predictor(run).leaves(matrix, n_jobs).T + self.trees.starts[first, NODES]
            for position, leaf in enumerate(leaves, 1):
                sums.ravel()[rows + outputs[leaf]] += amounts[leaf]
                if position % per_stage == 0:
                    yield sums

    @cached_property
    def _outcomes(self) -> tuple[np.ndarray, np.ndarray]:
        """What each node adds if it is a leaf, and to which output."""
        trees, leaves = self.trees, np.flatnonzero(self.trees.is_leaf)
        values = trees.values[trees.nodes["index"][leaves]]
        if self._weights is None:
            amounts = np.zeros(len(trees.nodes))
            amounts[leaves] = values[:, 0]
            return amounts, np.repeat(np.arange(len(trees)) % self.n_outputs, self._sizes)
        outputs = np.zeros(len(trees.nodes), np.int64)
        outputs[leaves] = values.argmax(axis=1)
        return np.repeat(self._weights, self._sizes), outputs

    @cached_property
    def _layout(self) -> _Layout:
        trees, starts = self.trees, self.trees.starts[:, NODES].astype(np.int64)
        positions = np.flatnonzero(~trees.is_leaf)
        nodes, tested = trees.nodes[positions], trees.columns[positions]
        is_used = np.bincount(tested, minlength=len(self._n_levels)) > 0
        splits = np.empty(len(positions), sweep.SPLIT)
        splits["slot"] = (np.cumsum(is_used) - 1)[tested]
        splits["node"] = positions - np.repeat(starts[:-1], self._sizes // 2)
        splits["left"] = splits["node"] + nodes["child"]
        splits["missing_right"] = nodes["test"] & MISSING_GOES_RIGHT
        splits["test"], splits["kind"] = nodes["threshold"].view(np.int64), sweep.BY_VALUE
        # Boosted trees give each split a table of its own, holding 0 and 1.
        ranks = np.concatenate(
            [trees.level_ranks, np.zeros(64, "u1")], dtype="u1", casting="unsafe"
        )
        by_level = np.flatnonzero(nodes["test"] & IS_CATEGORY)
        tables = nodes["index"][by_level].astype(np.int64)
        windows = np.lib.stride_tricks.sliding_window_view(ranks, sweep.MASK_LEVELS)
        masks = np.packbits(windows[tables], axis=1, bitorder="little").view("<i8").ravel()
        few = self._n_levels[tested[by_level]] <= sweep.MASK_LEVELS
        splits["test"][by_level] = np.where(few, masks, tables)
        splits["kind"][by_level] = np.where(few, sweep.BY_MASK, sweep.BY_TABLE)
        outcomes = np.empty(len(trees.nodes), sweep.OUTCOME)
        outcomes["amount"], outcomes["place"] = self._outcomes[0], self._outcomes[1] * sweep.BLOCK
        split_starts = (starts - np.arange(len(starts))) // 2
        columns = np.flatnonzero(is_used)
        is_category = self._n_levels[columns] > 0
        return _Layout(splits, split_starts, outcomes, starts, ranks, columns, is_category)
