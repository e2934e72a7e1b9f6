"""Line up the arguments of `fit`, partition by partition, without computing any."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed

from ensembla.runtime.backend import is_partitioned


class Given(NamedTuple):
    """One partition of each argument, as the user holds it."""

    X: Any
    y: Any
    weights: Any = None
    groups: Any = None


def pair_up(X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> list[Delayed]:
    """Return one lazy `Given` for each partition of `X`."""
    check_table(X)
    parts = partitions_of(X)
    others = {"y": y, "sample_weight": sample_weight, "groups": groups}
    cut = {name: _cut_alike(other, X) for name, other in others.items()}
    if unlike := [name for name, pieces in cut.items() if pieces is None]:
        lengths = _known_lengths(X) or _lengths(parts)
        cut |= {name: _cut_by_length(name, others[name], lengths) for name in unlike}
    return [dask.delayed(_given)(*pieces) for pieces in zip(parts, *cut.values(), strict=True)]


def check_table(X: Any) -> None:
    """Require a Dask DataFrame, or a Dask Array with rows and columns."""
    if getattr(type(X), "ndim", None) is None or X.ndim != 2:
        raise ValueError(
            "X must be a Dask DataFrame or a two-dimensional Dask Array; "
            f"got a {type(X).__name__}. Reshape one column with to_frame() or X[:, None]."
        )


def whole_rows(array: da.Array) -> da.Array:
    """Join an array's chunks side by side, so that each holds whole rows."""
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


def partitions_of(data: Any) -> list[Delayed]:
    """Return a collection's partitions, in the order of their rows."""
    # Optimised one by one, X and y could be merged into other partitions, or shuffled differently.
    if isinstance(data, da.Array):
        data = whole_rows(data)
        # Every task that follows copies the list of layers, which may have some for each chunk.
        flat = da.Array(dict(data.dask), data.name, data.chunks, meta=data)
        return list(flat.to_delayed(optimize_graph=False).ravel())
    return data.to_delayed(optimize_graph=False)


def _given(*pieces: Any) -> Given:
    return Given(*pieces)


def _cut_alike(other: Any, X: Any) -> list[Any] | None:
    """Return `other`'s pieces if nothing says that they differ from `X`'s; workers check them."""
    n_parts = X.numblocks[0] if isinstance(X, da.Array) else X.npartitions
    if other is None or np.isscalar(other):
        return [other] * n_parts
    if not is_partitioned(other):
        return None
    if _known_lengths(other) and _known_lengths(X) not in (None, _known_lengths(other)):
        return None
    pieces = partitions_of(other)
    return pieces if len(pieces) == n_parts else None


def _known_lengths(data: Any) -> tuple[int, ...] | None:
    return data.chunks[0] if isinstance(data, da.Array) and not np.isnan(data.shape[0]) else None


def _lengths(parts: Sequence[Delayed]) -> tuple[int, ...]:
    return dask.compute(*map(dask.delayed(len), parts))


def _cut_by_length(name: str, other: Any, lengths: tuple[int, ...]) -> list[Delayed]:
    if is_partitioned(other):
        pieces: list[Any] = partitions_of(other)
        own = _known_lengths(other) or _lengths(pieces)
    else:
        pieces, own = [np.asarray(other)], (len(other),)
    if sum(own) != sum(lengths):
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: X has {sum(lengths):,} rows, "
            f"and {name} has {sum(own):,}."
        )
    bounds, cut = np.cumsum([0, *own]), []
    for start, stop in pairwise(np.cumsum([0, *lengths])):
        first = min(int(np.searchsorted(bounds, start, "right")), len(own)) - 1
        reached = range(first, max(first + 1, np.searchsorted(bounds, stop)))
        spans = [_span(pieces[at], start - bounds[at], stop - bounds[at]) for at in reached]
        cut.append(dask.delayed(join_values)(spans))
    return cut


def _span(piece: Any, start: int, stop: int) -> Any:
    """Cut before sending, so that no worker gets a whole column for a part of it."""
    values = dask.delayed(np.asarray)(piece) if isinstance(piece, Delayed) else piece
    return values[max(0, start) : stop]


def join_values(pieces: Sequence[np.ndarray]) -> np.ndarray:
    """Put arrays end to end. NumPy would turn one's numbers into text to match another's."""
    filled = [each for each in pieces if len(each)] or pieces[:1]
    mixed = len({each.dtype.kind in "US" for each in filled}) > 1
    return np.concatenate([each.astype(object) if mixed else each for each in filled])
