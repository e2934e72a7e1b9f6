"""Give grown splits their thresholds, from the training table itself.

The grower sees only ranks. In a split on ordered values it leaves, as `index` and `cut`, the two
rows whose values lie nearest below and above the cut. So no copy of the values is kept, and the
reads, which mostly miss the cache, overlap.
"""

from typing import Any

from ensembla.kernels.arrays import Array, at, int64
from ensembla.kernels.cells import read_cell
from ensembla.kernels.hints import choose, rolled
from ensembla.kernels.nodes import COLUMN_SHIFT, IS_CATEGORY
from ensembla.kernels.random import mix_bits, share_of
from ensembla.runtime.compile import kernel

# From here on, `cut` is the upper half of an infinite threshold or of a leaf's NaN, and not a row.
_NO_ROW = 0x7FF00000


@kernel
def place_thresholds(cells: Any, nodes: Array, starts: Array, seeds: Array, drawn: bool) -> None:
    """Put each threshold midway between its two values or, if `drawn`, anywhere between them."""
    for tree in range(len(seeds)):
        first, salt = starts[tree, 0], mix_bits(at(seeds[tree]))
        for position in range(starts[tree + 1, 0] - first):
            rolled()
            node = nodes[at(first + position)]
            waits = (node["cut"] < _NO_ROW) & (node["test"] & IS_CATEGORY == 0)
            column = int64(node["test"] >> COLUMN_SHIFT)
            lower = read_cell(cells, int64(node["index"]) * waits, column)
            upper = read_cell(cells, int64(node["cut"]) * waits, column)
            share = share_of(mix_bits(salt + at(position))) if drawn else 0.5
            between = lower * (1 - share) + upper * share
            between = choose((lower <= between) & (between < upper), between, lower)
            node["threshold"] = choose(waits, between, node["threshold"])
