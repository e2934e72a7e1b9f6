"""Drive the deep-tree kernel: lay out the data once, then grow batches of trees on threads."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ensembla.inputs.schema import Matrix
from ensembla.kernels.bag import Bags
from ensembla.kernels.cells import DenseCells, SparseCells
from ensembla.kernels.grow import grow_trees
from ensembla.kernels.growth import (
    ABSOLUTE_ERROR,
    ENTROPY,
    GINI,
    SQUARED_ERROR,
    Rules,
    Targets,
)
from ensembla.kernels.keys import Columns, DenseRanks, SparseRanks
from ensembla.kernels.lane_totals import SUM_LIMIT
from ensembla.kernels.thresholds import place_thresholds
from ensembla.runtime.compile import compiled_for
from ensembla.runtime.threads import even_slices, raise_if_stopped, run_tasks, stop_flag
from ensembla.tree.cells import dense_cells, sparse_cells
from ensembla.tree.ranking import rank_dense, rank_sparse
from ensembla.tree.sampling import Sampling
from ensembla.tree.scratch import Scratch, make_scratch
from ensembla.tree.trees import Joiner, Trees

# Work is counted in rows times columns tried. A batch takes some tens of milliseconds.
_WORK_PER_BATCH = 2_000_000
_LONG_WORK = 2_000_000
# A batch's trees stay in the cache until they are joined.
_LEAVES_PER_BATCH = 50_000
# The system refuses to promise more memory than it has, even if little of it will be used.
_VALUES_PER_BATCH = 1 << 26
# The fast search's integer weights must give a typical row at least this many steps.
_FEWEST_WEIGHT_STEPS = 16
# Numba's own choice among them takes longer than a small forest does.
_KERNELS: dict[tuple[type, ...], Callable[..., None]] = {}


@dataclass(frozen=True, eq=False)
class Grower:
    """A ranked table, ready to grow any tree from its seed.

    Its rows are in order of target; `origins` gives each one's row of `cells`. `weight_scale` is 0
    for the exact search; otherwise it makes the fast search's integer weights. Weights are grown
    with in multiples of `weight_unit`.
    """

    cells: DenseCells | SparseCells
    origins: np.ndarray
    ranks: DenseRanks | SparseRanks
    columns: Columns
    targets: Targets
    rules: Rules
    bags: Bags
    weight_scale: float
    weight_unit: float

    def grow(
        self,
        seeds: np.ndarray,
        n_threads: int = 1,
        allowed_columns: np.ndarray | None = None,
        advance: Callable[[int], None] = lambda n_trees: None,
    ) -> Trees:
        """Grow one tree per seed. `allowed_columns` is a mask of shape (trees, columns)."""
        work = self.most_rows * (self.rules.columns_to_try + 2)
        rounds = max(2 if n_threads > 1 else 1, work * len(seeds) // (_WORK_PER_BATCH * n_threads))
        leaves = len(seeds) * self.most_leaves
        room = max(leaves // _LEAVES_PER_BATCH, leaves * self.targets.width // _VALUES_PER_BATCH)
        batches = even_slices(len(seeds), max(rounds * n_threads, room))
        largest = max(batch.stop - batch.start for batch in batches)
        idle_scratch: list[Scratch] = []
        joiner = Joiner(len(seeds))

        def grow_batch(number: int) -> None:
            batch = batches[number]
            try:
                scratch = idle_scratch.pop()
            except IndexError:
                scratch = make_scratch(self, largest)
            allowed = np.empty((0, 0), bool) if allowed_columns is None else allowed_columns[batch]
            trees = self._grow_batch(
                np.array(seeds[batch], np.int64), np.array(allowed, bool), scratch
            )
            joiner.add(number, trees)
            idle_scratch.append(scratch)
            advance(len(trees))

        run_tasks(grow_batch, range(len(batches)), n_threads, long=work > _LONG_WORK)
        return joiner.joined()

    @property
    def most_rows(self) -> int:
        """The most distinct rows that one tree can draw."""
        n_rows, urns = len(self.bags.units), self.bags.urns
        return min(n_rows, int(urns.draws.sum())) if urns.bounds[-1] == n_rows else n_rows

    @property
    def most_leaves(self) -> int:
        """The most leaves that one tree can have."""
        rules, by_rows = self.rules, max(1, self.most_rows // self.rules.min_leaf_rows)
        return min(by_rows, rules.max_leaves or by_rows, 2 ** min(rules.max_depth, 40))

    def _grow_batch(self, seeds: np.ndarray, allowed: np.ndarray, scratch: Scratch) -> Trees:
        """Return the trees as views of the scratch."""
        whole, grown = scratch.whole, scratch.grown
        grown.ends[:] = 0
        bench = scratch.bench._replace(stop=stop_flag())
        arguments = self.rules, self.bags, seeds, allowed, *scratch._replace(bench=bench)
        kinds = type(whole.search), type(whole.ranks), type(whole.screen)
        if kinds not in _KERNELS:
            _KERNELS[kinds] = compiled_for(grow_trees, *arguments)
        _KERNELS[kinds](*arguments)
        raise_if_stopped()
        place_thresholds(self.cells, grown.nodes, grown.starts, seeds, self.rules.random_cuts)
        arrays = grown.nodes, grown.values, grown.level_ranks, grown.leaves, grown.splits
        nodes, values, ranks, leaves, splits = map(lambda a, n: a[:n], arrays, grown.ends.tolist())
        if self.weight_unit != 1:
            leaves["weight"] *= self.weight_unit
        starts = grown.starts[: len(seeds) + 1]
        return Trees(nodes, starts, values, ranks, leaves, grown.n_pure, splits)


def make_grower(
    matrix: Matrix,
    n_levels: np.ndarray,
    outputs: np.ndarray,
    width: int,
    criterion: int,
    rules: Rules,
    sampling: Sampling,
    *,
    exact: bool,
    n_threads: int = 1,
) -> Grower:
    """Rank a table. `outputs` has shape (rows, outputs): see `Outputs.table`.

    Unless `exact`, the fast search is used wherever it applies.
    """
    if sampling.rows is not None:
        outputs = outputs[sampling.rows]
    # Narrow integers get NumPy's radix sort.
    first = outputs[:, 0].astype(np.uint16) if criterion <= ENTROPY else outputs[:, 0]
    order = np.argsort(first, kind="stable")
    targets = _targets(outputs[order], width, criterion)
    multipliers = np.empty(0) if sampling.multipliers is None else sampling.multipliers[order]
    weight_unit = _power_of_two_near(multipliers)
    bags = Bags(sampling.urns, sampling.units[order], multipliers / weight_unit)
    fast = not exact and criterion in (GINI, ENTROPY, SQUARED_ERROR) and targets.n_outputs == 1
    scale = _weight_scale(bags, weight_unit, rules) if fast and not len(rules.monotonic) else 0.0
    origins = (order if sampling.rows is None else sampling.rows[order]).astype(np.uint32)
    cells = dense_cells(matrix) if isinstance(matrix, np.ndarray) else sparse_cells(matrix)
    ranks = (
        rank_dense(cells, n_levels, origins, rules.random_cuts, n_threads)
        if isinstance(cells, DenseCells)
        else rank_sparse(matrix, origins, rules.random_cuts)
    )
    table = cells, origins, ranks, _columns(n_levels)
    return Grower(*table, targets, rules, bags, scale, weight_unit)


def _columns(n_levels: np.ndarray) -> Columns:
    level_starts, ordered = np.zeros(len(n_levels) + 1, np.int64), n_levels > 2
    np.cumsum(n_levels + (n_levels > 0), out=level_starts[1:])
    return Columns(level_starts, ordered.cumsum() * ordered - 1)


def _targets(outputs: np.ndarray, width: int, criterion: int) -> Targets:
    labels, numbers, unit = np.empty((0, 1), np.int32), np.empty((0, 1)), 1.0
    if criterion <= ENTROPY:
        labels = np.array(outputs, np.int32, order="C")
    else:
        unit = _power_of_two_near(outputs)
        numbers = np.ascontiguousarray(outputs / unit)
    if criterion == ABSOLUTE_ERROR:
        labels = np.array(outputs.argsort(axis=0).argsort(axis=0), np.int32, order="C")
    return Targets(labels, numbers, unit, outputs.shape[1], width, criterion)


def _power_of_two_near(numbers: np.ndarray) -> float:
    """Return a unit that brings the largest number near 1 and changes no digit of any."""
    return float(np.ldexp(1.0, np.frexp(np.abs(numbers).max())[1] - 1)) if numbers.size else 1.0


def _weight_scale(bags: Bags, weight_unit: float, rules: Rules) -> float:
    """Return the factor that makes weights integers, or 0 if int32 is too coarse for them."""
    n_rows, urns = len(bags.units), bags.urns
    weights = bags.multipliers if len(bags.multipliers) else None
    if weights is None and urns.bounds[-1] == n_rows:
        return 1.0
    unit_weights = np.bincount(bags.units, weights)
    heaviest_bag = unit_weights.max() * urns.draws.sum() if urns.replace else unit_weights.sum()
    scale = float(2.0 ** np.floor(np.log2(SUM_LIMIT / heaviest_bag)))
    if weights is None:
        return float(scale >= 1)
    if weight_unit <= scale and not (weights * weight_unit % 1).any():
        return weight_unit
    coarse = np.median(weights) * scale < _FEWEST_WEIGHT_STEPS
    return 0.0 if coarse or rules.min_leaf_share else scale
