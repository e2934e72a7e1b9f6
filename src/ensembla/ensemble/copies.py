"""Finding rows that are copies of each other, so that no row is scored by its own copy.

A repeat is not always a copy. In a table of a few yes-or-no columns every row repeats, and so will
new rows: holding all of a row's repeats back would misjudge the model as badly.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from ensembla.rules.hashes import hash_rows

# A repeat is a copy if independent columns would give fewer repeats of that row than this.
_UNLIKELY = 0.05
# Copies agree on the target. Where more than this share of repeats do not, chance is at work; that
# matters only if they are more than a few of the rows.
_MOST_DISAGREEING = 0.2
_FEW = 0.1
# The later columns of a wide table would only confirm what this many have shown.
_ENOUGH_COLUMNS = 200


class Repeats(NamedTuple):
    """Of the `n_repeats` rows that equal an earlier one, target included, `n_copies` are copies.

    `originals` gives for each row the first that it is held back with; None without copies.
    """

    n_repeats: int = 0
    n_copies: int = 0
    originals: np.ndarray | None = None


def find_repeats(matrix: np.ndarray, target: np.ndarray) -> Repeats:
    """Look through an encoded table, whose `target` holds quantities or class codes."""
    _, firsts, kinds, counts = np.unique(hash_rows(matrix), True, True, True)
    repeated = np.flatnonzero(counts > 1)
    if not len(repeated):
        return Repeats()
    varied = [column for column in matrix.T if (column[firsts] != column[0]).any()]
    log_chance = np.full(len(repeated), np.log(len(firsts)))
    for column in [*varied[:: 1 + len(varied) // _ENOUGH_COLUMNS], target]:
        _, values, sizes = np.unique(column[firsts], return_inverse=True, return_counts=True)
        log_chance += np.log(sizes[values[repeated]] / len(firsts))
    copied = repeated[log_chance < np.log(_UNLIKELY)]
    disagrees = np.bincount(kinds, target != target[firsts[kinds]]) > 0
    is_copied, is_repeat = np.isin(kinds, copied), np.ones(len(kinds), dtype=bool)
    is_repeat[np.unique(hash_rows(np.c_[kinds, target]), return_index=True)[1]] = False
    n_repeats, n_copies = int(is_repeat.sum()), int(is_repeat[is_copied].sum())
    if not n_copies or (is_copied.mean() > _FEW and disagrees[copied].mean() > _MOST_DISAGREEING):
        return Repeats(n_repeats)
    return Repeats(n_repeats, n_copies, np.where(is_copied, firsts[kinds], np.arange(len(kinds))))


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
