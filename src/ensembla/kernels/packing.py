"""Take trees apart into the plain lists of a model file, and put them together again.

Split k of a tree is the parent of nodes 2k + 1 and 2k + 2, and stands `gaps[k]` places before the
first of them. Any gaps that name each node at most once therefore make a tree.
"""

from typing import NamedTuple

import numpy as np

from ensembla.kernels.arrays import Array, at, int64
from ensembla.kernels.nodes import COLUMN_SHIFT, IS_CATEGORY, MISSING_GOES_RIGHT, write_leaf
from ensembla.runtime.compile import kernel

# The file's flags, which stay as they are whatever becomes of the nodes' own.
MISSING_RIGHT_FLAG = 1
CATEGORY_FLAG = 2

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
# Crowding past this means that the table is of no use; it also bounds the time.
_MOST_PROBES = 64


class Lists(NamedTuple):
    """The first three have an entry per split, `thresholds` one per split on ordered values,
    `tables` and `cuts` one per split on a category, and `classes` one per leaf."""

    gaps: Array
    columns: Array
    flags: Array
    thresholds: Array
    tables: Array
    cuts: Array
    classes: Array


@kernel
def take_apart(
    nodes: Array, starts: Array, n_pure: int, lists: Lists, value_rows: Array, n_mixed: Array
) -> int:
    """Fill `lists`, each tree's number of mixed leaves, and their rows of values.

    Return the number of splits on categories. Every output needs one spare entry.
    """
    n_splits = n_leaves = n_values = n_categories = n_thresholds = at(0)
    for tree in range(len(starts) - 1):
        first, size = at(starts[tree, 0]), at(starts[tree + 1, 0] - starts[tree, 0])
        values_before, spare = n_values, at(len(lists.gaps) - 1)
        # Leaves and splits alternate at random, so both are written and only one is kept.
        for position in range(size):
            node = nodes[first + position]
            is_leaf, child = at(node["child"] == 0), at(node["child"])
            split = spare if is_leaf else n_splits + ((position + child) >> at(1))
            lists.gaps[split] = child
            is_mixed = at(node["index"] >= n_pure)
            lists.classes[n_leaves] = 0 if is_mixed else node["index"] + 1
            value_rows[n_values] = node["index"] - n_pure
            n_leaves += is_leaf
            n_values += is_leaf & is_mixed
        for pair in range(size >> at(1)):
            node = nodes[first + at(2) * pair + at(1) - at(lists.gaps[n_splits])]
            by_level = at((node["test"] & IS_CATEGORY) != 0)
            goes_right = at((node["test"] & MISSING_GOES_RIGHT) != 0)
            lists.columns[n_splits] = node["test"] >> COLUMN_SHIFT
            lists.flags[n_splits] = by_level * at(CATEGORY_FLAG) + goes_right
            lists.thresholds[n_thresholds] = node["threshold"]
            lists.tables[n_categories] = node["index"] - starts[tree, 2]
            lists.cuts[n_categories] = node["cut"]
            n_splits += at(1)
            n_categories += by_level
            n_thresholds += at(1) - by_level
        n_mixed[tree] = n_values - values_before
    return n_categories


@kernel
def put_together(lists: Lists, starts: Array, n_pure: int, nodes: Array) -> bool:
    """Write the nodes, or return False if the lists are no trees of the sizes in `starts`.

    The caller has checked the lengths of the lists, and given `classes` one spare entry.
    """
    n_splits = n_leaves = n_categories = n_thresholds = at(0)
    for tree in range(len(starts) - 1):
        first, size = at(starts[tree, 0]), at(starts[tree + 1, 0] - starts[tree, 0])
        n_ranks, sound = starts[tree + 1, 2] - starts[tree, 2], True
        for position in range(size):
            write_leaf(nodes, first + position, 0)
        for pair in range(size >> at(1)):
            gap, flags = at(lists.gaps[n_splits]), lists.flags[n_splits]
            if gap == at(0) or gap > at(2) * pair + at(1):
                return False
            node = nodes[first + at(2) * pair + at(1) - gap]
            sound &= node["child"] == 0
            node["child"] = gap
            test = (lists.columns[n_splits] << COLUMN_SHIFT) | (
                MISSING_GOES_RIGHT if flags & MISSING_RIGHT_FLAG else 0
            )
            if flags & CATEGORY_FLAG:
                sound &= lists.tables[n_categories] < n_ranks
                node["test"] = test | IS_CATEGORY
                node["index"] = lists.tables[n_categories] + starts[tree, 2]
                node["cut"] = lists.cuts[n_categories]
                n_categories += at(1)
            else:
                node["test"] = test
                node["threshold"] = lists.thresholds[n_thresholds]
                n_thresholds += at(1)
            n_splits += at(1)
        if not sound:
            return False
        next_value = at(starts[tree, 1])
        for position in range(size):
            node = nodes[first + position]
            is_leaf, label = at(node["child"] == 0), at(lists.classes[n_leaves])
            is_mixed = at(label == at(0))
            index = next_value + at(n_pure) if is_mixed else label - at(1)
            node["index"] = index if is_leaf else at(node["index"])
            n_leaves += is_leaf
            next_value += is_leaf & is_mixed
        if next_value != at(starts[tree + 1, 1]):
            return False
    return True


@kernel
def reads_within(nodes: Array, starts: Array, n_levels: Array) -> bool:
    """Test that splits read only these columns, and only their own tree's level ranks."""
    last = at(len(n_levels) - 1)
    sound = True
    for tree in range(len(starts) - 1):
        for position in range(at(starts[tree, 0]), at(starts[tree + 1, 0])):
            node = nodes[position]
            column = at(node["test"] >> COLUMN_SHIFT)
            levels = n_levels[min(column, last)]
            has_table = (levels > 0) & (node["index"] + levels <= starts[tree + 1, 2])
            sound &= (column <= last) & (has_table | ((node["test"] & IS_CATEGORY) == 0))
    return sound


@kernel
def tabulate(words: Array, slots: Array, shift: int, table: Array, codes: Array) -> int:
    """List the distinct words in `table` and number them in `codes`; return how many there are.

    Return 0 if they do not fit. `slots` holds 2 ** (64 - shift) zeros.
    """
    mask, n_distinct = at(len(slots) - 1), at(0)
    for i in range(len(words)):
        word = words[i]
        slot = ((word ^ (word >> at(32))) * _SCRAMBLE) >> at(shift)
        probes = 0
        while slots[slot] and table[at(slots[slot]) - at(1)] != word:
            slot, probes = (slot + at(1)) & mask, probes + 1
            if probes > _MOST_PROBES:
                return 0
        if not slots[slot]:
            if n_distinct == at(len(table)):
                return 0
            table[n_distinct] = word
            n_distinct += at(1)
            slots[slot] = n_distinct
        codes[i] = slots[slot] - 1
    return int64(n_distinct)
