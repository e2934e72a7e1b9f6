"""Trees in a model file: plain lists from which only well-formed trees can be built.

Trees are stored in runs, each small enough for the processor's cache and handled on its own thread.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from ensembla.files.models.arrays import pack_array, unpack_as
from ensembla.files.models.container import Blocks
from ensembla.files.models.errors import require
from ensembla.inputs.limits import MAX_COLUMNS
from ensembla.kernels.nodes import LEAF, NODE
from ensembla.kernels.packing import CATEGORY_FLAG, Lists, put_together, take_apart
from ensembla.runtime.compile import read_only
from ensembla.runtime.threads import run_tasks, thread_count
from ensembla.tree.trees import LEVEL_RANKS, NODES, VALUES, Trees, leaf_span

_NODES_PER_RUN = 1 << 17
# In the order of `Lists`.
_LIST_TYPES = "u4", "u4", "u1", "f8", "u4", "u4", "u4"
_LEAF_FACTS = {"weight": "f8", "impurity": "f8", "rows": "u4"}


def pack_trees(trees: Trees) -> dict[str, Any]:
    """Describe trees as the format lays them out."""
    sizes = np.diff(trees.starts, axis=0)
    n_mixed = np.empty(len(trees), np.int64)
    firsts = np.unique(trees.starts[:-1, NODES] // _NODES_PER_RUN, return_index=True)[1]
    spans = list(pairwise([*firsts.tolist(), len(trees)]))
    runs = run_tasks(lambda span: _pack_run(trees, *span, n_mixed), spans, thread_count(None))
    counts = np.column_stack([sizes[:, NODES] // 2, n_mixed, sizes[:, LEVEL_RANKS]])
    return {
        "width": trees.width,
        "pure_leaves": bool(trees.n_pure),
        "counts": pack_array(counts.astype(np.uint32)),
        "level_ranks": pack_array(trees.level_ranks),
        "split_facts": pack_array(trees.splits),
        "runs": runs,
    }


def _pack_run(trees: Trees, first: int, last: int, n_mixed: np.ndarray) -> dict[str, Any]:
    starts = trees.starts[first : last + 1]
    leaves = trees.leaves[leaf_span(trees.starts, first, last)]
    n_splits = len(leaves) - (last - first)
    lists = Lists(*(np.empty(len(leaves) + 1, dtype) for dtype in _LIST_TYPES))
    value_rows = np.empty(len(leaves) + 1, np.uint32)
    outputs = lists, value_rows, n_mixed[first:last]
    n_by_level = take_apart(trees.nodes, starts, int(trees.n_pure), *outputs)
    lengths = _lengths(n_splits, n_by_level, len(leaves))
    arrays = {name: a[:n] for name, a, n in zip(Lists._fields, lists, lengths, strict=True)}
    arrays["values"] = trees.values.take(value_rows[: n_mixed[first:last].sum()], axis=0)
    arrays |= {name: leaves[name] for name in _LEAF_FACTS}
    return {"trees": last - first} | {name: pack_array(array) for name, array in arrays.items()}


def unpack_trees(packed: dict[str, Any], blocks: Blocks) -> Trees:
    """Build the trees. Whether they suit a schema is for their owner to check."""
    width, runs = packed["width"], packed["runs"]
    require(type(width) is int and 0 < width < 2**31, "trees predict no values")
    counts = unpack_as(packed["counts"], blocks, "u4", (None, 3)).astype(np.int64)
    counts[:, NODES] = 2 * counts[:, NODES] + 1
    starts = read_only(np.concatenate([np.zeros((1, 3), np.int64), counts.cumsum(axis=0)]))
    n_nodes, n_values, n_ranks = starts[-1].tolist()
    n_leaves, n_pure = (n_nodes + len(counts)) // 2, width if packed["pure_leaves"] else 0
    require(max(n_nodes, n_values, n_ranks) < 2**32 - width, "trees have too many nodes")
    blocks.expect(LEAF.itemsize * n_leaves + 8 * n_values * width)

    ranks = unpack_as(packed["level_ranks"], blocks, "i4", (n_ranks,))
    require(ranks.min(initial=0) >= 0, "a level has a negative rank")
    facts = unpack_as(packed["split_facts"], blocks, "f8", (None, None))
    complete = facts.shape == (n_nodes - n_leaves, width + 1)
    require(complete or not len(facts), "trees describe only some of their splits")

    sizes = [run["trees"] for run in runs]
    sound = all(type(size) is int and size > 0 for size in sizes) and sum(sizes) == len(counts)
    require(sound, "trees are missing")
    firsts = np.cumsum([0, *sizes]).tolist()
    nodes, values = np.empty(n_nodes, NODE), np.empty((n_values, width))
    leaves = np.empty(n_leaves, LEAF)

    def unpack_run(position: int) -> None:
        run, first, last = runs[position], firsts[position], firsts[position + 1]
        own_leaves = leaves[leaf_span(starts, first, last)]
        lists = _unpack_lists(run, blocks, len(own_leaves), n_pure)
        require(put_together(lists, starts[first : last + 1], n_pure, nodes), "a tree is broken")
        own_values = values[starts[first, VALUES] : starts[last, VALUES]]
        own_values[:] = unpack_as(run["values"], blocks, "f8", own_values.shape)
        for name, dtype in _LEAF_FACTS.items():
            own_leaves[name] = unpack_as(run[name], blocks, dtype, own_leaves.shape)

    run_tasks(unpack_run, range(len(runs)), thread_count(None))
    return Trees(nodes, starts, values, ranks, leaves, n_pure, facts)


def _unpack_lists(run: dict[str, Any], blocks: Blocks, n_leaves: int, n_pure: int) -> Lists:
    n_splits = n_leaves - run["trees"]
    flags = unpack_as(run["flags"], blocks, "u1", (n_splits,))
    require(flags.max(initial=0) < 2 * CATEGORY_FLAG, "a split is of an unknown kind")
    lengths = _lengths(n_splits, np.count_nonzero(flags & CATEGORY_FLAG), n_leaves)
    lists = Lists(
        *(
            flags if name == "flags" else unpack_as(run[name], blocks, dtype, (length,))
            for name, dtype, length in zip(Lists._fields, _LIST_TYPES, lengths, strict=True)
        )
    )
    require(lists.columns.max(initial=0) < MAX_COLUMNS, "a split tests no column")
    require(lists.classes.max(initial=0) <= n_pure, "a leaf predicts no class")
    return lists._replace(classes=np.append(lists.classes, np.uint32(0)))


def _lengths(n_splits: int, n_by_level: Any, n_leaves: int) -> tuple[int, ...]:
    """Return the length of each of the `Lists`."""
    return n_splits, n_splits, n_splits, n_splits - n_by_level, n_by_level, n_by_level, n_leaves
