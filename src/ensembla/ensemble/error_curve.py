"""The out-of-bag error as members are added one by one."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ensembla.inputs.outputs import Outputs


class OutOfBag(NamedTuple):
    """Each row's sum over the members that left it out, their number, and the error curve."""

    sums: np.ndarray
    counts: np.ndarray
    errors: np.ndarray


def add_up_out_of_bag(
    answers: Iterable[tuple[np.ndarray, np.ndarray]], outputs: Outputs, weights: np.ndarray | None
) -> OutOfBag:
    """Add up each member's (out-of-bag rows, output for them), and note the error after each.

    The error is the share of wrong classes, or the mean squared error, over the rows that some
    member has left out so far; NaN while there are none.
    """
    n_rows = len(outputs.table)
    sums, counts = np.zeros((n_rows, sum(outputs.widths))), np.zeros(n_rows, np.intp)
    losses, covered = np.zeros(n_rows), np.zeros(n_rows)
    errors = []
    for rows, output in answers:
        if len(rows):
            sums[rows] = totals = sums[rows] + output
            counts[rows] = voters = counts[rows] + 1
            means, truth = totals / voters[:, None], outputs.table[rows]
            covered[rows] = shares = 1.0 if weights is None else weights[rows]
            if outputs.classes:
                losses[rows] = shares * (means.argmax(axis=1) != truth[:, 0])
            else:
                losses[rows] = shares * ((means - truth) ** 2).mean(axis=1)
        errors.append(losses.sum() / (covered.sum() or np.nan))
    return OutOfBag(sums, counts, np.array(errors))
