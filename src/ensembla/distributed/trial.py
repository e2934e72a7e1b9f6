"""Fitting on all partitions, and finding rows that a fitted model never saw.

As for a table in memory, a row is never judged by a model that saw its group, a copy of it or,
if there are times, a later row.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd
from sklearn.base import clone

from ensembla.distributed.cluster import Cluster
from ensembla.distributed.fitting import fit_parts
from ensembla.distributed.partitions import Given
from ensembla.distributed.survey import Request, weights_of
from ensembla.distributed.table import Rows, agree, group_keys, join_rows, lots, once
from ensembla.distributed.unseen import Unseen, most_scored
from ensembla.ensemble.bagged import Bagged
from ensembla.ensemble.outputs import label_positions, spread
from ensembla.inputs.schema import Schema
from ensembla.rules.hashes import hash_rows

_HELD_SHARE = 0.2
# Enough to tell that a row repeats, however often it does.
_MOST_REPEATS = 3


class Ties(NamedTuple):
    """Which ways of being no stranger to another row count."""

    groups: bool = False
    copies: bool = False
    time: bool = False


class _Marked(NamedTuple):
    """Rows with weight, and the hash of each one's values and its time."""

    rows: Rows
    hashes: np.ndarray
    times: np.ndarray

    def where(self, chosen: np.ndarray) -> "_Marked":
        return _Marked(self.rows.where(chosen), self.hashes[chosen], self.times[chosen])

    def some(self, seed: int, share: float) -> "_Marked":
        return self.where(lots(self.rows.places.view(np.uint64), seed + 1) < share)


@dataclass(frozen=True, eq=False)
class _Split:
    """Holds out the rows whose `turn` is at least `cut`."""

    schema: Schema
    classes: list[np.ndarray]
    seed: int
    ties: Ties
    cut: Any = None

    def mark(self, given: Any, first: int) -> _Marked:
        places = np.arange(first, first + len(given.y))
        keys = places.view(np.uint64) if given.groups is None else group_keys(given.groups)
        y = label_positions(given.y, self.classes[0]) if self.classes else given.y
        rows = Rows(given.X, y[:, None], weights_of(given), given.groups, places, keys)
        times = places if given.times is None else given.times
        marked = _Marked(rows, hash_rows(self.schema.encode(given.X)), times)
        return marked.where(rows.weights_or_ones > 0)

    def turn(self, marked: _Marked) -> np.ndarray:
        """Return each row's time, or else a lot that it shares with its group or its copies."""
        if self.ties.time:
            return marked.times
        by_value = self.ties.copies and not self.ties.groups
        return lots(marked.hashes if by_value else marked.rows.keys, self.seed + 2)

    def is_held(self, marked: _Marked) -> np.ndarray:
        return (
            np.zeros(len(marked.rows), bool) if self.cut is None else self.turn(marked) >= self.cut
        )


class Trial:
    """Lazy partitions, each with the fields of a `Given` and with `times`.

    `sample` is encoded. With any row it holds some of its repeats, so it shows if there are copies.
    """

    def __init__(self, cluster: Cluster, parts: Sequence[Any], as_classes: bool, seed: int) -> None:
        self.table = table = agree(cluster, parts, Request(as_classes, "from_dtype"))
        classes, n_columns = table.found.classes, len(table.schema.columns)
        self._share = most_scored(len(classes[0]) if classes else 1, n_columns) / table.n_rows
        self._split = _Split(table.schema, classes, seed, Ties())
        samples, even, sizes = zip(*self._from_each(self._split, _sample, self._share), strict=True)
        self.sample, self._even, self.n_rows = join_rows(samples), even, sum(sizes)

    def fit(self, model: Any, ties: Ties) -> Unseen | None:
        """Fit on all rows. Return the out-of-bag predictions, if the model makes any."""
        return self._fit(model, replace(self._split, ties=ties))

    def hold_out(self, model: Any, ties: Ties) -> tuple[Unseen, Rows]:
        """Fit a copy of the model on about four fifths of the rows; predict some of the others.

        Also return an even sample, without `X`, of the rows that it learnt from.
        """
        split = replace(self._split, ties=ties)
        split = replace(split, cut=_cut(np.concatenate(list(map(split.turn, self._even))), ties))
        held = self._from_each(split, _held, self._share / _HELD_SHARE)
        # Groups and copies may reach across a cut in time, and copies across groups.
        if sum(ties) > 1:
            keys = np.concatenate([each.rows.keys for each in held])
            hashes = np.concatenate([each.hashes for each in held])
            met = self._lazily(split, _ties_learnt_from, once((keys, hashes)))
            known_keys, known_hashes = self.table.cluster.compute(dask.delayed(_unite)(met))
            held = [
                each.where(
                    ~np.isin(each.rows.keys, known_keys) & ~np.isin(each.hashes, known_hashes)
                )
                for each in held
            ]
        if not (scored := [each.rows for each in held if len(each.rows)]):
            raise ValueError(
                "Every row that could be held out has its group, or a copy, among the others. "
                "Use only one of --group and --time, or pass --no-group-copies."
            )
        fitted = clone(model)
        self._fit(fitted, split)
        means = [_predict(fitted, rows.X, split.classes) for rows in scored]
        truth = join_rows([replace(rows, X=None) for rows in scored])
        learnt = join_rows([each.rows.where(~split.is_held(each)) for each in self._even])
        return Unseen(truth, np.concatenate(means)), learnt

    def _fit(self, model: Any, split: _Split) -> Unseen | None:
        # Boosting needs groups to stop early. Bags would deal whole groups, however large they are.
        grouped = (split.ties.groups or split.ties.copies) and not isinstance(model, Bagged)
        return fit_parts(model, self.table.cluster, self._lazily(split, _learnt, grouped), grouped)

    def _from_each(self, split: _Split, function: Callable[..., Any], argument: Any) -> list[Any]:
        return self.table.cluster.compute(
            dask.delayed(list)(self._lazily(split, function, argument))
        )

    def _lazily(self, split: _Split, function: Callable[..., Any], argument: Any) -> list[Any]:
        shared, table = once(split), self.table
        return [
            dask.delayed(function)(part, first, shared, argument)
            for part, first, size in zip(table.parts, table.firsts, table.found.sizes, strict=True)
            if size.n_rows
        ]


def _predict(model: Any, X: Any, classes: list[np.ndarray]) -> np.ndarray:
    if not classes:
        return model.predict(X)[:, None]
    positions = label_positions(model.classes_, classes[0])
    return spread(model.predict_proba(X), positions, len(classes[0]))


def _cut(turns: np.ndarray, ties: Ties) -> Any:
    """Return the turn that holds out nearest to a fifth. Equal turns stay on one side."""
    distinct, counts = np.unique(turns, return_counts=True)
    if len(distinct) < 2:
        shared, option = ("time", "--time") if ties.time else ("group", "--group")
        raise ValueError(f"Every row has the same {shared}, so none is new. Name another {option}.")
    before = counts.cumsum()[:-1] / len(turns)
    return distinct[1 + np.abs(before - (1 - _HELD_SHARE)).argmin()]


def _sample(given: Any, first: int, split: _Split, share: float) -> tuple[Rows, _Marked, int]:
    """Return rows drawn by their values, rows drawn evenly (without X), and the count of all."""
    marked = split.mark(given, first)
    alike = marked.where(lots(marked.hashes, split.seed) < share)
    repeats = pd.Series(alike.hashes).groupby(alike.hashes).cumcount().to_numpy()
    sample = alike.rows.where(repeats < _MOST_REPEATS).encoded(split.schema)
    even = marked.some(split.seed, share)
    return sample, even._replace(rows=replace(even.rows, X=None)), len(marked.rows)


def _held(given: Any, first: int, split: _Split, share: float) -> _Marked:
    marked = split.mark(given, first).some(split.seed, share)
    return marked.where(split.is_held(marked))


def _ties_learnt_from(given: Any, first: int, split: _Split, held: Any) -> tuple[np.ndarray, ...]:
    """Return those of the held rows' keys, and hashes, that this partition has among the others."""
    marked, (keys, hashes) = split.mark(given, first), held
    learnt = ~split.is_held(marked)
    copied = np.intersect1d(hashes, marked.hashes[learnt & split.ties.copies])
    return np.intersect1d(keys, marked.rows.keys[learnt]), copied


def _unite(found: Sequence[tuple[np.ndarray, ...]]) -> list[np.ndarray]:
    return [np.unique(np.concatenate(each)) for each in zip(*found, strict=True)]


def _learnt(given: Any, first: int, split: _Split, grouped: bool) -> Given:
    if split.cut is None and not grouped:
        return Given(given.X, given.y, given.weights)
    marked = split.mark(given, first)
    marked = marked.where(~split.is_held(marked))
    rows, groups = marked.rows, marked.rows.keys if split.ties.groups else marked.hashes
    return Given(rows.X, given.y[rows.places - first], rows.weights, groups if grouped else None)
