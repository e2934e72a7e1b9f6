"""Choose one node's split: which columns to try, where missing values go, and the threshold."""

from typing import Any, NamedTuple

import numpy as np

from ensembla.kernels import lane_search, sorted_search
from ensembla.kernels.arrays import Array, at, int32, int64
from ensembla.kernels.growth import LANES, NO_GAIN, Cut, Rules, Targets
from ensembla.kernels.hints import choose, rolled
from ensembla.kernels.keys import Columns, DenseRanks, gather_keys, keys_around
from ensembla.kernels.lane_search import LaneSearch
from ensembla.kernels.lanes import select, spread
from ensembla.kernels.nodes import COLUMN_SHIFT, IS_CATEGORY, MISSING_GOES_RIGHT
from ensembla.kernels.random import random_below, random_share
from ensembla.kernels.screen import collect, most_gain, open_node
from ensembla.kernels.sorted_search import SortedSearch
from ensembla.runtime.compile import by_first_argument, inlined

begin_tree = by_first_argument(
    {LaneSearch: lane_search.begin_tree, SortedSearch: sorted_search.begin_tree}
)
prepare = by_first_argument({LaneSearch: lane_search.prepare, SortedSearch: sorted_search.prepare})
_try_cuts = by_first_argument(
    {LaneSearch: lane_search.try_cuts, SortedSearch: sorted_search.try_cuts}
)
_refine = by_first_argument({LaneSearch: lane_search.refine, SortedSearch: sorted_search.refine})

_NO_MISSING, _MISSING_LEFT, _MISSING_RIGHT = range(3)
_FEW_ROWS = 24


class Bench(NamedTuple):
    """What choosing a split works on.

    `keys` has two rows: one keeps the best column so far while the other tries the next.
    `candidates` lists the tree's columns, those known to be constant in the node first.
    `level_keys` is the tree's table from ranks to keys; `own` holds its categories' keys by row.
    """

    keys: Array
    candidates: Array
    level_keys: Array
    own: DenseRanks
    stream: Array
    stop: Array
    screen: Any


class Split(NamedTuple):
    """A cut of a column, whose keys are in `Bench.keys[holder]`; `top` is its highest real key."""

    cut: Cut
    column: int
    holder: int
    missing: int
    top: int
    drawn_threshold: float


@inlined
def _is_category(columns: Columns, column: int) -> bool:
    return columns.level_starts[at(column + 1)] > columns.level_starts[at(column)]


@inlined
def _draw_cut(
    columns: Columns, column: int, keys: Array, n_rows: int, low: int, top: int, stream: Array
) -> tuple[int, float]:
    """Draw a threshold evenly between the node's extreme values; return its cut as well."""
    share = random_share(stream)
    if _is_category(columns, column):
        return low + int64(share * (top - low)), np.nan
    first = columns.value_starts[at(column)]
    least, most = columns.values[at(first + low)], columns.values[at(first + top)]
    threshold = least * (1 - share) + most * share
    threshold = threshold if least <= threshold < most else least
    cut, span = low, top - low
    if n_rows <= _FEW_ROWS:
        for i in range(n_rows):
            rolled()
            # A missing value that goes right has the key above `top`, which may have no value.
            key = min(int64(keys[i]), top)
            key = choose(columns.values[at(first + key)] <= threshold, key, 0)
            cut = choose(key > cut, key, cut)
        return cut, threshold
    while span > 1:
        half = span >> 1
        cut = choose(columns.values[at(first + cut + half)] <= threshold, cut + half, cut)
        span -= half
    return cut, threshold


@inlined
def _loses(
    bench: Bench,
    ranks: Any,
    columns: Columns,
    targets: Targets,
    rules: Rules,
    column: int,
    low: int,
    top: int,
    to_beat: float,
) -> bool:
    """Test whether the screened column is sure to gain no more than `to_beat`."""
    first, last, unspent = low, top - 1, bench.stream[0]
    if rules.random_cuts:
        first = last = _draw_cut(
            columns, column, bench.keys[0], _FEW_ROWS + 1, low, top, bench.stream
        )[0]
    if most_gain(bench.screen, ranks, targets, column, first, last) <= to_beat:
        return True
    bench.stream[0] = unspent  # The full search draws the same cut again.
    return False


@inlined
def find_split(
    search: Any,
    node: Any,
    ranks: Any,
    columns: Columns,
    targets: Targets,
    rules: Rules,
    bench: Bench,
    rows: Array,
    n_candidates: int,
    task: Any,
) -> Split:
    """Return the best split of randomly drawn columns, and note constant ones in the task."""
    n_rows, candidates = len(rows), bench.candidates
    n_constant, is_root = task["n_constant"], task["depth"] == 0
    best = Split(Cut(-np.inf, 0, False, 0, 0), 0, 0, _NO_MISSING, 0, np.nan)
    n_tried, first_place = 0, n_constant
    open_node(bench.screen, targets, rows)
    for place in range(n_constant, n_candidates):
        drawn = at(place + random_below(bench.stream, n_candidates - place))
        column = int64(candidates[drawn])
        candidates[drawn], candidates[at(place)] = candidates[at(place)], column
        holder = 1 - best.holder
        keys = bench.keys[at(holder)]
        own_column = columns.own_columns[at(column)]
        low, top = collect(bench.screen, ranks, column, n_rows)
        ruled_out = low > 0 and (
            low == top
            or _loses(
                bench,
                ranks,
                columns,
                targets,
                rules,
                column,
                low,
                top,
                best.cut.gain * node.gain_unit * (1 + max(node.tie / 2, 1e-9)),
            )
        )
        few_keys = spread(int32(0), LANES)
        if not ruled_out:
            low, top, few_keys = gather_keys(ranks, column, bench.own, own_column, rows, keys)
        if low == top:
            candidates[at(place)], candidates[at(n_constant)] = candidates[at(n_constant)], column
            n_constant += 1
        elif ruled_out:
            n_tried += 1
        else:
            n_tried += 1
            missing = _NO_MISSING
            if low == 0:
                missing, low = _MISSING_LEFT, keys_around(keys, n_rows, 0)[1]
                if low == top or (rules.random_cuts and random_below(bench.stream, 2)):
                    missing = _MISSING_RIGHT
            while True:
                if missing == _MISSING_RIGHT:
                    source, holder = keys, 1 - best.holder
                    keys = bench.keys[at(holder)]
                    for i in range(n_rows):
                        rolled()
                        keys[i] = choose(source[i] != 0, source[i], top + 1)
                    few_keys = select(few_keys != 0, few_keys, top + 1)
                first, last, threshold = low, top - (missing != _MISSING_RIGHT), np.nan
                if rules.random_cuts and first < last + (missing != _MISSING_RIGHT):
                    first, threshold = _draw_cut(
                        columns, column, keys, n_rows, low, top, bench.stream
                    )
                    # Now and then, part the missing values from all others.
                    if missing == _MISSING_RIGHT and random_below(bench.stream, 4) == 0:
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
                    best = Split(cut, column, holder, missing, top, threshold)
                if missing != _MISSING_LEFT or rules.random_cuts:
                    break
                missing = _MISSING_RIGHT
        enough = n_tried >= rules.columns_to_try or place + 1 - first_place >= rules.most_visits
        settled = best.cut.gain > NO_GAIN or (n_tried > 0 and rules.min_leaf_rows > 1)
        if (enough and settled) or best.cut.gain >= node.perfect_gain or bench.stop[0]:
            break
    if best.cut.after < best.cut.before:
        cut = _refine(search, node, bench.keys[at(best.holder)], best.cut)
        best = Split(cut, best.column, best.holder, best.missing, best.top, np.nan)
    task["n_constant"] = n_constant
    return best


@inlined
def write_split(
    node: Any, split: Split, columns: Columns, keys: Array, n_rows: int, level_base: int
) -> None:
    """Turn a cut into the test of a tree's node, midway between the keys on its two sides."""
    goes_right = split.missing == _MISSING_RIGHT
    goes_right |= (split.missing == _NO_MISSING) & split.cut.right_is_heavier
    test = (split.column << COLUMN_SHIFT) | (goes_right * MISSING_GOES_RIGHT)
    if not np.isnan(split.drawn_threshold) and split.cut.key < split.top:
        node["test"], node["threshold"] = test, split.drawn_threshold
        return
    below, above = keys_around(keys, n_rows, split.cut.key)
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
        first = columns.value_starts[at(split.column)]
        lower, upper = columns.values[at(first + below)], columns.values[at(first + above)]
        midway = lower / 2 + upper / 2
        node["threshold"] = midway if lower <= midway < upper else lower
