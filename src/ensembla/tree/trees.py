"""The one tree format. Prediction, explanation, saving and export all read it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ensembla.kernels.nodes import COLUMN_SHIFT, NODE, copy_nodes
from ensembla.runtime.compile import read_only
from ensembla.runtime.threads import run_tasks

# Columns of `Trees.starts`.
NODES, VALUES, LEVEL_RANKS = range(3)


@dataclass(frozen=True, eq=False)
class Trees:
    """Any number of trees, end to end in shared read-only arrays.

    - `nodes`: see `kernels/nodes.py`.
    - `starts`: shape (n_trees + 1, 3); where each tree's nodes, values and level ranks begin.
    - `values`: shape (n, width). A leaf whose `index` is below `n_pure` predicts that class alone;
      any other predicts `values[index - n_pure]`. `n_pure` is `width` or 0.
    - `level_ranks`: int32 tables, one entry per level, that splits on categories look up.
    - `leaves`: one LEAF record per leaf, in the order of `nodes`.
    - `splits`: value and then impurity of each split, in the order of `nodes`; or no rows where
      these follow from the leaves.
    """

    nodes: np.ndarray
    starts: np.ndarray
    values: np.ndarray
    level_ranks: np.ndarray
    leaves: np.ndarray
    n_pure: int = 0
    splits: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))

    def __post_init__(self) -> None:
        for name in ("nodes", "starts", "values", "level_ranks", "leaves", "splits"):
            object.__setattr__(self, name, read_only(getattr(self, name)))

    def __reduce__(self) -> tuple[object, ...]:
        # joblib cannot store a dtype whose fields overlap.
        rest = self.starts, self.values, self.level_ranks, self.leaves, self.n_pure, self.splits
        return _from_words, (self.nodes.view(np.uint64), *rest)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, chosen: int | slice) -> "Trees":
        """Return one tree, or a run of neighbouring trees."""
        run = range(len(self))[chosen]
        first, last = (run, run + 1) if isinstance(run, int) else (run.start, run.stop)
        begin, end = self.starts[first], self.starts[last]
        nodes = np.empty(end[NODES] - begin[NODES], NODE)
        _copy_nodes(self.nodes[begin[NODES] : end[NODES]], nodes, self.n_pure, -begin)
        # A tree has one more leaf than it has splits.
        leaves = slice((begin[NODES] + first) // 2, (end[NODES] + last) // 2)
        splits = slice((begin[NODES] - first) // 2, (end[NODES] - last) // 2)
        return Trees(
            nodes,
            self.starts[first : last + 1] - begin,
            self.values[begin[VALUES] : end[VALUES]],
            self.level_ranks[begin[LEVEL_RANKS] : end[LEVEL_RANKS]],
            self.leaves[leaves],
            self.n_pure,
            self.splits[splits],
        )

    @property
    def width(self) -> int:
        """The number of values that a leaf predicts."""
        return self.values.shape[1]

    @property
    def is_leaf(self) -> np.ndarray:
        """Whether each node is a leaf."""
        return self.nodes["child"] == 0

    @property
    def columns(self) -> np.ndarray:
        """The column that each node tests; 0 for a leaf."""
        return self.nodes["test"] >> COLUMN_SHIFT

    def leaf_values(self, nodes: np.ndarray) -> np.ndarray:
        """Return what the leaves at the given positions predict, shape (*nodes.shape, width)."""
        index = self.nodes["index"][nodes].astype(np.intp)
        predicted = (index[..., None] == np.arange(self.width)).astype(np.float64)
        mixed = index >= self.n_pure
        predicted[mixed] = self.values[index[mixed] - self.n_pure]
        return predicted


def join_trees(parts: Sequence[Trees], n_threads: int = 1) -> Trees:
    """Put sets of trees end to end."""
    if len(parts) == 1:
        return parts[0]
    offsets = np.cumsum([(0, 0, 0), *(part.starts[-1] for part in parts)], axis=0)
    leaf_offsets = np.cumsum([0, *(len(part.leaves) for part in parts)]).tolist()
    if offsets[-1].max() >= 2**32 - parts[0].n_pure:
        raise ValueError("The trees have over 4 billion nodes; grow fewer or smaller ones.")
    nodes = np.empty(offsets[-1, NODES], NODE)
    values = np.empty((offsets[-1, VALUES], parts[0].width))
    leaves = np.empty(leaf_offsets[-1], parts[0].leaves.dtype)
    leaf_spans = list(pairwise(leaf_offsets))

    def copy(position: int) -> None:
        part, begin, end = parts[position], offsets[position], offsets[position + 1]
        _copy_nodes(part.nodes, nodes[begin[NODES] : end[NODES]], part.n_pure, begin)
        values[begin[VALUES] : end[VALUES]] = part.values
        leaves[slice(*leaf_spans[position])].view(np.uint8)[:] = part.leaves.view(np.uint8)

    run_tasks(copy, range(len(parts)), n_threads if len(nodes) > 100_000 else 1)
    starts = [part.starts[:-1] + begin for part, begin in zip(parts, offsets, strict=False)]
    return Trees(
        nodes,
        np.concatenate([*starts, offsets[-1:]]),
        values,
        np.concatenate([part.level_ranks for part in parts]),
        leaves,
        parts[0].n_pure,
        np.concatenate([part.splits for part in parts]),
    )


def _copy_nodes(source: np.ndarray, target: np.ndarray, n_pure: int, shift: np.ndarray) -> None:
    copy_nodes(source, target, int(n_pure), int(shift[VALUES]), int(shift[LEVEL_RANKS]))


def _from_words(words: np.ndarray, *rest: object) -> Trees:
    return Trees(np.asarray(words).view(NODE), *rest)  # type: ignore[arg-type]
