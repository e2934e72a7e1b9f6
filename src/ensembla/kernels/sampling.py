"""Draw one member's sample, as a count per unit. A unit is a row, or a whole group of rows."""

from typing import NamedTuple

from ensembla.kernels.arrays import Array, at
from ensembla.kernels.random import random_below, random_share
from ensembla.runtime.compile import kernel, subroutine


class Urns(NamedTuple):
    """Urn k holds the units from `bounds[k]` to `bounds[k + 1]` and gives `draws[k]` of them.

    With replacement, a unit that comes up is kept with its probability in `acceptance`, or always
    if that is empty.
    """

    bounds: Array
    draws: Array
    acceptance: Array
    replace: bool


@subroutine
def count_draws(urns: Urns, stream: Array, counts: Array) -> None:
    """Fill `counts` with how often each unit is drawn."""
    for unit in range(len(counts)):
        counts[unit] = 0
    for urn in range(len(urns.draws)):
        first, size = urns.bounds[urn], urns.bounds[urn + 1] - urns.bounds[urn]
        wanted = urns.draws[urn]
        if not urns.replace:
            for seen in range(size):
                taken = wanted == size - seen or random_below(stream, size - seen) < wanted
                counts[at(first + seen)] = taken
                wanted -= taken
            continue
        while wanted:
            unit = at(first + random_below(stream, size))
            taken = len(urns.acceptance) == 0 or random_share(stream) < urns.acceptance[unit]
            counts[unit] += taken
            wanted -= taken


@kernel
def draw_sample(urns: Urns, stream: Array, counts: Array) -> None:
    """Let Python draw the same sample that a grower draws from the same seed."""
    count_draws(urns, stream, counts)
