"""Apply trees to encoded rows, in blocks and on threads.

A row's sum always runs over the trees in order, so it has the same bits alone, in any batch and
on any number of threads.
"""

from collections.abc import Callable
from functools import cache
from math import ceil
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np

from ensembla.inputs.schema import Matrix
from ensembla.kernels.nodes import NODE
from ensembla.kernels.predict import MEMBER, add_row, add_trees, find_leaves
from ensembla.kernels.sift import FEWEST_ROWS, LANES, MASK_LEVELS, Sieve
from ensembla.runtime.compile import compiled_for, read_only
from ensembla.runtime.threads import even_slices, run_tasks, thread_count
from ensembla.tree.trees import NODES, Trees

_CACHED_BLOCK_BYTES = 1 << 21
_LARGEST_BLOCK_BYTES = 1 << 23
# With more columns per tree than this, turning rows on their side costs more than sifting saves.
_COLUMNS_PER_TREE = 4
# Below this many walks, waking a thread costs more than it saves.
_WALKS_PER_THREAD = 6_000
# Blocks end often enough for Ctrl-C.
_WALKS_PER_BLOCK = 8_000_000
# With fewer rows than this, one tree gives too few walks to overlap.
_FEW_ROWS = 12
_FLOAT, _SINGLE = np.dtype(np.float64), np.dtype(np.float32)
_NO_ROW, _NO_SINGLES = np.empty((1, 0), _FLOAT), np.empty((1, 0), _SINGLE)


class _Block(NamedTuple):
    cells: np.ndarray
    filled: np.ndarray
    by_column: bool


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
        members = np.empty(len(trees), MEMBER)
        members["root"] = trees.starts[:-1, NODES]
        members["output"] = 0 if first_outputs is None else first_outputs
        members["weight"] = 1 if weights is None else weights
        self.total_weight = float(members["weight"].sum())
        self.width = trees.width + int(members["output"].max(initial=0))
        # Kernels read whole vectors of ranks, also at the end.
        ranks = np.concatenate([trees.level_ranks, np.zeros(MASK_LEVELS, np.int32)])
        self._paths = trees.nodes, read_only(members), read_only(ranks)
        self._model = *self._paths, trees.values, int(trees.n_pure), bool(hard)

    def sums(
        self, matrix: Matrix, n_jobs: int | None = None, skipped: np.ndarray | None = None
    ) -> np.ndarray:
        """Return each row's sums. A bit of `skipped`, one packed row per tree, leaves a row out.

        Raise `InfiniteCellError` if the matrix holds infinity.
        """
        sums = np.zeros((matrix.shape[0], self.width))
        if len(sums) < _FEW_ROWS and skipped is None and isinstance(matrix, np.ndarray):
            for row in range(len(sums)):
                sums[row], largest = self.row_shares(matrix[row : row + 1], 1.0)
                if largest < 0:
                    raise InfiniteCellError
            return sums
        skips = read_only(np.empty((len(self.trees), 0), np.uint8) if skipped is None else skipped)

        def add_block(rows: slice, block: _Block, sieve: Sieve) -> None:
            data = rows.start, *block, rows.stop - rows.start
            if not add_trees(*self._model, skips, *data, sums[rows].ravel(), sieve):
                raise InfiniteCellError

        self._for_each_block(add_block, matrix, n_jobs)
        return sums

    def row_shares(self, row: np.ndarray, divisor: float) -> tuple[np.ndarray, int]:
        """With the least overhead, return one row's sums over `divisor`, and the first largest.

        That is -1, and the sums are of no use, unless the row holds finite or missing numbers.
        """
        sums = np.zeros(self.width)
        if row.dtype is _SINGLE:
            cells, singles = _NO_ROW, np.ascontiguousarray(row)
        elif row.dtype is _FLOAT or row.dtype.kind in "fiub":
            cells, singles = np.ascontiguousarray(row, _FLOAT), _NO_SINGLES
        else:
            return sums, -1
        return sums, _add_row()(*self._model, divisor, cells, singles, sums)

    def sums_of_row(self, row: np.ndarray) -> np.ndarray | None:
        """Return the sums of a one-row array; None unless it holds plain numbers."""
        sums, largest = self.row_shares(row, 1.0)
        return None if largest < 0 else sums[None]

    def leaves(self, matrix: Matrix, n_jobs: int | None = None) -> np.ndarray:
        """Return the position in `trees.nodes` of each row's leaf, shape (rows, trees)."""
        leaves = np.empty((matrix.shape[0], len(self.trees)), np.int64)

        def find(rows: slice, block: _Block, sieve: Sieve) -> None:
            find_leaves(*self._paths, *block, leaves[rows], sieve)

        self._for_each_block(find, matrix, n_jobs)
        return leaves

    def _for_each_block(
        self, work: Callable[..., None], matrix: Matrix, n_jobs: int | None
    ) -> None:
        n_rows, n_columns = matrix.shape
        if n_rows == 0:
            return
        dense, n_trees = isinstance(matrix, np.ndarray), max(1, len(self.trees))
        matrix = matrix if dense else matrix.tocsr()
        most_threads = n_rows * max(n_trees, n_columns // 20) // _WALKS_PER_THREAD
        n_threads = min(thread_count(n_jobs), most_threads) if most_threads > 1 else 1
        lies_by_column = dense and matrix.strides[0] < matrix.strides[1]
        by_column = lies_by_column or n_columns < _COLUMNS_PER_TREE * n_trees
        n_narrowed = n_columns if n_columns < n_trees else 0
        # Every block reads every tree, so large trees want large blocks.
        tree_bytes = self.trees.nodes.nbytes // n_trees
        block_bytes = min(max(_CACHED_BLOCK_BYTES, 8 * tree_bytes), _LARGEST_BLOCK_BYTES)
        row_bytes = 8 * (n_columns + self.width) + 32
        block_rows = max(block_bytes // row_bytes, min(128, 2**24 // row_bytes), 1)
        n_blocks = max(n_rows / block_rows, n_rows * n_trees / _WALKS_PER_BLOCK)

        blocks = even_slices(n_rows, n_threads * ceil(n_blocks / n_threads))
        idle_zeros: SimpleQueue[np.ndarray] = SimpleQueue()
        for _ in range(0 if dense else n_threads):
            idle_zeros.put(np.zeros(ceil(n_rows / len(blocks)) * n_columns))

        def run_dense(rows: slice) -> None:
            block = np.ascontiguousarray(matrix[rows].T if by_column else matrix[rows], _FLOAT)
            cells = read_only(block.ravel())
            work(rows, _Block(cells, cells, by_column), _sieve(rows.stop - rows.start, n_narrowed))

        def run_sparse(rows: slice) -> None:
            stored, size = slice(*matrix.indptr[[rows.start, rows.stop]]), rows.stop - rows.start
            owners = np.repeat(np.arange(size), np.diff(matrix.indptr[rows.start : rows.stop + 1]))
            places, cells = matrix.indices[stored] * np.int64(size) + owners, idle_zeros.get()
            try:
                np.add.at(cells, places, matrix.data[stored])
                sieve = _sieve(size)._replace(stored=np.zeros(n_columns, bool))
                sieve.stored[matrix.indices[stored]] = True
                work(rows, _Block(read_only(cells), read_only(cells[places]), True), sieve)
            finally:
                cells[places] = 0
                idle_zeros.put(cells)

        run_tasks(run_dense if dense else run_sparse, blocks, n_threads)


class InfiniteCellError(ValueError):
    """The rows hold infinity. The schema can say where."""


def _sieve(n_rows: int, n_narrowed: int = 0) -> Sieve:
    room = n_rows + 2 * LANES
    groups = np.empty((2, 2 * (n_rows // FEWEST_ROWS) + 1, 3), np.int64)
    return Sieve(
        np.zeros(4 * room, np.uint32),
        groups,
        np.empty(room // LANES, np.uint16),
        np.empty(room, np.uint64),
        np.empty(room, np.uint64),
        np.empty(n_rows * n_narrowed, np.float32),
        np.empty(0, bool),
    )


@cache
def _add_row() -> Any:
    """Return `add_row` without Numba's choice of signature, which takes longer than the walks."""
    model = (np.empty(0, dtype) for dtype in (NODE, MEMBER, np.int32))
    arrays = map(read_only, (*model, np.empty((0, 0))))
    return compiled_for(add_row, *arrays, 0, False, 1.0, _NO_ROW, _NO_SINGLES, np.empty(0))
