"""Slow and obvious versions of a tree's split search and of its prediction."""

import numpy as np


def _shares(y, weights):
    totals = np.bincount(y, weights)
    return totals[totals > 0] / weights.sum()


def _poisson(y, weights):
    mean = np.average(y, weights=weights)
    if mean == 0:
        return np.inf
    return np.average(y * np.log(np.where(y > 0, y, 1) / mean), weights=weights)


IMPURITY = {
    "gini": lambda y, w: 1 - (_shares(y, w) ** 2).sum(),
    "entropy": lambda y, w: -(_shares(y, w) * np.log2(_shares(y, w))).sum(),
    "squared_error": lambda y, w: np.average((y - np.average(y, weights=w)) ** 2, weights=w),
    "absolute_error": lambda y, w: min(np.average(abs(y - centre), weights=w) for centre in y),
    "poisson": _poisson,
}


def cost(criterion, y, weights, goes_right):
    """The weighted impurity left after a split."""
    sides = goes_right, ~goes_right
    return sum(weights[s].sum() * IMPURITY[criterion](y[s], weights[s]) for s in sides)


def least_cost(criterion, X, y, weights, min_leaf_rows=1):
    """Try every cut of every column, with missing values on either side."""
    costs = [np.inf]
    for column in X.T:
        missing = np.isnan(column)
        for value in np.unique(column[~missing]):
            for goes_right in (column > value, (column > value) | missing):
                if min_leaf_rows <= goes_right.sum() <= len(y) - min_leaf_rows:
                    costs.append(cost(criterion, y, weights, goes_right))
    return min(costs)


def leaf_of(trees, tree, row):
    """Follow one encoded row down one tree, as the node format describes it."""
    position = int(trees.starts[tree, 0])
    while (node := trees.nodes[position])["child"]:
        value = row[node["test"] >> 2]
        if np.isnan(value):
            right = node["test"] & 1
        elif node["test"] & 2:
            right = trees.level_ranks[node["index"] + int(value)] > node["cut"]
        else:
            right = value > node["threshold"]
        position += int(node["child"]) + int(right)
    return position
