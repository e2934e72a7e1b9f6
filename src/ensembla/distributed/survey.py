"""One pass over all partitions, to agree on the columns, their categories and the classes.

Each partition reports a few values that stand for each column: all levels of a category, and one
example of each kind otherwise. The schema is then inferred from those, as it is from a whole table.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import dask
import numpy as np
import scipy.sparse
from dask.delayed import Delayed
from dask.sizeof import sizeof

from ensembla.distributed.partitions import Given, join_values
from ensembla.inputs.column import LARGEST_EXACT_INTEGER, Column, has_huge_values, infer_column
from ensembla.inputs.limits import MAX_LEVELS
from ensembla.inputs.outputs import read_outputs
from ensembla.inputs.schema import category_choices, column_names
from ensembla.inputs.table import as_table, column_labels, columns_of, python_rows, take_rows
from ensembla.inputs.targets import encode_labels, row_weights
from ensembla.inputs.values import Coded, Values, as_coded, is_missing, kind_of

_MERGED_AT_ONCE = 8
_ROWS_IN_FINGERPRINT = 8


class Request(NamedTuple):
    """What a survey is asked. Columns in `listed` report up to `most_listed` of their integers."""

    as_classes: bool
    categorical_features: Any
    reads_text: bool = True
    listed: frozenset[int] = frozenset()
    most_listed: int = 0


class Seen(NamedTuple):
    """The values that stand for a column; `huge` if it has integers that a float rounds."""

    values: set[Any]
    declared_category: bool
    huge: bool


class Size(NamedTuple):
    """What tells whether a partition is the same when it is computed again."""

    n_rows: int
    fingerprint: str


@dataclass(frozen=True, eq=False)
class Survey:
    """Some partitions. For each output, `tallies` holds its classes' rows, then their weights."""

    sizes: list[Size]
    n_bytes: int
    labels: list[Any] | None
    columns: list[Seen]
    classes: list[np.ndarray]
    tallies: list[np.ndarray]
    n_outputs: int
    weight: float

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return column_names(self.labels, len(self.columns))

    def describe_columns(self, categorical_features: Any) -> tuple[Column, ...]:
        """Infer each column from the values that stand for it."""
        choices = category_choices(categorical_features, self.names)
        coded = [Coded(np.arange(len(v)), list(v), declared) for v, declared, _ in self.columns]
        return tuple(map(infer_column, self.names, coded, choices))


def survey(parts: Sequence[Delayed], request: Request) -> Delayed:
    """Return the lazy survey of all partitions. Reports merge on the workers."""
    reports = [dask.delayed(_survey_part)(part, at, request) for at, part in enumerate(parts)]
    while len(reports) > 1:
        starts = range(0, len(reports), _MERGED_AT_ONCE)
        reports = [dask.delayed(_merge)(reports[s : s + _MERGED_AT_ONCE], request) for s in starts]
    return reports[0]


@contextmanager
def in_partition(position: int) -> Iterator[None]:
    """Name the partition in an error, whose row numbers count from that partition's start."""
    try:
        yield
    except (ValueError, TypeError) as error:
        if len(error.args) == 1:
            error.args = (f"In partition {position}: {error.args[0]}",)
        raise


def size_of(X: Any) -> Size:
    """Count a partition's rows, and spell out a few of them in short."""
    rows = np.linspace(0, len(X) - 1, min(len(X), _ROWS_IN_FINGERPRINT)).astype(np.intp)
    return Size(len(X), dask.base.tokenize(repr(python_rows(take_rows(X, rows)))))


def weights_of(given: Given) -> np.ndarray | None:
    """Return checked weights. Unlike a whole table's, a partition's may all be 0."""
    if given.weights is not None and np.all(np.asarray(given.weights) == 0):
        return np.zeros(len(given.X))
    return row_weights(given.weights, len(given.X))


def _survey_part(given: Given, position: int, request: Request) -> Survey:
    if scipy.sparse.issparse(given.X):
        raise ValueError("A Dask Array of sparse chunks is not supported. Make the chunks dense.")
    X = as_table(given.X)
    if len(X) == 0 and not np.size(given.y if given.y is not None else ()):
        return Survey([size_of(X)], 0, None, [], [], [], 0, 0.0)
    labels = column_labels(X)
    names = column_names(labels, X.shape[1])
    choices = category_choices(request.categorical_features, names)
    with in_partition(position):
        outputs = read_outputs(given.y, len(X), as_classes=request.as_classes)
        weights = weights_of(given)
        columns = [
            _see(values, names[at], choices[at], at in request.listed, request)
            for at, values in enumerate(columns_of(X))
        ]
    tallies = [
        np.array([np.bincount(outputs.codes(output), each) for each in (None, weights)], float)
        for output in range(len(outputs.classes))
    ]
    weight = len(X) if weights is None else weights.sum()
    targets = outputs.classes, tallies, len(outputs.widths), float(weight)
    return Survey([size_of(X)], sizeof(X), labels, columns, *targets)


def _see(values: Values, name: str, as_category: Any, listed: bool, request: Request) -> Seen:
    if isinstance(values, np.ndarray) and not as_category and not listed:
        examples = as_coded(values[:1]).distinct
        # A column of integers arrives as floats in a partition where it has gaps.
        huge = values.dtype.kind in "iu" and has_huge_values(values)
        return Seen({v for v in examples if not is_missing(v)}, False, huge)
    coded = as_coded(values)
    used = np.unique(coded.codes[coded.codes >= 0]).tolist()
    present = [coded.distinct[code] for code in used if not is_missing(coded.distinct[code])]
    by_kind = {kind_of(value): value for value in present}
    declared = coded.declared_category
    is_text = "category" in by_kind
    if is_text and not request.reads_text:
        return Seen({by_kind["category"]}, declared, False)
    if is_text or as_category or (declared and as_category is None):
        return Seen(set(present), declared, False)
    integers = [value for value in present if isinstance(value, int | np.integer)]
    huge = any(abs(int(value)) >= LARGEST_EXACT_INTEGER for value in integers)
    some = sorted(integers)[:: -(-len(integers) // request.most_listed) or 1] if listed else []
    return Seen({*by_kind.values(), *some}, declared, huge)


def _merge(reports: list[Survey], request: Request) -> Survey:
    sizes = [size for report in reports for size in report.sizes]
    filled = [report for report in reports if report.n_outputs] or reports[:1]
    first = filled[0]
    for other in filled:
        if (other.names, other.n_outputs) != (first.names, first.n_outputs):
            raise ValueError(
                f"The partitions differ in their columns: {first.names[:20]} and "
                f"{other.names[:20]}, with {first.n_outputs} and {other.n_outputs} target(s)."
            )
    columns = [
        Seen(set().union(*values), any(declared), any(huge))
        for seen in zip(*(report.columns for report in filled), strict=True)
        for values, declared, huge in [zip(*seen, strict=True)]
    ]
    classes, tallies = [], []
    for output in range(len(first.classes)):
        labels, codes = encode_labels(join_values([report.classes[output] for report in filled]))
        classes.append(labels)
        joined = np.hstack([report.tallies[output] for report in filled])
        tallies.append(np.array([np.bincount(codes, amounts) for amounts in joined]))
    n_bytes, weight = sum(r.n_bytes for r in filled), sum(r.weight for r in filled)
    merged = Survey(
        sizes, n_bytes, first.labels, columns, classes, tallies, first.n_outputs, weight
    )
    if any(len(seen.values) > MAX_LEVELS for seen in columns):
        merged.describe_columns(request.categorical_features)  # Refuses before they fill a worker.
    return merged
