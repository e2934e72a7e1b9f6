"""Hashes of the rows of an encoded table, by which a row is known again."""

import numpy as np

_MIX, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
_WITNESSES = 512
# Enough to tell the rows of most tables apart, and so few that a fit does not notice the cost.
_BRIEF_COLUMNS = 32


def hash_rows(matrix: np.ndarray) -> np.ndarray:
    """Return 64 bits for each row. Model files keep some, so the formula must not change."""
    hashes = np.zeros(len(matrix), dtype=np.uint64)
    for column in matrix.T:
        # `fmin` gives every NaN the bits of infinity.
        hashes ^= np.fmin(column, np.inf, dtype=np.float64).view(np.uint64)
        hashes *= _MIX
        hashes ^= hashes >> _HALF
    return hashes


def brief_hashes(matrix: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Return 32 bits for each of `rows`, from a few columns spread over the table."""
    step = -(-matrix.shape[1] // _BRIEF_COLUMNS)
    return hash_rows(matrix[rows, ::step]).astype(np.uint32)


def witness_rows(n_rows: int) -> np.ndarray:
    """Draw the few training rows whose hashes stand for all."""
    return np.random.default_rng(0).choice(n_rows, min(n_rows, _WITNESSES), replace=False)
