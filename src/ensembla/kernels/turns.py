"""Which way one value goes at one split, for kernels that do more than find a leaf."""

from typing import Any, NamedTuple

from ensembla.kernels.arrays import Array, at, int64
from ensembla.kernels.hints import choose
from ensembla.kernels.nodes import COLUMN_SHIFT, IS_CATEGORY, MISSING_GOES_RIGHT
from ensembla.runtime.compile import inlined


class Forest(NamedTuple):
    """Tree t starts at `roots[t]`; it adds `weights[t]` × a leaf from `first_outputs[t]` on."""

    nodes: Array
    roots: Array
    ranks: Array
    values: Array
    n_pure: int
    weights: Array
    first_outputs: Array


@inlined
def column_of(node: Any) -> int:
    """Return the column that a split tests, unsigned; 0 for a leaf."""
    return at(node["test"]) >> at(COLUMN_SHIFT)


@inlined
def turn(node: Any, ranks: Array, value: float) -> int:
    """Return an unsigned 1 for right, and 0 for left or at a leaf. `ranks` is never empty."""
    test = at(node["test"])
    by_level = (test & at(IS_CATEGORY)) != 0
    level = int64(choose(by_level & (value > 0), value, 0.0))
    rank = ranks[choose(by_level, at(node["index"]) + at(level), at(0))]
    right = choose(by_level, at(rank > node["cut"]), at(value > node["threshold"]))
    return choose(value == value, right, test & at(MISSING_GOES_RIGHT))
