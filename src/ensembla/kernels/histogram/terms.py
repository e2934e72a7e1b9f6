"""The terms of the histogram grower, and the arrays that its two sides share.

A *shard* holds rows (`shard.py`). The *planner* holds the tree (`planner.py`) and never sees a
row. The planner writes an *order*; every shard carries it out and answers with a *tally* and a
histogram; the planner reads their sums and writes the next order. All answers are integers, so a
model does not depend on how rows are divided among threads or machines.

Each column has *bins*. Bin 0 holds missing values. The bins of all columns, each column padded to
a multiple of LANES, make up the *cells* of a histogram. A cell holds one sum per *plane*:

- for gradients, plane 0 sums gradients, and plane 1 sums hessians above a count of rows, which
  takes the low `count_bits` bits;
- for classes, plane k sums the weights of class k.
"""

from typing import NamedTuple

import numpy as np

from ensembla.kernels.arrays import Array

LANES = 8

# The steps of one tree. Classes skip the first two, whose answers fix the gradients' scales.
GRADIENTS, MEASURE, ROOT, SPLIT, FINISH = range(5)
# Positions in a tally. Sums by plane, of the whole shard, start at TOTALS.
GRADIENT_SIZE, HESSIAN_SIZE, SQUARES, MISTAKES, TOTALS = range(5)
# What the integers of a whole table may add up to, leaving room to round each one up.
FULL_SCALE = 2.0**61


def record(whole: str, real: str = "") -> np.dtype:
    """Return a record type with the named int64 and float64 fields."""
    fields = [(name, "i8") for name in whole.split()] + [(name, "f8") for name in real.split()]
    return np.dtype(fields, align=True)


# `start` is the first cell. `usual_bin` is left out of a listed column's rows, and is -1 for
# other columns. `trend` is the monotonic constraint.
COLUMN = record("start n_bins usual_bin is_category trend")

# SPLIT parts `node` into `left` and `left` + 1, and sums the rows of `counted` unless it is -1.
ORDER = record(
    "step tree node column left counted n_nodes",
    "gradient_scale hessian_scale square_scale loss_parameter if_right if_wrong vote",
)


class Order(NamedTuple):
    """All that a shard is told."""

    head: Array  # one ORDER
    goes_right: Array  # for SPLIT: 0 or 1 for each bin of the column
    values: Array  # for FINISH: each leaf's step or class, by node


class Binned(NamedTuple):
    """A shard's table. Columns that are mostly one bin are *listed*; the others are dense."""

    by_row: Array  # (rows, dense columns)
    dense_starts: Array  # the first cell of each dense column, and LANES spare entries
    by_column: Array  # (columns, rows); it has no columns if the table was sparse
    listed_starts: Array  # where each row's listed cells begin; empty if no column is listed
    listed_cells: Array  # ascending within a row
    columns: Array  # COLUMN records
