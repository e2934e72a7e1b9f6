"""A table that stays in its partitions, with its schema and classes agreed.

Nothing of it is kept in memory: every pass computes the partitions again and reduces each at once.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, NamedTuple

import cloudpickle
import dask
import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat
from dask.delayed import Delayed

from ensembla.distributed.cluster import Cluster
from ensembla.distributed.partitions import Given, join_values
from ensembla.distributed.survey import (
    Request,
    Size,
    Survey,
    in_partition,
    size_of,
    survey,
    weights_of,
)
from ensembla.ensemble.outputs import label_positions
from ensembla.inputs.limits import MAX_COLUMNS, MAX_LEVELS
from ensembla.inputs.outputs import Outputs, read_outputs
from ensembla.inputs.schema import Schema, check_shape
from ensembla.inputs.table import take_rows
from ensembla.inputs.targets import group_codes


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows that have weight. `places` are their positions in the whole table.

    `targets` is as `Outputs.table`. `keys` are equal within a group, and else tell rows apart.
    """

    X: Any
    targets: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None
    places: np.ndarray
    keys: np.ndarray

    def __len__(self) -> int:
        return len(self.places)

    def __sizeof__(self) -> int:
        return dask.sizeof.sizeof(self._columns())

    def _columns(self) -> list[Any]:
        return [getattr(self, field.name) for field in fields(self)]

    @property
    def weights_or_ones(self) -> np.ndarray:
        """Each row's weight."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def where(self, chosen: np.ndarray) -> "Rows":
        """Return the rows that a mask marks."""
        if chosen.all():
            return self
        rows, (X, *others) = np.flatnonzero(chosen), self._columns()
        taken: list[Any] = [None if column is None else column[rows] for column in others]
        return Rows(None if X is None else take_rows(X, rows), *taken)

    def encoded(self, schema: Schema) -> "Rows":
        """Return the same rows with `X` as floats."""
        return replace(self, X=schema.encode(self.X))


def join_rows(pieces: Sequence[Rows]) -> Rows:
    """Put rows end to end."""
    filled = [piece for piece in pieces if len(piece)] or pieces[:1]
    columns = zip(*(piece._columns() for piece in filled), strict=True)
    return Rows(*(_join(list(column)) for column in columns))


def _join(pieces: list[Any]) -> Any:
    if pieces[0] is None:
        return None
    return join_values(pieces) if isinstance(pieces[0], np.ndarray) else concat(pieces)


def lots(keys: np.ndarray, seed: int) -> np.ndarray:
    """Draw a number in [0, 1) for each key: the same one, in whichever partition it turns up."""
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return (pd.util.hash_array(pd.util.hash_array(keys) + salt) >> np.uint64(11)) / 2.0**53


class Agreement(NamedTuple):
    """What every partition is read by."""

    schema: Schema
    classes: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class Table:
    """Lazy partitions, each a `Given`, and what the survey found in them."""

    cluster: Cluster
    parts: Sequence[Delayed]
    found: Survey
    schema: Schema

    @property
    def n_rows(self) -> int:
        """The number of rows, with or without weight."""
        return sum(size.n_rows for size in self.found.sizes)

    @property
    def firsts(self) -> list[int]:
        """Where each partition begins."""
        return np.cumsum([0, *(size.n_rows for size in self.found.sizes)])[:-1].tolist()

    def require_one_output(self) -> None:
        """Refuse several targets."""
        if self.found.n_outputs > 1:
            raise ValueError("y should be a 1d array, with one value per row.")

    def adopt_in(self, model: Any) -> None:
        """Give a model the schema, as if it had learnt it from the whole table."""
        labels = self.found.labels
        named = labels is not None and all(isinstance(label, str) for label in labels)
        model._adopt_schema(self.schema, named)

    def rows(self, *, same_order: bool) -> list[Delayed]:
        """Return the lazy `Rows` of each partition that is not empty, in order.

        With `same_order`, a partition whose rows have moved since the survey is an error: what was
        held out by its place could then have been learnt from.
        """
        agreement = once(Agreement(self.schema, self.found.classes))
        firsts = self.firsts
        return [
            dask.delayed(_read)(part, at, firsts[at], size, same_order, agreement)
            for at, (part, size) in enumerate(zip(self.parts, self.found.sizes, strict=True))
            if size.n_rows
        ]


def each(parts: Sequence[Delayed], function: Callable[..., Any], *arguments: Any) -> list[Any]:
    """Return the lazy `function(part, *arguments)` of each partition."""
    return [dask.delayed(function)(part, *arguments) for part in parts]


def once(value: Any) -> Delayed:
    """Put a value in a graph as one task, so that it reaches each worker once.

    As bytes, it is safe from later changes, and from Dask, which takes dataclasses apart. And a
    class that a worker cannot import fails this task, where it would otherwise stall the cluster.
    """
    return dask.delayed(cloudpickle.loads)(cloudpickle.dumps(value))


def agree(cluster: Cluster, parts: Sequence[Delayed], request: Request) -> Table:
    """Survey the partitions, and infer the schema that the whole table would give."""
    found = cluster.compute(survey(parts, request))
    if huge := frozenset(at for at, seen in enumerate(found.columns) if seen.huge):
        again = request._replace(listed=huge, most_listed=max(2, MAX_LEVELS // len(parts)))
        found = cluster.compute(survey(parts, again))
    n_rows = sum(size.n_rows for size in found.sizes)
    check_shape((min(n_rows, 1), min(len(found.columns), MAX_COLUMNS + 1)))
    if not found.weight:
        raise ValueError("Every sample weight is zero; at least one must be a non-zero number.")
    schema = Schema(found.describe_columns(request.categorical_features), found.labels is not None)
    return Table(cluster, parts, found, schema)


def _read(
    given: Given, position: int, first: int, size: Size, same_order: bool, agreement: Agreement
) -> Rows:
    if size_of(given.X) != size if same_order else len(given.X) != size.n_rows:
        raise ValueError(
            f"Partition {position} holds other rows, or holds them in another order, each time it "
            "is computed, as after a shuffle. Call persist() on it, or write it to Parquet first."
        )
    places, groups = np.arange(first, first + size.n_rows), None
    keys = places.view(np.uint64)
    with in_partition(position):
        outputs = read_outputs(given.y, size.n_rows, as_classes=bool(agreement.classes))
        if given.groups is not None:
            group_codes(given.groups, size.n_rows)  # Refuses gaps.
            groups = np.asarray(given.groups)
            keys = group_keys(groups)
        weights = weights_of(given)
    rows = Rows(given.X, _renumbered(outputs, agreement.classes), weights, groups, places, keys)
    return rows if weights is None else rows.where(weights > 0)


def _renumbered(own: Outputs, classes: list[np.ndarray]) -> np.ndarray:
    """Turn positions among a partition's classes into positions among the table's."""
    if not classes:
        return own.table
    firsts = np.cumsum([0, *map(len, classes[:-1])])
    moved = zip(own.classes, classes, firsts, strict=True)
    return np.concatenate([label_positions(a, b) + first for a, b, first in moved])[own.table]


def group_keys(groups: np.ndarray) -> np.ndarray:
    """Hash labels by value, so that 7 in one partition is 7.0 in another."""
    labels = pd.Series(groups).infer_objects()
    if labels.dtype.kind in "biuf":
        return pd.util.hash_array(labels.to_numpy(np.float64) + 0.0)
    if labels.dtype.kind in "mM":
        return pd.util.hash_array(labels.dt.as_unit("us").astype(np.int64).to_numpy())
    codes, distinct = pd.factorize(labels.to_numpy(object))
    keys = pd.util.hash_array(distinct)
    # Numbers among text here may stand alone in another partition.
    if numbers := [at for at, label in enumerate(distinct) if isinstance(label, Real | np.bool_)]:
        keys[numbers] = group_keys(distinct[numbers].astype(np.float64))
    return keys[codes]
