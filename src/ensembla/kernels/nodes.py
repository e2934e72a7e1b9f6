"""The 16-byte node that every tree in the library is made of.

A tree's root comes first. A split's children stand side by side, `child` places after it; a leaf
has `child` 0, so a walk that reaches it stays there. `test` holds the column and two flags. The
first eight bytes are read in one of three ways:

- a split on ordered values sends a row right if its value is above `threshold`;
- a split on a category sends a row right if `level_ranks[index + level] > cut`;
- a leaf's `index` says what it predicts, and its `cut` is LEAF_MARK, which makes `threshold` a NaN
  that no value is above.
"""

import numpy as np

from ensembla.kernels.arrays import Array, at
from ensembla.runtime.compile import inlined, kernel

NODE = np.dtype(
    {
        "names": ["threshold", "index", "cut", "child", "test"],
        "formats": ["<f8", "<u4", "<u4", "<u4", "<u4"],
        "offsets": [0, 0, 4, 8, 12],
        "itemsize": 16,
    }
)
# What a leaf held in training: the sum of weights, its impurity, and the number of distinct rows.
LEAF = np.dtype([("weight", "<f8"), ("impurity", "<f8"), ("rows", "<u4")])

MISSING_GOES_RIGHT = 1
IS_CATEGORY = 2
COLUMN_SHIFT = 2
LEAF_MARK = 0x7FF80000


@inlined
def write_leaf(nodes: Array, position: int, index: int) -> None:
    """Make a node a leaf."""
    node = nodes[at(position)]
    node["index"] = index
    node["cut"] = LEAF_MARK
    node["child"] = 0
    node["test"] = 0


@kernel
def copy_nodes(
    source: Array, target: Array, n_pure: int, value_shift: int, rank_shift: int
) -> None:
    """Copy nodes whose values and level ranks have moved by the given amounts."""
    for position in range(len(source)):
        node = source[position]
        has_values = (node["child"] == 0) & (node["index"] >= n_pure)
        has_ranks = (node["test"] & IS_CATEGORY) != 0
        target[position] = node
        target[position]["index"] = (
            node["index"] + has_values * value_shift + has_ranks * rank_shift
        )
