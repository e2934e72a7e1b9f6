"""The rows that boosting learns from, and the few facts about them that the client needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import dask
import numpy as np

from ensembla.distributed.table import Rows, Table, each, join_rows, lots, once
from ensembla.ensemble.losses import Loss
from ensembla.ensemble.training import Training
from ensembla.inputs.schema import Schema
from ensembla.tree.histogram.bins import Bins, choose_bins, count_levels, sample_rows


@dataclass(frozen=True, eq=False)
class Choice:
    """Which rows are learnt from. Classes have weight `factors`.

    `held_share` is held out, but never a row whose key is `spared`.
    """

    schema: Schema
    has_classes: bool
    factors: np.ndarray | None
    held_share: float
    seed: int
    spared: Any = ()

    def split(self, rows: Rows) -> tuple[Rows, Rows]:
        """Return a partition's rows to learn from, and those held out; both encoded."""
        if self.factors is not None:
            weights = self.factors[rows.targets[:, 0]] * rows.weights_or_ones
            rows = replace(rows, weights=weights).where(weights > 0)
        held = np.zeros(len(rows), bool)
        if self.held_share:
            held = (lots(rows.keys, self.seed) < self.held_share) & ~np.isin(rows.keys, self.spared)
        rows = rows.encoded(self.schema)
        return rows.where(~held), rows.where(held)


class Facts(NamedTuple):
    """What the rows to learn from add up to.

    `targets` and `weights` are a few rows that stand for all: the same total for each class, or
    the same mean and range.
    """

    sizes: list[int]
    level_counts: dict[int, np.ndarray]
    targets: np.ndarray
    weights: np.ndarray
    heaviest: float
    held: Rows


@dataclass(frozen=True, eq=False)
class Learning:
    """The lazy rows to learn from, by partition and none empty, and the facts about them."""

    table: Table
    parts: list[Any]
    facts: Facts

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return sum(self.facts.sizes)

    @property
    def first_rows(self) -> list[int]:
        """Where each part begins among these rows."""
        return np.cumsum([0, *filter(None, self.facts.sizes)])[:-1].tolist()

    @property
    def stand_in(self) -> Training:
        """A few rows without X, whose targets give the same first guess as all rows."""
        return self._as_training(None, self.facts.targets, self.facts.weights)

    @property
    def held(self) -> Training:
        """The rows held out for early stopping."""
        held = self.facts.held
        if not len(held) or not self.n_rows:
            raise ValueError(
                "There are too few samples or groups to hold any out for early stopping. "
                "Pass X_val and y_val, or set early_stopping=False."
            )
        return self._as_training(held.X, held.targets[:, 0], held.weights)

    def choose_bins(self, max_bins: int) -> tuple[Bins, np.ndarray | None]:
        """Return the bins that one machine would choose, and the weights of the rows read."""
        wanted = sample_rows(self.n_rows)
        wanted = np.arange(self.n_rows) if isinstance(wanted, slice) else wanted
        pieces, ends = [], [*self.first_rows[1:], self.n_rows]
        for part, first, end in zip(self.parts, self.first_rows, ends, strict=True):
            own = wanted[slice(*np.searchsorted(wanted, (first, end)))] - first
            pieces.append(dask.delayed(_pick)(part, own))
        lazy = dask.delayed(_choose_bins)(pieces, once(self.facts.level_counts), max_bins)
        return self.table.cluster.compute(lazy)

    def _as_training(self, X: Any, y: np.ndarray, weights: np.ndarray | None) -> Training:
        classes = self.table.found.classes
        return (
            Training(X, y, classes[0], y, weights) if classes else Training(X, y, weights=weights)
        )


def read_learning(table: Table, choice: Choice, *, same_order: bool) -> Learning:
    """Count what is learnt from, and fetch what is held out. Every class keeps rows to learn."""
    rows, shared = table.rows(same_order=same_order), once(choice)
    facts = table.cluster.compute(dask.delayed(_add_up)(each(rows, _facts_of, shared)))
    is_lost = ~np.isin(facts.held.targets[:, 0], facts.targets)
    if choice.has_classes and is_lost.any():
        choice = replace(choice, spared=np.unique(facts.held.keys[is_lost]))
        return read_learning(table, choice, same_order=same_order)
    kept = [part for part, size in zip(rows, facts.sizes, strict=True) if size]
    return Learning(table, each(kept, _learnt_from, shared), facts)


def _learnt_from(rows: Rows, choice: Choice) -> Rows:
    return choice.split(rows)[0]


def _facts_of(rows: Rows, choice: Choice) -> Facts:
    rows, held = choice.split(rows)
    y, weights = rows.targets[:, 0], rows.weights_or_ones
    if not len(rows):
        targets, totals = y, weights
    elif choice.has_classes:
        totals = np.bincount(y, weights)
        targets, totals = np.flatnonzero(totals), totals[totals > 0]
    else:
        targets = np.array([*Loss().baseline(y, rows.weights), y.min(), y.max()])
        totals = np.array([weights.sum(), 0, 0])
    level_counts = count_levels(rows.X, choice.schema.n_levels)
    return Facts([len(rows)], level_counts, targets, totals, weights.max(initial=0), held)


def _add_up(parts: Sequence[Facts]) -> Facts:
    sizes, level_counts, targets, weights, heaviest, held = zip(*parts, strict=True)
    return Facts(
        [size for (size,) in sizes],
        {at: np.sum([counts[at] for counts in level_counts], 0) for at in level_counts[0]},
        np.concatenate(targets),
        np.concatenate(weights),
        float(max(heaviest)),
        join_rows(held),
    )


def _pick(rows: Rows, positions: np.ndarray) -> Rows:
    chosen = np.zeros(len(rows), bool)
    chosen[positions] = True
    return rows.where(chosen)


def _choose_bins(
    pieces: list[Rows], level_counts: dict[int, np.ndarray], max_bins: int
) -> tuple[Bins, np.ndarray | None]:
    sample = join_rows(pieces)
    return choose_bins(sample.X, level_counts, max_bins), sample.weights
