"""Choosing which rows to hold back, so that a score says how a model will do on new ones."""

from dataclasses import dataclass

import numpy as np

FOLDS = 5
# From here on a fifth of the rows gives a steady score, at a fifth of the cost of the folds.
HOLD_OUT_ROWS = 20_000
_ENOUGH = 100  # groups, or rows outside the commonest class, in the part held out

Split = tuple[np.ndarray, np.ndarray]  # rows to learn from, rows to score


@dataclass(frozen=True)
class Plan:
    how: str  # cross-validation, hold-out or time-ordered
    splits: list[Split]


def plan_splits(
    n_rows: int, codes: np.ndarray | None, groups: np.ndarray | None, seed: int
) -> Plan:
    """Folds, or one of them for a large table. ``codes`` are the classes, if there are any."""
    if groups is not None:
        distinct, members = np.unique(groups, return_inverse=True)
        folds = deal(len(distinct), None, seed)[members]
        # A few groups give no steady score, however large they are.
        is_steady = len(distinct) >= FOLDS * _ENOUGH
    else:
        folds = deal(n_rows, codes, seed)
        uncommon = n_rows if codes is None else n_rows - int(np.bincount(codes).max())
        is_steady = uncommon >= FOLDS * _ENOUGH
    splits = [
        (np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for fold in range(folds.max() + 1)
    ]
    if n_rows >= HOLD_OUT_ROWS and is_steady:
        return Plan("hold-out", splits[:1])
    return Plan("cross-validation", splits)


def deal(n_rows: int, codes: np.ndarray | None, seed: int) -> np.ndarray:
    """Deal each class out over the folds in turn. Unlike StratifiedKFold, any size will do."""
    order = np.random.default_rng(seed).permutation(n_rows)
    if codes is not None:
        order = order[np.argsort(codes[order], kind="stable")]
    folds = np.empty(n_rows, dtype=np.intp)
    folds[order] = np.arange(n_rows) % FOLDS
    return folds


def plan_in_time(times: np.ndarray, groups: np.ndarray | None) -> Plan:
    """Score later rows from earlier ones. ``times`` are sorted; equal times stay on one side."""
    n_rows = len(times)
    changes = np.flatnonzero(times[1:] != times[:-1]) + 1
    if not len(changes):
        raise ValueError(
            "Every row has the same time, so none is later. Use another column as the time."
        )
    shares = [0.8] if n_rows >= HOLD_OUT_ROWS else np.linspace(0.5, 1, FOLDS, endpoint=False)
    cuts = sorted({changes[np.abs(changes - share * n_rows).argmin()] for share in shares})
    splits = []
    for start, stop in zip(cuts, [*cuts[1:], n_rows], strict=True):
        later = np.arange(start, stop)
        if groups is not None:
            later = later[~np.isin(groups[later], groups[:start])]
        if len(later):
            splits.append((np.arange(start), later))
    if not splits:
        raise ValueError(
            "No group is new in the later rows, so none can be scored by both time and group. "
            "Give only the time, for later rows of known groups, or only the groups, for new ones."
        )
    return Plan("time-ordered", splits)
