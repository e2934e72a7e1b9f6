"""Gradient boosting, SAMME and AdaBoost.R2, slow and obvious: every cut tried, sums in floats."""

import numpy as np


def candidate_splits(X, rows):
    """Yield which of `rows` go left, for every cut and each side that missing values may take."""
    for column in X[rows].T:
        for value in np.unique(column[~np.isnan(column)]):
            yield column <= value
            if np.isnan(column).any():
                yield ~(column > value)


def grow_leaves(X, score, max_leaves, max_depth, min_rows):
    """Split best first by `score(rows)`, and return each leaf's rows."""

    def best_split(rows, depth):
        best = (1e-12, None)
        for left in candidate_splits(X, rows) if depth < max_depth else ():
            if min(left.sum(), (~left).sum()) >= min_rows:
                gain = score(rows[left]) + score(rows[~left]) - score(rows)
                best = (gain, left) if gain > best[0] * (1 + 1e-9) else best
        return (*best, rows, depth)

    leaves = [best_split(np.arange(len(X)), 0)]
    while len(leaves) < max_leaves and any(leaf[1] is not None for leaf in leaves):
        _, left, rows, depth = leaves.pop(int(np.argmax([leaf[0] for leaf in leaves])))
        leaves += [best_split(rows[side], depth + 1) for side in (left, ~left)]
    return [leaf[2] for leaf in leaves]


def derivatives(loss, y, scores):
    """Return gradients and hessians, a column per output."""
    if loss == "squared_error":
        return scores - y[:, None], np.ones_like(scores)
    if loss == "poisson":
        return np.exp(scores) - y[:, None], np.exp(scores)
    n_outputs = scores.shape[1]
    if n_outputs == 1:
        shares = 1 / (1 + np.exp(-scores))
        return shares - y[:, None], shares * (1 - shares)
    shares = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    return shares - np.eye(n_outputs)[y], shares * (1 - shares) * n_outputs / (n_outputs - 1)


def newton_scores(X, y, weights, loss, baseline, *, n_rounds, rate, l2, **limits):
    """Return the training rows' scores after boosting."""
    scores = np.tile(baseline, (len(X), 1))
    for _ in range(n_rounds):
        gradients, hessians = (part * weights[:, None] for part in derivatives(loss, y, scores))
        for output, (g, h) in enumerate(zip(gradients.T, hessians.T, strict=True)):

            def score(rows, g=g, h=h):
                return g[rows].sum() ** 2 / (h[rows].sum() + l2)

            for rows in grow_leaves(X, score, **limits):
                scores[rows, output] -= rate * g[rows].sum() / (h[rows].sum() + l2)
    return scores


def samme_errors(X, y, first_weights, n_rounds, max_depth, criterion):
    """Return each round's ε, and the ensemble's training error after it."""
    n_classes = y.max() + 1
    weights, votes = first_weights / first_weights.sum(), np.zeros((len(y), n_classes))
    errors, training_errors = [], []

    def score(rows):
        totals = np.bincount(y[rows], weights[rows])
        return totals.max() if criterion == "error" else totals @ totals / totals.sum()

    for _ in range(n_rounds):
        voted = np.empty_like(y)
        for rows in grow_leaves(X, score, np.inf, max_depth, 1):
            voted[rows] = np.bincount(y[rows], weights[rows]).argmax()
        errors.append(weights[voted != y].sum())
        vote = np.log((1 - errors[-1]) / errors[-1] * (n_classes - 1))
        votes[np.arange(len(y)), voted] += vote
        training_errors.append(np.average(votes.argmax(axis=1) != y, weights=first_weights))
        weights *= np.exp(vote * (voted != y))
        weights /= weights.sum()
    return np.array(errors), np.array(training_errors)


def r2_errors(X, y, n_rounds, max_depth, loss):
    """Return each round's average loss, with trees fitted to the weights."""
    weights, errors = np.full(len(y), 1 / len(y)), []

    def score(rows):
        return (weights[rows] @ y[rows]) ** 2 / weights[rows].sum()

    for _ in range(n_rounds):
        misses = np.empty(len(y))
        for rows in grow_leaves(X, score, np.inf, max_depth, 1):
            misses[rows] = abs(y[rows] - np.average(y[rows], weights=weights[rows]))
        misses /= misses.max()
        losses = {"linear": misses, "square": misses**2, "exponential": 1 - np.exp(-misses)}[loss]
        errors.append(weights @ losses)
        weights *= (errors[-1] / (1 - errors[-1])) ** (1 - losses)
        weights /= weights.sum()
    return np.array(errors)


def weighted_quantile(values, weights, share):
    order = np.argsort(values, kind="stable")
    return values[order][np.argmax(np.cumsum(weights[order]) >= share * weights.sum())]
