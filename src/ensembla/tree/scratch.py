"""Make one thread's buffers for the deep-tree kernel, which cannot allocate."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ensembla.kernels.abreast import N_FACTS
from ensembla.kernels.arrays import aligned_zeros
from ensembla.kernels.bench import Bench, Table
from ensembla.kernels.grow import TASK, Grown, Workspace
from ensembla.kernels.growth import ABSOLUTE_ERROR, ENTROPY, LANES
from ensembla.kernels.keys import DenseRanks
from ensembla.kernels.lane_totals import LaneSearch
from ensembla.kernels.level_order import BANKED_ROOM, LevelScratch
from ensembla.kernels.nodes import LEAF, NODE
from ensembla.kernels.screen import NoScreen, Screen
from ensembla.kernels.sorted_search import SortedSearch
from ensembla.kernels.sorting import N_DIGITS
from ensembla.runtime.memory import mostly_unused
from ensembla.runtime.threads import stop_flag

if TYPE_CHECKING:
    from ensembla.tree.grower import Grower

# For searched cuts and for drawn ones: searching 16 columns abreast pays if a split tries this many
# of them, and in nodes of up to this many rows.
_TRIED_ABREAST = 5, 3
_ROWS_ABREAST = 32, 1024
# Excerpts are dense, also of a sparse table.
_MOST_COLUMNS_ABREAST = 256
# Rows that take more bytes than the first number are grown from excerpts of at most the second.
_CACHED_BYTES, _MOST_BYTES = 1 << 22, 1 << 25
# A node with this share of a table's rows still finds one or two in each cache line.
_SHRINKING = 8
# With more columns than this for each that a split tries, a subtree reads too few to repay a copy.
_COLUMNS_PER_TRY = 8


class Scratch(NamedTuple):
    """In the order that `grow_trees` takes them."""

    whole: Table
    excerpts: Table
    bench: Bench
    levels: LevelScratch
    work: Workspace
    grown: Grown


def make_scratch(grower: "Grower", n_trees: int) -> Scratch:
    """Return buffers for growing up to `n_trees` trees at a time."""
    targets, rules, level_starts = grower.targets, grower.rules, grower.columns.level_starts
    n_rows, n_leaves = grower.most_rows + 2 * LANES, grower.most_leaves + 1
    n_columns, n_level_keys = len(level_starts) - 1, int(level_starts[-1])
    bench = Bench(
        keys=np.empty((2, n_rows), np.int32),
        candidates=np.empty(n_columns, np.uint32),
        level_keys=np.empty(n_level_keys, np.int32),
        own=_own_keys(grower),
        facts=np.empty((N_FACTS, (n_columns // LANES + 2) * LANES), np.int32),
        stream=np.empty(1, np.uint64),
        stop=stop_flag(),
    )
    levels = LevelScratch(
        np.empty(targets.width),
        np.empty((n_rows if n_level_keys else 0, 2)),
        np.empty((max(n_level_keys, BANKED_ROOM), 2)),
    )
    rooms, n_blocks = _plan_excerpts(grower)
    work = Workspace(
        rooms=rooms,
        floors=np.empty(len(rooms), np.int64),
        counts=np.empty(grower.bags.urns.bounds[-1], np.int32),
        rows=np.empty(n_rows, np.uint32),
        spare_rows=np.empty(n_rows, np.uint32),
        tasks=mostly_unused((n_leaves,), TASK),
        waiting=np.empty(n_leaves if rules.max_leaves else 0, TASK),
        leaves=mostly_unused((2 * n_leaves,), LEAF),
        splits=np.empty((2 * n_leaves * rules.keep_splits, targets.width + 1)),
        value=np.empty(targets.width),
        items=np.empty(2 * max(n_rows, n_level_keys), np.uint64),
        tallies=np.empty(N_DIGITS, np.int64),
    )
    weights = np.empty(len(grower.origins) + LANES)
    whole = Table(
        search=_search(grower, work, n_rows),
        screen=_screen(grower, weights),
        ranks=grower.ranks,
        abreast=np.empty((0, 0, LANES), np.int32),
        columns=grower.columns,
        targets=targets,
        weights=weights,
        origins=grower.origins,
    )
    return Scratch(
        whole, _excerpts(whole, rooms, n_blocks), bench, levels, work, _room_for(grower, n_trees)
    )


def _room_for(grower: "Grower", n_trees: int) -> Grown:
    targets, most = grower.targets, n_trees * grower.most_leaves
    return Grown(
        nodes=mostly_unused((2 * most,), NODE),
        starts=np.zeros((n_trees + 1, 3), np.int64),
        values=mostly_unused((most, targets.width), float),
        level_ranks=np.empty(n_trees * grower.columns.level_starts[-1], np.int32),
        leaves=mostly_unused((most,), LEAF),
        splits=mostly_unused((most * grower.rules.keep_splits, targets.width + 1), float),
        ends=np.zeros(5, np.int64),
        n_pure=targets.width if targets.criterion <= ENTROPY and targets.n_outputs == 1 else 0,
    )


def _plan_excerpts(grower: "Grower") -> tuple[np.ndarray, int]:
    """Return `Workspace.rooms`, and how many blocks of columns the last excerpt has abreast.

    Searching abreast steers the random draws, so it may depend on the table but not on the machine.
    """
    rules, n_rows, n_columns = grower.rules, len(grower.origins), len(grower.columns.own_columns)
    possible, n_blocks = grower.weight_scale > 0 and not rules.max_leaves, -(-n_columns // LANES)
    abreast = possible and rules.columns_to_try >= n_blocks * _TRIED_ABREAST[rules.random_cuts]
    abreast &= n_columns <= _MOST_COLUMNS_ABREAST
    sizes, last = [], min(n_rows, _ROWS_ABREAST[rules.random_cuts])
    copies_pay = n_columns <= _COLUMNS_PER_TRY * rules.columns_to_try
    if possible and copies_pay and isinstance(grower.ranks, DenseRanks):
        row_bytes = 4 * n_columns + 16
        while n_rows * row_bytes > _CACHED_BYTES:
            n_rows = min(n_rows // _SHRINKING, _MOST_BYTES // row_bytes)
            sizes += [n_rows] * (n_rows > last)
    sizes += [last] * abreast
    # Keys are written a whole vector at a time, so excerpts lie that far apart.
    firsts = [sum(size + LANES for size in sizes[level + 1 :]) for level in range(len(sizes))]
    return np.array([*zip(firsts, sizes, strict=True), (0, 0)], np.int64), n_blocks * abreast


def _excerpts(whole: Table, rooms: np.ndarray, n_blocks: int) -> Table:
    if len(rooms) == 1:
        return whole
    n_rows, n_columns = int(rooms[0].sum()) + LANES, len(whole.columns.own_columns)
    labels, numbers = (np.empty((n_rows * bool(len(a)), 1), a.dtype) for a in whole.targets[:2])
    screen, n_abreast = whole.screen, int(rooms[-2, 1]) if n_blocks else 0
    return Table(
        search=whole.search._replace(by_row=np.empty(n_rows, np.int64)),
        screen=screen._replace(marks=screen.marks[:0]) if isinstance(screen, Screen) else screen,
        ranks=whole.ranks._replace(wide=np.empty((n_columns, n_rows), np.int32)),
        abreast=aligned_zeros(n_blocks * n_abreast * LANES, np.int32).reshape(
            n_blocks, n_abreast, LANES
        ),
        columns=whole.columns._replace(own_columns=np.full(n_columns, -1, np.int64)),
        targets=whole.targets._replace(labels=labels, numbers=numbers),
        weights=np.empty(n_rows),
        origins=np.empty(n_rows, np.uint32),
    )


def _screen(grower: "Grower", weights: np.ndarray) -> Screen | NoScreen:
    if isinstance(grower.ranks, DenseRanks) or grower.targets.criterion == ABSOLUTE_ERROR:
        return NoScreen()
    return Screen(
        marks=np.zeros(len(weights), np.int64),
        counters=np.zeros(2, np.int64),
        sums=np.empty((3, grower.targets.width + 1)),
        weights=weights,
        items=np.empty(len(weights), np.uint64),
        tallies=np.empty(N_DIGITS, np.int64),
    )


def _own_keys(grower: "Grower") -> DenseRanks:
    n_categories, n_rows = max(1, grower.columns.own_columns.max() + 1), len(grower.origins)
    wide = isinstance(grower.ranks, DenseRanks) and len(grower.ranks.wide) > 0
    return DenseRanks(
        np.empty((n_categories, 0 if wide else n_rows), np.uint16),
        np.empty((n_categories, n_rows if wide else 0), np.int32),
    )


def _search(grower: "Grower", work: Workspace, n_rows: int) -> LaneSearch | SortedSearch:
    width, n_outputs, rules = grower.targets.width, grower.targets.n_outputs, grower.rules
    if grower.weight_scale:
        return LaneSearch(
            weight_scale=grower.weight_scale,
            by_row=np.empty(len(grower.origins), np.int64),
            ones=np.ones(
                n_rows if rules.min_leaf_rows > 1 or rules.min_leaf_share else 0, np.int32
            ),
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
