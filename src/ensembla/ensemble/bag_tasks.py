"""Tasks on one member of a bagged ensemble that the forest engine cannot grow."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ensembla.ensemble.members import fit_member, is_pairwise
from ensembla.ensemble.outputs import member_output
from ensembla.ensemble.training import Training, count_rows, take, take_params


class Bags(NamedTuple):
    """What all members' fits share.

    A row drawn k times has the weight k * `data.weights`, or k if that is None. Members that are
    not `weighted` get repeated rows instead.
    """

    data: Training
    weighted: bool
    params: dict[str, Any]


@dataclass(frozen=True, eq=False)
class BagFit:
    """Fit member `number` on rows drawn `counts` times; return it and the columns that it reads.

    The draws are made beforehand, so that worker processes need not load the compiled kernels.
    """

    estimator: Any
    number: int
    seed: int
    counts: np.ndarray
    columns: np.ndarray

    def __call__(self, bags: Bags) -> tuple[Any, np.ndarray]:
        rows, weights = self._sample(bags)
        columns = rows if is_pairwise(self.estimator) else self.columns
        # Rows that were not drawn are cut, not given weight 0: a scaler or encoder would see them.
        sample = bags.data.take(rows, _unless_all(columns, bags.data.X))
        params = take_params(bags.params, rows, len(bags.data))
        sample = replace(sample, weights=weights)
        return fit_member(self.estimator, self.number, sample, params, self.seed), columns

    def _sample(self, bags: Bags) -> tuple[np.ndarray, np.ndarray | None]:
        rows, factors = np.flatnonzero(self.counts), bags.data.weights
        weights = self.counts[rows] * (1.0 if factors is None else factors[rows])
        if bags.weighted:
            return rows, None if (weights == 1).all() else weights
        if factors is None:
            return rows.repeat(self.counts[rows]), None
        # Evenly spaced draws repeat each row in proportion to its weight, give or take one.
        n_draws = int(self.counts.sum())
        points = (np.arange(n_draws) + np.random.default_rng(self.seed).random()) / n_draws
        return rows[np.searchsorted(weights.cumsum()[:-1] / weights.sum(), points)], None


class Question(NamedTuple):
    """What all members are asked; see `member_output`."""

    X: Any
    method: str
    classes: np.ndarray | None
    params: dict[str, Any]


@dataclass(frozen=True, eq=False)
class BagAnswer:
    """Return the output of a fitted `member`, a clone of `estimator`, for some rows or all."""

    estimator: Any
    number: int
    member: Any
    columns: np.ndarray
    rows: np.ndarray | None = None

    def __call__(self, question: Question) -> np.ndarray:
        X, method, classes, params = question
        if self.rows is not None and not len(self.rows):
            return np.empty((0, 1))
        X = take(X, self.rows, _unless_all(self.columns, X))
        output = member_output(self.member, self.number, method, X, classes, **params)
        return output.reshape(count_rows(X), -1)


def draw_columns(seed: int, n_columns: int, n_drawn: int, with_replacement: bool) -> np.ndarray:
    """Return, in order, the columns that the member with this seed reads."""
    if n_drawn == n_columns and not with_replacement:
        return np.arange(n_columns)
    generator = np.random.default_rng([seed, n_columns])
    return np.sort(generator.choice(n_columns, n_drawn, replace=with_replacement))


def _unless_all(columns: np.ndarray, X: Any) -> np.ndarray | None:
    """Spare the copy if `columns` are all of them; input that is no table has none to choose."""
    whole = not len(columns) or columns.tobytes() == np.arange(X.shape[1]).tobytes()
    return None if whole else columns
