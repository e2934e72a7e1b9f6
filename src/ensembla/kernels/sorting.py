"""A sort that needs no allocation. Payloads must ascend; equal keys then keep their order."""

from ensembla.kernels.arrays import Array, at, int64
from ensembla.kernels.hints import rolled
from ensembla.kernels.memory import four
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


@inlined
def _digit(item: int, shift: int) -> int:
    return at((key_of(item) >> shift) & (N_DIGITS - 1))


@inlined
def _spread_by_digit(
    source: Array, target: Array, shift: int, n_digits: int, tallies: Array
) -> None:
    whole = len(source) - len(source) % 4
    for digit in range(n_digits):
        tallies[digit] = 0
    for i in range(0, whole, 4):
        for item in four(source, i):
            tallies[_digit(item, shift)] += 1
    for i in range(at(whole), at(len(source))):
        rolled()
        tallies[_digit(source[i], shift)] += 1
    place = 0
    for digit in range(n_digits):
        tallies[digit], place = place, place + tallies[digit]
    for i in range(0, whole, 4):
        a, b, c, d = four(source, i)
        # All four places are read before any store that depends on one.
        places = (
            _take(tallies, a, shift),
            _take(tallies, b, shift),
            _take(tallies, c, shift),
            _take(tallies, d, shift),
        )
        target[places[0]], target[places[1]], target[places[2]], target[places[3]] = a, b, c, d
    for i in range(at(whole), at(len(source))):
        rolled()
        target[_take(tallies, source[i], shift)] = source[i]


@inlined
def _take(tallies: Array, item: int, shift: int) -> int:
    place = tallies[_digit(item, shift)]
    tallies[_digit(item, shift)] = place + 1
    return at(place)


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
        _spread_by_digit(items[source : source + n_items], items[target:], shift, n_digits, tallies)
        source, target, shift = target, source, shift + _DIGIT_BITS
    if source:
        for i in range(n_items):
            items[i] = items[at(source + i)]
