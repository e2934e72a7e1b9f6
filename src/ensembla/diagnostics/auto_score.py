"""The automatic ensemble's scores: the one it made while fitting, and its metric on new rows."""

from typing import Any

import numpy as np

from ensembla.diagnostics.scores import (
    Measures,
    Predictions,
    Score,
    constant_guess,
    description,
    measure,
)
from ensembla.ensemble.auto.metrics import Metric
from ensembla.ensemble.training import Training


def scores_itself(model: Any) -> bool:
    """Test for an automatic ensemble, without loading all that it is made of."""
    return hasattr(model, "held_out_model")


def held_out_score(model: Any, has_groups: bool) -> Score:
    """Score the predictions that `fit` made for rows which had no say in them."""
    held = model.held_out_
    if held.decisions is None:
        measures = measure(
            held.truth, Predictions(held.predictions), held.baseline, held.weights, False
        )
    else:
        measures = class_measures(model, held.truth, held.predictions, held.decisions, held.weights)
    return Score(held.how, description(held.how, has_groups), len(held.truth), *measures)


def class_measures(
    model: Any,
    truth: np.ndarray,
    probabilities: np.ndarray,
    decisions: np.ndarray,
    weights: np.ndarray | None,
) -> Measures:
    """The usual measures and the model's own metric. `truth` may hold classes that it lacks."""
    chances = Predictions.from_probabilities(probabilities).chances
    guesses = np.full(len(truth), constant_guess(truth, weights, is_class=True))
    ours, baseline = measure(truth, Predictions(decisions, chances), guesses, weights, True)
    sizes = np.bincount(truth, weights, len(model.classes_))
    probabilities = np.pad(probabilities, ((0, 0), (0, len(sizes) - len(model.classes_))))
    shares = np.broadcast_to(sizes / sizes.sum(), probabilities.shape)
    positive = model.positive_class_
    metric = Metric(
        model.metric_, None if positive is None else model.classes_.tolist().index(positive)
    )
    rows = Training(None, truth, codes=truth, weights=weights)
    pair = metric.score(rows, probabilities, decisions), metric.score(rows, shares, guesses)
    if np.isfinite(pair).all():
        ours[metric.name], baseline[metric.name] = pair
    return ours, baseline
