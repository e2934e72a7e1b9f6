"""Which rows members learn from, which rows choose their weights, and which are scored."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ensembla.ensemble.folds import Fold, make_folds
from ensembla.ensemble.splits import FOLDS, deal, plan_in_time
from ensembla.ensemble.training import Training
from ensembla.inputs.column import infer_column
from ensembla.inputs.values import values_of_array

# Folds are added until they hold this many rows; more would cost time and change little.
_ENOUGH_ROWS = 10_000
_ENOUGH = 500  # groups, and rows outside the commonest class


@dataclass(frozen=True, eq=False)
class Schedule:
    """Members predict the test rows of `folds`. Those rows, end to end, are cut into `blocks`.

    A block is scored with weights that were chosen on the other blocks; `in_time`, on earlier ones.
    `units` number the groups, or the rows if there are no groups.
    """

    how: str
    folds: list[Fold]
    blocks: np.ndarray
    units: np.ndarray

    @property
    def in_time(self) -> bool:
        """Whether the rows are in time order."""
        return self.how == "time-ordered"

    @property
    def rows(self) -> np.ndarray:
        """The rows that members predict."""
        return np.concatenate([fold.test for fold in self.folds])

    def turns(self) -> list[Fold]:
        """Return, as positions in `rows`, those that choose and those that are then scored."""
        turns = []
        for block in np.unique(self.blocks):
            scored = self.blocks == block
            choosing = self.blocks < block if self.in_time else ~scored
            choosing &= ~np.isin(self.units, self.units[scored])
            turns.append(Fold(np.flatnonzero(choosing), np.flatnonzero(scored)))
        return [turn for turn in turns if len(turn.train)] or turns


def read_times(times: Any, n_rows: int) -> np.ndarray | None:
    """Check one date or number per row, and return numbers in the same order."""
    if times is None:
        return None
    if np.shape(times) != (n_rows,):
        raise ValueError(f"times needs one value for each of {n_rows} rows; got {np.shape(times)}.")
    values = values_of_array(np.asarray(times))
    column = infer_column("times", values, as_category=False)
    if column.kind == "category":
        raise ValueError("times holds text, which has no sure order. Pass dates or numbers.")
    moments = column.encode(values)
    if (unknown := ~np.isfinite(moments)).any():
        raise ValueError(f"times has no value at row {unknown.argmax()}. Fill it in or remove it.")
    return moments


def plan_schedule(data: Training, times: np.ndarray | None, seed: int) -> Schedule:
    """`times`, if given, are sorted."""
    units = data.units
    if times is not None:
        folds = make_folds(plan_in_time(times, data.groups).splits, data)
        rows = np.concatenate([fold.test for fold in folds])
        starts = [fold.test[0] for fold in folds]
        if len(folds) == 1:
            starts = list(rows[np.arange(FOLDS) * len(rows) // FOLDS])
        blocks = np.searchsorted(times[starts], times[rows], side="right")
        return Schedule("time-ordered", folds, blocks, units[rows])
    dealt = _deal_units(units, data.codes, seed)
    if not dealt.any():
        what = "Every row is in the same group" if len(data) > 1 else "There is only 1 sample"
        raise ValueError(f"{what}, so none can be held back to compare members on.")
    used = next((k for k in range(1, FOLDS) if _is_enough(data, units, dealt < k)), dealt.max() + 1)
    folds = make_folds([(dealt != fold, dealt == fold) for fold in range(used)], data)
    rows = np.concatenate([fold.test for fold in folds])
    if used > dealt.max():
        return Schedule("cross-validation", folds, dealt[rows], units[rows])
    blocks = _deal_units(units[rows], None if data.codes is None else data.codes[rows], seed)
    return Schedule("hold-out", folds, blocks, units[rows])


def _deal_units(units: np.ndarray, codes: np.ndarray | None, seed: int) -> np.ndarray:
    _, firsts, members = np.unique(units, return_index=True, return_inverse=True)
    return deal(len(firsts), None if codes is None else codes[firsts], seed)[members]


def _is_enough(data: Training, units: np.ndarray, held: np.ndarray) -> bool:
    n_rows = int(held.sum())
    uncommon = n_rows if data.codes is None else n_rows - int(np.bincount(data.codes[held]).max())
    return n_rows >= _ENOUGH_ROWS and min(uncommon, len(np.unique(units[held]))) >= _ENOUGH
