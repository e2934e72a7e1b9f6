"""Hard and soft votes, and the rules that settle a tie.

`codes[m, i]` is the class (0..K-1) that member m gives row i, or `ABSTAIN`. Weights are
non-negative floats or fractions, one per member; a member of weight 0 is absent.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ensembla.rules.numbers import Array, tied_for_most

ABSTAIN = -1

TieRule = Literal["first_member", "heaviest_member", "first_class", "last_class"]
TIE_RULES: tuple[str, ...] = get_args(TieRule)

# Rows counted at a time, so that the totals stay in cache.
_BLOCK_ROWS = 16_384


def vote_totals(codes: ArrayLike, n_classes: int, weights: ArrayLike | None = None) -> Array:
    """The weight behind each class, as (rows, classes). Without weights, counts."""
    codes = np.asarray(codes)
    return _count(codes, n_classes, _member_weights(weights, len(codes))).T


def vote_shares(codes: ArrayLike, n_classes: int, weights: ArrayLike | None = None) -> Array:
    """Each class's share of the votes cast, as (rows, classes); 0 where nobody voted."""
    totals = vote_totals(codes, n_classes, weights)
    cast = totals.sum(axis=1, keepdims=True)
    return totals / np.where(cast == 0, 1, cast)


def hard_vote(
    codes: ArrayLike,
    n_classes: int,
    weights: ArrayLike | None = None,
    tie_break: str | int | Sequence[int] = "first_member",
) -> NDArray[np.intp]:
    """The winning class of each row; `ABSTAIN` where nobody voted.

    `tie_break` chooses among the classes tied for most weight:

    - "first_member": the class of the earliest member that backs one of them;
    - "heaviest_member": that of the heaviest such member, then the earliest;
    - "first_class", "last_class": the lowest or highest code;
    - a class code, or several in order of preference. A tie that involves none of them
      goes by "first_member".
    """
    codes = np.asarray(codes)
    weights = _member_weights(weights, len(codes))
    preferred = _preferred_classes(tie_break, n_classes)
    if codes.shape[1] == 1 and weights.dtype != object:
        # One row is mostly won outright, which takes far fewer steps to find.
        totals = np.bincount(codes[:, 0].astype(np.intp) - ABSTAIN, weights, n_classes + 1)[1:]
        (leaders,) = tied_for_most(totals).nonzero()
        if len(leaders) == 1 and totals[leaders[0]]:
            return leaders
    members = np.flatnonzero(weights > 0)
    if isinstance(tie_break, str) and tie_break == "heaviest_member":
        members = members[np.argsort(-weights[members], kind="stable")]

    winners = np.empty(codes.shape[1], dtype=np.intp)
    for start in range(0, len(winners), _BLOCK_ROWS):
        block = codes[:, start : start + _BLOCK_ROWS]
        totals = _count(block, n_classes, weights)
        leading = tied_for_most(totals, axis=0) & (totals > 0)
        winners[start : start + _BLOCK_ROWS] = _settle(leading, block, members, preferred)
    return winners


def soft_vote(outputs: Iterable[ArrayLike], weights: ArrayLike | None = None) -> Array:
    """The weighted mean of the members' outputs, added in order, one member at a time."""
    if weights is None:
        weighted: Iterable[tuple[Any, Any]] = ((output, 1) for output in outputs)
    else:
        weighted = zip(outputs, np.asarray(weights), strict=True)
    total: Any = 0
    total_weight = 0
    for output, weight in weighted:
        if weight != 0:
            total = total + np.asarray(output) * weight
            total_weight += weight
    if total_weight == 0:
        raise ValueError("a vote needs at least one member of positive weight")
    return total / total_weight


def _member_weights(weights: ArrayLike | None, n_members: int) -> Array:
    if weights is None:
        return np.ones(n_members, dtype=np.int32)
    weights = np.asarray(weights)
    if weights.shape != (n_members,):
        raise ValueError(f"expected {n_members} weights, one per member; got {weights.size}")
    return weights if weights.dtype == object else weights.astype(np.float64)


def _count(codes: Array, n_classes: int, weights: Array) -> Array:
    """Totals as (classes, rows): reductions over classes then run along whole rows of memory."""
    n_rows = codes.shape[1]
    # ABSTAIN is -1, so abstentions land in one spare class at the end.
    totals = np.full((n_classes + 1) * n_rows, weights[0] * 0, dtype=weights.dtype)
    rows = np.arange(n_rows)
    for member_codes, weight in zip(codes, weights, strict=True):
        np.add.at(totals, member_codes.astype(np.intp) * n_rows + rows, weight)
    return totals.reshape(n_classes + 1, n_rows)[:-1]


def _preferred_classes(tie_break: str | int | Sequence[int], n_classes: int) -> Sequence[int]:
    if isinstance(tie_break, str):
        if tie_break not in TIE_RULES:
            raise ValueError(f"tie_break must be one of {TIE_RULES} or a class; got {tie_break!r}")
        orders = {"first_class": range(n_classes), "last_class": range(n_classes)[::-1]}
        return orders.get(tie_break, ())
    preferred = np.atleast_1d(tie_break).tolist()
    if not all(0 <= code < n_classes for code in preferred):
        raise ValueError(f"tie_break names a class outside 0..{n_classes - 1}: {tie_break!r}")
    return preferred


def _settle(leading: Array, codes: Array, members: Array, preferred: Sequence[int]) -> Array:
    """One of each row's leading classes: a preferred one, else the first backed by `members`."""
    winners = np.full(leading.shape[1], ABSTAIN, dtype=np.intp)
    for code in reversed(preferred):
        winners[leading[code]] = code
    open_rows = np.flatnonzero(winners == ABSTAIN)
    for member in members:
        if not len(open_rows):
            break
        backed = codes[member, open_rows].astype(np.intp)
        decides = leading[backed, open_rows] & (backed != ABSTAIN)
        winners[open_rows] = np.where(decides, backed, ABSTAIN)
        open_rows = open_rows[~decides]
    return winners
