"""Finding rows that are copies of each other, so that no row is scored by its own copy.

A repeat is not always a copy. In a table of a few yes-or-no columns every row repeats, and so will
new rows: holding all of a row's repeats back would misjudge the model as badly.
"""

import numpy as np
from scipy.sparse import coo_array

_MIX = np.uint64(0x9E3779B97F4A7C15)
# A repeat is a copy if independent columns would give fewer repeats of that row than this.
_UNLIKELY = 0.05
# Copies agree on the target. Where more than this share of repeats do not, chance is at work.
_MOST_DISAGREEING = 0.2
# The later columns of a wide table would only confirm what this many have shown.
_ENOUGH_COLUMNS = 200


def hash_rows(matrix: np.ndarray) -> np.ndarray:
    """Return 64 bits for each row. Model files keep some, so the formula must not change."""
    hashes = np.zeros(len(matrix), dtype=np.uint64)
    for column in matrix.T:
        bits = np.where(np.isnan(column), np.inf, column).astype(np.float64).view(np.uint64)
        hashes = (hashes ^ bits) * _MIX
        hashes ^= hashes >> np.uint64(32)
    return hashes


def find_copies(matrix: np.ndarray, target: np.ndarray) -> np.ndarray | None:
    """Return for each row the position of its original, or None if every row is one.

    `target` holds quantities or class codes.
    """
    _, firsts, kinds, counts = np.unique(hash_rows(matrix), True, True, True)
    repeated = np.flatnonzero(counts > 1)
    if not len(repeated):
        return None
    varied = [column for column in matrix.T if (column[firsts] != column[0]).any()]
    log_chance = np.full(len(repeated), np.log(len(firsts)))
    for column in [*varied[:: 1 + len(varied) // _ENOUGH_COLUMNS], target]:
        _, values, sizes = np.unique(column[firsts], return_inverse=True, return_counts=True)
        log_chance += np.log(sizes[values[repeated]] / len(firsts))
    copied = repeated[log_chance < np.log(_UNLIKELY)]
    disagrees = np.bincount(kinds, target != target[firsts[kinds]]) > 0
    if not len(copied) or disagrees[copied].mean() > _MOST_DISAGREEING:
        return None
    return np.where(np.isin(kinds, copied), firsts[kinds], np.arange(len(kinds)))


def count_copies(originals: np.ndarray | None) -> int:
    """Return the number of rows that copy an earlier one."""
    return 0 if originals is None else int((originals != np.arange(len(originals))).sum())


def with_copies(groups: np.ndarray | None, originals: np.ndarray | None) -> np.ndarray | None:
    """Return groups, numbered from 0, that hold each row's copies as well."""
    if originals is None:
        return groups
    if groups is not None:
        from scipy.sparse.csgraph import connected_components

        size = int(groups.max()) + 1
        links = coo_array((np.ones(len(groups)), (groups, groups[originals])), shape=(size, size))
        originals = connected_components(links, directed=False)[1][groups]
    return np.unique(originals, return_inverse=True)[1]
