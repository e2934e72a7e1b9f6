"""Noticing that a table to be scored contains the table a model learnt from."""

import numpy as np

from ensembla.ensemble.copies import hash_rows
from ensembla.inputs.schema import Schema
from ensembla.inputs.table import take_rows

_EXAMINED = 256
_KEPT = 32


def row_hashes(schema: Schema, X: object) -> np.ndarray:
    """32 bits for each row."""
    return hash_rows(schema.encode(X)).astype(np.uint32)


def witnesses(schema: Schema, X: object, n_rows: int) -> list[int]:
    """Hashes of a few training rows; none if rows repeat so often that new data would match too."""
    rows = np.unique(np.linspace(0, n_rows - 1, _EXAMINED).astype(np.intp))
    distinct = np.unique(row_hashes(schema, take_rows(X, rows)))
    return distinct[:_KEPT].tolist() if len(distinct) >= 0.95 * len(rows) else []
