"""Rewrite grown nodes, which speak of bins, as the library's nodes, which speak of values."""

from typing import Any

import numpy as np

from ensembla.kernels.arrays import Array, at
from ensembla.kernels.nodes import COLUMN_SHIFT, IS_CATEGORY, MISSING_GOES_RIGHT, write_leaf
from ensembla.runtime.compile import inlined, kernel


@inlined
def _threshold(split: Any, edges: Array, tops: Array, between_values: bool) -> float:
    low, high = split["low"], split["high"]
    if high == len(edges):
        return np.inf
    if not between_values:
        return edges[(low + high - 1) // 2]
    return min(max(tops[low] / 2 + tops[high] / 2, edges[low]), edges[high - 1])


@kernel
def write_nodes(
    grown: Array,
    tables: Array,
    edges: Array,
    tops: Array,
    edge_starts: Array,
    level_bins: Array,
    level_starts: Array,
    between_values: bool,
    nodes: Array,
    level_ranks: Array,
) -> None:
    """Fill `nodes` and `level_ranks`; leaves are numbered in order.

    A threshold lies on the edge at which training parted the rows or, if `between_values`, halfway
    between the node's own nearest values, as in an exact tree.
    """
    n_leaves = n_ranks = 0
    for position in range(len(grown)):
        split, node = grown[position], nodes[position]
        if not split["child"]:
            write_leaf(nodes, position, n_leaves)
            n_leaves += 1
            continue
        column = split["column"]
        test = column << COLUMN_SHIFT | split["missing_right"] * MISSING_GOES_RIGHT
        if split["table"] < 0:
            own = slice(edge_starts[column], edge_starts[column + 1])
            node["threshold"] = _threshold(split, edges[own], tops[own], between_values)
        else:
            test |= IS_CATEGORY
            node["index"], node["cut"] = n_ranks, 0
            for level in range(level_starts[column], level_starts[column + 1]):
                level_ranks[at(n_ranks)] = tables[at(split["table"] + level_bins[at(level)])]
                n_ranks += 1
        node["child"], node["test"] = split["child"], test
