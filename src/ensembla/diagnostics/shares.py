"""Means in bins, and how sure a share is."""

from typing import Any

import numpy as np


def binned_means(
    keys: np.ndarray, values: np.ndarray, weights: np.ndarray, n_bins: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Put rows in bins of nearly equal size by their keys; equal keys stay together.

    Return each bin's mean key and mean value, and each row's bin.
    """
    edges = np.quantile(keys, np.linspace(0, 1, n_bins + 1)[1:-1])
    bins = np.unique(np.searchsorted(edges, keys), return_inverse=True)[1]
    sizes = np.bincount(bins, weights)
    mean_keys, mean_values = (np.bincount(bins, weights * each) / sizes for each in (keys, values))
    return mean_keys, mean_values, bins


def likely_range(share: Any, count: Any) -> tuple[Any, Any]:
    """Return Wilson's 95% interval, which does not shrink to a point at a share of 0 or 1."""
    pull = 1.96**2 / count
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)
