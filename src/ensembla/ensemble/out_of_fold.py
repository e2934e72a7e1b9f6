"""Fit members, and find what each says about rows that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor

from ensembla.ensemble.dispatch import dispatch
from ensembla.ensemble.folds import Fold, make_folds
from ensembla.ensemble.members import fit_member, is_pairwise
from ensembla.ensemble.outputs import label_positions, member_output, spread
from ensembla.ensemble.training import Training, take, take_params
from ensembla.inputs.estimator import TableEstimator


@dataclass(frozen=True, eq=False)
class Member:
    """A member, and the `method` whose out-of-fold output is wanted, if any.

    Under metadata routing, `routed` holds the arguments of its `fit`, in place of the row weights.
    """

    name: str
    estimator: Any
    method: str | None = None
    is_fitted: bool = False
    routed: dict[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class MemberFit:
    """A task: fit a member on all rows and return it, or on a fold and return its output."""

    member: Member
    fold: Fold | None = None

    @property
    def estimator(self) -> Any:
        """The unfitted model."""
        return self.member.estimator

    def __call__(self, data: Training) -> Any:
        member, fold = self.member, self.fold
        if member.routed is not None:
            data = replace(data, weights=None)
        if fold is None:
            return fit_member(member.estimator, member.name, data, member.routed)
        columns = fold.train if is_pairwise(member.estimator) else None
        params = take_params(member.routed or {}, fold.train, len(data))
        fitted = fit_member(member.estimator, member.name, data.take(fold.train, columns), params)
        unseen = take(data.X, fold.test, columns)
        return member_output(fitted, member.name, str(member.method), unseen, data.classes)


def fit_out_of_fold(
    members: Sequence[Member],
    data: Training,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: bool | int = False,
) -> tuple[list[Any], list[Any]]:
    """Return the members fitted on all rows, and each one's out-of-fold output.

    An output is as from `member_output`, with NaN in rows that no fold predicts and the mean in
    rows that several do; None if the member has no `method`. Members that are already fitted
    predict all rows. With `cv="oob"`, bagged members give their out-of-bag predictions instead.
    """
    use_bags = isinstance(cv, str) and cv == "oob"
    bagged = {m.name for m in members if use_bags and _can_use_bags(m, data)}
    members = [_scoring_its_bags(m) if m.name in bagged else m for m in members]
    unfitted = [member for member in members if not member.is_fitted]
    folded = [m for m in unfitted if m.method is not None and m.name not in bagged]
    folds = make_folds(None if use_bags else cv, data) if folded else []
    folds = [fold for fold in folds if len(fold.test)]

    tasks = [MemberFit(member) for member in unfitted]
    tasks += [MemberFit(member, fold) for member in folded for fold in folds]
    results = iter(dispatch(tasks, data, n_jobs, verbose))
    fitted = [member.estimator if member.is_fitted else next(results) for member in members]

    def output_of(member: Member, model: Any) -> np.ndarray | None:
        if member.method is None:
            return None
        if member.is_fitted:
            return member_output(model, member.name, member.method, data.X, data.classes)
        if member.name in bagged:
            return _out_of_bag_output(model, data)
        return _join_folds(folds, [next(results) for _ in folds], len(data))

    return fitted, list(map(output_of, members, fitted))


def covered_rows(outputs: Sequence[np.ndarray], weights: np.ndarray | None) -> np.ndarray:
    """Return the rows that count and for which every member has an output."""
    covered = np.ones(len(outputs[0]), dtype=bool) if weights is None else weights > 0
    for output in outputs:
        covered &= ~np.isnan(output).reshape(len(output), -1).any(axis=1)
    if not covered.any():
        raise ValueError("No row has an out-of-fold prediction from every member; check cv.")
    return np.flatnonzero(covered)


def _join_folds(folds: Sequence[Fold], outputs: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
    if not folds:
        raise ValueError("No fold of cv has any rows to predict.")
    total = np.zeros((n_rows, *outputs[0].shape[1:]))
    counts = np.zeros(n_rows)
    for fold, output in zip(folds, outputs, strict=True):
        total[fold.test] += output
        counts[fold.test] += 1
    return (total.T / np.where(counts > 0, counts, np.nan)).T


def _can_use_bags(member: Member, data: Training) -> bool:
    estimator = member.estimator
    recorded = "predict" if is_regressor(estimator) else "predict_proba"
    if member.is_fitted or member.method != recorded or data.y.ndim > 1:
        return False
    if not hasattr(estimator, "oob_score") or not hasattr(estimator, "bootstrap"):
        return False
    if not isinstance(estimator, TableEstimator):
        # Other libraries draw rows, so a row's own group would vouch for it.
        return bool(estimator.bootstrap) and data.groups is None
    share = getattr(estimator, "max_samples", None)
    return bool(estimator.bootstrap) or (isinstance(share, float) and share < 1)


def _scoring_its_bags(member: Member) -> Member:
    if member.estimator.oob_score:
        return member
    return replace(member, estimator=clone(member.estimator).set_params(oob_score=True))


def _out_of_bag_output(model: Any, data: Training) -> np.ndarray:
    if is_regressor(model):
        output = np.array(model.oob_prediction_, dtype=np.float64)
    else:
        assert data.classes is not None
        positions = label_positions(model.classes_, data.classes)
        output = spread(np.array(model.oob_decision_function_), positions, len(data.classes))
    if not isinstance(model, TableEstimator):
        # scikit-learn writes 0 for a row that every bag drew.
        always_drawn = np.ones(len(data), dtype=bool)
        for drawn in model.estimators_samples_:
            always_drawn &= np.bincount(drawn, minlength=len(data)) > 0
        output[always_drawn] = np.nan
    return output
