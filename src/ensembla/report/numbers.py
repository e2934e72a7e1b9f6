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


def mean_and_error(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return a weighted mean and its standard error."""
    mean = np.average(values, weights=weights)
    return float(mean), float(np.linalg.norm((values - mean) * weights) / weights.sum())


def compare(ours: np.ndarray, theirs: np.ndarray, weights: np.ndarray) -> int:
    """Given losses on the same rows, return 1 if ours are clearly lower, −1 if higher, else 0."""
    gain, error = mean_and_error(theirs - ours, weights)
    return 0 if abs(gain) <= 2 * error else int(np.sign(gain))
