import math
from fractions import Fraction

import numpy as np
import pytest

from ensembla.rules import adaboost
from ensembla.rules.numbers import exact


def test_first_round_of_the_four_point_problem():
    weights, wrong = exact([1] * 4) / 4, np.array([True, False, False, False])
    error = adaboost.weighted_error(weights, wrong)
    assert error == Fraction(1, 4)
    assert adaboost.alpha(error) == pytest.approx(0.549306, abs=1e-6)
    assert adaboost.normaliser(error) == pytest.approx(0.866025, abs=1e-6)
    updated = adaboost.next_weights(weights, wrong, error)
    assert list(map(str, updated)) == ["1/2", "1/6", "1/6", "1/6"]


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("rate", [0.1, 1, 2.5])
def test_update_is_the_textbook_exponential(n_classes, rate):
    rng = np.random.default_rng(1)
    weights, wrong = rng.dirichlet(np.ones(50)), rng.random(50) < 0.3
    error = adaboost.weighted_error(weights, wrong)
    raw = weights * np.exp(rate * adaboost.alpha(error, n_classes) * np.where(wrong, 1, -1))
    updated = adaboost.next_weights(weights, wrong, error, n_classes, rate)
    assert updated == pytest.approx(raw / raw.sum())
    if n_classes == 2:
        assert adaboost.normaliser(error, rate) == pytest.approx(raw.sum())


@pytest.mark.parametrize("rate", [23, 1000])
def test_everything_stays_finite_at_a_huge_learning_rate(rate):
    pool = np.random.default_rng(2).random((6, 40)) < 0.3
    pool[:, 0] = False
    weights, errors = np.append(0, np.full(39, 1 / 39)), []
    for _ in range(2000):
        wrong = pool[np.argmin(pool @ weights)]
        errors.append(adaboost.weighted_error(weights, wrong))
        weights = adaboost.next_weights(weights, wrong, errors[-1], learning_rate=rate)
    assert weights[0] == 0
    assert weights[1:].min() > 0
    assert weights.sum() == pytest.approx(1)
    assert all(math.isfinite(adaboost.alpha(e) + adaboost.normaliser(e, rate)) for e in errors)
    assert np.isfinite(adaboost.error_bounds(errors, rate)).all()


def test_stop_reasons():
    assert adaboost.stop_reason(0.0) == "perfect_member"
    assert adaboost.stop_reason(0.5 - 1e-16) == "no_better_than_chance"
    assert adaboost.stop_reason(Fraction(1, 2) - Fraction(1, 10**20)) is None
    assert adaboost.stop_reason(0.6, n_classes=3) is None
