"""By how much the true class wins or loses the vote."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ensembla.diagnostics.diversity import Ballots, strongest_rival
from ensembla.diagnostics.trial import Trial, make_trial, takes_rows

_VOTES = "probability", "share of the vote"


@dataclass(frozen=True, eq=False)
class Margins:
    """`values` run from −1 to 1: the true class's share less that of the leading other class."""

    values: np.ndarray = field(repr=False)
    weights: np.ndarray = field(repr=False)
    how: str

    @property
    def mean(self) -> float:
        """The mean margin."""
        return float(np.average(self.values, weights=self.weights))

    def share_below(self, margin: float = 0.0) -> float:
        """Return the share of rows whose margin is less than this."""
        return float(np.average(self.values < margin, weights=self.weights))

    def plot(self, ax: Any = None) -> Any:
        """Draw the share of rows at or below each margin; return the Matplotlib axes."""
        from ensembla.plots import curves

        return curves.margins(ax, self.values, self.weights)


@takes_rows
def vote_margins(
    model: Any, X: Any, y: Any, *, sample_weight: Any = None, rows: str = "auto"
) -> Margins:
    """Measure each row's margin in the members' weighted vote.

    Where the members cast no weighted vote, as in gradient boosting, stacks and automatic
    ensembles, the shares are the model's probabilities. Rows of weight 0, and those that no member
    left out, are dropped.

    Parameters
    ----------{rows}
    """
    trial = make_trial(model, X, y, sample_weight, rows)
    if trial.classes is None:
        raise ValueError("Margins need a classifier.")
    return measure_margins([trial])


def measure_margins(trials: Sequence[Trial]) -> Margins:
    """Pool several folds."""
    values = []
    for trial in trials:
        is_vote = trial.panel.scale in _VOTES and trial.panel.weights is not None
        shares = Ballots.of([trial]).shares() if is_vote else trial.outcomes.outputs
        values.append(strongest_rival(trial.truth, shares)[1])
    weights = np.concatenate([trial.weights for trial in trials])
    return Margins(np.concatenate(values), weights, trials[0].how)
