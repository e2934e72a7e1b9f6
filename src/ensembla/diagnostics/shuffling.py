"""How each row's loss rises when one column at a time holds other rows' values.

`donors[repeat, row]` is the row whose value is used. Both ways of finding out yield pieces of the
table of rises.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import scipy.sparse

from ensembla.diagnostics.losses import Loss
from ensembla.diagnostics.tree_sum import dense_rows
from ensembla.diagnostics.trial import Trial
from ensembla.inputs.table import take_rows
from ensembla.inputs.values import is_pandas
from ensembla.kernels.swaps import Queues, add_swaps
from ensembla.runtime.compile import read_only
from ensembla.runtime.threads import even_slices, run_tasks, thread_count

_CHANGES_PER_BLOCK = 2**19
_MOST_BLOCK_ROWS = 512
_CELLS_PER_CALL = 2**22


class Rises(NamedTuple):
    """Weighted sums over rows, for each column.

    `totals` is of the rise in each repeat. `squares` are of w × (the mean rise over the repeats)
    times itself, and times w, which give its spread between rows.
    """

    totals: np.ndarray
    squares: np.ndarray

    @staticmethod
    def of(rises: np.ndarray, weights: np.ndarray) -> "Rises":
        """Sum a table of shape (columns, repeats, rows)."""
        weighted = rises.mean(axis=1) * weights
        squares = np.column_stack([(weighted**2).sum(axis=1), weighted @ weights])
        return Rises(rises @ weights, squares)


def rises_in_trees(trial: Trial, loss: Loss, donors: np.ndarray) -> Rises:
    """Measure all columns at once, by following only the walks that a swap diverts."""
    panel, trees = trial.panel, trial.panel.trees
    assert trees is not None
    matrix = panel.model._encode(trial.X)
    matrix = np.ascontiguousarray(matrix) if isinstance(matrix, np.ndarray) else matrix.tocsr()
    sums, divisors = trees.sums(matrix, panel.n_jobs, trial.unseen)
    before = loss.of_rows(trial.truth, trial.widen(trees.output(sums, divisors)))
    forest, n_columns, width = trees.for_kernels(), matrix.shape[1], sums.shape[1]

    def of_block(block: slice) -> Rises:
        cells = dense_rows(matrix, block)
        everyone = np.ones((len(trees.trees), len(cells)), bool)
        asked = read_only(everyone if trial.unseen is None else trial.unseen[:, block])
        walks, forks, ended = np.empty((3, cells.size + 1, 3), np.uint32)
        queues = Queues(walks, forks, ended, np.empty(len(cells), np.uint32))
        rises = np.zeros((n_columns, len(donors), len(cells)))
        changes = np.zeros((*cells.shape, width))
        for repeat, others in enumerate(donors[:, block]):
            marks = np.zeros(cells.shape, np.int64)
            add_swaps(forest, asked, cells, dense_rows(matrix, others), queues, marks, changes)
            rows, columns = marks.nonzero()
            at = rows + block.start
            outputs = trial.widen(trees.output(sums[at] + changes[rows, columns], divisors[at]))
            rises[columns, repeat, rows] = loss.of_rows(trial.truth[at], outputs) - before[at]
            changes[rows, columns] = 0
        return Rises.of(rises, trial.weights[block])

    block_rows = np.clip(_CHANGES_PER_BLOCK // (n_columns * max(width, len(donors))), 4, None)
    blocks = even_slices(len(trial), max(2, -(-len(trial) // min(block_rows, _MOST_BLOCK_ROWS))))
    parts = run_tasks(of_block, blocks, thread_count(panel.n_jobs))
    return Rises(*(np.sum(each, axis=0) for each in zip(*parts, strict=True)))


def rises_by_asking(
    trial: Trial, table: Any, loss: Loss, donors: np.ndarray, columns: np.ndarray
) -> Rises:
    """Measure some columns of any model, with many shuffled copies of the table in each call."""
    before = loss.of_rows(trial.truth, trial.widen(trial.panel.outputs(table, trial.unseen)))
    width = table.shape[1] + (1 if trial.classes is None else len(trial.classes))
    at_once = max(1, _CELLS_PER_CALL // (len(trial) * width))

    def each_rise() -> Iterator[np.ndarray]:
        wanted = [(int(column), others) for column in columns for others in donors]
        for first in range(0, len(wanted), at_once):
            swaps = wanted[first : first + at_once]
            unseen = None if trial.unseen is None else np.tile(trial.unseen, len(swaps))
            outputs = trial.widen(trial.panel.outputs(_shuffled_copies(table, swaps), unseen))
            losses = loss.of_rows(np.tile(trial.truth, len(swaps)), outputs)
            yield from losses.reshape(len(swaps), -1) - before

    by_column = zip(*[each_rise()] * len(donors), strict=True)
    parts = [Rises.of(np.array([rises]), trial.weights) for rises in by_column]
    return Rises(*map(np.concatenate, zip(*parts, strict=True)))


def _shuffled_copies(table: Any, swaps: list[tuple[int, np.ndarray]]) -> Any:
    """Stack one copy of the table for each (column, donors)."""
    n_rows = table.shape[0]
    if scipy.sparse.issparse(table):
        table = table.tocsr()
        masks = [np.arange(table.shape[1]) == column for column, _ in swaps]
        copies = [
            table.multiply(~mask) + table[others].multiply(mask)
            for mask, (_, others) in zip(masks, swaps, strict=True)
        ]
        return scipy.sparse.vstack(copies, format="csr")
    unchanged = np.tile(np.arange(n_rows), len(swaps))
    stacked = take_rows(table, unchanged)
    for column in dict(swaps):
        rows = unchanged.copy()
        for copy, (swapped, others) in enumerate(swaps):
            if swapped == column:
                rows[copy * n_rows : (copy + 1) * n_rows] = others
        stacked = _with_column(stacked, table, column, rows)
    return stacked.reset_index(drop=True) if is_pandas(stacked) else stacked


def _with_column(stacked: Any, table: Any, column: int, rows: np.ndarray) -> Any:
    if isinstance(stacked, np.ndarray):
        stacked[:, column] = table[rows, column]
    elif is_pandas(stacked):
        stacked.isetitem(column, table.iloc[rows, column].set_axis(stacked.index))
    else:
        source = nw.from_native(table, eager_only=True)
        shuffled = source.get_column(source.columns[column])[rows]
        stacked = nw.from_native(stacked, eager_only=True).with_columns(shuffled).to_native()
    return stacked
