"""One view of every model whose output follows from a weighted sum of leaves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ensembla.inputs.schema import Matrix
from ensembla.kernels.turns import Forest
from ensembla.runtime.compile import read_only
from ensembla.tree.predict import Predictor
from ensembla.tree.trees import NODES, Trees

_LEAVES_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class TreeSum:
    """The score is `baseline` + (Σ weight × leaf) / `divisor`; `link` turns it into the output.

    Tree t adds to the scores from `first_outputs[t]` on. With `hard`, a leaf counts as 1 for its
    first largest class.
    """

    trees: Trees
    weights: np.ndarray
    first_outputs: np.ndarray
    baseline: np.ndarray
    divisor: float = 1.0
    hard: bool = False
    link: Callable[[np.ndarray], np.ndarray] = lambda scores: scores

    @cached_property
    def predictor(self) -> Predictor:
        """Gives the sums, and the leaves."""
        return Predictor(self.trees, self.weights, self.first_outputs, self.hard)

    @cached_property
    def _voters(self) -> Trees:
        """The trees, with each leaf as it counts."""
        trees = self.trees
        if not self.hard:
            return trees
        winners = trees.values.argmax(axis=1)[:, None] == np.arange(trees.width)
        return replace(trees, values=winners.astype(np.float64))

    def for_kernels(self, chosen: slice = slice(None)) -> Forest:
        """Return some of the trees as kernels take them."""
        trees = self._voters
        return Forest(
            trees.nodes,
            read_only(trees.starts[:-1, NODES][chosen].astype(np.int64)),
            trees.level_ranks if len(trees.level_ranks) else read_only(np.zeros(1, np.int32)),
            trees.values,
            int(trees.n_pure),
            read_only(self.weights[chosen].astype(np.float64)),
            read_only(self.first_outputs[chosen].astype(np.int64)),
        )

    def each_output(self, matrix: Matrix, n_jobs: int | None) -> Iterator[np.ndarray]:
        """Yield what each tree says about the rows, before its weight."""
        n_rows, trees = matrix.shape[0], self._voters
        step = max(1, _LEAVES_AT_ONCE // max(1, n_rows * trees.width))
        for first in range(0, len(trees), step):
            whole = step >= len(trees)
            run = trees if whole else trees[first : first + step]
            leaves = (self.predictor if whole else Predictor(run)).leaves(matrix, n_jobs)
            yield from run.leaf_values(np.ascontiguousarray(leaves.T))

    def sums(
        self, matrix: Matrix, n_jobs: int | None, unseen: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's sums and divisor: over the trees that `unseen` marks, if given."""
        if unseen is None:
            sums = self.predictor.sums(matrix, n_jobs)
            return sums, np.full((len(sums), 1), self.divisor)
        skipped = np.packbits(~unseen, axis=1, bitorder="little")
        return self.predictor.sums(matrix, n_jobs, skipped), unseen.sum(axis=0)[:, None]

    def output(self, sums: np.ndarray, divisors: np.ndarray) -> np.ndarray:
        """Turn the result of `sums` into probabilities or values."""
        return self.link(self.baseline + sums / divisors)


def dense_rows(matrix: Matrix, rows: slice | np.ndarray) -> np.ndarray:
    """Return some rows of an encoded table, as kernels take them."""
    block = matrix[rows] if isinstance(matrix, np.ndarray) else matrix.tocsr()[rows].toarray()
    return read_only(np.asarray(block, dtype=np.float64))
