"""Hashes of the rows of an encoded table, by which a row is known again."""

import numpy as np

_MIX, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
_WITNESSES = 512
# Enough to tell the rows of most tables apart, and so few that a fit does not notice the cost.
_BRIEF_COLUMNS = 32


def _bits(cells: np.ndarray) -> np.ndarray:
    # `fmin` gives every NaN the bits of infinity.
    return np.fmin(cells, np.inf, dtype=np.float64).view(np.uint64)


def hash_rows(matrix: np.ndarray) -> np.ndarray:
    """Return 64 bits for each row. Model files keep some, so the formula must not change."""
    hashes = np.zeros(len(matrix), dtype=np.uint64)
    for column in matrix.T:
        hashes ^= _bits(column)
        hashes *= _MIX
        hashes ^= hashes >> _HALF
    return hashes


def brief_hashes(matrix: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Return 32 bits for each of `rows`, from a few columns spread over the table."""
    step = -(-matrix.shape[1] // _BRIEF_COLUMNS)
    # Every fit pays for this, so all columns are mixed at once.
    bits = _bits(matrix[rows, ::step])
    bits += np.arange(bits.shape[1], dtype=np.uint64) * _MIX
    for _ in range(2):
        bits ^= bits >> _HALF
        bits *= _MIX
    return (bits.sum(axis=1) >> _HALF).astype(np.uint32)


def witness_rows(n_rows: int) -> np.ndarray:
    """Draw the few training rows whose hashes stand for all."""
    if n_rows <= _WITNESSES:
        return np.arange(n_rows)
    return np.random.default_rng(0).choice(n_rows, _WITNESSES, replace=False)
