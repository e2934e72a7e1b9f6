"""Turning an encoded table into the standardised numbers that smooth models need."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

# With more indicator columns than this, a sparse matrix is the quicker.
_MOST_DENSE_LEVELS = 400


@dataclass(frozen=True, eq=False)
class Features:
    """Standardised numbers, then a 0 or 1 for each of `gaps`, then one for each common level.

    The columns `numbers` are clipped to `bounds` (two rows: low, high), less their `centres`, over
    their `scales`; a missing value is 0. If `softened`, the result passes through arcsinh, which
    tames long tails. `gaps` are the number columns that had missing values. For each of the columns
    `categories`, `slots` gives each level's indicator, counted over all such columns, or -1 for
    none; its last entry is for a missing value. Last, each feature is multiplied by its `gains`.
    """

    numbers: np.ndarray
    bounds: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    softened: bool
    gaps: np.ndarray
    categories: np.ndarray
    slots: tuple[np.ndarray, ...]
    gains: np.ndarray

    def apply(self, matrix: np.ndarray, dense: bool = False) -> Any:
        """Return the features of each row; unless `dense`, as a sparse matrix if most are 0."""
        standard = (matrix[:, self.numbers].clip(*self.bounds) - self.centres) / self.scales
        standard[np.isnan(standard)] = 0
        if self.softened:
            np.arcsinh(standard, out=standard)
        n_front = len(self.numbers) + len(self.gaps)
        front = np.hstack([standard, np.isnan(matrix[:, self.gaps])]) * self.gains[:n_front]
        if not self.slots:
            return front
        levels = np.nan_to_num(matrix[:, self.categories], nan=-1).astype(np.intp)
        slots = np.column_stack(list(map(np.take, self.slots, levels.T)))
        rows, slots, gains = np.nonzero(slots >= 0)[0], slots[slots >= 0], self.gains[n_front:]
        if dense or len(gains) <= _MOST_DENSE_LEVELS:
            features = np.hstack([front, np.zeros((len(front), len(gains)))])
            features[rows, n_front + slots] = gains[slots]
            return features
        back = scipy.sparse.coo_matrix((gains[slots], (rows, slots)), (len(front), len(gains)))
        return scipy.sparse.hstack([front, back], format="csr")


def learn_features(
    matrix: np.ndarray,
    n_levels: Sequence[int],
    most_levels: int,
    softened: bool,
    relevance: np.ndarray | None = None,
) -> Features:
    """Give indicators to the `most_levels` commonest levels of each category column.

    `relevance` is a factor for the features of each column.
    """
    is_category, is_missing = np.array(n_levels) > 0, np.isnan(matrix)
    low, high = np.fmin.reduce(matrix).astype(float), np.fmax.reduce(matrix).astype(float)
    numbers, categories = np.flatnonzero(~is_category & (low < high)), np.flatnonzero(is_category)
    gaps = np.flatnonzero(~is_category & is_missing.any(axis=0))
    # In units of the largest value, squares neither overflow nor vanish.
    units = np.maximum(-low, high)[numbers]
    values = matrix[:, numbers] / units
    centres, scales = np.nanmean(values, axis=0) * units, np.nanstd(values, axis=0) * units
    slots, sources = [], [*numbers, *gaps]
    for column in categories.tolist():
        size = n_levels[column]
        counts = np.bincount(np.nan_to_num(matrix[:, column], nan=size).astype(int), None, size + 1)
        common = np.argsort(-counts, kind="stable")[: min(most_levels, (counts > 1).sum())]
        slots.append(np.full(size + 1, -1, np.int64))
        slots[-1][common] = len(sources) - len(numbers) - len(gaps) + np.arange(len(common))
        sources += [column] * len(common)
    gains = np.ones(len(sources)) if relevance is None else relevance[np.array(sources, np.intp)]
    bounds = np.array([low, high])[:, numbers]
    return Features(
        numbers, bounds, centres, scales, softened, gaps, categories, tuple(slots), gains
    )
