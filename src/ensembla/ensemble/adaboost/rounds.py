"""The loop that SAMME and AdaBoost.R2 share, and the record that it leaves."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from ensembla.ensemble.stopping import Watch
from ensembla.rules import adaboost as rules
from ensembla.rules.adaboost import StopReason


class Round(NamedTuple):
    """One round. `error` is ε, and `alpha` the textbook α, before the learning rate.

    `training_error` is the ensemble's so far, for a classifier. `normaliser` (Z) and `bound` (the
    product of the Z, up to 1) need two classes. `weights` are those that the member learnt from,
    and `next_weights` those that it left, if they were kept.
    """

    member: Any
    error: float
    alpha: float
    training_error: float | None
    normaliser: float | None
    bound: float | None
    weights: np.ndarray | None
    next_weights: np.ndarray | None


class Learner(Protocol):
    """Holds the row weights, and finds a member for them."""

    def propose(self) -> float:
        """Find the next member, and return its error."""

    def accept(self, error: float, vote: float) -> float | None:
        """Keep that member and reweigh the rows. Return the training error of a classifier."""

    def weights(self) -> np.ndarray:
        """Return the row weights, which sum to 1."""

    def answers(self, X: Any) -> np.ndarray:
        """Return the last member's value, or position among the classes, for other rows."""


@dataclass(eq=False)
class Boosting:
    """Runs the rounds. A regression counts as two classes: its votes follow the same formula.

    `judge(answers, error, vote)` adds a member to the ensemble on the watch's rows, and returns
    each row's loss. `n_rows` is how many rows the table counts as.
    """

    n_classes: int
    n_rows: float
    learning_rate: float
    watch: Watch | None = None
    judge: Callable[[np.ndarray, float, float], np.ndarray] | None = None
    until_no_error: bool = False
    # A first member no better than chance is kept, alone.
    needs_a_member: bool = False
    errors: list[float] = field(default_factory=list)
    votes: list[float] = field(default_factory=list)
    training_errors: list[float | None] = field(default_factory=list)
    row_weights: list[np.ndarray] = field(default_factory=list)

    def run(
        self, learner: Learner, n_rounds: int, keep_weights: bool, advance: Callable[[int], None]
    ) -> StopReason:
        """Boost until there is a reason to stop, and return it."""
        if keep_weights:
            self.row_weights.append(learner.weights())
        for _ in range(n_rounds):
            if reason := self._run_round(learner):
                return reason
            advance(1)
        return StopReason.ROUNDS_USED

    @property
    def n_kept(self) -> int:
        """The number of rounds that make up the ensemble."""
        return self.watch.best_round if self.watch else len(self.votes)

    def _run_round(self, learner: Learner) -> StopReason | None:
        error = learner.propose()
        reason = rules.stop_reason(error, self.n_classes)
        if reason is StopReason.NO_BETTER_THAN_CHANCE:
            if self.votes:
                return reason
            if not self.needs_a_member:
                raise ValueError(_no_member_helps(error, self.n_classes))
        # A member that ends the fit decides alone: it outweighs all others together.
        vote = (
            1.0 + sum(self.votes)
            if reason
            else 2 * self.learning_rate * rules.alpha(error, self.n_classes)
        )
        self.errors.append(error)
        self.votes.append(vote)
        self.training_errors.append(learner.accept(error, vote))
        if self.row_weights:
            self.row_weights.append(learner.weights())
        if self.watch and self.judge:
            losses = self.judge(learner.answers(self.watch.data.X), error, vote)
            if self.watch.should_stop(losses):
                return reason or StopReason.EARLY_STOPPING
        if self.until_no_error and self.training_errors[-1] == 0:
            return reason or StopReason.ZERO_TRAINING_ERROR
        return reason


def _no_member_helps(error: float, n_classes: int) -> str:
    return (
        f"The first member has a weighted error of {error:.4g}, and boosting needs less than "
        f"1 - 1/K = {float(rules.chance_limit(n_classes)):.4g} for K = {n_classes} classes: it is "
        "as bad as or worse than random guessing. Use stronger members, such as max_depth=2, or "
        "add columns that tell the classes apart."
    )
