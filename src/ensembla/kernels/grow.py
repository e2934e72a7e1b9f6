"""Grow deep trees, depth first, or best first where the number of leaves is limited.

See `growth.py` for the terms.
"""

from typing import Any, NamedTuple

import numpy as np

from ensembla.kernels.arrays import Array, at
from ensembla.kernels.bag import Bags, fill_bag, order_categories
from ensembla.kernels.bench import Bench, Table
from ensembla.kernels.criteria import describe, is_pure, total_weight
from ensembla.kernels.excerpt import take_excerpt
from ensembla.kernels.growth import ENTROPY, NO_GAIN, SQUARED_ERROR, Limits, Rules, Targets
from ensembla.kernels.heap import pop_best, push
from ensembla.kernels.keys import partition
from ensembla.kernels.level_order import LevelScratch
from ensembla.kernels.nodes import COLUMN_SHIFT, write_leaf
from ensembla.kernels.split import begin_tree, find_split, prepare, write_split
from ensembla.runtime.compile import inlined, kernel, subroutine

# A node that is not yet a leaf or a split. `middle` and `gain` are set once its split is chosen.
TASK = np.dtype(
    [(name, "<i8") for name in ("node", "start", "middle", "end", "depth", "n_constant")]
    + [(name, "<f8") for name in ("gain", "lowest_value", "highest_value")]
)
# Positions in `Grown.ends`.
NODES, VALUES, LEVEL_RANKS, LEAVES, SPLITS = range(5)


class Workspace(NamedTuple):
    """One thread's scratch. `leaves` and `splits` are by node until the tree is complete.

    `rooms[level]` gives the first row and the size of the next level's excerpt; 0 for none.
    """

    rooms: Array
    floors: Array
    counts: Array
    rows: Array
    spare_rows: Array
    tasks: Array
    waiting: Array
    leaves: Array
    splits: Array
    value: Array
    items: Array
    tallies: Array


class Grown(NamedTuple):
    """The arrays of `Trees`, with room to spare; `ends` says how far each is filled."""

    nodes: Array
    starts: Array
    values: Array
    level_ranks: Array
    leaves: Array
    splits: Array
    ends: Array
    n_pure: int


@subroutine
def _bounded_value(
    targets: Targets, weights: Array, work: Workspace, task: Any, rows: Array, value: Array
) -> float:
    """Describe rows, keeping the value within the task's monotonic bounds."""
    impurity = describe(targets, weights, rows, work.items, work.tallies, value)
    last = targets.width - 1
    low, high = task["lowest_value"] * targets.unit, task["highest_value"] * targets.unit
    if not low <= value[last] <= high:
        value[last] = min(max(value[last], low), high)
        value[0] = 1 - value[last] if last else value[last]
    return impurity


@inlined
def _make_leaf(
    targets: Targets, weights: Array, work: Workspace, grown: Grown, task: Any, pure: bool
) -> None:
    rows = work.rows[task["start"] : task["end"]]
    leaf, next_value = work.leaves[at(task["node"])], grown.ends[VALUES]
    leaf["weight"], leaf["impurity"], leaf["rows"] = (
        total_weight(weights, rows),
        0.0,
        len(rows),
    )
    simple = pure and targets.n_outputs == 1 and not len(work.splits)
    if simple and targets.criterion <= ENTROPY:
        write_leaf(grown.nodes, grown.ends[NODES] + task["node"], targets.labels[rows[0], 0])
        return
    if simple:
        grown.values[at(next_value), 0] = targets.numbers[rows[0], 0] * targets.unit
    else:
        leaf["impurity"] = _bounded_value(
            targets, weights, work, task, rows, grown.values[at(next_value)]
        )
    write_leaf(grown.nodes, grown.ends[NODES] + task["node"], grown.n_pure + next_value)
    grown.ends[VALUES] = next_value + 1


@subroutine
def _narrow_bounds(
    targets: Targets, weights: Array, work: Workspace, left: Any, right: Any, direction: int
) -> None:
    """Keep all values on one side of a monotonic split below all those on the other."""
    middle = 0.0
    for child in (left, right):
        _bounded_value(
            targets, weights, work, child, work.rows[child["start"] : child["end"]], work.value
        )
        middle += work.value[targets.width - 1] / targets.unit / 2
    lower, upper = (left, right) if direction > 0 else (right, left)
    lower["highest_value"] = upper["lowest_value"] = middle


@inlined
def _open_children(
    targets: Targets,
    weights: Array,
    rules: Rules,
    work: Workspace,
    nodes: Array,
    top: int,
    first_child: int,
) -> None:
    """Replace the task on top of the stack by its two children, the left one uppermost."""
    work.tasks[at(top + 1)] = work.tasks[at(top)]
    right, left = work.tasks[at(top)], work.tasks[at(top + 1)]
    node = nodes[at(right["node"])]
    node["child"] = first_child - right["node"]
    left["node"], right["node"] = first_child, first_child + 1
    left["end"] = right["start"] = right["middle"]
    left["depth"] = right["depth"] = right["depth"] + 1
    if len(rules.monotonic) and rules.monotonic[node["test"] >> COLUMN_SHIFT]:
        _narrow_bounds(
            targets, weights, work, left, right, rules.monotonic[node["test"] >> COLUMN_SHIFT]
        )


@inlined
def _grow_nodes(
    table: Table,
    rules: Rules,
    bench: Bench,
    work: Workspace,
    grown: Grown,
    n_candidates: int,
    weight: float,
    n_nodes: int,
    n_tasks: int,
    floor: int,
    room: int,
) -> tuple[int, int]:
    """Work the stack of tasks down to `floor`, or until the top one has at most `room` rows.

    Return the numbers of nodes and of tasks.
    """
    search, _, _, _, columns, targets, weights, origins = table
    nodes, n_waiting = grown.nodes[grown.ends[NODES] :], 0
    min_gain = rules.min_decrease * weight / targets.unit * (1 - 1e-7)
    min_gain /= targets.unit if targets.criterion == SQUARED_ERROR else 1.0
    while (n_tasks > floor or n_waiting) and not bench.stop[0]:
        top = max(n_tasks - 1, 0)
        task, pure = work.tasks[at(top)], False
        if n_tasks == 0:
            pop_best(work.waiting, n_waiting, work.tasks)
            n_waiting -= 1
            splits = n_nodes < 2 * rules.max_leaves - 1
        else:
            rows = work.rows[task["start"] : task["end"]]
            pure = is_pure(targets, rows)
            splits = not pure and len(rows) >= rules.min_rows_to_split
            splits &= task["depth"] < rules.max_depth
            if (len(rows) <= room) & splits:
                break
            if splits:
                limits = Limits(
                    rules.min_leaf_rows,
                    rules.min_leaf_share * weight,
                    task["lowest_value"],
                    task["highest_value"],
                )
                node = prepare(search, targets, weights, rows, limits)
                split = find_split(search, node, table, rules, bench, rows, n_candidates, task)
                task["gain"] = split.cut.gain * node.gain_unit
                splits = split.cut.gain > NO_GAIN and task["gain"] >= min_gain
            if splits:
                if len(work.splits):
                    facts = work.splits[at(task["node"])]
                    facts[targets.width] = _bounded_value(targets, weights, work, task, rows, facts)
                keys, level_base = bench.keys[at(split.holder)], grown.ends[LEVEL_RANKS]
                write_split(
                    nodes[at(task["node"])], split, columns, keys, rows, origins, level_base
                )
                task["middle"] = task["start"] + partition(
                    work.rows, task["start"], len(rows), keys, split.cut.key, work.spare_rows
                )
                if rules.max_leaves:
                    # Other nodes will shuffle the list of constant columns meanwhile.
                    task["n_constant"] = 0
                    push(work.waiting, n_waiting, work.tasks, top)
                    n_waiting, n_tasks = n_waiting + 1, top
                    continue
        if splits:
            _open_children(targets, weights, rules, work, nodes, top, n_nodes)
            n_nodes, n_tasks = n_nodes + 2, top + 2
        else:
            _make_leaf(targets, weights, work, grown, task, pure)
            n_tasks = top
    return n_nodes, n_tasks


@inlined
def _grow_tree(
    whole: Table,
    excerpts: Table,
    rules: Rules,
    bench: Bench,
    work: Workspace,
    grown: Grown,
    n_rows: int,
    n_candidates: int,
) -> int:
    """Grow one tree on the rows in the workspace; return its number of nodes."""
    weight, task = total_weight(whole.weights, work.rows[:n_rows]), work.tasks[0]
    task["node"] = task["start"] = task["depth"] = task["n_constant"] = 0
    task["end"], task["lowest_value"], task["highest_value"] = n_rows, -np.inf, np.inf
    # At level 0 nodes grow from the whole table, and at each further one from a smaller excerpt,
    # until the stack of tasks is down to that level's floor.
    n_nodes, n_tasks, level, work.floors[0] = 1, 1, 0, 0
    while n_tasks and not bench.stop[0]:
        table, floor = excerpts if level else whole, work.floors[level]
        first, room = work.rooms[level, 0], work.rooms[level, 1]
        n_nodes, n_tasks = _grow_nodes(
            table, rules, bench, work, grown, n_candidates, weight, n_nodes, n_tasks, floor, room
        )
        if n_tasks == floor or bench.stop[0]:
            level -= 1
        else:
            task = work.tasks[at(n_tasks - 1)]
            take_excerpt(table, bench.own, work.rows[task["start"] : task["end"]], excerpts, first)
            level += 1
            work.floors[level] = n_tasks - 1
    return n_nodes


@subroutine
def _close_tree(leaves: Array, splits: Array, grown: Grown, n_nodes: int, n_ranks: int) -> None:
    ends, n_leaves = grown.ends, at(grown.ends[LEAVES])
    nodes = grown.nodes[ends[NODES] :]
    for node in range(n_nodes):
        # A split's record is overwritten by the next leaf's; the last node is always a leaf.
        grown.leaves[n_leaves] = leaves[node]
        n_leaves += at(nodes[node]["child"] == 0)
        if len(splits) and nodes[node]["child"]:
            for fact in range(splits.shape[1]):
                grown.splits[ends[SPLITS], fact] = splits[node, fact]
            ends[SPLITS] += 1
    ends[LEAVES] = n_leaves
    ends[NODES] += n_nodes
    ends[LEVEL_RANKS] += n_ranks


@kernel
def grow_trees(
    rules: Rules,
    bags: Bags,
    seeds: Array,
    allowed_columns: Array,
    whole: Table,
    excerpts: Table,
    bench: Bench,
    levels: LevelScratch,
    work: Workspace,
    grown: Grown,
) -> None:
    """Grow one tree per seed, on the columns marked in its row of `allowed_columns`, if any."""
    n_ranks = len(bench.level_keys)
    for tree in range(len(seeds)):
        bench.stream[0] = seeds[tree]
        n_rows = fill_bag(bags, bench.stream, work.counts, whole.weights, work.rows)
        rows = work.rows[:n_rows]
        begin_tree(whole.search, whole.targets, whole.weights, rows)
        if n_ranks:
            order_categories(whole, rules, bench, levels, rows, work.items, work.tallies)
        n_candidates = 0
        for column in range(len(bench.candidates)):
            bench.candidates[n_candidates] = column
            n_candidates += len(allowed_columns) == 0 or allowed_columns[tree, column]
        for entry in range(n_ranks):
            grown.level_ranks[grown.ends[LEVEL_RANKS] + entry] = bench.level_keys[entry]
        n_nodes = _grow_tree(whole, excerpts, rules, bench, work, grown, n_rows, n_candidates)
        if bench.stop[0]:
            return
        _close_tree(work.leaves, work.splits, grown, n_nodes, n_ranks)
        for part in range(3):
            grown.starts[tree + 1, part] = grown.ends[part]
