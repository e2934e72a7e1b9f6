"""From votes to probabilities.

In theory a lead in votes is the log-odds (Friedman, Hastie and Tibshirani, 2000). That holds while
the ensemble is small for its table. Past that, votes pile up on rows that are already right, and
only a class's share of them says anything about new rows.
"""

import math

import numpy as np

# Weights count as repeated rows, but only so far: they may as well be in any other unit.
_MOST_REPEATS = 5


def counted_rows(n_rows: int, total_weight: float) -> float:
    """Return how many rows a table counts as."""
    return min(max(total_weight, n_rows), _MOST_REPEATS * n_rows)


def vote_scale(all_votes: float, is_perfect: bool, n_classes: int, n_rows: float) -> float:
    """Return the log-odds that a lead of one vote is worth; `is_perfect` is of the last member.

    The form of `most` was chosen by held-out log loss on public tables.
    """
    if is_perfect:
        # That member holds just over half of the votes, or the only one.
        return math.log1p(math.sqrt(n_rows) * (n_classes - 1)) / ((all_votes + 1) / 2)
    most = math.sqrt(2 * n_classes) * n_rows**0.25
    return 1 / math.hypot(1, all_votes / most)


def vote_scales(votes: np.ndarray, errors: np.ndarray, n_classes: int, n_rows: float) -> np.ndarray:
    """Return `vote_scale` after each round."""
    rounds = zip(votes.cumsum().tolist(), (errors == 0).tolist(), strict=True)
    return np.array([vote_scale(*facts, n_classes, n_rows) for facts in rounds])
