"""The measures that an automatic ensemble can aim at, and the decisions that suit each."""

from dataclasses import dataclass, replace

import numpy as np

from ensembla.ensemble.training import Training
from ensembla.rules import measures

CLASS_METRICS = ("log_loss", "accuracy", "balanced_accuracy", "f1", "roc_auc")
QUANTITY_METRICS = ("rmse", "mae", "r2")
_LOSSES = ("log_loss", "rmse", "mae")
# A threshold is judged with its neighbours, so that one lucky row cannot choose it.
_NEIGHBOURS = np.array([1, 2, 3, 2, 1]) / 9
_JACKKNIFE_PARTS = 20


@dataclass(frozen=True)
class Metric:
    """With two classes, `positive` is the code of the one whose F1 counts."""

    name: str
    positive: int | None = None

    @property
    def sign(self) -> int:
        """1 if higher is better, and -1 if lower is."""
        return -1 if self.name in _LOSSES else 1

    def score(self, truth: Training, outputs: np.ndarray, decisions: np.ndarray | None) -> float:
        """Measure quantities, or probabilities and their decisions. NaN if it is not defined."""
        codes, weights = truth.codes, truth.weights
        if codes is None or decisions is None:
            return measures.error_sizes(truth.y, outputs, weights).get(self.name, np.nan)
        if self.name == "log_loss":
            return measures.log_loss(codes, outputs, weights)
        if self.name == "f1":
            each = measures.f1_scores(codes, decisions, weights, outputs.shape[1])
            return float(np.nanmean(each) if self.positive is None else each[self.positive])
        if self.name == "roc_auc":
            present = np.flatnonzero(np.bincount(codes, weights))
            areas = (measures.roc_area(codes == c, outputs[:, c], weights) for c in present)
            return float(np.mean(list(areas))) if len(present) > 1 else np.nan
        return measures.hit_rates(codes, decisions, weights)[self.name]

    def standard_error(
        self, truth: Training, outputs: np.ndarray, decisions: np.ndarray | None, units: np.ndarray
    ) -> float:
        """Estimate it by the jackknife, leaving out a twentieth of the units at a time."""
        parts = np.unique(units, return_inverse=True)[1] % _JACKKNIFE_PARTS
        if not parts.any():
            return np.nan
        weights = 1.0 if truth.weights is None else truth.weights
        without = (replace(truth, weights=weights * (parts != p)) for p in range(parts.max() + 1))
        scores = np.array([self.score(rest, outputs, decisions) for rest in without])
        unit = np.abs(scores).max() or 1.0
        return float(unit * np.sqrt((len(scores) - 1) * (scores / unit).var()))

    def class_factors(
        self, truth: Training, probabilities: np.ndarray, log_shares: np.ndarray
    ) -> np.ndarray:
        """Return the factors for the probabilities whose largest product is the best decision.

        Two classes get a threshold. More are lifted by a power of their rarity, since a threshold
        for each would fit the chance in a rare class's few rows.
        """
        if self.name not in ("f1", "balanced_accuracy") or not len(truth):
            return np.ones(len(log_shares))
        if len(log_shares) == 2:
            lifts = np.outer(np.linspace(-1, 1, 61), [0, np.ptp(log_shares) + 2])
        else:
            lifts = np.outer(np.linspace(-0.3, 1.3, 17), -log_shares)
        factors = np.exp(lifts)
        scores = [self.score(truth, probabilities, decide(probabilities, each)) for each in factors]
        padded = np.pad(np.nan_to_num(scores), len(_NEIGHBOURS) // 2, mode="edge")
        smoothed = np.convolve(padded, _NEIGHBOURS, mode="valid")
        best = np.flatnonzero(smoothed >= smoothed.max() - 1e-12)
        return factors[best[len(best) // 2]]


def decide(probabilities: np.ndarray, class_factors: np.ndarray) -> np.ndarray:
    """Return each row's class code."""
    return (probabilities * class_factors).argmax(axis=1)


def positive_class(classes: np.ndarray, codes: np.ndarray) -> int | None:
    """Of two classes: 1 or True if the labels are such, and otherwise the rarer."""
    if len(classes) != 2:
        return None
    is_flag = classes.tolist() in ([0, 1], [-1, 1])
    return 1 if is_flag or 2 * codes.sum() <= len(codes) else 0
