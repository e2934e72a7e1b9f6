"""Folds in which no row, and no group, is on both sides."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv

from ensembla.ensemble.training import Training
from ensembla.inputs.parameters import ParameterError, is_whole, whole_number

DEFAULT_FOLDS = 5


class Fold(NamedTuple):
    """The rows that a member learns from, and those that it then predicts."""

    train: np.ndarray
    test: np.ndarray


def make_folds(cv: Any, data: Training) -> list[Fold]:
    """Resolve a number of folds, a splitter or (train, test) pairs.

    The list is made once, so that a splitter that shuffles gives every member the same folds.
    """
    splitter = _splitter(cv, data)
    rows = np.arange(len(data))
    y = data.y if data.codes is None else data.codes
    pairs = splitter.split(data.X, y, data.groups)
    folds = [Fold(rows[train], rows[test]) for train, test in pairs]
    if not folds:
        raise ValueError("cv gave no folds. A generator is used up by one fit; pass a list.")
    for number, fold in enumerate(folds):
        _refuse_leak(number, fold, data)
    return folds


def _splitter(cv: Any, data: Training) -> Any:
    if cv is not None and not is_whole(cv):
        if isinstance(cv, str) or not (hasattr(cv, "split") or hasattr(cv, "__iter__")):
            raise ParameterError("cv", "a number of folds, a splitter or (train, test) pairs", cv)
        return check_cv(cv)
    n_folds = DEFAULT_FOLDS if cv is None else whole_number("cv", cv, 2)
    # Stratifying needs one class with a row for every fold.
    stratify = data.codes is not None and np.bincount(data.codes).max() >= n_folds
    if data.groups is None:
        return check_cv(n_folds, data.codes, classifier=stratify)
    n_groups = len(np.unique(data.groups))
    if n_groups < 2:
        raise ValueError("Folds by group need at least 2 groups; all rows are in one.")
    n_folds = min(n_folds, n_groups) if cv is None else n_folds
    # StratifiedGroupKFold loops over groups in Python; where they are many, chance stratifies.
    few_groups = n_folds < n_groups <= 1000
    return (StratifiedGroupKFold if stratify and few_groups else GroupKFold)(n_folds)


def _refuse_leak(number: int, fold: Fold, data: Training) -> None:
    if not len(fold.train):
        raise ValueError(f"Fold {number} of cv has no training rows.")
    units = data.units
    shared = np.isin(units[fold.test], units[fold.train], kind="table")
    if shared.any():
        row = fold.test[shared.argmax()]
        what = f"row {row}" if data.groups is None else f"the group of row {row}"
        remedy = "" if data.groups is None else " Use a number of folds or a splitter by group."
        raise ValueError(
            f"Fold {number} of cv has {what} on both sides, so members would be judged on what "
            f"they have seen.{remedy}"
        )
