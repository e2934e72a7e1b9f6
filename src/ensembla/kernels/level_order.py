"""Order each category's levels for one tree, from that tree's own rows.

A level scores its shrunk mean target plus noise that fades as the level grows. Without the noise,
a column with thousands of rare levels fits the bag and crowds out the others. With more than two
classes, the target is the tree's own random projection of the classes.
"""

from typing import NamedTuple

import numpy as np

from ensembla.kernels.arrays import Array, at, int64
from ensembla.kernels.growth import ENTROPY, Targets
from ensembla.kernels.hints import rolled
from ensembla.kernels.lanes import load, store
from ensembla.kernels.memory import four
from ensembla.kernels.random import random_share
from ensembla.kernels.sorting import pack, payload_of, sort_items
from ensembla.runtime.compile import inlined, subroutine

_PRIOR_ROWS = 10.0
_SCORE_STEPS = 2**24 - 1
BANKED_ROOM = 256


class LevelScratch(NamedTuple):
    """`signals`: a row's weighted, centred target, and its weight. `totals`: the same by level."""

    projection: Array
    signals: Array
    totals: Array


@inlined
def _bell(stream: Array) -> float:
    """Return nearly normal noise with variance 1, without a logarithm."""
    return 2.0 * (random_share(stream) + random_share(stream) + random_share(stream) - 1.5)


@subroutine
def project_targets(
    scratch: LevelScratch, targets: Targets, weights: Array, rows: Array, stream: Array
) -> float:
    """Reduce each row's targets to one centred number; return their standard deviation."""
    for position in range(targets.width):
        several = targets.width > (2 if targets.criterion <= ENTROPY else 1)
        scratch.projection[position] = _bell(stream) if several else position + 1.0
    weight = mean = squares = 0.0
    for i in range(len(rows)):
        signal = 0.0
        for output in range(targets.n_outputs):
            if targets.criterion <= ENTROPY:
                signal += scratch.projection[at(targets.labels[rows[i], output])]
            else:
                signal += scratch.projection[output] * targets.numbers[rows[i], output]
        scratch.signals[i, 0] = signal
        weight += weights[rows[i]]
        mean += weights[rows[i]] * signal
    for i in range(len(rows)):
        centred = scratch.signals[i, 0] - mean / weight
        scratch.signals[i, 1] = relative = weights[rows[i]] * (len(rows) / weight)
        scratch.signals[i, 0] = relative * centred
        squares += relative * centred * centred
    return np.sqrt(squares / len(rows))


@inlined
def _add_signal(signals: Array, row: int, totals: Array, rank: int) -> None:
    store(totals, 2 * rank, load(totals, 2 * rank, 2) + load(signals, 2 * row, 2))


@inlined
def _total_by_rank(signals: Array, ranks: Array, n_ranks: int, totals: Array) -> None:
    # With few levels, neighbouring rows add to separate banks, so that none waits for the last.
    bank = n_ranks if 4 * n_ranks <= BANKED_ROOM else 0
    for rank in range(n_ranks + 3 * bank):
        totals[rank, 0] = totals[rank, 1] = 0.0
    whole = len(ranks) - len(ranks) % 4
    for row in range(0, whole, 4):
        first, second, third, fourth = four(ranks, row)
        _add_signal(signals, row, totals, first)
        _add_signal(signals, row + 1, totals, second + bank)
        _add_signal(signals, row + 2, totals, third + 2 * bank)
        _add_signal(signals, row + 3, totals, fourth + 3 * bank)
    for row in range(whole, len(ranks)):
        rolled()
        _add_signal(signals, row, totals, ranks[at(row)])
    for entry in range(3 * bank - 1, -1, -1):
        rolled()
        _add_signal(totals, entry + bank, totals, entry)


@subroutine
def order_levels(
    scratch: LevelScratch,
    ranks: Array,
    noise: float,
    stream: Array,
    items: Array,
    tallies: Array,
    keys: Array,
) -> None:
    """Fill `keys[rank]` for one column, given its `ranks` for the projected rows."""
    totals, n_levels = scratch.totals, len(keys) - 1
    _total_by_rank(scratch.signals, ranks, len(keys), totals)
    low, high = np.inf, -np.inf
    for rank in range(1, len(keys)):
        # A lone tree has no noise and no prior: its order is the one that holds the best split.
        size = max(totals[rank, 1] + (_PRIOR_ROWS if noise else 0.0), 1e-300)
        totals[rank, 0] = score = totals[rank, 0] / size + noise * _bell(stream) / np.sqrt(size)
        low, high = min(low, score), max(high, score)
    for level in range(n_levels):
        share = (totals[level + 1, 0] - low) / (high - low) if high > low else 0.0
        items[level] = pack(int64(share * _SCORE_STEPS), level + 1)
    sort_items(items, n_levels, _SCORE_STEPS, tallies)
    keys[0] = 0
    for place in range(n_levels):
        keys[payload_of(items[place])] = place + 1
