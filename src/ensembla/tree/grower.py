"""Drive the deep-tree kernel: lay out the data once, then grow batches of trees on threads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensembla.inputs.schema import Matrix
from ensembla.kernels.grow import TASK, Bags, Grown, Workspace, grow_trees
from ensembla.kernels.growth import (
    ABSOLUTE_ERROR,
    ENTROPY,
    GINI,
    LANES,
    SQUARED_ERROR,
    Rules,
    Targets,
)
from ensembla.kernels.keys import DenseRanks
from ensembla.kernels.lane_search import SUM_LIMIT, LaneSearch
from ensembla.kernels.level_order import BANKED_ROOM, LevelScratch
from ensembla.kernels.nodes import LEAF, NODE
from ensembla.kernels.screen import NoScreen, Screen
from ensembla.kernels.sorted_search import SortedSearch
from ensembla.kernels.sorting import N_DIGITS
from ensembla.kernels.split import Bench
from ensembla.runtime.memory import mostly_unused
from ensembla.runtime.threads import even_slices, raise_if_stopped, run_tasks, stop_flag
from ensembla.tree.ranking import RankedTable, rank_table
from ensembla.tree.sampling import Sampling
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


@dataclass(frozen=True, eq=False)
class Grower:
    """A ranked table, ready to grow any tree from its seed.

    `weight_scale` is 0 for the exact search; otherwise it makes the fast search's integer weights.
    Weights are grown with in multiples of `weight_unit`.
    """

    table: RankedTable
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
        work = self._most_rows * (self.rules.columns_to_try + 2)
        rounds = max(2 if n_threads > 1 else 1, work * len(seeds) // (_WORK_PER_BATCH * n_threads))
        leaves = len(seeds) * self._most_leaves
        room = max(leaves // _LEAVES_PER_BATCH, leaves * self.targets.width // _VALUES_PER_BATCH)
        batches = even_slices(len(seeds), max(rounds * n_threads, room))
        largest = max(batch.stop - batch.start for batch in batches)
        idle_scratch: list[tuple[Any, ...]] = []
        joiner = Joiner(len(seeds))

        def grow_batch(number: int) -> None:
            batch = batches[number]
            try:
                scratch = idle_scratch.pop()
            except IndexError:
                scratch = *self._scratch(), self._room_for(largest)
            allowed = np.empty((0, 0), bool) if allowed_columns is None else allowed_columns[batch]
            trees = self._grow_batch(np.array(seeds[batch], np.int64), allowed.copy(), *scratch)
            joiner.add(number, trees)
            idle_scratch.append(scratch)
            advance(len(trees))

        run_tasks(grow_batch, range(len(batches)), n_threads, long=work > _LONG_WORK)
        return joiner.joined()

    @property
    def _most_rows(self) -> int:
        n_rows, urns = len(self.bags.units), self.bags.urns
        return min(n_rows, int(urns.draws.sum())) if urns.bounds[-1] == n_rows else n_rows

    @property
    def _most_leaves(self) -> int:
        rules, by_rows = self.rules, max(1, self._most_rows // self.rules.min_leaf_rows)
        return min(by_rows, rules.max_leaves or by_rows, 2 ** min(rules.max_depth, 40))

    def _grow_batch(
        self,
        seeds: np.ndarray,
        allowed: np.ndarray,
        search: Any,
        bench: Bench,
        levels: LevelScratch,
        work: Workspace,
        grown: Grown,
    ) -> Trees:
        """Return the trees as views of `grown`."""
        grown.ends[:] = 0
        data = *self.table, self.targets, self.rules, self.bags, seeds, allowed
        grow_trees(search, *data, bench._replace(stop=stop_flag()), levels, work, grown)
        raise_if_stopped()
        arrays = grown.nodes, grown.values, grown.level_ranks, grown.leaves, grown.splits
        nodes, values, ranks, leaves, splits = map(lambda a, n: a[:n], arrays, grown.ends.tolist())
        if self.weight_unit != 1:
            leaves["weight"] *= self.weight_unit
        starts = grown.starts[: len(seeds) + 1]
        return Trees(nodes, starts, values, ranks, leaves, grown.n_pure, splits)

    def _room_for(self, n_trees: int) -> Grown:
        targets, most = self.targets, n_trees * self._most_leaves
        return Grown(
            nodes=mostly_unused((2 * most,), NODE),
            starts=np.zeros((n_trees + 1, 3), np.int64),
            values=mostly_unused((most, targets.width), float),
            level_ranks=np.empty(n_trees * self.table.columns.level_starts[-1], np.int32),
            leaves=mostly_unused((most,), LEAF),
            splits=mostly_unused((most * self.rules.keep_splits, targets.width + 1), float),
            ends=np.zeros(5, np.int64),
            n_pure=targets.width if targets.criterion <= ENTROPY and targets.n_outputs == 1 else 0,
        )

    def _scratch(self) -> tuple[Any, Bench, LevelScratch, Workspace]:
        targets, level_starts = self.targets, self.table.columns.level_starts
        n_rows, n_leaves = self._most_rows + 2 * LANES, self._most_leaves + 1
        n_level_keys = int(level_starts[-1])
        weights = np.empty(len(self.bags.units) + LANES)
        bench = Bench(
            keys=np.empty((2, n_rows), np.int32),
            candidates=np.empty(len(level_starts) - 1, np.uint32),
            level_keys=np.empty(n_level_keys, np.int32),
            own=self._own_keys(),
            stream=np.empty(1, np.uint64),
            stop=stop_flag(),
            screen=self._screen(weights),
        )
        levels = LevelScratch(
            np.empty(targets.width),
            np.empty((n_rows, 2)),
            np.empty((max(n_level_keys, BANKED_ROOM), 2)),
        )
        work = Workspace(
            counts=np.empty(self.bags.urns.bounds[-1], np.int32),
            weights=weights,
            rows=np.empty(n_rows, np.uint32),
            spare_rows=np.empty(n_rows, np.uint32),
            tasks=mostly_unused((n_leaves,), TASK),
            waiting=np.empty(n_leaves if self.rules.max_leaves else 0, TASK),
            leaves=mostly_unused((2 * n_leaves,), LEAF),
            splits=np.empty((2 * n_leaves * self.rules.keep_splits, targets.width + 1)),
            value=np.empty(targets.width),
            items=np.empty(2 * max(n_rows, n_level_keys), np.uint64),
            tallies=np.empty(N_DIGITS, np.int64),
        )
        return self._search(work, n_rows), bench, levels, work

    def _screen(self, weights: np.ndarray) -> Screen | NoScreen:
        if isinstance(self.table.ranks, DenseRanks) or self.targets.criterion == ABSOLUTE_ERROR:
            return NoScreen()
        return Screen(
            marks=np.zeros(len(weights), np.int64),
            counters=np.zeros(2, np.int64),
            sums=np.empty((3, self.targets.width + 1)),
            weights=weights,
            items=np.empty(len(weights), np.uint64),
            tallies=np.empty(N_DIGITS, np.int64),
        )

    def _own_keys(self) -> DenseRanks:
        n_categories = max(1, self.table.columns.own_columns.max() + 1)
        wide = isinstance(self.table.ranks, DenseRanks) and len(self.table.ranks.wide) > 0
        return DenseRanks(
            np.empty((n_categories * (not wide), len(self.bags.units)), np.uint16),
            np.empty((n_categories * wide, len(self.bags.units)), np.uint32),
        )

    def _search(self, work: Workspace, n_rows: int) -> LaneSearch | SortedSearch:
        width, n_outputs = self.targets.width, self.targets.n_outputs
        if self.weight_scale:
            return LaneSearch(
                weight_scale=self.weight_scale,
                by_row=np.empty(len(self.bags.units), np.int64),
                units=np.empty(n_rows, np.int32),
                numbers=np.empty(n_rows),
                amounts=np.empty(n_rows, np.int32),
                run_ends=np.empty(width + LANES, np.int32),
                run_units=np.empty(width, np.int32),
                run_shares=np.empty(width, np.float32),
                run_sums=np.empty(width * LANES, np.int32),
                candidates=np.empty(n_rows, np.int32),
            )
        return SortedSearch(
            items=work.items,
            tallies=work.tallies,
            weights=np.empty(n_rows),
            labels=np.empty((n_outputs, n_rows), np.int32),
            numbers=np.empty((n_outputs, n_rows)),
            centres=np.empty(n_outputs),
            sums=np.empty((2, max(width, n_rows))),
            sides=np.empty((2, n_rows, 3)),
        )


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
        matrix, outputs = matrix[sampling.rows], outputs[sampling.rows]
    # Narrow integers get NumPy's radix sort.
    first = outputs[:, 0].astype(np.uint16) if criterion <= ENTROPY else outputs[:, 0]
    order = np.argsort(first, kind="stable")
    targets = _targets(outputs[order], width, criterion)
    multipliers = np.empty(0) if sampling.multipliers is None else sampling.multipliers[order]
    weight_unit = _power_of_two_near(multipliers)
    bags = Bags(sampling.urns, sampling.units[order], multipliers / weight_unit)
    fast = not exact and criterion in (GINI, ENTROPY, SQUARED_ERROR) and targets.n_outputs == 1
    scale = _weight_scale(bags, weight_unit, rules) if fast and not len(rules.monotonic) else 0.0
    table = rank_table(matrix, n_levels, order, n_threads)
    return Grower(table, targets, rules, bags, scale, weight_unit)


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
