"""Turn a member's scores into probabilities that match how often it is right."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit
from sklearn.isotonic import IsotonicRegression

CALIBRATIONS = ("sigmoid", "isotonic")


@dataclass(frozen=True, eq=False)
class Calibration:
    """A rising curve per class, from the output of the member's method `source` to a probability.

    With two classes there is one curve, for the second. A sigmoid curve is (slope, intercept); an
    isotonic one has two rows, scores and probabilities. If `floor` is positive, scores are
    probabilities, which are kept that far from 0 and 1 and read as log-odds.
    """

    kind: str
    source: str
    curves: tuple[np.ndarray, ...]
    floor: float = 0.0

    def apply(self, output: np.ndarray) -> np.ndarray:
        """Return probabilities, one column per class, for the member's aligned output."""
        columns = [
            expit(curve[0] * scores + curve[1])
            if self.kind == "sigmoid"
            else np.interp(scores, curve[0], curve[1])
            for curve, scores in zip(self.curves, _class_scores(output, self.floor), strict=True)
        ]
        if output.shape[1:] in ((), (2,)):
            return np.column_stack([1 - columns[0], columns[0]])
        shares = np.column_stack(columns)
        shares[~shares.any(axis=1)] = 1
        return shares / shares.sum(axis=1, keepdims=True)


def calibration_source(estimator: Any) -> str:
    """Name the method whose output is calibrated; see `member_output`."""
    per_pair = getattr(estimator, "decision_function_shape", None) == "ovo"
    has_scores = hasattr(estimator, "decision_function") and not per_pair
    return "decision_function" if has_scores else "predict_proba"


def learn_calibration(
    kind: str, source: str, output: np.ndarray, codes: np.ndarray, weights: np.ndarray | None
) -> Calibration:
    """Fit each class against the rest, on the output for rows that the member has not seen."""
    floor = 0.0
    if kind == "sigmoid" and source == "predict_proba":
        # A forest's 0 means "less than one vote", not odds of minus infinity.
        floor = float(np.clip(output[output > 0].min() / 2, 1e-12, 0.01))
    weights = np.ones(len(codes)) if weights is None else weights / weights.mean()
    scores = _class_scores(output, floor)
    classes = [1] if output.shape[1:] in ((), (2,)) else range(len(scores))
    fit_curve = _fit_sigmoid if kind == "sigmoid" else _fit_isotonic
    pairs = zip(scores, classes, strict=True)
    curves = tuple(fit_curve(column, codes == code, weights) for column, code in pairs)
    return Calibration(kind, source, curves, floor)


def _class_scores(output: np.ndarray, floor: float) -> np.ndarray:
    """Return one row of scores per curve."""
    scores = output.reshape(len(output), -1).T
    scores = scores[1:] if len(scores) == 2 else scores
    return logit(scores.clip(floor, 1 - floor)) if floor else scores


def _fit_sigmoid(scores: np.ndarray, is_class: np.ndarray, weights: np.ndarray) -> np.ndarray:
    # Platt's targets fall just short of 0 and 1, which keeps the slope finite on separable scores.
    positives, negatives = weights[is_class].sum(), weights[~is_class].sum()
    targets = np.where(is_class, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    centre, scale = scores.mean(), scores.std() or 1.0
    standard, shares = (scores - centre) / scale, weights / weights.sum()

    def loss_and_gradient(line: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = line[0] * standard + line[1]
        loss = (shares * ((1 - targets) * log_odds - log_expit(log_odds))).sum()
        excess = shares * (expit(log_odds) - targets)
        return loss, np.array([(excess * standard).sum(), excess.sum()])

    start = np.array([0.0, np.log((positives + 1) / (negatives + 1))])
    slope, intercept = minimize(loss_and_gradient, start, jac=True, method="BFGS", tol=1e-8).x
    return np.array([slope / scale, intercept - slope * centre / scale])


def _fit_isotonic(scores: np.ndarray, is_class: np.ndarray, weights: np.ndarray) -> np.ndarray:
    steps = IsotonicRegression().fit(scores, is_class.astype(np.float64), sample_weight=weights)
    return np.array([steps.X_thresholds_, steps.y_thresholds_])
