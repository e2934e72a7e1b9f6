"""Can the probabilities be believed? How often the model is right, by how sure it is."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ensembla.diagnostics.losses import OF_CLASSES
from ensembla.diagnostics.outcomes import Outcomes
from ensembla.diagnostics.shares import binned_means, likely_range
from ensembla.diagnostics.trial import make_trial, takes_rows
from ensembla.inputs.parameters import whole_number


@dataclass(frozen=True, eq=False)
class CalibrationCurve:
    """Rows in bins of nearly equal size, by the probability of `label`.

    Attributes
    ----------
    label : the class in question; None for whichever is most probable in each row.
    predicted, observed, counts : each bin's mean probability, frequency and number of rows.
    calibration_error : the mean gap between `predicted` and `observed`.
    brier, log_loss : the losses of all the probabilities.
    """

    label: Any
    predicted: np.ndarray = field(repr=False)
    observed: np.ndarray = field(repr=False)
    counts: np.ndarray = field(repr=False)
    calibration_error: float
    brier: float
    log_loss: float

    def plot(self, ax: Any = None) -> Any:
        """Draw the curve against the diagonal; return the Matplotlib axes."""
        from ensembla.plots import curves

        ranges = likely_range(self.observed, self.counts)
        return curves.calibration(ax, self.predicted, self.observed, ranges, self.label)


@takes_rows
def calibration_curve(
    model: Any,
    X: Any,
    y: Any,
    *,
    label: Any = None,
    n_bins: int = 10,
    sample_weight: Any = None,
    rows: str = "auto",
) -> CalibrationCurve:
    """Compare any classifier's probabilities with what happens.

    Parameters
    ----------{rows}
    label : class or None
        By default the second of two classes or, with more, each row's most probable one.
    n_bins : int
        The most bins. Rows of equal probability stay together.
    """
    trial = make_trial(model, X, y, sample_weight, rows)
    if trial.classes is None:
        raise ValueError("A calibration curve needs a classifier.")
    return measure_calibration(trial.outcomes, whole_number("n_bins", n_bins, 1), label)


def measure_calibration(outcomes: Outcomes, n_bins: int, label: Any = None) -> CalibrationCurve:
    """Do the work of `calibration_curve`."""
    assert outcomes.classes is not None
    truth, outputs, weights = outcomes.truth, outcomes.outputs, outcomes.weights
    labels = outcomes.classes.tolist()
    label = labels[1] if label is None and len(labels) == 2 else label
    if label is not None and label not in labels:
        raise ValueError(f"label={label!r} is not one of the classes {labels}.")
    codes = outputs.argmax(axis=1) if label is None else labels.index(label)
    chances = outputs[np.arange(len(truth)), codes]
    predicted, observed, bins = binned_means(chances, truth == codes, weights, n_bins)
    gap = float(np.average(np.abs(predicted - observed), weights=np.bincount(bins, weights)))
    losses = (OF_CLASSES[name].total(truth, outputs, weights) for name in ("brier", "log_loss"))
    return CalibrationCurve(label, predicted, observed, np.bincount(bins), gap, *losses)
