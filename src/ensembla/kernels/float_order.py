"""Find the order of a column of floats, in time that grows only as its length does.

Floats become integers in the same order. A radix sort takes the top 32 bits of their range, and
then the other bits wherever those were equal.
"""

from typing import NamedTuple

import numpy as np

from ensembla.kernels.arrays import Array, at, float64, int64
from ensembla.kernels.hints import rolled
from ensembla.kernels.sorting import key_of, pack, payload_of, sort_items
from ensembla.runtime.compile import inlined, subroutine

_MAGNITUDE = 2**63 - 1
_KEY_BITS = 32


class _Line(NamedTuple):
    """`gap` is taken off every magnitude: between zero and the data lie most floats."""

    gap: int
    first: int


@inlined
def _signed(value: float, gap: int) -> int:
    magnitude = max((float64(value).view(np.int64) & _MAGNITUDE) - gap, 0)
    return -magnitude if value < 0 else magnitude


@inlined
def _offset(value: float, line: _Line) -> int:
    return at(max(_signed(value, line.gap), line.first)) - at(line.first)


@inlined
def _sort_ties(
    values: Array, line: _Line, shift: int, run: Array, spare: Array, tallies: Array
) -> None:
    first, differ = values[payload_of(run[0])], False
    for i in range(len(run)):
        rolled()
        differ |= values[payload_of(run[i])] != first
    if differ:
        rest = (1 << shift) - 1
        for i in range(len(run)):
            rolled()
            row = payload_of(run[i])
            spare[i] = pack(_offset(values[row], line) & at(rest), row)
        sort_items(spare, len(run), rest, tallies)
        for i in range(len(run)):
            rolled()
            run[i] = spare[i]


@subroutine
def order_floats(values: Array, low: float, high: float, items: Array, tallies: Array) -> None:
    """Leave the order as the payloads of the first `items`, which has room for three times as many.

    The finite values lie from `low` to `high`. Any others are -inf.
    """
    n, least = len(values), _MAGNITUDE
    for i in range(n):
        magnitude = _signed(abs(values[i]), 0)
        least = min(least, magnitude if magnitude else _MAGNITUDE)
    line, shift = _Line(least - 1, _signed(low, least - 1) - 1), 0
    while _offset(high, line) >> at(_KEY_BITS) >> at(shift):
        shift += 1
    for i in range(n):
        items[i] = pack(_offset(values[i], line) >> at(shift), i)
    sort_items(items, n, int64(_offset(high, line) >> at(shift)), tallies)
    start = 0
    for end in range(1, n + 1):
        if end == n or key_of(items[at(end)]) != key_of(items[at(start)]):
            if end - start > 1:
                _sort_ties(values, line, shift, items[start:end], items[n:], tallies)
            start = end
