"""What in a table can make a model look better than it is: copied rows and telltale columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ensembla.ensemble.copies import Repeats, find_repeats
from ensembla.inputs.schema import learn_schema
from ensembla.inputs.targets import encode_labels

_MOST_CELLS = 5_000_000
_SAMPLE_ROWS = (500, 20_000)
# A column gives the target away if it leaves less than this share of a blind guess's error.
_CLASS_SHARE = 0.02
_QUANTITY_SHARE = 0.005
# With fewer rows or blind mistakes than this, some column may look perfect by chance.
_LEAST_EVIDENCE = 25


@dataclass(frozen=True)
class Pitfalls:
    """Each of the columns `giveaways` all but states the target."""

    repeats: Repeats
    giveaways: list[str]


def find_pitfalls(X: Any, y: np.ndarray, is_class: bool) -> Pitfalls:
    """Look through a training table."""
    schema, matrix = learn_schema(X)
    target = encode_labels(y)[1] if is_class else y
    repeats = find_repeats(matrix, target)
    rows = np.arange(len(y)) if repeats.originals is None else np.unique(repeats.originals)
    size = np.clip(_MOST_CELLS // matrix.shape[1], *_SAMPLE_ROWS)
    # Shuffled, so that rows of equal value do not keep the order of a file sorted by its target.
    rows = np.random.default_rng(0).permutation(rows)[:size]
    telling = _giveaways(matrix[rows], target[rows], is_class)
    return Pitfalls(repeats, [schema.names[position] for position in telling])


def _giveaways(matrix: np.ndarray, target: np.ndarray, is_class: bool) -> list[int]:
    """Return the columns in whose order each row has nearly the target of the row before it."""
    if len(target) < _LEAST_EVIDENCE or np.ptp(target) == 0:
        return []
    in_order = (target[np.argsort(column, kind="stable")] for column in matrix.T)
    if is_class:
        sizes = np.bincount(target)
        blind = len(target) - sizes @ sizes / len(target)
        if blind < _LEAST_EVIDENCE:
            return []
        # Even a copy of the target changes class once for each class.
        limit = np.count_nonzero(sizes) - 1 + _CLASS_SHARE * blind
        return [at for at, each in enumerate(in_order) if np.count_nonzero(np.diff(each)) <= limit]
    span = np.ptp(target)
    blind = 2 * len(target) * (target / span).var()
    unavoidable = ((np.diff(np.sort(target)) / span) ** 2).sum()
    if unavoidable > blind / 2:  # one wild value is most of the variance
        return []
    limit = unavoidable + _QUANTITY_SHARE * blind
    return [at for at, each in enumerate(in_order) if ((np.diff(each) / span) ** 2).sum() <= limit]
