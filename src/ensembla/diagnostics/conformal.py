"""How sure? Prediction intervals and class sets that hold the truth as often as asked."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from ensembla.diagnostics.outcomes import Outcomes, has_record
from ensembla.diagnostics.panels import panel_of
from ensembla.diagnostics.ruler import Ruler
from ensembla.diagnostics.trial import make_trial, takes_rows
from ensembla.ensemble.members import fit_member
from ensembla.ensemble.splits import plan_splits
from ensembla.ensemble.training import read_training


@dataclass(frozen=True, eq=False)
class Conformal:
    """A model, and the `ruler` of its misses on unseen rows. It holds no row's values."""

    model: Any = field(repr=False)
    ruler: Ruler = field(repr=False)
    how: str

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Return a regressor's lower and upper end for each row; shape (rows, 2)."""
        panel = panel_of(self.model)
        if panel.classes is not None:
            raise ValueError("Intervals need a regressor; for a classifier, use predict_set.")
        return self.ruler.intervals(panel.outputs(X)[:, 0], coverage)

    def predict_set(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Mark each row's plausible classes, in the order of `classes_`. No set is empty."""
        panel = panel_of(self.model)
        if panel.classes is None:
            raise ValueError("Sets need a classifier; for a regressor, use predict_interval.")
        outputs = panel.outputs(X)
        return self.ruler.sets(outputs, panel.decisions(X, outputs), coverage)

    def plot(self, X: Any, y: Any = None, coverage: float = 0.9, ax: Any = None) -> Any:
        """Draw the rows' intervals with any true values, or count the rows by their set's size."""
        from ensembla.plots import bars, curves

        if self.ruler.knots:
            truth = None if y is None else np.asarray(y, np.float64)
            return curves.intervals(ax, self.predict_interval(X, coverage), truth, coverage)
        sets, is_covered = self.predict_set(X, coverage), None
        if y is not None:
            is_covered = (sets & (np.asarray(y)[:, None] == self.model.classes_)).any(axis=1)
        return bars.set_sizes(ax, sets.sum(axis=1), is_covered, coverage)


@takes_rows
def conformalize(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    sample_weight: Any = None,
    rows: str = "auto",
    groups: Any = None,
) -> Conformal:
    """Measure a model of any library, so that it can give intervals or sets.

    A freshly fitted automatic ensemble needs no rows: it has measured itself.

    Parameters
    ----------{rows}
        With "out_of_fold" they are the training rows, and copies are fitted to predict them.
    groups : array or None
        For "out_of_fold", rows that stay in one fold.
    """
    if X is None:
        if not has_record(model):
            raise ValueError(
                "Pass X and y: rows that the model has not seen, or its training rows."
            )
        return Conformal(model, Ruler.of(Outcomes.recorded(model)), "out-of-fold")
    if isinstance(rows, str) and rows == "out_of_fold":
        outcomes = _out_of_fold(model, X, y, sample_weight, groups)
        return Conformal(model, Ruler.of(outcomes), "out-of-fold")
    if groups is not None:
        raise ValueError("groups are for rows='out_of_fold'. Out of bag, those of fit are used.")
    trial = make_trial(model, X, y, sample_weight, rows)
    return Conformal(model, Ruler.of(trial.outcomes), trial.how)


def _out_of_fold(model: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> Outcomes:
    classify = panel_of(model).classes is not None
    data = read_training(X, y, sample_weight, groups, classify=classify)
    data = data if data.weights is None else data.take(np.flatnonzero(data.weights))
    parts = []
    for learn, test in plan_splits(len(data), data.codes, data.groups, seed=0).splits:
        if not len(learn):
            raise ValueError("rows='out_of_fold' needs at least 2 rows, or groups.")
        copy, unseen = fit_member(clone(model), "copy", data.take(learn)), data.take(test)
        trial = make_trial(copy, unseen.X, unseen.y, unseen.weights, "new", data.classes)
        parts.append(trial.outcomes)
    return Outcomes.join(parts)
