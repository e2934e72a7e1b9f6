"""Rank every column once, exactly; all trees then compare small integers."""

from itertools import compress
from queue import SimpleQueue

import numpy as np

from ensembla.inputs.schema import Matrix
from ensembla.kernels.cells import DenseCells, read_columns
from ensembla.kernels.keys import DenseRanks, SparseRanks
from ensembla.kernels.ranking import COUNTING_RANGE, rank_columns
from ensembla.runtime.threads import even_slices, run_tasks
from ensembla.tree.cells import sparse_cells

_BLOCK_CELLS = 1 << 15
_NARROW_RANKS = 1 << 16


def rank_dense(
    cells: DenseCells, n_levels: np.ndarray, rows: np.ndarray, spaced: bool, n_threads: int
) -> DenseRanks:
    """Rank the given rows, in their order; see `kernels/ranking.py`."""
    shape = n_columns, n_rows = len(n_levels), len(rows)
    spans = even_slices(n_columns, -(-n_columns * n_rows // _BLOCK_CELLS))
    # Only the parts that are written take memory.
    narrow, wide = np.empty(shape, np.uint16), np.empty(shape, np.int32)
    # Fresh buffers for each long column would cost nearly as much as ranking it.
    idle: SimpleQueue[tuple[np.ndarray, ...]] = SimpleQueue()
    for _ in range(min(n_threads, len(spans))):
        widest = -(-n_columns // len(spans)), n_rows
        idle.put((np.empty(widest), np.empty(widest, np.int32), *_scratch(n_rows)))

    def rank_block(span: slice) -> bool:
        room = idle.get()
        try:
            block, ranks = (array[: span.stop - span.start] for array in room[:2])
            read_columns(cells, rows, span.start, block)
            columns = block.ravel(), np.arange(0, block.size + 1, n_rows), n_levels[span].copy()
            top = rank_columns(*columns, spaced, ranks.ravel(), *room[2:])
            (narrow if top < _NARROW_RANKS else wide)[span] = ranks
            return top < _NARROW_RANKS
        finally:
            idle.put(room)

    fitting = run_tasks(rank_block, spans, n_threads)
    if all(fitting):
        return DenseRanks(narrow, np.empty((0, 0), np.int32))
    for span in compress(spans, fitting):
        wide[span] = narrow[span]
    return DenseRanks(np.empty((0, 0), np.uint16), wide)


def rank_sparse(matrix: Matrix, rows: np.ndarray, spaced: bool) -> SparseRanks:
    """Give the given rows of a sparse table the ranks that they would have in a dense one."""
    starts, listed, values = sparse_cells(matrix.tocsr()[rows])
    # Each column gets one more cell: a zero if it leaves any out, and otherwise a missing value.
    values = np.insert(values, starts[1:], np.where(np.diff(starts) < len(rows), 0.0, np.nan))
    bounds, ranks = starts + np.arange(len(starts)), np.empty(len(values), np.int32)
    columns = values, bounds, np.zeros(matrix.shape[1], np.int64)
    rank_columns(*columns, spaced, ranks, *_scratch(len(rows) + 1))
    stored, zeros = np.delete(ranks, bounds[1:] - 1), ranks[bounds[1:] - 1]
    return SparseRanks(starts, listed, stored, zeros, np.empty((0, 0), np.int32))


def _scratch(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    return np.empty(3 * n_rows, np.uint64), np.empty(COUNTING_RANGE + 1, np.int64)
