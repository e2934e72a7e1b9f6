"""Choose a table's cut points, and bin rows by them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse

from ensembla.inputs.parameters import ParameterError, whole_number
from ensembla.inputs.schema import Matrix
from ensembla.kernels.histogram.binning import assign_bins, find_cuts
from ensembla.kernels.histogram.repeats import count_repeats, write_repeats
from ensembla.kernels.histogram.terms import COLUMN, LANES, Binned
from ensembla.runtime.compile import read_only
from ensembla.runtime.threads import even_slices, run_tasks

MOST_BINS = 65_535
SAMPLE_ROWS = 200_000

_BLOCK_CELLS = 1 << 16
# A category with more levels than a byte holds treats rarer levels than this as missing.
_FEWEST_LEVEL_ROWS = 5
# Listing a column's unusual bins pays if they are this rare, and rows lose this many additions.
_USUAL_SHARE = 0.75
_FEWEST_SAVED = 12
# Counting beats sorting if a column has no more distinct values than this, each this often.
_MOST_COUNTED, _FEWEST_REPEATS = 4096, 8


@dataclass(frozen=True, eq=False)
class Bins:
    """How each column's values map to bins. Shards binned alike give the same model.

    Column c owns `edges` and `tops` (each bin's upper edge and highest value) from
    `edge_starts[c]`, and `level_bins` (each level's bin) from `level_starts[c]`.
    """

    columns: np.ndarray  # COLUMN records
    edges: np.ndarray
    tops: np.ndarray
    edge_starts: np.ndarray
    level_bins: np.ndarray
    level_starts: np.ndarray
    dtype: np.dtype

    @cached_property
    def n_cells(self) -> int:
        """The number of cells in one plane of a histogram."""
        return int(_padded(self.columns["n_bins"]).sum())

    def apply(self, matrix: Matrix, n_threads: int = 1) -> Binned:
        """Bin a table's rows."""
        if not isinstance(matrix, np.ndarray):
            return self._apply_sparse(matrix.tocsc())
        n_rows, n_columns = matrix.shape
        is_listed = self.columns["usual_bin"] >= 0
        dense, listed = np.flatnonzero(~is_listed), np.flatnonzero(is_listed)
        by_column = np.empty((n_columns, n_rows), self.dtype)
        by_row = np.empty((n_rows, len(dense)), self.dtype)
        usual, starts = self.columns["usual_bin"][listed], self.columns["start"][listed]

        def bin_block(rows: slice) -> tuple[np.ndarray, np.ndarray] | None:
            values = np.ascontiguousarray(matrix[rows].T, dtype=np.float64)
            bounds = np.arange(n_columns + 1) * values.shape[1]
            bins = self._assign(values.ravel(), bounds).reshape(values.shape)
            by_column[:, rows], by_row[rows] = bins, (bins[dense] if len(listed) else bins).T
            if not len(listed):
                return None
            own = np.ascontiguousarray(bins[listed].T)
            unusual = own != usual.astype(own.dtype)
            cells = (own + starts.astype(np.uint32)).ravel()[np.flatnonzero(unusual)]
            return np.count_nonzero(unusual, axis=1), cells

        n_blocks = min(-(-matrix.size // _BLOCK_CELLS), -(-n_rows // 64))
        found = list(filter(None, run_tasks(bin_block, even_slices(n_rows, n_blocks), n_threads)))
        counts = [np.zeros(1 if found else 0, np.int64), *(count for count, _ in found)]
        cells = np.concatenate([np.empty(0, np.uint32), *(cells for _, cells in found)])
        return self._table(by_row, by_column, np.cumsum(np.concatenate(counts)), cells)

    def _apply_sparse(self, table: Matrix) -> Binned:
        table = _canonical(table)
        bins = self._assign(table.data.astype(np.float64), table.indptr.astype(np.int64))
        cells = bins + np.repeat(self.columns["start"].astype(np.uint32), np.diff(table.indptr))
        rows = scipy.sparse.csc_array((cells, table.indices, table.indptr), table.shape).tocsr()
        nothing = np.empty((table.shape[0], 0), self.dtype)
        return self._table(nothing, nothing.T.copy(), rows.indptr.astype(np.int64), rows.data)

    def _assign(self, values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        bins = np.empty(len(values), np.uint16)
        maps = self.edges, self.edge_starts, self.level_bins, self.level_starts
        assign_bins(read_only(values), bounds, *maps, bins)
        return bins

    def _table(
        self, by_row: np.ndarray, by_column: np.ndarray, starts: np.ndarray, cells: np.ndarray
    ) -> Binned:
        dense_starts = self.columns["start"][self.columns["usual_bin"] < 0]
        dense_starts = np.concatenate([dense_starts, np.zeros(LANES, np.int64)])
        return Binned(by_row, dense_starts, by_column, starts, cells, self.columns)


def bin_limit(max_bins: object) -> int:
    """Check the `max_bins` parameter."""
    if (limit := whole_number("max_bins", max_bins, 2)) > MOST_BINS:
        raise ParameterError("max_bins", f"at most {MOST_BINS:,}", max_bins)
    return limit


def sample_rows(n_rows: int) -> np.ndarray | slice:
    """Return the rows that cut points are chosen from: one from each of equally long stretches."""
    if n_rows <= SAMPLE_ROWS:
        return slice(None)
    bounds = np.arange(SAMPLE_ROWS + 1) * n_rows // SAMPLE_ROWS
    return np.random.default_rng(0).integers(bounds[:-1], bounds[1:])


def count_levels(matrix: Matrix, n_levels: np.ndarray) -> dict[int, np.ndarray]:
    """Return the rows of each level, by column. Counts of several shards add up."""
    counts = {}
    for column in np.flatnonzero(n_levels).tolist():
        levels = matrix[:, column]
        known = levels[~np.isnan(levels)].astype(np.intp)
        counts[column] = np.bincount(known, minlength=n_levels[column])
    return counts


def choose_bins(
    matrix: Matrix, level_counts: dict[int, np.ndarray], max_bins: int, n_threads: int = 1
) -> Bins:
    """Cut each ordered column into at most `max_bins` bins that hold about equally many rows.

    A column with no more distinct values than that loses nothing. Only `sample_rows` are read.
    """
    n_columns = matrix.shape[1]
    if isinstance(matrix, np.ndarray):
        rows = sample_rows(len(matrix))
        n_blocks = -(-min(len(matrix), SAMPLE_ROWS) * n_columns // _BLOCK_CELLS)
        blocks = even_slices(n_columns, n_blocks)
        found = run_tasks(lambda own: _cut_dense(matrix[rows, own], max_bins), blocks, n_threads)
        edges, tops, n_bins, usual, shares = map(np.concatenate, zip(*found, strict=True))
        shares[list(level_counts)] = 0
        is_listed = shares >= _USUAL_SHARE
        usual[~is_listed | ((2 * shares - 1)[is_listed].sum() < _FEWEST_SAVED)] = -1
    else:
        edges, tops, n_bins, usual = _cut_sparse(_canonical(matrix.tocsc()), max_bins)
    columns = np.zeros(n_columns, COLUMN)
    columns["n_bins"], columns["usual_bin"] = n_bins, usual
    level_bins, n_levels = [np.empty(0, np.uint16)], np.zeros(n_columns, np.int64)
    for column, counts in sorted(level_counts.items()):
        level_bins.append(_bin_levels(counts))
        columns["n_bins"][column] = int(level_bins[-1].max()) + 1
        columns["is_category"][column], n_levels[column] = True, len(counts)
    columns["start"] = _starts(_padded(columns["n_bins"]))[:-1]
    dtype = np.dtype(np.uint8 if max(max_bins + 1, columns["n_bins"].max()) <= 256 else np.uint16)
    levels = np.concatenate(level_bins), _starts(n_levels)
    return Bins(columns, edges, tops, _starts(n_bins), *levels, dtype)


def _cut_dense(block: np.ndarray, max_bins: int) -> tuple[np.ndarray, ...]:
    values = _sorted_columns(block)
    n_columns, n_rows = values.shape
    bounds = np.arange(n_columns + 1) * n_rows
    edges, tops, n_bins = _cut(values.ravel(), bounds, n_rows, max_bins)
    # A value that fills most of a sorted column stands in its middle.
    middle = values[:, n_rows // 2]
    shares = (values == middle[:, None]).sum(axis=1, dtype=np.uint32) / n_rows
    return edges, tops, n_bins, _bins_of(middle, edges, n_bins), shares


def _sorted_columns(block: np.ndarray) -> np.ndarray:
    """Return each column as a row of float64, in ascending order."""
    values = np.array(block.T, np.float64, order="C")
    room = min(len(block) // _FEWEST_REPEATS, _MOST_COUNTED)
    distinct, found = np.zeros((len(values), room)), np.empty(len(values), np.int64)
    counts, seats = np.zeros(distinct.shape, np.int64), np.empty(8 << room.bit_length(), np.uint16)
    count_repeats(values.view(np.uint64), seats, distinct.view(np.uint64), counts, found)
    write_repeats(distinct, counts, distinct[:, : found.max()].argsort(axis=1), found, values)
    others = np.flatnonzero(found == 0) if found.any() else slice(None)
    # Narrower floats sort faster.
    unsorted = values[others].astype(np.result_type(block, np.float32), copy=False)
    unsorted.sort(axis=1)
    values[others] = unsorted
    return values


def _cut_sparse(table: Matrix, max_bins: int) -> tuple[np.ndarray, ...]:
    n_rows, n_columns = table.shape
    order = np.lexsort((table.data, np.repeat(np.arange(n_columns), np.diff(table.indptr))))
    edges, tops, n_bins = _cut(table.data[order], table.indptr.astype(np.int64), n_rows, max_bins)
    return edges, tops, n_bins, _bins_of(np.zeros(n_columns), edges, n_bins)


def _cut(
    values: np.ndarray, bounds: np.ndarray, n_rows: int, max_bins: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    lengths = np.diff(bounds)
    edges, tops = np.empty((2, (np.minimum(lengths + 1, max_bins) + 1).sum()))
    n_bins, longest = np.empty(len(lengths), np.int64), lengths.max() + 1
    scratch = np.empty(longest), np.empty(longest, np.int64)
    values = values.astype(np.float64, copy=False)
    find_cuts(values, bounds, n_rows, max_bins, edges, tops, n_bins, *scratch)
    return edges[: n_bins.sum()].copy(), tops[: n_bins.sum()].copy(), n_bins


def _bins_of(values: np.ndarray, edges: np.ndarray, n_bins: np.ndarray) -> np.ndarray:
    """Return the bin of one value per column."""
    return np.add.reduceat(edges < np.repeat(values, n_bins), _starts(n_bins)[:-1], dtype=np.int64)


def _bin_levels(counts: np.ndarray) -> np.ndarray:
    kept = counts >= (1 if np.count_nonzero(counts) < 256 else _FEWEST_LEVEL_ROWS)
    kept[np.argsort(-counts, kind="stable")[MOST_BINS:]] = False
    return (np.cumsum(kept) * kept).astype(np.uint16)


def _canonical(table: Matrix) -> Matrix:
    """Return a sparse table with one entry per place, leaving the user's as it is."""
    if not table.has_canonical_format:
        table = table.copy()
        table.sum_duplicates()
    return table


def _padded(n_bins: np.ndarray) -> np.ndarray:
    return -(-n_bins // LANES) * LANES


def _starts(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)])
