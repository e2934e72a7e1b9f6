"""Quantiles of the targets in the leaves that a row reaches (Meinshausen, 2006).

Every tree has an equal say, which it shares among its leaf's rows by their weight in the tree.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import scipy.sparse
from scipy.special import ndtri

from ensembla.inputs.parameters import ParameterError
from ensembla.inputs.schema import Matrix
from ensembla.runtime.threads import even_slices, run_tasks, thread_count
from ensembla.tree.predict import Predictor
from ensembla.tree.trees import NODES, Trees

_NUMBERS_PER_BLOCK = 2**20
# A spread-out leaf stands for several values; this many for a row, over all trees.
_VALUES_PER_ROW = 400
_ROUNDING = 1e-9

# From (rows, trees) leaves to (rows, levels) quantiles. It comes with the numbers it needs per row.
Reader = Callable[[np.ndarray], np.ndarray]


def forest_quantiles(
    predictor: Predictor,
    criterion: str,
    matrix: Matrix,
    quantiles: Any,
    training: tuple[Matrix, np.ndarray, Iterable[np.ndarray]] | None,
    n_jobs: int | None,
) -> np.ndarray:
    """Find the quantiles of each row, in blocks and on threads."""
    given = np.asarray(quantiles)
    sound = given.dtype.kind in "fiu" and given.ndim <= 1 and given.size
    if not sound or not ((given >= 0) & (given <= 1)).all():
        raise ParameterError("quantiles", "a number from 0 to 1, or a list of them", quantiles)
    levels, trees = given.astype(np.float64).ravel(), predictor.trees
    read, numbers_per_row = (
        _exact_reader(trees, *training, levels)
        if training
        else _summary_reader(trees, criterion, levels)
    )
    matrix = matrix if isinstance(matrix, np.ndarray) else matrix.tocsr()
    n_rows, n_threads = matrix.shape[0], thread_count(n_jobs)
    n_blocks = max(n_rows * numbers_per_row // _NUMBERS_PER_BLOCK, min(n_threads, n_rows // 200))

    def of_block(rows: slice) -> np.ndarray:
        return read(predictor.leaves(matrix[rows], 1))

    found = np.concatenate(run_tasks(of_block, even_slices(n_rows, n_blocks), n_threads))
    return found if given.ndim else found[:, 0]


def _summary_reader(trees: Trees, criterion: str, levels: np.ndarray) -> tuple[Reader, int]:
    """Read what the leaves keep. A leaf of unequal targets is taken as a normal distribution."""
    index, values = trees.nodes["index"], trees.values[:, 0]
    impurities = np.ascontiguousarray(trees.leaves["impurity"])
    n_each = -(-_VALUES_PER_ROW // len(trees)) if impurities.any() else 1
    count = n_each * len(trees)
    places = np.maximum(np.ceil(levels * count - _ROUNDING).astype(np.intp) - 1, 0)
    if not impurities.any():
        return lambda leaves: np.sort(values[index[leaves]], axis=1)[:, places], count

    positions = np.flatnonzero(trees.is_leaf)
    middles, spreads = np.zeros(len(index)), np.zeros(len(index))
    middles[positions] = values[index[positions]]
    # The impurity is a variance, a mean absolute deviation, or half a Poisson deviance.
    factors = {"absolute_error": np.pi / 2 * impurities, "poisson": 2 * middles[positions]}
    spreads[positions] = np.sqrt(np.maximum(impurities * factors.get(criterion, 1.0), 0))
    # Each tree takes other points of the bell, so that together they trace all of it.
    steps = ndtri((np.arange(count) + 0.5) / count).reshape(n_each, len(trees))
    floor = 0.0 if criterion == "poisson" else -np.inf

    def read(leaves: np.ndarray) -> np.ndarray:
        points = spreads[leaves][:, None, :] * steps
        points += middles[leaves][:, None, :]
        points = points.reshape(len(leaves), count)
        points.sort(axis=1)
        return np.maximum(points[:, places], floor)

    return read, count


def _exact_reader(
    trees: Trees,
    matrix: Matrix,
    y: np.ndarray,
    bags: Iterable[np.ndarray],
    levels: np.ndarray,
) -> tuple[Reader, int]:
    """Read the training rows themselves. `bags` are their weights in each tree."""
    order = np.argsort(y, kind="stable")
    blocks = []
    for position, weights in enumerate(bags):
        tree, ranks = trees[position], np.flatnonzero(weights[order])
        leaves = Predictor(tree).leaves(matrix)[order[ranks], 0]
        counts = np.bincount(leaves, minlength=len(tree.nodes))
        if not np.array_equal(counts[tree.is_leaf], tree.leaves["rows"]):
            raise ValueError("training must be the X and y given to fit, in the same order.")
        shares = weights[order[ranks]]
        shares = shares / np.bincount(leaves, shares)[leaves] / len(trees)
        blocks.append(scipy.sparse.csr_array((shares, (leaves, ranks)), (len(counts), len(y))))
    rows_in_leaves, ordered = scipy.sparse.vstack(blocks, format="csr"), y[order]

    def read(leaves: np.ndarray) -> np.ndarray:
        starts = np.arange(len(leaves) + 1) * len(trees)
        shape = len(leaves), trees.starts[-1, NODES]
        reached = scipy.sparse.csr_array((np.ones(leaves.size), leaves.ravel(), starts), shape)
        shares = reached @ rows_in_leaves
        shares.sort_indices()
        below = np.concatenate([[0], np.cumsum(shares.data)])
        first, end = shares.indptr[:-1, None], shares.indptr[1:, None]
        places = np.searchsorted(below, below[first] + levels - _ROUNDING) - 1
        return ordered[shares.indices[places.clip(first, end - 1)]]

    return read, min(len(y), len(trees) * int(trees.leaves["rows"].mean() + 1))
