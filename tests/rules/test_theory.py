import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

from ensembla import theory

QUARTER = Fraction(1, 4)


def test_eleven_voters_exactly():
    assert theory.majority_error(11, QUARTER) == Fraction(35995, 1048576)
    assert theory.majority_error(11, [QUARTER] * 11) == Fraction(35995, 1048576)


@pytest.mark.parametrize("error", [QUARTER, 0.25, [0.25] * 10])
@pytest.mark.parametrize(
    ("ties", "expected"), [("right", 0.019728), ("wrong", 0.078127), ("coin", 0.048927)]
)
def test_ties_among_ten_voters(error, ties, expected):
    assert theory.majority_error(10, error, ties) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("error", [0, 1, 0.0, 1.0])
@pytest.mark.parametrize("n", [1, 2, 5])
def test_certain_voters(n, error):
    assert theory.majority_error(n, error) == error


def test_millions_of_voters_follow_the_normal_limit():
    n, error = 4_000_001, 0.4995
    z = (0.5 - error) * math.sqrt(n / (error * (1 - error)))
    assert theory.majority_error(n, error) == pytest.approx(math.erfc(z / 2**0.5) / 2, rel=1e-4)


def test_unequal_errors_by_simulation():
    errors = np.array([0.1, 0.2, 0.3, 0.35, 0.45, 0.6])
    wrong = (np.random.default_rng(0).random((200_000, 6)) < errors).sum(axis=1)
    simulated = np.mean(wrong > 3) + np.mean(wrong == 3) / 2
    assert theory.majority_error(6, errors) == pytest.approx(simulated, abs=0.003)


@pytest.mark.parametrize(("error", "target"), [(0.25, 0.035), (0.45, 1e-3), (0.4999, 1e-6)])
def test_voters_needed_is_the_fewest(error, target):
    n = theory.voters_needed(error, target)
    assert theory.majority_error(n, error) <= target < theory.majority_error(n - 2, error)


def test_voters_needed_at_an_exact_target():
    assert theory.voters_needed(QUARTER, Fraction(35995, 1048576)) == 11
    assert theory.voters_needed(0.1, 0.2) == 1


def test_out_of_bag_probability():
    assert theory.out_of_bag_probability(7) == pytest.approx(0.339917, abs=1e-6)
    assert theory.out_of_bag_probability(10, exact=True) == Fraction(9, 10) ** 10
    assert theory.out_of_bag_probability(10**15) == pytest.approx(1 / math.e)
    missed = (np.random.default_rng(0).integers(0, 7, (100_000, 4)) != 0).all(axis=1)
    assert theory.out_of_bag_probability(7, draws=4) == pytest.approx(missed.mean(), abs=0.005)


def test_adaboost_bound():
    errors = [QUARTER, Fraction(1, 6), Fraction(1, 10)]
    assert theory.adaboost_error_bound(errors) == pytest.approx(0.387298, abs=1e-6)


def test_adaboost_bound_is_the_exponential_loss_of_a_simulated_run():
    margins = np.where(np.random.default_rng(0).random((20, 100)) < 0.3, -1, 1)
    score, errors = np.zeros(100), []
    for margin in margins:
        errors.append(np.average(margin < 0, weights=np.exp(-score)))
        score += margin * math.log(1 / errors[-1] - 1) / 2
    bound = theory.adaboost_error_bound(errors)
    assert np.mean(score <= 0) <= bound == pytest.approx(np.exp(-score).mean())


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (theory.majority_error, (0, 0.1), "n must"),
        (theory.majority_error, (3, math.nan), "between 0 and 1"),
        (theory.majority_error, (3, [0.1, 0.2]), "expected 3 errors"),
        (theory.majority_error, (4, 0.1, "dice"), "ties must"),
        (theory.majority_error, (10**6, QUARTER), "as a float"),
        (theory.voters_needed, (0.5, 0.1), "no better than chance"),
        (theory.voters_needed, (0.1, 0), "above 0"),
    ],
)
def test_bad_input(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


def test_reachable_from_the_bare_package():
    code = "import ensembla; print(ensembla.theory.voters_needed(0, 0))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1\n"
