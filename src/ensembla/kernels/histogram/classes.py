"""A shard's rows for AdaBoost: weights by class, and the ensemble's running vote."""

from typing import Any, NamedTuple

from ensembla.kernels.arrays import Array, at, float64, int64
from ensembla.kernels.hints import choose
from ensembla.kernels.histogram.terms import FULL_SCALE, SQUARES, TOTALS
from ensembla.rules.adaboost import WEIGHT_FLOOR

# Up to this many classes, a vectorised pass for each beats one pass that waits on its own sums.
_FEW_CLASSES = 4


class ClassRows(NamedTuple):
    """Weights are integers that add up to about FULL_SCALE over the whole table."""

    classes: Array  # uint16
    weights: Array
    first_weights: Array
    votes: Array  # (classes, rows), so that a leaf's votes lie close together
    leaders: Array  # each row's first class with the most votes
    leads: Array  # that class's votes
    n_cells: int


def prepare_classes(rows: ClassRows, order: Any, begin: int, end: int, tally: Array) -> None:
    """Carry out ROOT: add up the weights by class, and their squares."""
    classes, weights = rows.classes[begin:end], rows.weights[begin:end]
    squares = 0
    for row in range(len(weights)):
        squares += (weights[row] >> 31) * (weights[row] >> 30)
    tally[SQUARES] = squares
    is_few = len(rows.votes) <= _FEW_CLASSES
    for plane in range(len(rows.votes)):
        weight = 0
        for row in range(len(weights) if is_few else 0):
            weight += weights[row] * (classes[row] == plane)
        tally[TOTALS + plane] = weight
    for row in range(0 if is_few else len(weights)):
        tally[at(TOTALS) + at(classes[row])] += weights[row]


def add_vote(rows: ClassRows, order: Any, members: Array, value: float) -> int:
    """Reweigh a leaf's rows and add its vote. Return the first weight of those still wrong."""
    voted, vote = at(value), order["vote"]
    if_right, if_wrong = order["if_right"], order["if_wrong"]
    lightest, votes = int64(WEIGHT_FLOOR * FULL_SCALE), rows.votes[voted]
    mistakes = 0
    for position in range(len(members)):
        row = at(members[position])
        truth, leader = at(rows.classes[row]), at(rows.leaders[row])
        # Only integers are chosen between: a choice between floats may compile to a branch.
        weight = float64(rows.weights[row])
        factored = choose(truth != voted, int64(weight * if_wrong), int64(weight * if_right))
        rows.weights[row] = max(factored, lightest)
        lead, count = rows.leads[row], votes[row] + vote
        votes[row], rows.leads[row] = count, max(lead, count)
        overtakes = (count > lead) | ((count == lead) & (voted < leader))
        leader = choose(overtakes, voted, leader)
        rows.leaders[row] = leader
        mistakes += choose(leader != truth, rows.first_weights[row], 0)
    return mistakes
