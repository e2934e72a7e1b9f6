"""Apply trees to encoded rows, in blocks and on threads.

A row's sum always runs over the trees in order, so it has the same bits alone, in any batch and
on any number of threads.
"""

from collections.abc import Callable
from math import ceil

import numpy as np

from ensembla.inputs.schema import Matrix
from ensembla.kernels.walk import SCRATCH_SIZE, add_trees, find_leaves
from ensembla.runtime.compile import read_only
from ensembla.runtime.threads import even_slices, run_tasks, thread_count
from ensembla.tree.trees import NODES, Trees

_NO_SKIPS = read_only(np.empty((0, 0), np.uint8))
_CACHED_BLOCK_BYTES = 1 << 18
_LARGEST_BLOCK_BYTES = 1 << 23
# Below this many walks, waking a thread costs more than it saves.
_WALKS_PER_THREAD = 4_000
# Blocks end often enough for Ctrl-C.
_WALKS_PER_BLOCK = 4_000_000


class Predictor:
    """Sums the leaves of trees.

    Tree t adds `weights[t]` times its leaf to the outputs from `first_outputs[t]` on. If `hard`,
    it adds its weight to its leaf's first largest output instead.
    """

    def __init__(
        self,
        trees: Trees,
        weights: np.ndarray | None = None,
        first_outputs: np.ndarray | None = None,
        hard: bool = False,
    ) -> None:
        self.trees = trees
        self._n_trees = len(trees)
        self._roots = read_only(trees.starts[:-1, NODES].astype(np.int64))
        self._has_categories = len(trees.level_ranks) > 0
        self._ranks = (
            trees.level_ranks if self._has_categories else read_only(np.zeros(1, np.int32))
        )
        weights = np.ones(len(trees)) if weights is None else weights
        first_outputs = np.zeros(len(trees)) if first_outputs is None else first_outputs
        self.total_weight = float(weights.sum())
        self.width = trees.width + int(first_outputs.max(initial=0))
        self._model = (
            *(trees.nodes, self._roots, self._ranks, trees.values, int(trees.n_pure)),
            *(self._has_categories, bool(hard), read_only(weights.astype(np.float64))),
            read_only(first_outputs.astype(np.int64)),
        )

    def sums(
        self, matrix: Matrix, n_jobs: int | None = None, skipped: np.ndarray | None = None
    ) -> np.ndarray:
        """Return each row's sums. A bit of `skipped`, one packed row per tree, leaves a row out."""
        sums = np.zeros((matrix.shape[0], self.width))
        skips = _NO_SKIPS if skipped is None else read_only(skipped)

        def add_block(rows: slice, cells: np.ndarray) -> None:
            n_rows = rows.stop - rows.start
            scratch = np.empty(SCRATCH_SIZE, np.uint64)
            add_trees(*self._model, skips, rows.start, cells, n_rows, sums[rows].ravel(), scratch)

        self._for_each_block(add_block, matrix, n_jobs)
        return sums

    def sums_of_row(self, row: np.ndarray) -> np.ndarray | None:
        """Return one row's sums with the least overhead; None unless it holds plain numbers."""
        if row.dtype.kind not in "fiub":
            return None
        sums = np.zeros((1, self.width))
        cells = row.astype(np.float64).ravel()
        cells.setflags(write=False)
        scratch = np.empty(SCRATCH_SIZE, np.uint64)
        return sums if add_trees(*self._model, _NO_SKIPS, 0, cells, 1, sums[0], scratch) else None

    def leaves(self, matrix: Matrix, n_jobs: int | None = None) -> np.ndarray:
        """Return the position in `trees.nodes` of each row's leaf, shape (rows, trees)."""
        leaves = np.empty((matrix.shape[0], self._n_trees), np.int64)
        model = self.trees.nodes, self._roots, self._ranks, self._has_categories

        def find(rows: slice, cells: np.ndarray) -> None:
            find_leaves(*model, cells, leaves[rows], np.empty(SCRATCH_SIZE, np.uint64))

        self._for_each_block(find, matrix, n_jobs)
        return leaves

    def _for_each_block(
        self, work: Callable[[slice, np.ndarray], None], matrix: Matrix, n_jobs: int | None
    ) -> None:
        n_rows, n_columns = matrix.shape
        if n_rows == 0:
            return
        dense = isinstance(matrix, np.ndarray)
        matrix = matrix if dense else matrix.tocsr()
        n_walks = n_rows * max(1, self._n_trees)
        most_threads = n_walks // _WALKS_PER_THREAD
        n_threads = min(thread_count(n_jobs), most_threads) if most_threads > 1 else 1
        # Every block reads every tree, so large trees want large blocks.
        tree_bytes = self.trees.nodes.nbytes // max(1, self._n_trees)
        block_bytes = min(max(_CACHED_BLOCK_BYTES, 4 * tree_bytes), _LARGEST_BLOCK_BYTES)
        block_rows = max(block_bytes // (8 * n_columns + 24), min(256, 2**21 // n_columns), 1)
        n_blocks = max(n_rows / block_rows, n_walks / _WALKS_PER_BLOCK)

        def run(rows: slice) -> None:
            block = matrix[rows] if dense else matrix[rows].toarray()
            work(rows, read_only(np.ascontiguousarray(block, dtype=np.float64).ravel()))

        run_tasks(run, even_slices(n_rows, n_threads * ceil(n_blocks / n_threads)), n_threads)
