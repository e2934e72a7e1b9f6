"""Noticing that a table to be scored holds rows that a model learnt from."""

import numpy as np
from scipy.stats import hypergeom

from ensembla.inputs.schema import Schema
from ensembla.inputs.table import take_rows
from ensembla.rules.hashes import hash_rows, witness_rows

_FALSE_ALARMS = 0.001


def row_hashes(schema: Schema, X: object) -> np.ndarray:
    """32 bits for each row."""
    return hash_rows(schema.encode(X)).astype(np.uint32)


def witnesses(schema: Schema, X: object, n_rows: int) -> list[int]:
    """Hashes of some training rows, drawn at random."""
    return np.sort(row_hashes(schema, take_rows(X, np.sort(witness_rows(n_rows))))).tolist()


def share_rows(one: np.ndarray, other: np.ndarray) -> bool:
    """Test whether two samples of hashes have more in common than chance explains.

    If the tables are apart, a row of the smaller sample finds its equal in the larger one as often
    as a row of the larger one does. That is Fisher's exact test.
    """
    smaller, larger = sorted((one, other), key=len)
    distinct, counts = np.unique(larger, return_counts=True)
    n_met = int(np.isin(smaller, distinct).sum())
    # Equal rows come at least in pairs, so they count for half.
    n_others, n_repeated = (len(larger) + 1) // 2, (counts[counts > 1].sum() + 1) // 2
    chance = hypergeom.sf(n_met - 1, len(smaller) + n_others, n_met + n_repeated, len(smaller))
    return bool(chance < _FALSE_ALARMS)
