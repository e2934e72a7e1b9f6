"""Losses, row by row, of outputs: a share for each class, or one value."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ensembla.inputs.parameters import one_of

# A forest's share of 0 means "less than one vote", and must not cost an infinite loss.
_LEAST_PROBABILITY = 1e-6
_WIDEST_SPAN = 1e70


class Loss(NamedTuple):
    """The loss is the weighted mean of `of_rows(truth, outputs)`, or if `is_root` its root."""

    title: str
    of_rows: Callable[[np.ndarray, np.ndarray], np.ndarray]
    is_root: bool = False

    def finish(self, mean: np.ndarray) -> np.ndarray:
        """Turn means over rows into losses."""
        return np.sqrt(mean) if self.is_root else mean

    def total(self, truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> float:
        """Return the loss of the rows that have an output; NaN if none has."""
        weights = np.where(np.isnan(outputs[:, 0]), 0.0, weights)
        losses = np.where(weights > 0, self.of_rows(truth, outputs), 0.0)
        return float(self.finish(losses @ weights / (weights.sum() or np.nan)))


def check_scale(truth: np.ndarray) -> None:
    """Refuse targets whose squared errors, squared again for their spread, leave the floats."""
    span = float(np.ptp(truth) or np.abs(truth).max())
    if span and not 1 / _WIDEST_SPAN < span < _WIDEST_SPAN:
        raise ValueError(
            f"The target spans {span:.3g}, but diagnostics and reports need a span between "
            f"{1 / _WIDEST_SPAN:g} and {_WIDEST_SPAN:g}. Change its unit."
        )


def share_of_truth(truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Return what each row's output gives its true class."""
    return outputs[np.arange(len(truth)), truth]


def _brier(truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    squares = np.einsum("ij,ij->i", outputs, outputs) - 2 * share_of_truth(truth, outputs) + 1
    # With two classes, the usual score counts one of the two equal terms.
    return squares / 2 if outputs.shape[1] == 2 else squares


def _log_loss(truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(share_of_truth(truth, outputs), _LEAST_PROBABILITY))


OF_CLASSES = {
    "error": Loss("error rate", lambda truth, outputs: 1.0 * (outputs.argmax(axis=1) != truth)),
    "brier": Loss("Brier score", _brier),
    "log_loss": Loss("log loss", _log_loss),
}
OF_VALUES = {
    "rmse": Loss("RMSE", lambda truth, outputs: (outputs[:, 0] - truth) ** 2, is_root=True),
    "mae": Loss("mean absolute error", lambda truth, outputs: np.abs(outputs[:, 0] - truth)),
}


def choose_loss(name: str | None, classes: np.ndarray | None, for_classes: str = "error") -> Loss:
    """Look up a loss. None stands for RMSE, or for the loss `for_classes`."""
    choices, default = (OF_VALUES, "rmse") if classes is None else (OF_CLASSES, for_classes)
    return choices[one_of("loss", default if name is None else name, choices)]
