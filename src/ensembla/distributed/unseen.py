"""Rows that a model, or a member, has not learnt from. Only so many are scored."""

from typing import NamedTuple

import numpy as np

from ensembla.distributed.table import Rows

# An accuracy from this many rows is within a quarter of a point, 19 times out of 20.
_MOST_ROWS = 200_000
_MOST_NUMBERS = 4_000_000
_FEWEST_ROWS = 2_000


class Unseen(NamedTuple):
    """Rows, without their `X`, and the probabilities or values that strangers gave them."""

    rows: Rows
    means: np.ndarray


def most_scored(width: int, n_columns: int) -> int:
    """Return how many rows to score, so that they and their predictions stay small."""
    return min(_MOST_ROWS, max(_FEWEST_ROWS, _MOST_NUMBERS // (width + n_columns)))
