"""Choose one node's split: which columns to try, where missing values go, and the cut."""

from typing import Any

import numpy as np

from ensembla.kernels import lane_search, lane_totals, sorted_search
from ensembla.kernels.abreast import search_abreast
from ensembla.kernels.arrays import Array, at, int32, int64
from ensembla.kernels.bench import (
    MISSING_LEFT,
    MISSING_RIGHT,
    NO_MISSING,
    Bench,
    Split,
    Table,
    draw_column,
    seen_enough,
    send_missing_right,
    set_aside,
)
from ensembla.kernels.growth import LANES, NO_GAIN, Cut, Rules
from ensembla.kernels.keys import Columns, gather_keys, keys_around, place_of
from ensembla.kernels.lane_totals import LaneNode, LaneSearch
from ensembla.kernels.lanes import select, spread
from ensembla.kernels.nodes import COLUMN_SHIFT, IS_CATEGORY, MISSING_GOES_RIGHT
from ensembla.kernels.random import random_below
from ensembla.kernels.screen import collect, most_gain, open_node
from ensembla.kernels.sorted_search import SortedSearch
from ensembla.runtime.compile import by_first_argument, inlined

begin_tree = by_first_argument(
    {LaneSearch: lane_totals.begin_tree, SortedSearch: sorted_search.begin_tree}
)
prepare = by_first_argument({LaneSearch: lane_totals.prepare, SortedSearch: sorted_search.prepare})
_try_cuts = by_first_argument(
    {LaneSearch: lane_search.try_cuts, SortedSearch: sorted_search.try_cuts}
)
_refine = by_first_argument({LaneSearch: lane_search.refine, SortedSearch: sorted_search.refine})

# A drawn cut is always quicker abreast. Trying every row's keys takes about rows x (rows + the
# first number x classes) steps for each block, against the second number for each column tried.
_STEPS_PER_GAIN, _STEPS_PER_COLUMN = 12, 300


@inlined
def _is_category(columns: Columns, column: int) -> bool:
    return columns.level_starts[at(column + 1)] > columns.level_starts[at(column)]


@inlined
def _draw_cut(low: int, top: int, stream: Array) -> int:
    """Ranks are spaced for drawn cuts, so this is even between the node's extreme values."""
    return low + random_below(stream, top - low)


@inlined
def _loses(
    table: Table, rules: Rules, bench: Bench, column: int, low: int, top: int, to_beat: float
) -> bool:
    """Test whether the screened column is sure to gain no more than `to_beat`."""
    first, last, unspent = low, top - 1, bench.stream[0]
    if rules.random_cuts:
        first = last = _draw_cut(low, top, bench.stream)
    if most_gain(table.screen, table.ranks, table.targets, column, first, last) <= to_beat:
        return True
    bench.stream[0] = unspent  # The full search draws the same cut again.
    return False


def _search_columns(
    search: Any,
    node: Any,
    table: Table,
    rules: Rules,
    bench: Bench,
    rows: Array,
    n_candidates: int,
    task: Any,
) -> Split:
    """Return the best split of randomly drawn columns, and note constant ones in the task."""
    n_rows, ranks, columns, targets = len(rows), table.ranks, table.columns, table.targets
    n_constant, is_root = task["n_constant"], task["depth"] == 0
    best = Split(Cut(-np.inf, 0, False, 0, 0), 0, 0, NO_MISSING, 0)
    n_tried, first_place = 0, n_constant
    leaves_limited = rules.min_leaf_rows > 1 or rules.min_leaf_share > 0
    open_node(table.screen, targets, rows)
    for place in range(n_constant, n_candidates):
        column = draw_column(bench, place, n_candidates)
        holder = 1 - best.holder
        keys = bench.keys[at(holder)]
        own_column = columns.own_columns[at(column)]
        low, top = collect(table.screen, ranks, column, n_rows)
        to_beat = best.cut.gain * node.gain_unit * (1 + max(node.tie / 2, 1e-9))
        ruled_out = low > 0 and (
            low == top or _loses(table, rules, bench, column, low, top, to_beat)
        )
        few_keys = spread(int32(0), LANES)
        if not ruled_out:
            low, top, few_keys = gather_keys(ranks, column, bench.own, own_column, rows, keys)
        if low == top:
            set_aside(bench, place, n_constant)
            n_constant += 1
        elif ruled_out:
            n_tried += 1
        else:
            n_tried += 1
            missing = NO_MISSING
            if low == 0:
                missing, low = MISSING_LEFT, keys_around(keys, n_rows, 0)[1]
                if low == top or (rules.random_cuts and random_below(bench.stream, 2)):
                    missing = MISSING_RIGHT
            while True:
                if missing == MISSING_RIGHT:
                    source, holder = keys, 1 - best.holder
                    keys = bench.keys[at(holder)]
                    send_missing_right(source, keys, n_rows, top)
                    few_keys = select(few_keys != 0, few_keys, top + 1)
                first, last = low, top - (missing != MISSING_RIGHT)
                if rules.random_cuts and first < last + (missing != MISSING_RIGHT):
                    first = _draw_cut(low, top, bench.stream)
                    # Now and then, part the missing values from all others.
                    if missing == MISSING_RIGHT and random_below(bench.stream, 4) == 0:
                        first = top
                    last = first
                direction = int64(rules.monotonic[at(column)]) if len(rules.monotonic) else 0
                to_beat = -np.inf if is_root else best.cut.gain
                cut = _try_cuts(
                    search, node, targets, keys, few_keys, first, last, direction, to_beat
                )
                # At the root every column is refined, so that none can hide a clean boundary.
                if is_root and cut.after < cut.before:
                    cut = _refine(search, node, keys, cut)
                if cut.gain > best.cut.gain + node.tie * abs(cut.gain):
                    best = Split(cut, column, holder, missing, top)
                if missing != MISSING_LEFT or rules.random_cuts:
                    break
                missing = MISSING_RIGHT
        enough = seen_enough(rules, n_tried, place + 1 - first_place)
        settled = best.cut.gain > NO_GAIN or (n_tried > 0 and leaves_limited)
        if (enough and settled) or best.cut.gain >= node.perfect_gain or bench.stop[0]:
            break
    if best.cut.after < best.cut.before:
        cut = _refine(search, node, bench.keys[at(best.holder)], best.cut)
        best = Split(cut, best.column, best.holder, best.missing, best.top)
    task["n_constant"] = n_constant
    return best


_one_by_one = inlined(_search_columns)


def _search_either_way(
    search: LaneSearch,
    node: LaneNode,
    table: Table,
    rules: Rules,
    bench: Bench,
    rows: Array,
    n_candidates: int,
    task: Any,
) -> Split:
    steps = len(table.abreast) * len(rows) * (len(rows) + _STEPS_PER_GAIN * max(1, node.n_runs))
    cheaper = rules.random_cuts or steps <= _STEPS_PER_COLUMN * rules.columns_to_try
    if rows[0] < table.abreast.shape[1] and cheaper:
        return search_abreast(search, node, table, rules, bench, rows, n_candidates, task)
    return _one_by_one(search, node, table, rules, bench, rows, n_candidates, task)


find_split = by_first_argument({LaneSearch: _search_either_way, SortedSearch: _search_columns})


@inlined
def write_split(
    node: Any,
    split: Split,
    columns: Columns,
    keys: Array,
    rows: Array,
    origins: Array,
    level_base: int,
) -> None:
    """Turn a cut into the test of a tree's node. `thresholds.py` completes those on values."""
    goes_right = split.missing == MISSING_RIGHT
    goes_right |= (split.missing == NO_MISSING) & split.cut.right_is_heavier
    test = (split.column << COLUMN_SHIFT) | (goes_right * MISSING_GOES_RIGHT)
    below, above = keys_around(keys, len(rows), split.cut.key)
    if _is_category(columns, split.column):
        first, end = columns.level_starts[split.column], columns.level_starts[split.column + 1]
        node["test"] = test | IS_CATEGORY
        node["index"] = level_base + first + 1
        middle = (below + above - 1) // 2 if below else 0
        node["cut"] = end - first if above > split.top else middle
        return
    node["test"] = test
    if below == 0 or above > split.top:
        node["threshold"] = np.inf if below else -np.inf
    else:
        node["index"] = origins[rows[place_of(keys, below)]]
        node["cut"] = origins[rows[place_of(keys, above)]]
