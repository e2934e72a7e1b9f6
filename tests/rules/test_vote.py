from fractions import Fraction

import numpy as np
import pytest

from ensembla.rules.numbers import exact
from ensembla.rules.vote import ABSTAIN, hard_vote, soft_vote, vote_shares, vote_totals


def naive_vote(column, tenths, tie_break):
    cast = [(c, w) for c, w in zip(column, tenths, strict=True) if c != ABSTAIN and w > 0]
    if not cast:
        return ABSTAIN
    totals = {c: sum(w for other, w in cast if other == c) for c, _ in cast}
    tied = [c for c in totals if totals[c] == max(totals.values())]
    if tie_break in tied:
        return tie_break
    if tie_break in ("first_class", "last_class"):
        return min(tied) if tie_break == "first_class" else max(tied)
    if tie_break == "heaviest_member":
        cast.sort(key=lambda vote: -vote[1])
    return next(c for c, _ in cast if c in tied)


@pytest.mark.parametrize(
    "tie_break", ["first_member", "heaviest_member", "first_class", "last_class", 2]
)
@pytest.mark.parametrize("seed", range(4))
def test_floats_and_fractions_match_a_naive_count(tie_break, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(-1, 4, size=(6, 300), dtype=np.int8)
    tenths = rng.permutation([0, 1, 1, 2, 3, 3]).tolist()
    expected = [naive_vote(column, tenths, tie_break) for column in codes.T]
    assert hard_vote(codes, 4, np.array(tenths) / 10, tie_break).tolist() == expected
    assert hard_vote(codes, 4, exact(tenths) / 10, tie_break).tolist() == expected


def test_rounding_does_not_decide_a_tie():
    assert hard_vote([[1], [0], [0]], 2, [0.3, 0.1, 0.2]).tolist() == [1]


def test_renaming_classes_renames_the_winner():
    codes = np.random.default_rng(0).integers(0, 3, size=(4, 40_000))
    rename = np.array([2, 0, 1])
    assert np.array_equal(hard_vote(rename[codes], 3), rename[hard_vote(codes, 3)])


def test_totals_and_shares():
    codes = [[0, ABSTAIN], [1, ABSTAIN], [1, ABSTAIN]]
    assert vote_totals(codes, 2).tolist() == [[1, 2], [0, 0]]
    shares = vote_shares(codes, 2, exact([1, 1, 1]))
    assert shares.tolist() == [[Fraction(1, 3), Fraction(2, 3)], [0, 0]]


def test_soft_vote():
    outputs = exact([[9, 1], [8, 2], [4, 6]]) / 10
    assert soft_vote(outputs, exact([1, 1, 3])).tolist() == [Fraction(29, 50), Fraction(21, 50)]
    assert soft_vote(iter(outputs.astype(float))) == pytest.approx([0.7, 0.3])


@pytest.mark.parametrize("tie_break", ["oldest", 5])
def test_unknown_tie_rule(tie_break):
    with pytest.raises(ValueError, match="tie_break"):
        hard_vote([[0]], 2, tie_break=tie_break)
