"""Does the ensemble help? How good its members are, and how differently they err."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from ensembla.diagnostics.losses import check_scale
from ensembla.diagnostics.outcomes import Outcomes
from ensembla.diagnostics.trial import Trial, make_trial, takes_rows
from ensembla.rules.theory import majority_error
from ensembla.rules.vote import ABSTAIN, vote_shares

_SIMULATED_VOTES = 4_000_000


@dataclass(frozen=True, eq=False)
class Diversity:
    """Errors are error rates for classes, and RMSE for values.

    Attributes
    ----------
    members, member_errors : each member's name and its own error.
    ensemble_error : the error that the ensemble reaches.
    independent_error : the error it would reach if the members erred independently.
    disagreement : for each pair, the share of rows on which they differ, or their RMS difference.
    error_correlation : for each pair, the correlation of their mistakes or residuals; NaN where one
        of them never varies.
    strength, correlation : for classes, Breiman's mean margin and mean correlation of raw margins.
    """

    members: list[str] = field(repr=False)
    member_errors: np.ndarray = field(repr=False)
    ensemble_error: float
    independent_error: float
    disagreement: np.ndarray = field(repr=False)
    error_correlation: np.ndarray = field(repr=False)
    strength: float | None
    correlation: float | None
    measure: str
    how: str
    rows: int

    @property
    def mean_disagreement(self) -> float:
        """The mean over all pairs."""
        return _mean_of_pairs(self.disagreement)

    @property
    def mean_error_correlation(self) -> float:
        """The mean over all pairs."""
        return _mean_of_pairs(self.error_correlation)

    @property
    def error_bound(self) -> float | None:
        """Breiman's bound ρ(1 − s²)/s² on the error of an endless forest; 1 if s is not above 0."""
        if self.strength is None or self.correlation is None:
            return None
        if self.strength <= 0:
            return 1.0
        return min(1.0, self.correlation * (1 - self.strength**2) / self.strength**2)

    def plot(self, ax: Any = None) -> Any:
        """Draw the members' errors beside the ensemble's; return the Matplotlib axes."""
        from ensembla.plots import members

        marks = {"ensemble": self.ensemble_error, "if independent": self.independent_error}
        return members.errors(ax, self.members, self.member_errors, marks, self.measure)

    def plot_correlation(self, ax: Any = None) -> Any:
        """Draw `error_correlation`; return the Matplotlib axes."""
        from ensembla.plots import members

        return members.pairs(ax, self.members, self.error_correlation, "correlation of errors")


@dataclass(frozen=True, eq=False)
class Ballots:
    """Each member's class code or value for each row, and whether it was `asked` about the row."""

    MOST_MEMBERS: ClassVar = 5_000

    names: list[str]
    member_weights: np.ndarray
    verdicts: np.ndarray
    asked: np.ndarray
    outcomes: Outcomes
    how: str

    @staticmethod
    def of(trials: Sequence[Trial]) -> "Ballots":
        """Ask the members. Folds are pooled if their models have the same members."""
        first = trials[0].panel
        if not first.are_voters:
            raise ValueError(
                "The rounds of gradient boosting correct each other, and none predicts alone. "
                "See size_curve for what they add."
            )
        if not 0 < first.size <= Ballots.MOST_MEMBERS:
            raise ValueError(
                f"This needs 1 to {Ballots.MOST_MEMBERS:,} members; there are {first.size:,}."
            )
        trials = [trial for trial in trials if trial.panel.names == first.names]
        each = [_verdicts(trial) for trial in trials]
        asked = [
            np.ones(verdicts.shape, bool) if trial.unseen is None else trial.unseen
            for trial, verdicts in zip(trials, each, strict=True)
        ]
        weights = np.full(first.size, 1 / first.size) if first.weights is None else first.weights
        outcomes = Outcomes.join([trial.outcomes for trial in trials])
        return Ballots(
            first.names, weights, np.hstack(each), np.hstack(asked), outcomes, trials[0].how
        )

    @staticmethod
    def recorded(model: Any) -> "Ballots":
        """Read what the members that an automatic ensemble kept said about its held-out rows."""
        said = np.array([model.held_out_.members[name] for name in model.estimator_names_])
        verdicts, weights = said.argmax(axis=2) if said.ndim == 3 else said, model.blend_.weights
        asked, outcomes = np.ones(verdicts.shape, bool), Outcomes.recorded(model)
        names = list(model.estimator_names_)
        return Ballots(names, weights / weights.sum(), verdicts, asked, outcomes, "held-out")

    def shares(self) -> np.ndarray:
        """Return each class's share of the votes for each row."""
        codes = np.where(self.asked, self.verdicts, ABSTAIN)
        return vote_shares(codes, self.outcomes.outputs.shape[1], self.member_weights)


@takes_rows
def member_diversity(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    rows: str = "auto",
    max_rows: int | None = 20_000,
) -> Diversity:
    """Compare the members with each other and with the ensemble.

    Parameters
    ----------{rows}
    max_rows : int or None
        A larger table is sampled down to this.
    """
    trial = make_trial(model, X, y, sample_weight, rows).sample(max_rows)
    return measure_diversity(Ballots.of([trial]))


def measure_diversity(ballots: Ballots) -> Diversity:
    """Do the work of `member_diversity`."""
    truth, predicted, weights = (
        getattr(ballots.outcomes, name) for name in ("truth", "predicted", "weights")
    )
    check_scale(truth)
    is_class, verdicts = ballots.outcomes.classes is not None, ballots.verdicts
    misses = (verdicts != truth if is_class else verdicts - truth) * ballots.asked * 1.0
    counted = ballots.asked * weights
    with np.errstate(invalid="ignore", divide="ignore"):
        # Entry (i, j) is a mean for member i, over the rows that both i and j were asked about.
        common = counted @ ballots.asked.T.astype(np.float64)
        means = misses @ counted.T / common
        squares = means if is_class else misses**2 @ counted.T / common
        products = (misses * weights) @ misses.T / common
        variances = np.maximum(squares - means**2, 0)
        correlation = (products - means * means.T) / np.sqrt(variances * variances.T)
        correlation[~np.isfinite(correlation)] = np.nan
        if is_class:
            errors, error = squares.diagonal(), np.average(predicted != truth, weights=weights)
            differences = 1 - _agreement(ballots, counted) / common
            independent = _independent_vote(errors, ballots)
        else:
            errors = np.sqrt(squares.diagonal())
            error = np.sqrt(np.average((predicted - truth) ** 2, weights=weights))
            differences = np.sqrt(np.maximum(squares + squares.T - 2 * products, 0))
            independent = np.sqrt(np.nansum((ballots.member_weights * errors) ** 2))
    strength, mean_correlation = _strength_and_correlation(ballots) if is_class else (None, None)
    return Diversity(
        ballots.names,
        errors.copy(),
        float(error),
        float(independent),
        differences.clip(min=0),
        correlation.clip(-1, 1),
        strength,
        mean_correlation,
        "error rate" if is_class else "RMSE",
        ballots.how,
        len(truth),
    )


def _verdicts(trial: Trial) -> np.ndarray:
    outputs = trial.panel.member_outputs(trial.X)
    if trial.classes is None:
        return np.array([output[:, 0] for output in outputs])
    return np.array([trial.widen(output).argmax(axis=1) for output in outputs], np.int32)


def _agreement(ballots: Ballots, counted: np.ndarray) -> np.ndarray:
    """Return, for each pair, the weight of the rows on which they name the same class."""
    total = np.zeros((len(counted), len(counted)))
    for code in np.unique(ballots.verdicts):
        named = (ballots.verdicts == code) & ballots.asked
        rows = np.flatnonzero(named.any(axis=0))
        total += (named[:, rows] * counted[:, rows]) @ named[:, rows].T.astype(np.float64)
    return total


def _independent_vote(errors: np.ndarray, ballots: Ballots) -> float:
    """The error of a vote whose members err independently, each evenly over the wrong classes."""
    known = ~np.isnan(errors) & (ballots.member_weights > 0)
    errors, weights = errors[known].clip(0, 1), ballots.member_weights[known]
    n_classes = ballots.outcomes.outputs.shape[1]
    if n_classes <= 2 and np.ptp(weights) == 0:
        return float(majority_error(len(errors), errors.tolist()))
    random = np.random.default_rng(0)
    shape = len(errors), min(100_000, _SIMULATED_VOTES // max(len(errors), n_classes))
    is_wrong = random.random(shape, np.float32) < errors[:, None]
    codes = is_wrong * random.integers(1, max(2, n_classes), shape, np.int16)
    shares = vote_shares(codes, max(2, n_classes), weights)
    leading = np.isclose(shares, shares.max(axis=1, keepdims=True))
    return float(1 - np.mean(leading[:, 0] / leading.sum(axis=1)))


def strongest_rival(truth: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's leading wrong class, and the true class's margin over it."""
    rows, others = np.arange(len(truth)), shares.copy()
    others[rows, truth] = -1
    rivals = others.argmax(axis=1)
    return rivals, shares[rows, truth] - others[rows, rivals].clip(min=0)


def _strength_and_correlation(ballots: Ballots) -> tuple[float, float]:
    truth, weights = ballots.outcomes.truth, ballots.outcomes.weights
    rivals, margins = strongest_rival(truth, ballots.shares())
    strength = np.average(margins, weights=weights)
    counted = ballots.asked * weights
    totals = counted.sum(axis=1)
    right, rival = (
        ((ballots.verdicts == codes) * counted).sum(axis=1) / np.where(totals > 0, totals, 1)
        for codes in (truth, rivals)
    )
    spreads = np.sqrt(np.maximum(right + rival - (right - rival) ** 2, 0))
    spread = np.average(spreads, weights=ballots.member_weights * (totals > 0))
    variance = np.average((margins - strength) ** 2, weights=weights)
    return float(strength), float(variance / spread**2) if spread > 0 else 0.0


def _mean_of_pairs(table: np.ndarray) -> float:
    pairs = table[np.triu_indices(len(table), 1)]
    return float(np.nanmean(pairs)) if not np.isnan(pairs).all() else np.nan
