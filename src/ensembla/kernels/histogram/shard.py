"""The side of the grower that holds rows and carries out orders."""

from typing import Any, NamedTuple

from ensembla.kernels.arrays import Array, at, int64
from ensembla.kernels.hints import prefetch
from ensembla.kernels.histogram.classes import ClassRows, add_vote, prepare_classes
from ensembla.kernels.histogram.gradients import GradientRows, add_step, prepare_gradients
from ensembla.kernels.histogram.terms import FINISH, LANES, MISTAKES, ROOT, SPLIT, Binned, Order
from ensembla.kernels.lanes import lane, load, store
from ensembla.runtime.compile import by_first_argument, inlined, kernel, subroutine

# Rows summed at a time. Their bins stay in the second cache, and LANES columns' cells in the first.
_CHUNK = 2048
_AHEAD = 16


class Parts(NamedTuple):
    """A shard's rows are divided into parts, one per thread."""

    bounds: Array  # multiples of LANES, but for the last
    roster: Array  # the order in which each part's rows start a tree; empty if ascending
    members: Array  # uint32 rows; within a part, each node's rows lie together, in that order
    spare: Array
    spans: Array  # (parts, nodes, 2): a node's range of `members`; empty once it is split
    tallies: Array  # (parts, positions)
    counted: Array  # (parts, planes × cells): histograms, all zero between orders


def _gradient_entry(rows: GradientRows, row: int) -> Any:
    return load(rows.pairs, at(2) * row, 2)


def _class_entry(rows: ClassRows, row: int) -> Any:
    return at(rows.classes[row]) * at(rows.n_cells), rows.weights[row]


def _add_gradient(rows: GradientRows, counted: Array, cell: int, entry: Any) -> None:
    # A cell's two planes lie side by side, so that one instruction adds both.
    store(counted, at(2) * cell, load(counted, at(2) * cell, 2) + entry)


def _add_class(rows: ClassRows, counted: Array, cell: int, entry: Any) -> None:
    counted[entry[0] + cell] += entry[1]


def _fetch_gradient(rows: GradientRows, row: int) -> None:
    prefetch(rows.pairs, at(2) * row)


def _fetch_class(rows: ClassRows, row: int) -> None:
    prefetch(rows.weights, row)


_entry = by_first_argument({GradientRows: _gradient_entry, ClassRows: _class_entry})
_add = by_first_argument({GradientRows: _add_gradient, ClassRows: _add_class})
_fetch = by_first_argument({GradientRows: _fetch_gradient, ClassRows: _fetch_class})
_prepare = by_first_argument({GradientRows: prepare_gradients, ClassRows: prepare_classes})
_finish_leaf = by_first_argument({GradientRows: add_step, ClassRows: add_vote})


@inlined
def _count_dense(rows: Any, table: Binned, members: Array, first: int, counted: Array) -> None:
    """Add rows to the cells of up to LANES dense columns."""
    n_dense = table.by_row.shape[1]
    width = n_dense - first
    starts = load(table.dense_starts, first, LANES)
    bins = table.by_row.flat
    # The processor fetches neighbouring rows ahead by itself.
    fetches = first == 0 and members[len(members) - 1] - members[0] >= at(len(members))
    for position in range(len(members)):
        if fetches:
            coming = at(members[at(min(position + _AHEAD, len(members) - 1))])
            prefetch(table.by_row, coming * at(n_dense))
            prefetch(table.by_row, coming * at(n_dense) + at(n_dense - 1))
            _fetch(rows, coming)
        row = at(members[position])
        entry, place = _entry(rows, row), row * at(n_dense) + at(first)
        # A fixed trip count unrolls, and keeps `starts` in registers.
        for column in range(LANES):
            if column < width:
                _add(rows, counted, at(lane(starts, column)) + at(bins[place + at(column)]), entry)


@subroutine
def _count(rows: Any, table: Binned, members: Array, counted: Array) -> None:
    for begin in range(0, len(members), _CHUNK):
        chunk = members[begin : begin + _CHUNK]
        for first in range(0, table.by_row.shape[1], LANES):
            _count_dense(rows, table, chunk, first, counted)
        for position in range(len(chunk) if len(table.listed_starts) else 0):
            row = at(chunk[position])
            entry = _entry(rows, row)
            for place in range(table.listed_starts[row], table.listed_starts[row + at(1)]):
                _add(rows, counted, at(table.listed_cells[at(place)]), entry)


@inlined
def _listed_bin(table: Binned, column: Any, row: int) -> int:
    low, end = table.listed_starts[row], table.listed_starts[row + 1]
    high = end
    while low < high:
        middle = (low + high) >> 1
        if table.listed_cells[at(middle)] < column["start"]:
            low = middle + 1
        else:
            high = middle
    found = table.listed_cells[low] - column["start"] if low < end else column["n_bins"]
    return found if found < column["n_bins"] else column["usual_bin"]


@subroutine
def _partition(table: Binned, column: int, goes_right: Array, members: Array, spare: Array) -> int:
    """Move the rows that go left to the front, keeping the order; return how many they are."""
    n_right = at(0)
    if len(table.by_column):
        bins = table.by_column[column]
        for position in range(len(members)):
            # Writing to both sides spares a branch that could not be predicted.
            row = members[position]
            members[at(position) - n_right] = spare[n_right] = row
            n_right += at(goes_right[bins[row]])
    else:
        for position in range(len(members)):
            row = members[position]
            members[at(position) - n_right] = spare[n_right] = row
            n_right += at(goes_right[_listed_bin(table, table.columns[column], row)])
    n_left = len(members) - int64(n_right)
    for position in range(int64(n_right)):
        members[at(n_left + position)] = spare[position]
    return n_left


@inlined
def answer(rows: Any, table: Binned, parts: Parts, order: Order, part: int, into: int) -> None:
    """Carry out an order on one part, adding any histogram to `parts.counted[into]`."""
    head, spans, members = order.head[0], parts.spans[part], parts.members
    if head["step"] == FINISH:
        mistakes = 0
        for node in range(head["n_nodes"]):
            leaf = members[spans[node, 0] : spans[node, 1]]
            mistakes += _finish_leaf(rows, head, leaf, order.values[node])
        parts.tallies[part, MISTAKES] = mistakes
        return
    if head["step"] == SPLIT:
        node, left = head["node"], head["left"]
        begin, end = spans[node, 0], spans[node, 1]
        middle = begin + _partition(
            table, head["column"], order.goes_right, members[begin:end], parts.spare[begin:end]
        )
        spans[node, 1] = begin
        spans[left, 0], spans[left, 1] = begin, middle
        spans[left + 1, 0], spans[left + 1, 1] = middle, end
    else:
        begin, end = parts.bounds[part], parts.bounds[part + 1]
        _prepare(rows, head, begin, end, parts.tallies[part])
        if head["step"] != ROOT:
            return
        for row in range(begin, end):
            members[at(row)] = parts.roster[at(row)] if len(parts.roster) else row
        spans[0, 0], spans[0, 1] = begin, end
    if head["counted"] >= 0:
        begin, end = spans[head["counted"], 0], spans[head["counted"], 1]
        _count(rows, table, members[begin:end], parts.counted[into])


@kernel
def answer_part(rows: Any, table: Binned, parts: Parts, order: Order, part: int) -> None:
    """Carry out an order that came from a planner elsewhere."""
    answer(rows, table, parts, order, part, part)


@kernel
def label_leaves(members: Array, spans: Array, n_nodes: int, leaves: Array) -> None:
    """Write each row's leaf in the tree just grown."""
    for part in range(len(spans)):
        for node in range(n_nodes):
            for position in range(spans[part, node, 0], spans[part, node, 1]):
                leaves[members[at(position)]] = node
