"""A stable sort that needs no allocation."""

from ensembla.kernels.arrays import Array, at, int64
from ensembla.runtime.compile import inlined, subroutine

_DIGIT_BITS = 8
N_DIGITS = 1 << _DIGIT_BITS
_FEW_ITEMS = 20
_LOW_HALF = at(0xFFFFFFFF)


@inlined
def pack(key: int, payload: int) -> int:
    """Make an item that sorts by `key`, which is not negative."""
    return (at(key) << at(32)) | at(payload)


@inlined
def key_of(item: int) -> int:
    """Return an item's key."""
    return int64(item >> at(32))


@inlined
def payload_of(item: int) -> int:
    """Return an item's payload, unsigned."""
    return item & _LOW_HALF


@subroutine
def sort_items(items: Array, n_items: int, largest_key: int, tallies: Array) -> None:
    """Sort the first `n_items` items by key. As many items after them are scratch."""
    if n_items <= _FEW_ITEMS:
        # Counting the smaller items takes more steps than insertion, but no mispredicted ones.
        for i in range(n_items):
            items[at(n_items + i)] = items[i]
        for i in range(n_items):
            item, place = items[at(n_items + i)], at(0)
            for other in range(n_items):
                place += at(items[at(n_items + other)] < item)
            items[place] = item
        return
    source, target, shift = 0, n_items, 0
    while largest_key >> shift:
        n_digits = min(N_DIGITS, (largest_key >> shift) + 1)
        for digit in range(n_digits):
            tallies[digit] = 0
        for i in range(n_items):
            tallies[at((key_of(items[at(source + i)]) >> shift) & (N_DIGITS - 1))] += 1
        place = target
        for digit in range(n_digits):
            tallies[digit], place = place, place + tallies[digit]
        for i in range(n_items):
            item = items[at(source + i)]
            slot = at((key_of(item) >> shift) & (N_DIGITS - 1))
            items[at(tallies[slot])] = item
            tallies[slot] += 1
        source, target, shift = target, source, shift + _DIGIT_BITS
    if source:
        for i in range(n_items):
            items[i] = items[at(source + i)]
