"""Discrete AdaBoost, its multi-class form SAMME, and AdaBoost.R2 for regression.

`weights` holds one weight per row, `wrong` marks the rows that a member gets wrong, and `error`
(ε) is their share of the weight. With K classes a member earns α = ½ [ln((1−ε)/ε) + ln(K−1)].
"""

import math
import sys
from collections.abc import Iterable
from enum import StrEnum
from fractions import Fraction
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from ensembla.rules.numbers import RELATIVE_TOLERANCE, Array, Number, log

# No positive float weight falls below this. A row that underflowed to 0 could never come back,
# and a member wrong only there would pass for perfect.
WEIGHT_FLOOR = sys.float_info.epsilon

R2_LOSSES = ("linear", "square", "exponential")

_LARGEST_EXPONENT = 709.0


class StopReason(StrEnum):
    """Why boosting ended. The values appear in model files and JSON."""

    ROUNDS_USED = "rounds_used"
    PERFECT_MEMBER = "perfect_member"
    NO_BETTER_THAN_CHANCE = "no_better_than_chance"
    ZERO_TRAINING_ERROR = "zero_training_error"
    EARLY_STOPPING = "early_stopping"


def weighted_error(weights: Array, wrong: NDArray[np.bool_]) -> Number:
    """The share of the weight that lies on wrong rows."""
    return (weights * wrong).sum() / weights.sum()


def chance_limit(n_classes: int = 2) -> Fraction:
    """The error of guessing, 1 − 1/K."""
    return 1 - Fraction(1, n_classes)


def beats_chance(error: Number, n_classes: int = 2) -> bool:
    """Whether a member earns a positive α. A float within rounding of the limit does not."""
    if isinstance(error, Fraction):
        return error < chance_limit(n_classes)
    return bool(error < (n_classes - 1) / n_classes - RELATIVE_TOLERANCE)


def odds(error: Number, n_classes: int = 2) -> Number:
    """exp(2α), which is rational in ε, so that products of odds compare scores exactly."""
    return (1 - error) * (n_classes - 1) / error


def alpha(error: Number, n_classes: int = 2) -> float:
    """The textbook α: infinite for a member that is never, or always, wrong."""
    if error in (0, 1):
        return math.inf if error == 0 else -math.inf
    if isinstance(error, Fraction):
        return log(odds(error, n_classes)) / 2
    return (math.log1p(-error) - math.log(error) + math.log(n_classes - 1)) / 2


def update_factors(
    error: Number, n_classes: int = 2, learning_rate: float = 1
) -> tuple[Number, Number]:
    """What a right and a wrong row's weight is multiplied by, normalising included; 0 < ε < 1.

    At learning rate 1 these are rational: 1 / K(1−ε) and (K−1) / Kε.
    """
    if learning_rate == 1:
        return 1 / (n_classes * (1 - error)), (n_classes - 1) / (n_classes * error)
    # Shrinking one side, where the textbook grows the other, cannot overflow.
    step = 2 * learning_rate * alpha(error, n_classes)
    right, wrong = math.exp(min(0.0, -step)), math.exp(min(0.0, step))
    total = (1 - error) * right + error * wrong
    return right / total, wrong / total


def next_weights(
    weights: Array,
    wrong: NDArray[np.bool_],
    error: Number,
    n_classes: int = 2,
    learning_rate: float = 1,
) -> Array:
    """The next round's weights, summing to 1. A row of weight 0 keeps it."""
    if error in (0, 1):
        return weights / weights.sum()
    if_right, if_wrong = update_factors(error, n_classes, learning_rate)
    updated = weights * np.array([if_right, if_wrong])[np.asarray(wrong, dtype=np.uint8)]
    updated /= updated.sum()
    if updated.dtype != object and updated.min() < WEIGHT_FLOOR:
        np.maximum(updated, WEIGHT_FLOOR, out=updated, where=weights > 0)
        updated /= updated.sum()
    return updated


def squared_normaliser(error: Number) -> Number:
    """Z² = 4ε(1−ε), for two classes at learning rate 1. Unlike Z it is rational in ε."""
    return 4 * error * (1 - error)


def normaliser(error: Number, learning_rate: float = 1) -> float:
    """Z for two classes: the sum of w·exp(−α y h(x)), α scaled by the learning rate.

    It saturates at e^709, near the largest float.
    """
    return math.exp(min(_log_normaliser(error, learning_rate), _LARGEST_EXPONENT))


def error_bounds(errors: Iterable[Number], learning_rate: float = 1) -> list[float]:
    """After each round, the bound on a two-class training error: the product of the Z, up to 1."""
    logs = accumulate(_log_normaliser(error, learning_rate) for error in errors)
    return [math.exp(min(total, 0.0)) for total in logs]


def stop_reason(error: Number, n_classes: int = 2) -> StopReason | None:
    """Whether a member with this error ends boosting.

    A perfect member is kept and decides alone; one no better than chance is dropped.
    """
    if error == 0:
        return StopReason.PERFECT_MEMBER
    return None if beats_chance(error, n_classes) else StopReason.NO_BETTER_THAN_CHANCE


def relative_losses(misses: Array, largest: float, loss: str) -> Array:
    """AdaBoost.R2's losses, from 0 to 1. Their weighted mean stands for ε, with K = 2."""
    shares = misses / largest
    if loss == "exponential":
        return -np.expm1(-shares)
    return shares * shares if loss == "square" else shares


def loss_factors(losses: Array, loss: str, vote: float) -> Array:
    """What AdaBoost.R2 multiplies the weights by, before normalising; 1 for the largest miss."""
    factors = losses - relative_losses(np.ones(1), 1.0, loss)[0]
    factors *= vote
    return np.exp(factors, out=factors)


def _log_normaliser(error: Number, learning_rate: float) -> float:
    if error in (0, 1):
        return -math.inf
    step = learning_rate * alpha(error)
    return float(np.logaddexp(log(1 - error) - step, log(error) + step))
