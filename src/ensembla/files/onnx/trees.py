"""Trees in a graph.

The tree operator's output has single precision, so it only says which leaf each tree reaches. The
leaves' values are looked up and added as doubles. But where no sum can round, as with whole votes,
the operator adds them itself, which is much quicker.

A split on a category becomes a split on the level's rank, which is looked up beforehand. Runtimes
spell sets of levels out as chains of tests, and some run out of memory on large ones.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse

from ensembla.files.onnx.formulas import fill_gaps, join, ordered_sum, take
from ensembla.files.onnx.graph import ML, Tensor, in_blocks, op
from ensembla.kernels.nodes import IS_CATEGORY, MISSING_GOES_RIGHT
from ensembla.tree.trees import NODES, Trees

# Half as many leaves are numbered exactly in single precision, and stay within ONNX's 2 GiB.
MAX_NODES = 30_000_000
_SINGLE_BITS = 24
# Well within the range of single precision.
_LARGEST_EXPONENT = 60

# Turns what each tree predicts, shape (rows, trees, width), into one matrix.
Combine = Callable[[Tensor], Tensor]


class Branches(NamedTuple):
    """Trees of `sizes` nodes, end to end. The other arrays have one entry per node.

    Children are numbered within their tree, and a leaf's `left` is 0. Values up to `threshold` go
    left. A leaf predicts the row `outcome` of some table.
    """

    sizes: np.ndarray
    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    outcome: np.ndarray


def apply_trees(
    trees: Trees,
    n_levels: np.ndarray,
    matrix: Tensor,
    combine: Combine = ordered_sum,
    hard: bool = False,
) -> Tensor:
    """Apply our trees to encoded rows. If `hard`, a leaf gives 1 to its first largest output."""
    nodes, sizes = trees.nodes, np.diff(trees.starts[:, NODES])
    left = np.where(trees.is_leaf, 0, _numbers_within(sizes) + nodes["child"])
    column, threshold = trees.columns.astype(np.int64), nodes["threshold"].copy()
    by_level = np.flatnonzero(nodes["test"] & IS_CATEGORY)
    threshold[by_level] = nodes["cut"][by_level]
    rank_tables, places = _rank_tables(trees, n_levels, by_level)
    column[by_level] = len(n_levels) + places

    def with_ranks(rows: Tensor) -> Tensor:
        ranks = [
            take(table, fill_gaps(rows.columns(at), len(table) - 1.0).astype(np.int64))
            for at, table in rank_tables.items()
        ]
        return join([rows, join(ranks).astype(float)])

    outcome = np.where(trees.is_leaf, nodes["index"], 0)
    if hard:
        outcome = np.append(np.arange(trees.n_pure), trees.values.argmax(axis=1))[outcome]
    pure = np.eye(trees.width if hard else trees.n_pure, trees.width)
    values = pure if hard else np.vstack([pure, trees.values])
    missing_left = nodes["test"] & MISSING_GOES_RIGHT == 0
    branches = Branches(sizes, left, left + 1, column, threshold, missing_left, outcome)
    return apply_branches(branches, values, matrix, combine, with_ranks if rank_tables else None)


def apply_branches(
    branches: Branches,
    values: np.ndarray,
    matrix: Tensor,
    combine: Combine = ordered_sum,
    widen: Callable[[Tensor], Tensor] | None = None,
) -> Tensor:
    """Apply any trees, whose leaves point into `values`. `widen` may add columns to the rows."""
    if len(branches.left) > MAX_NODES:
        raise ValueError(
            f"its trees have {len(branches.left):,} nodes, past the limit of {MAX_NODES:,} for "
            "ONNX. Grow fewer trees, or set min_samples_leaf."
        )

    n_trees, width = len(branches.sizes), values.shape[1]
    parts = _exact_parts(values, n_trees) if combine is ordered_sum else []
    if parts and widen is None:
        return _sums(branches, parts, matrix)

    def compute(rows: Tensor) -> Tensor:
        rows = widen(rows) if widen else rows
        if parts:
            return _sums(branches, parts, rows)
        return combine(take(values, _outcomes(branches, rows)))

    return in_blocks(compute, matrix, n_trees * width + int(branches.column.max()))


def _exact_parts(values: np.ndarray, n_trees: int) -> list[np.ndarray]:
    """Split values into one or two parts whose sums are exact in single precision; else into none.

    Python's sums are then exact too, so the order of adding changes no bit.
    """
    parts: list[np.ndarray] = []
    exponent = math.frexp(np.abs(values).max())[1]
    while values.any() and len(parts) < 2 and abs(exponent) < _LARGEST_EXPONENT:
        exponent -= _SINGLE_BITS - n_trees.bit_length()
        parts.append(np.ldexp(np.trunc(np.ldexp(values, -exponent)), exponent))
        values = values - parts[-1]
    return [] if values.any() else parts


def _sums(branches: Branches, parts: list[np.ndarray], rows: Tensor) -> Tensor:
    """Return the sum of the leaves that each row reaches."""
    leaves, width = np.flatnonzero(branches.left == 0), parts[0].shape[1]
    added = scipy.sparse.csr_array(np.hstack(parts))[branches.outcome[leaves]].tocoo()
    sums = _walk(branches, rows, added.shape[1], leaves[added.row], added.col, added.data)
    sums = sums.astype(float)
    if len(parts) == 1:
        return sums
    return sums.columns(range(width)) + sums.columns(range(width, 2 * width))


def _outcomes(branches: Branches, rows: Tensor) -> Tensor:
    """Return the outcome of the leaf that each row reaches in each tree."""
    leaves, n_trees = np.flatnonzero(branches.left == 0), len(branches.sizes)
    own_tree = branches.sizes.cumsum().searchsorted(leaves, "right")
    outcomes = _walk(branches, rows, n_trees, leaves, own_tree, branches.outcome[leaves])
    return outcomes.astype(np.int64)


def _walk(
    branches: Branches,
    rows: Tensor,
    n_targets: int,
    leaves: np.ndarray,
    targets: np.ndarray,
    amounts: np.ndarray,
) -> Tensor:
    """Apply the tree operator: a row that reaches one of `leaves` adds its amount to its target."""
    sizes, is_split = branches.sizes, branches.left > 0
    tree, node = np.repeat(np.arange(len(sizes)), sizes), _numbers_within(sizes)
    return op(
        "TreeEnsembleRegressor",
        rows,
        domain=ML,
        n_targets=n_targets,
        nodes_treeids=tree,
        nodes_nodeids=node,
        nodes_modes=np.array([b"LEAF", b"BRANCH_LEQ"], object)[is_split.view(np.uint8)],
        nodes_featureids=branches.column * is_split,
        nodes_values_as_tensor=np.where(is_split, branches.threshold, 0.0),
        nodes_truenodeids=branches.left,
        nodes_falsenodeids=branches.right * is_split,
        nodes_missing_value_tracks_true=(branches.missing_left & is_split).astype(np.int64),
        target_treeids=tree[leaves],
        target_nodeids=node[leaves],
        target_ids=targets,
        target_weights=amounts.astype(np.float32),
    )


def _rank_tables(
    trees: Trees, n_levels: np.ndarray, splits: np.ndarray
) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """Return, for each column that these splits test, its distinct rankings side by side.

    A last row of NaN serves missing values. Also return each split's place among all rankings.
    """
    tables, places, n_rankings = {}, np.empty(len(splits), np.int64), 0
    tested = trees.columns[splits]
    for column in np.unique(tested).tolist():
        own = np.flatnonzero(tested == column)
        starts, of_split = np.unique(trees.nodes["index"][splits[own]], return_inverse=True)
        distinct: dict[bytes, int] = {}
        rankings = (trees.level_ranks[start:][: n_levels[column]] for start in starts.tolist())
        of_start = [distinct.setdefault(ranks.tobytes(), len(distinct)) for ranks in rankings]
        places[own] = n_rankings + np.array(of_start)[of_split]
        tables[column] = np.full((n_levels[column] + 1, len(distinct)), np.nan, np.float32)
        tables[column][:-1].T[:] = [np.frombuffer(ranks, np.int32) for ranks in distinct]
        n_rankings += len(distinct)
    return tables, places


def _numbers_within(sizes: np.ndarray) -> np.ndarray:
    return np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
