"""A shard's rows for AdaBoost: weights by class, and the ensemble's running vote."""

from typing import Any, NamedTuple

from ensembla.kernels.arrays import Array, at, float64, int64
from ensembla.kernels.hints import choose
from ensembla.kernels.histogram.terms import FULL_SCALE, SQUARES, TOTALS
from ensembla.rules.adaboost import WEIGHT_FLOOR


class ClassRows(NamedTuple):
    """Weights are integers that add up to about FULL_SCALE over the whole table."""

    classes: Array  # uint16
    weights: Array
    first_weights: Array
    votes: Array  # (rows, classes)
    leaders: Array  # each row's first class with the most votes
    n_cells: int


def prepare_classes(rows: ClassRows, order: Any, begin: int, end: int, tally: Array) -> None:
    """Carry out ROOT: add up the weights by class, and their squares."""
    classes, weights = rows.classes[begin:end], rows.weights[begin:end]
    for plane in range(TOTALS, len(tally)):
        tally[plane] = 0
    squares = 0
    for row in range(len(classes)):
        tally[at(TOTALS) + at(classes[row])] += weights[row]
        squares += (weights[row] >> 31) * (weights[row] >> 30)
    tally[SQUARES] = squares


def add_vote(rows: ClassRows, order: Any, members: Array, value: float) -> int:
    """Reweigh a leaf's rows and add its vote. Return the first weight of those still wrong."""
    voted, vote = at(value), order["vote"]
    if_right, if_wrong = order["if_right"], order["if_wrong"]
    lightest = WEIGHT_FLOOR * FULL_SCALE
    n_classes = at(rows.votes.shape[1])
    votes = rows.votes.flat
    mistakes = 0
    for position in range(len(members)):
        row = at(members[position])
        truth, leader = at(rows.classes[row]), at(rows.leaders[row])
        factor = choose(truth != voted, if_wrong, if_right)
        rows.weights[row] = int64(max(float64(rows.weights[row]) * factor, lightest))
        lead, count = votes[row * n_classes + leader], votes[row * n_classes + voted] + vote
        votes[row * n_classes + voted] = count
        overtakes = (count > lead) | ((count == lead) & (voted < leader))
        leader = choose(overtakes, voted, leader)
        rows.leaders[row] = leader
        mistakes += rows.first_weights[row] * (leader != truth)
    return mistakes
