"""Writing numbers, and telling a difference from luck."""

import numpy as np

from ensembla.runtime.text import figure

_SHARES = {"accuracy", "balanced_accuracy", "error rate"}
_IN_UNITS = {"rmse", "mae", "RMSE"}


def percent(share: float) -> str:
    """Write a share, never rounded to all or nothing."""
    for decimals in range(1, 5):
        if share in (0, 1) or 0 < round(100 * share, decimals) < 100:
            break
    return f"{share:.{0 if share in (0, 1) else decimals}%}"


def written(measure: str, value: float) -> str:
    """Write a value of the named measure."""
    if np.isnan(value):
        return "–"
    if measure in _SHARES:
        return percent(value)
    return figure(value) if measure in _IN_UNITS else f"{value:z.3f}"


def mean_and_error(
    values: np.ndarray, weights: np.ndarray, groups: np.ndarray | None
) -> tuple[float, float]:
    """Return a weighted mean and its standard error, in which a group counts as one draw."""
    mean = np.average(values, weights=weights)
    gaps = (values - mean) * weights
    if groups is not None:
        gaps = np.bincount(np.unique(groups, return_inverse=True)[1], gaps)
    correction = np.sqrt(len(gaps) / max(1, len(gaps) - 1))
    return float(mean), float(correction * np.linalg.norm(gaps) / weights.sum())


def compare(
    ours: np.ndarray, theirs: np.ndarray, weights: np.ndarray, groups: np.ndarray | None
) -> int:
    """Given losses on the same rows, return 1 if ours are clearly lower, −1 if higher, else 0."""
    gain, error = mean_and_error(theirs - ours, weights, groups)
    return 0 if abs(gain) <= 2 * error else int(np.sign(gain))
