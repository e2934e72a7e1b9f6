"""What a model said about rows that it had not seen, beside the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

_PER_ROW = "truth", "outputs", "predicted", "weights", "groups"


@dataclass(frozen=True, eq=False)
class Outcomes:
    """`truth` and `predicted` are values, or positions in `classes`.

    `outputs` has a column for each class, or one of values. Rows in one of the `groups` are not
    independent of each other.
    """

    truth: np.ndarray
    outputs: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray
    classes: np.ndarray | None
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.truth)

    @staticmethod
    def join(parts: Sequence["Outcomes"]) -> "Outcomes":
        """Put together the outcomes of several folds."""
        if len(parts) == 1:
            return parts[0]
        names = parts[0]._per_row()
        joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return replace(parts[0], **joined)

    @staticmethod
    def recorded(model: Any) -> "Outcomes":
        """Read those that an automatic ensemble kept from its own folds."""
        held = model.held_out_
        weights = np.ones(len(held.truth)) if held.weights is None else held.weights
        if held.decisions is None:
            return Outcomes(held.truth, held.predictions[:, None], held.predictions, weights, None)
        return Outcomes(held.truth, held.predictions, held.decisions, weights, model.classes_)

    def take(self, rows: np.ndarray) -> "Outcomes":
        """Return those of some rows."""
        return replace(self, **{name: getattr(self, name)[rows] for name in self._per_row()})

    def _per_row(self) -> list[str]:
        return [name for name in _PER_ROW if getattr(self, name) is not None]


def has_record(model: Any) -> bool:
    """Test for an automatic ensemble that still has its held-out predictions."""
    held = getattr(model, "held_out_", None)
    return held is not None and len(held.truth) > 0
