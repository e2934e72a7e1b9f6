"""Fitting a model on all rows, with a score from rows that the scored model never saw."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from ensembla.diagnostics.auto_score import held_out_score, scores_itself
from ensembla.diagnostics.scores import (
    Measures,
    Predictions,
    Score,
    constant_guess,
    description,
    measure,
    predict_codes,
)
from ensembla.ensemble.copies import with_copies
from ensembla.ensemble.splits import Plan, plan_in_time, plan_splits
from ensembla.inputs.parameters import whole_number
from ensembla.inputs.table import take_rows
from ensembla.inputs.targets import encode_labels
from ensembla.runtime.progress import progress_bar

# With fewer, a row is judged by so few members, or so little is learnt, that the score misleads.
_LEAST_MEMBERS = 20
_LEAST_GROUPS = 10
_LEAST_ROWS_IN_TIME = 100
# An out-of-bag score keeps a probability for every row and class, in several copies.
_MOST_OUT_OF_BAG = 50_000_000


@dataclass(frozen=True)
class Rows:
    """A table with its targets. ``weights`` are positive; ``groups`` and ``times`` are numbers."""

    X: Any
    y: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Rows":
        extras = (_take(each, rows) for each in (self.weights, self.groups, self.times))
        return Rows(take_rows(self.X, rows), self.y[rows], *extras)


# Is shown each scored model, the rows that it is scored on, and whether that is out of bag.
# The automatic ensemble is shown once, with all rows.
Watch = Callable[[Any, Rows, bool], None]


def fit_and_score(
    model: Any,
    rows: Rows,
    seed: int = 0,
    out_of_bag: bool = True,
    verbose: bool = False,
    watch: Watch = lambda model, rows, out_of_bag: None,
    originals: np.ndarray | None = None,
) -> Score:
    """Fit ``model`` on all ``rows`` and estimate how it will do on new ones.

    The score is out of bag if that is allowed, the model has one and the rows have no times.
    Otherwise copies of the model learn from some rows and predict the others. The automatic
    ensemble does that by itself. A row is held back with the one that ``originals`` names for it.
    """
    has_groups = rows.groups is not None
    if scores_itself(model):
        with progress_shown(model, verbose):
            model.fit(rows.X, rows.y, rows.weights, rows.groups, rows.times)
        watch(model, rows, False)
        return held_out_score(model, has_groups)
    rows = _arranged(model, replace(rows, groups=with_copies(rows.groups, originals)), seed)
    classes, truth = encode_labels(rows.y) if is_classifier(model) else (None, rows.y)
    n_groups = len(rows.y if rows.groups is None else np.unique(rows.groups))
    if n_groups < 2:
        raise ValueError("Every row is in the same group, so none is new. Name another --group.")
    in_time = None if rows.times is None else plan_in_time(rows.times, rows.groups)
    fresh = clone(model)
    is_compact = classes is None or len(classes) <= max(10, _MOST_OUT_OF_BAG / len(truth))
    out_of_bag = out_of_bag and not in_time and n_groups >= _LEAST_GROUPS and is_compact
    out_of_bag = out_of_bag and has_bags(model)
    with progress_shown(model, verbose):
        _fit(model.set_params(oob_score=True) if out_of_bag else model, rows)
    # The rows that are never left out are the heavy ones and the rare classes: those that matter.
    if out_of_bag and model.oob_coverage_ == 1:
        watch(model, rows, True)
        how, n_scored, measures = "out-of-bag", len(truth), _measure_out_of_bag(model, rows, truth)
    else:
        codes = None if classes is None else truth
        plan = in_time or plan_splits(len(truth), codes, rows.groups, seed)
        how, n_scored = plan.how, sum(len(test) for _, test in plan.splits)
        measures = _measure_splits(fresh, rows, truth, classes, plan, verbose, watch)
    return Score(how, description(how, has_groups), n_scored, *measures)


def _arranged(model: Any, rows: Rows, seed: int) -> Rows:
    """Order the rows for scoring, and for the folds that a stack makes of its own."""
    settings = model.get_params(deep=False)
    if rows.times is None:
        # Such folds are runs of rows, and files are often sorted.
        shuffle = np.random.default_rng(seed).permutation
        return rows.take(shuffle(len(rows.y))) if "cv" in settings else rows
    if settings.get("cv") == "oob" and rows.groups is None and len(rows.y) >= _LEAST_ROWS_IN_TIME:
        from sklearn.model_selection import TimeSeriesSplit

        model.set_params(cv=TimeSeriesSplit())
    return rows.take(np.argsort(rows.times, kind="stable"))


@contextmanager
def progress_shown(model: Any, verbose: bool) -> Iterator[None]:
    """Turn the model's progress bar on for one fit, so that it is not saved as a talkative one."""
    is_quiet = verbose and model.get_params(deep=False).get("verbose") == 0
    if is_quiet:
        model.set_params(verbose=1)
    yield
    if is_quiet:
        model.set_params(verbose=0)


def has_bags(model: Any) -> bool:
    """Whether enough members leave each row out for a score that can be trusted."""
    settings = model.get_params(deep=False)
    return bool(
        "oob_score" in settings
        and settings.get("bootstrap")
        and whole_number("n_estimators", settings["n_estimators"], 1) >= _LEAST_MEMBERS
    )


def _fit(model: Any, rows: Rows) -> Any:
    extras = {} if rows.weights is None else {"sample_weight": rows.weights}
    if rows.groups is not None and has_fit_parameter(model, "groups"):
        extras["groups"] = rows.groups
    return model.fit(rows.X, rows.y, **extras)


def _measure_out_of_bag(model: Any, rows: Rows, truth: np.ndarray) -> Measures:
    is_class = is_classifier(model)
    outputs = model.oob_decision_function_ if is_class else model.oob_prediction_
    predicted = Predictions.from_probabilities(outputs) if is_class else Predictions(outputs)
    return measure(truth, predicted, None, rows.weights, is_class)


def _measure_splits(
    model: Any,
    rows: Rows,
    truth: np.ndarray,
    classes: np.ndarray | None,
    plan: Plan,
    verbose: bool,
    watch: Watch,
) -> Measures:
    is_class = classes is not None
    parts, guesses = [], []
    with progress_bar("Scoring", len(plan.splits), verbose) as advance:
        for learn, test in plan.splits:
            guess = constant_guess(truth[learn], _take(rows.weights, learn), is_class)
            guesses.append(np.full(len(test), guess))
            if np.ptp(truth[learn]) == 0:  # a rare class can leave nothing to tell apart
                parts.append(Predictions(guesses[-1]))
            else:
                fitted = _fit(clone(model), rows.take(learn))
                unseen = rows.take(test)
                parts.append(predict_codes(fitted, unseen.X, classes))
                watch(fitted, unseen, False)
            advance(1)
    scored = np.concatenate([test for _, test in plan.splits])
    predicted, weights = Predictions.join(parts), _take(rows.weights, scored)
    return measure(truth[scored], predicted, np.concatenate(guesses), weights, is_class)


def _take(values: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if values is None else values[rows]
