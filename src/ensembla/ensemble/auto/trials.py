"""Trying candidates on the folds and refitting the chosen ones, within a time limit if any."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from ensembla.ensemble.adaboost.classifier import AdaBoostClassifier
from ensembla.ensemble.auto.candidate import Candidate
from ensembla.ensemble.auto.schedule import Schedule
from ensembla.ensemble.dispatch import dispatch
from ensembla.ensemble.folds import Fold
from ensembla.ensemble.members import fit_member
from ensembla.ensemble.outputs import member_output
from ensembla.ensemble.training import Training

# A refit has 1/(0.8 * 0.9) times the rows of a fold that held some out to stop on.
_REFIT_GROWTH = 1.3
# Under a time limit, one candidate may use this share of what is left.
_TIME_SHARE = 0.6
_WARM_UP_ROWS = 500
# With too few rows to stop on, a booster runs for a fixed number of rounds.
_LEAST_TO_STOP_ON = 40
_BLIND_ROUNDS = 60


class Result(NamedTuple):
    """What a task sends back: a fitted model or its output, and its rounds if it stopped early.

    A booster is slow to fit and small to keep, so that of the last fold comes back too.
    """

    product: Any
    rounds: int | None
    seconds: float
    booster: Any = None


@dataclass(frozen=True, eq=False)
class Trial:
    """A task: fit a candidate on all rows and return it, or on a fold and return its output.

    A booster stops on some of the rows it is given to learn from, never on those it predicts.
    """

    candidate: Candidate
    fold: Fold | None = None
    in_time: bool = False
    is_last: bool = False

    @property
    def estimator(self) -> Any:
        """The unfitted model."""
        return self.candidate.estimator

    def __call__(self, data: Training) -> Result:
        start, name = perf_counter(), self.candidate.name
        if self.fold is None:
            return Result(_fit(self.candidate, data, {}), None, perf_counter() - start)
        candidate, learn, watched = self.candidate, self.fold.train, {}
        if candidate.stops_early and not _can_hold_out(data, learn):
            candidate = candidate.settled(_BLIND_ROUNDS)
        elif candidate.stops_early and self.in_time:
            learn, latest = np.split(learn, [len(learn) * 9 // 10])
            rows = data.take(latest)
            if data.codes is None or np.isin(rows.y, data.y[learn]).all():
                watched = {"X_val": rows.X, "y_val": rows.y, "sample_weight_val": rows.weights}
            else:  # the latest rows bring a new class, so a random tenth must serve
                learn = self.fold.train
        fitted = _fit(candidate, data.take(learn), watched)
        method = "predict" if data.classes is None else "predict_proba"
        output = member_output(fitted, name, method, data.X[self.fold.test], data.classes)
        rounds = fitted.n_estimators_ if self.candidate.stops_early else None
        booster = fitted if self.is_last and rounds is not None else None
        return Result(output, rounds, perf_counter() - start, booster)


def _fit(candidate: Candidate, data: Training, arguments: dict[str, Any]) -> Any:
    if isinstance(candidate.estimator, AdaBoostClassifier):
        # It refuses rows on which its first tree exactly ties with chance; this breaks such ties.
        nudges = np.random.default_rng(0).uniform(0.99, 1.01, len(data))
        data = replace(data, weights=nudges if data.weights is None else nudges * data.weights)
    return fit_member(candidate.estimator, candidate.name, data, arguments)


def _can_hold_out(data: Training, rows: np.ndarray) -> bool:
    """Whether there are enough rows, and groups, for every class to keep some to learn from."""
    if len(rows) < _LEAST_TO_STOP_ON:
        return False
    units = data.units[rows]
    if data.codes is None:
        return np.ptp(units) > 0
    n_units, n_classes = len(np.unique(units)), len(np.unique(data.codes[rows]))
    return n_units >= (2 if data.groups is None else 10) * n_classes


@dataclass(frozen=True, eq=False)
class Tried:
    """A candidate, set for its refit, with its output for the schedule's rows."""

    candidate: Candidate
    output: np.ndarray
    seconds: float
    last_booster: Any = None


@dataclass(frozen=True, eq=False)
class Trials:
    """Runs candidates on one table and schedule."""

    data: Training
    schedule: Schedule
    verbose: bool | int = False

    def run(self, candidates: Sequence[Candidate]) -> list[Tried]:
        """Try every candidate on every fold."""
        folds, in_time = self.schedule.folds, self.schedule.in_time
        tasks = [Trial(c, fold, in_time, fold is folds[-1]) for c in candidates for fold in folds]
        description = f"Trying {candidates[0].name if len(candidates) == 1 else 'members'}"
        results = iter(dispatch(tasks, self.data, None, self.verbose, description))
        return [_summary(each, [next(results) for _ in folds]) for each in candidates]

    def run_until(self, candidates: Sequence[Candidate], deadline: float) -> list[Tried]:
        """Try candidates in order, each with the effort that leaves time for all refits.

        The first is always tried. A short trial on the largest fold tells what each costs.
        """
        tried: list[Tried] = []
        n_folds, probe_seconds = len(self.schedule.folds), 0.0
        for candidate in candidates:
            share = 1.0 if candidate is candidates[-1] else _TIME_SHARE
            seconds_per_fit = share * (deadline - perf_counter()) / (n_folds + _REFIT_GROWTH**2)
            if tried and seconds_per_fit <= probe_seconds / 2:
                break
            probe_seconds = self._least_seconds(candidate)
            if tried and seconds_per_fit < probe_seconds:
                continue
            start = perf_counter()
            tried += self.run([candidate.within(max(1.0, seconds_per_fit / probe_seconds))])
            deadline -= (perf_counter() - start) / n_folds * _REFIT_GROWTH**2
        return tried

    def _least_seconds(self, candidate: Candidate) -> float:
        """Time its least effort on the largest fold."""
        least, fold = candidate.settled(candidate.least_effort), self.schedule.folds[-1]
        # A first fit also imports, loads or compiles code, which later fits do not pay for.
        few = Fold(fold.train[:: 1 + len(fold.train) // _WARM_UP_ROWS], fold.test[:1])
        dispatch([Trial(least, few)], self.data, None)
        return dispatch([Trial(least, fold)], self.data, None)[0].seconds


def refit(candidates: Sequence[Candidate], data: Training, verbose: bool | int) -> list[Result]:
    """Fit each candidate on all rows."""
    tasks = [Trial(candidate) for candidate in candidates]
    return dispatch(tasks, data, None, verbose and bool(tasks), "Refitting the best")


def _summary(candidate: Candidate, results: Sequence[Result]) -> Tried:
    if rounds := [result.rounds for result in results if result.rounds is not None]:
        candidate = candidate.settled(int(np.ceil(_REFIT_GROWTH * np.mean(rounds))))
    output = np.concatenate([result.product for result in results])
    return Tried(candidate, output, sum(result.seconds for result in results), results[-1].booster)
