"""What a model's misses on unseen rows say about its next one, in a few dozen numbers.

A row's *miss* is how far the answer must widen to take in the truth. For a value, that is the
residual in units of the usual residual at that prediction. For a class it is 0 if the prediction is
right, and otherwise 1 less the true class's probability. If new rows are like the n measured ones,
a share c of them miss by at most the ⌈(n + 1) c⌉-th smallest of these.
"""

from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

from ensembla.diagnostics.outcomes import Outcomes
from ensembla.diagnostics.shares import binned_means
from ensembla.inputs.parameters import real_number

# The coverages that are kept, in thousandths. Any other is rounded up to the next.
_LADDER = [*range(50, 500, 50), *range(500, 970, 10), 970, 975, 980, 990, 995, 998, 999]
_ROWS_PER_KNOT, _MOST_KNOTS = 200, 12
# No stretch of predictions is trusted to be this many times easier than the average one.
_LEAST_SPREAD = 1 / 20


@dataclass(frozen=True)
class Ruler:
    """`limits` are the misses at the first steps of the ladder. Part of the model file format.

    The usual residual is `spreads` at the predictions `knots`, and linear between them.
    """

    rows: int
    limits: list[float]
    knots: list[float] = field(default_factory=list)
    spreads: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        numbers = np.array([*self.limits, *self.spreads], np.float64)
        sound = len(self.limits) <= len(_LADDER) and len(self.knots) == len(self.spreads)
        if not (sound and np.isfinite(numbers).all() and (numbers >= 0).all()):
            raise ValueError("These are not the residuals of a model.")

    @staticmethod
    def of(outcomes: Outcomes) -> "Ruler":
        """Measure the misses."""
        truth, predicted, weights = outcomes.truth, outcomes.predicted, outcomes.weights
        if outcomes.classes is not None:
            doubt = 1 - outcomes.outputs[np.arange(len(truth)), truth]
            misses = np.where(predicted == truth, 0.0, doubt.clip(min=0))
            return Ruler(len(truth), _limits(misses, weights))
        residuals = np.abs(truth - predicted)
        knots, spreads = _usual_residuals(predicted, residuals, weights)
        misses = residuals / np.interp(predicted, knots, spreads)
        return Ruler(len(truth), _limits(misses, weights), knots, spreads)

    def limit(self, coverage: float) -> float:
        """Return the miss that this share of new rows stays within."""
        step = bisect_left(_LADDER, 1000 * real_number("coverage", coverage, 0, 1, "()") - 1e-9)
        if step >= len(self.limits):
            most = _LADDER[len(self.limits) - 1] / 1000 if self.limits else 0
            more = "" if len(self.limits) == len(_LADDER) else ", or measure more rows"
            raise ValueError(
                f"{self.rows:,} measured rows support a coverage of at most {most:g}, not "
                f"{coverage:g}. Ask for less{more}."
            )
        return self.limits[step]

    def intervals(self, predicted: np.ndarray, coverage: float) -> np.ndarray:
        """Return the lower and upper end around each prediction; shape (rows, 2)."""
        # Without the margin, rounding could shut out a truth that lies exactly on an end.
        reach = self.limit(coverage) * (1 + 1e-12) * np.interp(predicted, self.knots, self.spreads)
        return np.column_stack([predicted - reach, predicted + reach])

    def sets(self, outputs: np.ndarray, predicted: np.ndarray, coverage: float) -> np.ndarray:
        """Mark the classes in each row's set, which always holds the `predicted` one."""
        chosen = 1 - outputs <= self.limit(coverage)
        chosen[np.arange(len(chosen)), predicted] = True
        return chosen


def _limits(misses: np.ndarray, weights: np.ndarray) -> list[float]:
    order, count = np.argsort(misses), len(misses)
    ranks = -(-(count + 1) * np.array(_LADDER) // 1000)
    below = np.cumsum(weights[order]) * (count / weights.sum())
    places = np.searchsorted(below, ranks[ranks <= count] - 1e-6).clip(max=count - 1)
    return misses[order[places]].tolist()


def _usual_residuals(
    predicted: np.ndarray, residuals: np.ndarray, weights: np.ndarray
) -> tuple[list[float], list[float]]:
    n_bins = int(np.clip(len(predicted) // _ROWS_PER_KNOT, 1, _MOST_KNOTS))
    knots, spreads, _ = binned_means(predicted, residuals, weights, n_bins)
    least = _LEAST_SPREAD * np.average(residuals, weights=weights) or 1.0
    return knots.tolist(), np.maximum(spreads, least).tolist()
