"""One or several targets as a single table, for estimators that handle both alike."""

from typing import Any, NamedTuple

import numpy as np

from ensembla.inputs.targets import encode_labels, numeric_target, target_columns, weigh_classes


class Outputs(NamedTuple):
    """`table` has shape (rows, outputs).

    In a classification, `classes` has one array per output, and the table numbers the classes of
    all outputs in one series. In a regression, `classes` is empty and the table holds floats.
    """

    table: np.ndarray
    classes: list[np.ndarray]

    @property
    def widths(self) -> list[int]:
        """How many numbers a prediction has for each output."""
        return [len(classes) for classes in self.classes] or [1] * self.table.shape[1]

    def codes(self, output: int = 0) -> np.ndarray:
        """Return each row's position among one output's classes."""
        return self.table[:, output] - sum(self.widths[:output])

    def weigh(self, class_weight: Any, weights: np.ndarray | None) -> np.ndarray | None:
        """Multiply row weights by `class_weight`, which may hold one dict per output."""
        if class_weight is None:
            return weights
        each = class_weight if isinstance(class_weight, list) else [class_weight]
        each = each * len(self.classes) if isinstance(class_weight, str) else each
        if len(each) != len(self.classes):
            raise ValueError(
                f"class_weight needs one dict for each of {len(self.classes)} outputs."
            )
        for output, classes in enumerate(self.classes):
            weights = weigh_classes(each[output], classes, self.codes(output), weights)
        return weights


def read_outputs(y: Any, n_rows: int, *, as_classes: bool, several: bool = True) -> Outputs:
    """Check and encode `y`, unless it is some rows of a target that was encoded as a whole."""
    if isinstance(y, Outputs):
        return y
    columns = target_columns(y, n_rows, several=several)
    if not as_classes:
        return Outputs(np.column_stack([numeric_target(column) for column in columns]), [])
    classes, codes = zip(*map(encode_labels, columns), strict=True)
    firsts = np.cumsum([0, *map(len, classes[:-1])])
    return Outputs(np.column_stack(codes) + firsts, list(classes))
