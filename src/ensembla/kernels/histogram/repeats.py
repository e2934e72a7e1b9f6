"""Sort columns of few distinct values by counting each, which takes a fraction of a sort's time."""

import numpy as np

from ensembla.kernels.arrays import Array, at
from ensembla.kernels.random import GOLDEN_STEP
from ensembla.runtime.compile import inlined, kernel


@kernel
def count_repeats(bits: Array, seats: Array, distinct: Array, counts: Array, found: Array) -> None:
    """List the distinct items of each row of `bits`, and their `counts`, which start as zeros.

    `found` receives how many they are, or 0 if `distinct` has no room for them. `seats` is scratch
    for a hash table: its length is a power of two, and well above that room.
    """
    for column in range(len(bits)):
        for seat in range(len(seats)):
            seats[seat] = 0
        found[column] = _count(bits[column], seats, distinct[column], counts[column])


@inlined
def _count(bits: Array, seats: Array, distinct: Array, counts: Array) -> int:
    last, n_distinct = at(len(seats) - 1), 0
    for position in range(len(bits)):
        item = bits[position]
        # Round numbers differ only in their high bits.
        seat = ((item ^ (item >> at(32))) * GOLDEN_STEP >> at(48)) & last
        while seats[seat] and distinct[at(seats[seat]) - at(1)] != item:
            seat = (seat + at(1)) & last
        if not seats[seat]:
            if n_distinct == len(distinct):
                return 0
            distinct[n_distinct] = item
            n_distinct += 1
            seats[seat] = np.uint16(n_distinct)
        counts[at(seats[seat]) - at(1)] += 1
    return n_distinct


@kernel
def write_repeats(distinct: Array, counts: Array, orders: Array, found: Array, out: Array) -> None:
    """Fill each row of `out` that was counted with its values, in the given order."""
    for column in range(len(out)):
        rest = out[column]
        for entry in orders[column, : orders.shape[1] if found[column] else 0]:
            value, count = distinct[column, entry], counts[column, entry]
            for position in range(count):
                rest[position] = value
            rest = rest[count:]
