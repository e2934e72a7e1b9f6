"""Rank every column once, exactly; all trees then compare small integers."""

import threading
from typing import NamedTuple

import numpy as np

from ensembla.inputs.schema import Matrix
from ensembla.kernels.keys import Columns, DenseRanks, SparseRanks
from ensembla.kernels.ranking import COUNTING_RANGE, rank_by_counting, rank_by_order
from ensembla.runtime.threads import even_slices, run_tasks

_BLOCK_CELLS = 1 << 16
_NARROW_RANKS = 1 << 16
# From this many rows on, `argsort` spends most of its time missing the cache.
_LONG_COLUMN = 1 << 17


class RankedTable(NamedTuple):
    """A table as the deep-tree grower reads it."""

    ranks: DenseRanks | SparseRanks
    columns: Columns


def rank_table(
    matrix: Matrix, n_levels: np.ndarray, order: np.ndarray, n_threads: int
) -> RankedTable:
    """Rank an encoded table. Row i of the result is row `order[i]` of `matrix`."""
    ordered = n_levels > 2
    levels = _starts((n_levels + 1) * (n_levels > 0)), np.cumsum(ordered) * ordered - 1
    if not isinstance(matrix, np.ndarray):
        return _rank_sparse(matrix.tocsr()[order].tocsc(), levels)
    n_rows, n_columns = matrix.shape
    seats = np.empty(n_rows, np.uint32)
    seats[order] = np.arange(n_rows, dtype=np.uint32)
    narrow = np.empty((n_columns, n_rows), np.uint16)
    n_ranks, value_starts = np.empty((2, n_columns), np.int64)
    # It grows in place, so the values, which can be as large as the table, are never held twice.
    kept, keeping = bytearray(), threading.Lock()

    def rank_block(span: slice) -> np.ndarray | None:
        block = np.array(matrix[:, span].T, dtype=np.float64, order="C")
        ranks, values = _rank_columns(block, seats, n_ranks[span])
        for column in np.flatnonzero(n_levels[span]):
            # A level that these rows lack must keep its rank.
            values[column, 0] = -1
            ranks[column] = (values[column, : n_ranks[span][column]] + 1)[ranks[column]]
        narrow[span] = ranks
        fits = max(n_ranks[span].max(), n_levels[span].max() + 1) <= _NARROW_RANKS
        used = np.arange(n_ranks[span].max()) < n_ranks[span, None]
        distinct = values[:, : used.shape[1]][used]
        with keeping:
            value_starts[span] = len(kept) // distinct.itemsize + _starts(n_ranks[span])[:-1]
            kept.extend(distinct.data)
        return None if fits else ranks

    spans = even_slices(n_columns, -(-matrix.size // _BLOCK_CELLS))
    blocks = run_tasks(rank_block, spans, n_threads)
    columns = Columns(np.frombuffer(kept), value_starts, *levels)
    if all(ranks is None for ranks in blocks):
        return RankedTable(DenseRanks(narrow, np.empty((0, 0), np.uint32)), columns)
    wide = np.empty((n_columns, n_rows), np.uint32)
    for span, ranks in zip(spans, blocks, strict=True):
        wide[span] = narrow[span] if ranks is None else ranks
    return RankedTable(DenseRanks(np.empty((0, 0), np.uint16), wide), columns)


def _rank_columns(
    block: np.ndarray, seats: np.ndarray, n_ranks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    ranks = np.empty(block.shape, np.uint32)
    values = np.empty((len(block), block.shape[1] + 1))
    rank_by_counting(block, seats, ranks, values, n_ranks, np.empty(COUNTING_RANGE + 1, np.uint32))
    unranked = np.flatnonzero(n_ranks == 0)
    orders = _sorting_orders(block if len(unranked) == len(block) else block[unranked])
    rank_by_order(block, unranked, orders, seats, ranks, values, n_ranks)
    values[:, 0] = np.nan
    return ranks, values


def _sorting_orders(block: np.ndarray) -> np.ndarray:
    """Return `block.argsort(axis=1)`, with ties in any order."""
    n_rows = block.shape[1]
    if n_rows < _LONG_COLUMN:
        return block.argsort(axis=1)
    # A row's number replaces the last bits of its value, so that a plain sort carries it along.
    row_bits = (1 << n_rows.bit_length()) - 1
    orders = block.view(np.int64) >> 63
    orders &= np.iinfo(np.int64).max
    orders ^= block.view(np.int64)  # These integers order like the floats.
    orders &= ~row_bits
    orders |= np.arange(n_rows)
    orders.sort(axis=1)
    orders &= row_bits
    for cells, order in zip(block, orders, strict=True):
        nearly_sorted = cells.take(order)
        if (nearly_sorted[1:] < nearly_sorted[:-1]).any():
            order[:] = order.take(nearly_sorted.argsort(kind="stable"))
    return orders


def _rank_sparse(matrix: Matrix, levels: tuple[np.ndarray, np.ndarray]) -> RankedTable:
    matrix.sum_duplicates()
    n_columns, n_stored = matrix.shape[1], matrix.nnz
    each = np.arange(n_columns)
    # Every column also gets a missing value, for rank 0, and a zero.
    owners = np.concatenate([np.repeat(each, np.diff(matrix.indptr)), each, each])
    stored = np.where(np.isnan(matrix.data), -np.inf, matrix.data)
    cells = np.concatenate([stored, np.zeros(n_columns), np.full(n_columns, -np.inf)])
    distinct, codes = np.unique(cells, return_inverse=True)
    pairs, places = np.unique(owners * len(distinct) + codes, return_inverse=True)
    value_starts = _starts(np.bincount(pairs // len(distinct)))
    ranks = (places - value_starts[owners]).astype(np.uint32)
    return RankedTable(
        SparseRanks(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.uint32),
            ranks[:n_stored],
            ranks[n_stored : n_stored + n_columns],
        ),
        Columns(distinct[pairs % len(distinct)], value_starts, *levels),
    )


def _starts(sizes: np.ndarray) -> np.ndarray:
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts
