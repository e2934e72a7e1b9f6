"""A table on which any score well above one half has seen its own groups."""

import numpy as np


def near_copies():
    """Forty groups of five nearly equal rows, with a random label per group."""
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.arange(200) // 5)
    X = rng.normal(size=(40, 4))[groups] + rng.normal(0, 1e-3, (200, 4))
    return X, rng.integers(0, 2, 40)[groups], groups
