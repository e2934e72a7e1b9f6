"""The terms that all parts of the deep-tree grower share.

- Rows are numbered in the order of their (first) target, and a node's rows stay in that order. So
  a class is one run of rows, and a node is pure if its first and last rows agree.
- A *key* is a row's rank in the column being tried. Key 0 is a missing value. For a category it is
  the level's place in this tree's order of levels.
- An *excerpt* is a copy of one node's rows, from which its whole subtree is grown.
- A *cut* sends the rows whose key is at most the cut to the left.
- A *gain* is the fall in impurity times the node's weight, in the search's own unit.
"""

from typing import NamedTuple

from ensembla.kernels.arrays import Array

GINI, ENTROPY, SQUARED_ERROR, POISSON, ABSOLUTE_ERROR = range(5)
LANES = 16
NO_GAIN = -1.0


class Targets(NamedTuple):
    """Both arrays have shape (rows, outputs), or no rows where the criterion has no use for them.

    `labels` numbers the classes of all outputs in one series, or ranks `numbers` for the absolute
    error. `numbers` is in multiples of `unit`, so that squares neither overflow nor vanish.
    """

    labels: Array
    numbers: Array
    unit: float
    n_outputs: int
    width: int
    criterion: int


class Rules(NamedTuple):
    """What a tree may do. `monotonic` holds -1, 0 or 1 for each column, or is empty."""

    max_depth: int
    min_rows_to_split: int
    min_leaf_rows: int
    min_leaf_share: float
    min_decrease: float
    max_leaves: int
    columns_to_try: int
    most_visits: int
    random_cuts: bool
    level_noise: float
    keep_splits: bool
    monotonic: Array


class Limits(NamedTuple):
    """What both children of one node must meet."""

    rows: int
    weight: float
    lowest_value: float
    highest_value: float


class Cut(NamedTuple):
    """A scored cut. A better one may hide strictly between the keys `after` and `before`."""

    gain: float
    key: int
    right_is_heavier: bool
    after: int
    before: int
