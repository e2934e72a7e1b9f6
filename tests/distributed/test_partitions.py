"""Lining up the arguments of `fit`, which needs no cluster."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest

from ensembla.distributed.partitions import pair_up
from ensembla.distributed.table import group_keys
from tests.distributed.support import split_at

TABLE = pd.DataFrame({"row": np.arange(20)})


@pytest.mark.parametrize("X", [split_at(TABLE, 0, 7, 7, 8, 20), da.from_array(TABLE.to_numpy(), 6)])
@pytest.mark.parametrize(
    "y",
    [
        list(range(20)),
        TABLE.row.set_axis(range(20, 0, -1)),
        da.arange(20, chunks=3),
        split_at(TABLE.row, 0, 0, 2, 7, 7, 19, 20),
        split_at(TABLE.row, 11),
    ],
)
def test_targets_that_are_divided_otherwise_meet_their_rows(X, y):
    with dask.config.set(scheduler="sync"):
        parts = dask.compute(*pair_up(X, y))
    assert sum(len(part.y) for part in parts) == 20
    for part in parts:
        assert np.array_equal(np.ravel(part.X), part.y)


def test_a_group_has_one_key_whatever_else_its_partition_holds():
    alone = group_keys(np.array([7, 8]))
    assert np.array_equal(group_keys(np.array([7.0, 8.0])), alone)
    among_text = group_keys(np.array([7, "x", 8], object))
    assert np.array_equal(among_text[::2], alone)
    assert among_text[1] == group_keys(np.array(["x"]))[0]
