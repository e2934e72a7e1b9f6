"""Combining members' outputs, and learning how from rows that they have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from ensembla.ensemble.training import Training
from ensembla.ensemble.weighting import learn_weights, weighted_median

# A member with a smaller share of the weight is not worth its size and its time.
_LEAST_SHARE = 0.03
# How firmly, in rows' worth of log loss, weights are held to each other, and their sum to 1.
_EVENNESS = 15.0
_UNIT_SUM = 1.0
# Even faultless members are taken to have missed this part of a row, so nothing is ever certain.
_DOUBT = 0.1
_FIRST_NOISE = 0.01
_MOST_NOISE = 0.4
_MEDIAN_STEPS = 12


@dataclass(frozen=True, eq=False)
class Blend:
    """A prediction starts from `base`, and moves by each member's weight towards that member.

    For quantities it is base + Σ w (f - base). For classes it is the softmax of the same sum with
    f = ln(p + floor), and the logarithms of the class shares as the base. There the weights need
    not add up to 1: their sum sharpens or flattens the probabilities, which calibrates them.
    Last, the class shares are mixed in with the weight `noise`, for labels that nothing explains.
    `floors` has one entry per member, and is None for quantities.
    """

    weights: np.ndarray
    base: np.ndarray
    floors: np.ndarray | None
    noise: float = 0.0

    def apply(self, outputs: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
        """Combine one output per member."""
        total = np.tile(self.base, (n_rows, 1))
        for position in np.flatnonzero(self.weights).tolist():
            total += self.weights[position] * self.departure(outputs[position], position)
        if self.floors is None:
            return total[:, 0]
        return (1 - self.noise) * softmax(total, axis=1) + self.noise * np.exp(self.base)

    def departure(self, output: np.ndarray, position: int) -> np.ndarray:
        """Return f - base for one member, with a column for each entry of `base`."""
        values = output[:, None] if self.floors is None else np.log(output + self.floors[position])
        return values - self.base

    def only(self, positions: np.ndarray) -> "Blend":
        """Return the blend of some of the members."""
        floors = None if self.floors is None else self.floors[positions]
        return replace(self, weights=self.weights[positions], floors=floors)


def learn_blend(
    outputs: Sequence[np.ndarray], floors: np.ndarray, truth: Training, by_median: bool = False
) -> Blend:
    """Find the weights of least log loss, squared error or, `by_median`, absolute error."""
    row_weights = np.ones(len(truth)) if truth.weights is None else truth.weights
    row_weights = row_weights / row_weights.mean() if len(truth) else row_weights
    weights = np.full(len(outputs), 1 / max(len(outputs), 1))
    base = _base(truth, row_weights, by_median)
    blend = Blend(weights, base, None if truth.codes is None else floors)
    if not len(truth) or not len(outputs):
        return blend
    departures = np.array([blend.departure(out, at).T for at, out in enumerate(outputs)])
    kept, noise = np.arange(len(outputs)), 0.0
    while len(kept):
        if truth.codes is None:
            found = _least_error(departures[:, 0], truth.y - base, row_weights, by_median)
        else:
            start = Blend(weights[kept], base, None, noise or _FIRST_NOISE)
            found, noise = _least_log_loss(departures, truth.codes, row_weights, start)
        matters = found > _LEAST_SHARE * found.sum()
        weights[kept] = found * matters
        if matters.all():
            break
        kept, departures = kept[matters], departures[matters]
    return replace(blend, noise=noise)


def _base(truth: Training, row_weights: np.ndarray, by_median: bool) -> np.ndarray:
    if truth.classes is not None and truth.codes is not None:
        sizes = np.bincount(truth.codes, row_weights, len(truth.classes)) + 0.5
        return np.log(sizes / sizes.sum())
    if not len(truth):
        return np.zeros(1)
    if by_median:
        return weighted_median(truth.y[:, None], row_weights)
    return np.array([np.average(truth.y, weights=row_weights)])


def _least_error(
    departures: np.ndarray, target: np.ndarray, row_weights: np.ndarray, by_median: bool
) -> np.ndarray:
    """The base takes part as one more member, so the others' weights add up to at most 1."""
    outputs = [*departures, np.zeros(len(target))]
    weights = learn_weights(outputs, target, row_weights)[:-1]
    for _ in range(_MEDIAN_STEPS if by_median else 0):
        # A squared error that is weighted by 1/|error| is an absolute one.
        misses = np.abs(weights @ departures - target)
        misses = np.maximum(misses / (misses.mean() or 1.0), 0.01)
        weights = learn_weights(outputs, target, row_weights / misses)[:-1]
    return weights


def _least_log_loss(
    departures: np.ndarray, codes: np.ndarray, row_weights: np.ndarray, start: Blend
) -> tuple[np.ndarray, float]:
    """Return the weights and the noise. `departures` is (members, classes, rows)."""
    n_members, n_classes, n_rows = departures.shape
    flat, truths = departures.reshape(n_members, -1), codes * n_rows + np.arange(n_rows)
    stiffness = _EVENNESS * (np.eye(n_members) - 1 / n_members) + _UNIT_SUM
    observed, blind = flat[:, truths], np.exp(start.base)[codes]

    def loss_and_slope(point: np.ndarray) -> tuple[float, np.ndarray]:
        # Along the noise's logarithm, the loss curves about as much as along a weight.
        weights, noise = point[:-1], np.exp(point[-1])
        shares = (weights @ flat).reshape(n_classes, n_rows) + start.base[:, None]
        shares = np.exp(shares - shares.max(axis=0))
        shares /= shares.sum(axis=0)
        clean = shares.take(truths)
        given = clean + noise * (blind - clean)
        trust = row_weights * (1 - noise) * clean / given
        offset = weights - 1 / n_members
        loss = (
            offset @ stiffness @ offset / 2 - row_weights @ np.log(given) - _DOUBT * np.log(noise)
        )
        slope = stiffness @ offset + flat @ (shares * trust).ravel() - observed @ trust
        noise_slope = row_weights @ ((clean - blind) / given) - _DOUBT / noise
        return loss, np.append(slope, noise * noise_slope)

    bounds = [(0, None)] * n_members + [np.log([_DOUBT / (n_rows + 1), _MOST_NOISE])]
    first = np.append(start.weights, np.log(start.noise))
    limits = {"ftol": 1e-7, "gtol": 0.02}
    found = minimize(loss_and_slope, first, jac=True, bounds=bounds, options=limits).x
    return found[:-1], float(np.exp(found[-1]))
