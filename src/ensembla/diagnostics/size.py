"""Enough members? The error as members are added one by one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ensembla.diagnostics.losses import Loss, check_scale, choose_loss
from ensembla.diagnostics.trial import Trial, make_trial, takes_rows


@dataclass(frozen=True, eq=False)
class SizeCurve:
    """`errors[m]` is the loss of the first m + 1 members, on the rows that they can judge."""

    errors: np.ndarray = field(repr=False)
    measure: str
    noun: str
    how: str
    rows: int

    @property
    def sizes(self) -> np.ndarray:
        """1, 2, ... up to the number of members."""
        return np.arange(1, len(self.errors) + 1)

    def enough(self, tolerance: float = 0.02) -> int:
        """Return the least size from which on the loss is within this share of its final value."""
        is_worse = ~(self.errors <= self.errors[-1] * (1 + tolerance))
        return int(np.flatnonzero(is_worse).max(initial=-1)) + 2

    def plot(self, ax: Any = None) -> Any:
        """Draw the curve; return the Matplotlib axes."""
        from ensembla.plots import curves

        return curves.by_size(ax, self.errors, f"{self.noun}s", f"{self.how} {self.measure}")


@takes_rows
def size_curve(
    model: Any,
    X: Any,
    y: Any,
    *,
    loss: str | None = None,
    sample_weight: Any = None,
    rows: str = "auto",
    max_rows: int | None = 20_000,
) -> SizeCurve:
    """Measure the ensemble's first 1, 2, ... members.

    Parameters
    ----------{rows}
    loss : str or None
        "error" (the default), "brier" or "log_loss"; "rmse" (the default) or "mae".
    max_rows : int or None
        A larger table is sampled down to this.
    """
    trial = make_trial(model, X, y, sample_weight, rows).sample(max_rows)
    return measure_sizes([trial], choose_loss(loss, trial.classes))


def measure_sizes(trials: Sequence[Trial], loss: Loss) -> SizeCurve:
    """Average the curves of several folds, as far as all of them go."""
    check_scale(trials[0].truth)
    curves = [
        [
            loss.total(trial.truth, trial.widen(outputs), trial.weights)
            for outputs in trial.panel.stages(trial.X, trial.unseen)
        ]
        for trial in trials
    ]
    length, sizes = min(map(len, curves)), [len(trial) for trial in trials]
    table = np.array([curve[:length] for curve in curves]) ** (2 if loss.is_root else 1)
    errors = loss.finish(np.average(table, axis=0, weights=sizes))
    return SizeCurve(errors, loss.title, trials[0].panel.noun, trials[0].how, sum(sizes))
