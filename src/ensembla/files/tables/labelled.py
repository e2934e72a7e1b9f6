"""The rows of a table that have a true value to compare a prediction with."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from ensembla.files.tables.categories import LevelMatcher
from ensembla.files.tables.matching import MatchedTable
from ensembla.files.tables.names import listing
from ensembla.files.tables.numbers import MISSING_MARKS
from ensembla.files.tables.raw import Cells
from ensembla.runtime.text import counted


class LabelledRows:
    """Yields features, true values and weights, batch by batch.

    With ``classes``, true values are positions in them; labels the model lacks come after them.
    """

    def __init__(
        self, table: MatchedTable, target: str, weight: str | None, classes: np.ndarray | None
    ) -> None:
        self._table, self._name = table, target
        self._target = table.find(target, "--target")
        self._weight = None if weight is None else table.find(weight, "--weight")
        self._classes = [] if classes is None else classes.tolist()
        self._matcher = LevelMatcher(self._classes)
        self._new_codes: dict[str, int] = {}
        self._counts: Counter[str] = Counter()

    @property
    def without_target(self) -> int:
        return self._counts["without target"]

    def __iter__(self) -> Iterator[tuple[pa.Table, np.ndarray, np.ndarray | None]]:
        for batch in self._table.batches():
            cells = self._table.cells(batch, self._target)
            truth = self._codes(cells) if self._classes else self._table.quantities(cells)
            keep = truth >= 0 if self._classes else ~np.isnan(truth)
            self._counts["without target"] += int((~keep).sum())
            weights = None
            if self._weight is not None and keep.any():
                weights = self._table.weights(self._table.cells(batch, self._weight).filter(keep))
                keep[keep] = weights > 0
                weights = weights[weights > 0]
            if keep.any():
                self._counts["scored"] += int(keep.sum())
                if self._classes:
                    self._counts["new label"] += int((truth[keep] >= len(self._classes)).sum())
                yield self._table.features(batch.filter(keep)), truth[keep], weights
        self._check_any_scored()

    def notes(self) -> list[str]:
        notes = list(self._table.notes())
        if self.without_target:
            notes.append(f"Left out {counted(self.without_target, 'row')} without a target.")
        if count := self._counts["new label"]:
            notes.append(
                f"Counted as wrong {counted(count, 'row')} with a label that the model does not "
                f"know: {listing(list(self._new_codes), 5)}."
            )
        return notes

    def _codes(self, cells: Cells) -> np.ndarray:
        encoded = cells.values.dictionary_encode()
        known = self._matcher.codes(encoded.dictionary).to_pylist()
        codes = []
        for code, label in zip(known, map(str, encoded.dictionary.to_pylist()), strict=True):
            if code is None and label.lower() not in MISSING_MARKS:
                code = self._new_codes.setdefault(label, len(self._classes) + len(self._new_codes))
            codes.append(code)
        return pa.array(codes, pa.int64()).take(encoded.indices).fill_null(-1).to_numpy()

    def _check_any_scored(self) -> None:
        if not self._counts["scored"]:
            raise ValueError(
                f"No row has a value of {self._name!r} and a weight above 0, so there is nothing "
                "to score. Use predict for rows without a target."
            )
        if self._counts["new label"] == self._counts["scored"]:
            raise ValueError(
                f"{self._name!r} holds {listing(list(self._new_codes), 5)}, but the model's "
                f"classes are {listing(self._classes, 5)}. Spell the labels as in training."
            )
