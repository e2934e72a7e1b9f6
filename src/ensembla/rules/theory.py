"""What theory says about ensembles. A `Fraction` in gives an exact `Fraction` out."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from ensembla.rules import adaboost
from ensembla.rules.numbers import Number

Ties = Literal["coin", "right", "wrong"]

# The share of tied votes that count as errors.
TIE_LOSS = {"coin": Fraction(1, 2), "right": Fraction(0), "wrong": Fraction(1)}

# Exact sums cost more than n² digit operations; this many voters take about a second.
MAX_EXACT_VOTERS = 20_000


def majority_error(n: int, error: Number | Sequence[Number], ties: Ties = "coin") -> Number:
    """The chance that more than half of `n` independent voters are wrong.

    `error` is every voter's chance of being wrong, or a sequence of n chances. With an even n,
    `ties` count as "right", as "wrong", or are settled by a "coin".
    """
    n = _count("n", n)
    if ties not in TIE_LOSS:
        raise ValueError(f"ties must be 'coin', 'right' or 'wrong'; got {ties!r}")
    if isinstance(error, Iterable):
        chances = wrong_voter_distribution(n, error)
        beyond, tie = sum(chances[n // 2 + 1 :]), chances[n // 2]
    elif isinstance(error := _chance("error", error), Fraction):
        beyond, tie = _exact_tail(n, error)
    else:
        from scipy.stats import binom

        beyond, tie = float(binom.sf(n // 2, n, error)), float(binom.pmf(n // 2, n, error))
    total = beyond + tie * TIE_LOSS[ties] * (n % 2 == 0)
    return total if isinstance(total, Fraction) else min(total, 1.0)


def wrong_voter_distribution(n: int, error: Number | Iterable[Number]) -> list[Any]:
    """The chance that exactly k of `n` independent voters are wrong, for k = 0..n.

    `error` is every voter's chance of being wrong, or a sequence of n chances.
    """
    n = _count("n", n)
    given = error if isinstance(error, Iterable) else [error] * n
    errors = [_chance("error", value) for value in given]
    if len(errors) != n:
        raise ValueError(f"expected {n} errors, one per voter; got {len(errors)}")
    if all(isinstance(value, Fraction) for value in errors):
        # Whole numbers over one denominator: no fraction is reduced until the end.
        parts = [value.as_integer_ratio() for value in errors]
        ways = np.ones(1, dtype=object)
        for wrong, whole in parts:
            ways = np.append(ways * (whole - wrong), 0) + np.append(0, ways * wrong)
        total = math.prod(whole for _, whole in parts)
        return [Fraction(count, total) for count in ways]
    chances = np.ones(1)
    for value in map(float, errors):
        chances = np.convolve(chances, [1 - value, value])
    return chances.tolist()


def voters_needed(error: Number, target: Number) -> int:
    """The fewest independent voters whose majority errs with a chance of at most `target`.

    Each is wrong with the chance `error`. The answer is odd: with ties settled by a coin, 2m voters
    do no better than 2m − 1.
    """
    error, target = _chance("error", error), _chance("target", target)
    if error <= target:
        return 1
    if error >= 0.5:
        raise ValueError(f"voters with error {error} are no better than chance: no number helps")
    if target == 0:
        raise ValueError("target must be above 0: a majority of fallible voters can always err")

    def suffices(pairs: int) -> bool:
        n = 2 * pairs + 1
        estimate = majority_error(n, float(error))
        if n <= MAX_EXACT_VOTERS and math.isclose(estimate, target, rel_tol=1e-9):
            return majority_error(n, error) <= target
        return estimate <= target

    too_few, enough = 0, 1
    while not suffices(enough):
        too_few, enough = enough, 2 * enough
        if enough > 2**52:
            raise ValueError(f"error {error} is so near 1/2 that over 2**53 voters are needed")
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if suffices(middle) else (middle, enough)
    return 2 * enough + 1


def out_of_bag_probability(
    n: int | Fraction, draws: int | None = None, *, exact: bool = False
) -> Number:
    """The chance (1 − 1/n)^draws that a bootstrap sample of `n` rows misses a given row.

    `draws` defaults to n, where the chance tends to 1/e. The result is a `Fraction` if n is
    one, or with `exact=True`.
    """
    exact = exact or isinstance(n, Fraction)
    rows = _count("n", n)
    draws = rows if draws is None else _count("draws", draws)
    if exact:
        if draws > MAX_EXACT_VOTERS:
            raise ValueError(f"an exact result is limited to {MAX_EXACT_VOTERS:,} draws")
        return Fraction(rows - 1, rows) ** draws
    return math.exp(draws * math.log1p(-1 / rows)) if rows > 1 else 0.0


def adaboost_error_bound(errors: Iterable[Number]) -> float:
    """Π 2√(ε(1−ε)): the most that two-class AdaBoost's training error can be, by its `errors` ε."""
    bounds = adaboost.error_bounds([_chance("errors", error) for error in errors])
    return bounds[-1] if bounds else 1.0


def _exact_tail(n: int, error: Fraction) -> tuple[Fraction, Fraction]:
    """The chances of more than n // 2 wrong voters, and of exactly that many."""
    if n > MAX_EXACT_VOTERS:
        raise ValueError(
            f"an exact result is limited to {MAX_EXACT_VOTERS:,} voters; pass the error as a float"
        )
    wrong, whole = error.as_integer_ratio()
    if wrong == 0:
        return Fraction(0), Fraction(n // 2 == 0)
    term, beyond = wrong**n, 0
    for k in range(n, n // 2, -1):
        beyond += term
        term = term * k * (whole - wrong) // ((n - k + 1) * wrong)
    return Fraction(beyond, whole**n), Fraction(term, whole**n)


def _count(name: str, value: Any) -> int:
    whole = isinstance(value, Integral) or (isinstance(value, Fraction) and value.denominator == 1)
    if not whole or isinstance(value, bool) or value < 1:
        raise ValueError(f"{name} must be a whole number of at least 1; got {value!r}")
    return int(value)


def _chance(name: str, value: Any) -> Number:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be between 0 and 1; got {value!r}")
    if isinstance(value, Integral):
        return Fraction(int(value))
    return value if isinstance(value, Fraction) else float(value)
