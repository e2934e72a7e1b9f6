"""How a sum of trees changes when one value of a row is swapped for another row's, per column.

A swap matters only from the first split at which the other value would turn the other way: a
fork. So each row walks a tree once, noting its forks, and only these walk on. The work depends on
the depth of the trees and not on the number of columns. Walks wait in queues and move one level a
pass, without branching on the data, so that the processor overlaps them.
"""

from typing import NamedTuple

from ensembla.kernels.arrays import Array, at
from ensembla.kernels.hints import choose
from ensembla.kernels.turns import Forest, column_of, turn
from ensembla.runtime.compile import inlined, kernel

# Columns of a queue.
_NODE, _ROW, _COLUMN = range(3)


class Queues(NamedTuple):
    """Scratch of uint32: three queues with a line per cell and a spare, and an item per row."""

    walks: Array
    forks: Array
    ended: Array
    own_leaves: Array


@kernel
def add_swaps(
    forest: Forest,
    asked: Array,
    cells: Array,
    others: Array,
    queues: Queues,
    marks: Array,
    changes: Array,
) -> None:
    """Add to `changes[row, column]` the effect of using `others[row, column]` in that place.

    Only the rows that `asked[tree]` marks count. `marks` starts as 0, and stays so where no tree
    notices the swap.
    """
    for tree in range(len(forest.roots)):
        n_walks = at(0)
        for row in range(len(cells)):
            queues.walks[n_walks, _NODE], queues.walks[n_walks, _ROW] = forest.roots[tree], row
            n_walks += at(asked[tree, row])
        n_forks = _find_forks(forest, cells, others, queues, n_walks, marks, tree + 1)
        _follow_forks(forest, cells, others, queues, n_forks)
        weight, first = forest.weights[tree], forest.first_outputs[tree]
        for i in range(n_forks):
            row, column = queues.ended[i, _ROW], queues.ended[i, _COLUMN]
            _add_leaf(forest, queues.ended[i, _NODE], weight, changes, row, column, first)
            _add_leaf(forest, queues.own_leaves[row], -weight, changes, row, column, first)


@inlined
def _find_forks(
    forest: Forest,
    cells: Array,
    others: Array,
    queues: Queues,
    n_walks: int,
    marks: Array,
    mark: int,
) -> int:
    walks, forks, n_forks = queues.walks, queues.forks, at(0)
    while n_walks:
        n_kept = at(0)
        for i in range(n_walks):
            position, row = walks[i, _NODE], walks[i, _ROW]
            node = forest.nodes[position]
            column, left = column_of(node), at(position) + at(node["child"])
            own = turn(node, forest.ranks, cells[row, column])
            other = turn(node, forest.ranks, others[row, column])
            forks[n_forks, _NODE], forks[n_forks, _ROW] = left + other, row
            forks[n_forks, _COLUMN] = column
            n_forks += at((own != other) & (marks[row, column] != mark))
            marks[row, column] = choose(own != other, mark, marks[row, column])
            walks[n_kept, _NODE], walks[n_kept, _ROW] = left + own, row
            queues.own_leaves[row] = position
            n_kept += at(node["child"] != 0)
        n_walks = n_kept
    return n_forks


@inlined
def _follow_forks(
    forest: Forest, cells: Array, others: Array, queues: Queues, n_forks: int
) -> None:
    forks, ended, n_ended = queues.forks, queues.ended, at(0)
    while n_forks:
        n_kept = at(0)
        for i in range(n_forks):
            position, row, swapped = forks[i, _NODE], forks[i, _ROW], forks[i, _COLUMN]
            node = forest.nodes[position]
            column = column_of(node)
            value = choose(column == swapped, others[row, column], cells[row, column])
            forks[n_kept, _NODE] = (
                at(position) + at(node["child"]) + turn(node, forest.ranks, value)
            )
            forks[n_kept, _ROW], forks[n_kept, _COLUMN] = row, swapped
            ended[n_ended, _NODE], ended[n_ended, _ROW] = position, row
            ended[n_ended, _COLUMN] = swapped
            n_kept += at(node["child"] != 0)
            n_ended += at(node["child"] == 0)
        n_forks = n_kept


@inlined
def _add_leaf(
    forest: Forest, leaf: int, weight: float, changes: Array, row: int, column: int, first: int
) -> None:
    index = forest.nodes[leaf]["index"]
    if index < forest.n_pure:
        changes[row, column, at(first + index)] += weight
        return
    for output in range(forest.values.shape[1]):
        value = forest.values[at(index - forest.n_pure), output]
        changes[row, column, at(first + output)] += weight * value
