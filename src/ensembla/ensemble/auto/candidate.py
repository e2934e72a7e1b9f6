"""A member that is yet to be tried, and how to make it cheaper."""

from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone

from ensembla.ensemble.auto.smooth import Smooth

# A booster's rounds times its learning rate should reach this, or it stops far short of the data.
_LEAST_TRAVEL = 8.0
_FASTEST_RATE = 0.3


@dataclass(frozen=True, eq=False)
class Candidate:
    """An unfitted member. Its effort is its number of trees or rounds, or `Smooth.effort`.

    A probability below `floor` says no more than one of `floor` does. Time grows with effort to
    the power `growth`, and with less than `least_effort` the member is of no use.
    """

    name: str
    estimator: Any
    floor: float
    least_effort: int
    growth: float = 1.0

    @property
    def stops_early(self) -> bool:
        """Whether it chooses its own number of rounds."""
        return getattr(self.estimator, "early_stopping", False) is True

    def settled(self, effort: int) -> "Candidate":
        """Return it with exactly this effort."""
        stopping = {"early_stopping": False} if self.stops_early else {}
        return self._with(**{self._effort: effort}, **stopping)

    def within(self, cost: float) -> "Candidate":
        """Return it with no more effort than takes `cost` times as long as the least effort."""
        effort = int(self.least_effort * cost ** (1 / self.growth))
        if effort >= getattr(self.estimator, self._effort):
            return self
        if not self.stops_early:
            return self.settled(effort)
        rate = max(self.estimator.learning_rate, min(_FASTEST_RATE, _LEAST_TRAVEL / effort))
        return self._with(n_estimators=effort, learning_rate=rate)

    @property
    def _effort(self) -> str:
        return "effort" if isinstance(self.estimator, Smooth) else "n_estimators"

    def _with(self, **parameters: Any) -> "Candidate":
        return replace(self, estimator=clone(self.estimator).set_params(**parameters))
