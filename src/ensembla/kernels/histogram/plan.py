"""The planner's state: the tree being grown, its open leaves' histograms, and finished trees."""

from typing import NamedTuple

from ensembla.kernels.arrays import Array
from ensembla.kernels.histogram.terms import record

# An ordered split sends bins up to `low` left and bins from `high` right; the node has no rows in
# between. A category's split has its bins' sides at `table` in `Plan.tables`. `cut` is a packed
# candidate (see `search.py`), and `ordering` the plane by which it ordered the levels.
GROWN = record(
    "child column cut ordering low high missing_right table slot depth size rows",
    "gain lower upper value weight",
)
# While a search runs, `bar` holds the score that a candidate must exceed.
CANDIDATE = record("column cut ordering", "bar")

# `searched` and `sibling` are the nodes whose histograms come next: by counting, and by
# subtraction (-1 if there is none). `noise` is the gain that chance gives one split of the root.
STATE = record(
    "base n_open n_free n_trees table_end searched sibling",
    "noise row_weight",
)


class Limits(NamedTuple):
    """How trees grow. `max_leaves` always holds a number; `best_first` says if it can bind."""

    n_rows: int
    max_leaves: int
    best_first: bool
    max_depth: int
    columns_per_split: int
    min_gain: float
    level_smoothing: float
    level_penalty: float
    seed: int


class Search(NamedTuple):
    """What the search for splits works on. It is divided into tasks by columns."""

    columns: Array  # COLUMN records
    bounds: Array  # the columns of each task
    slots: Array  # (slots, planes × cells): histograms; cumulative, but for categories
    tried: Array  # (2, columns): whether `searched` and `sibling` may split on a column
    candidates: Array  # (tasks, 2 and padding): the best found for each of the two
    buckets: Array  # (tasks, planes × MOST_BUCKETS)
    keys: Array  # (tasks, bins of the largest category)


class Plan(NamedTuple):
    """Trees lie end to end in `nodes`; the one being grown starts at `state["base"]`."""

    state: Array  # one STATE
    nodes: Array  # GROWN records
    sums: Array  # (nodes, planes)
    tree_ends: Array
    tables: Array  # uint8
    open_leaves: Array
    free_slots: Array
    stream: Array
    tally: Array  # the shards' tallies, combined
