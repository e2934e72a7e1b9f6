"""A heap of records, with the largest "gain" on top."""

from ensembla.kernels.arrays import Array
from ensembla.runtime.compile import subroutine


@subroutine
def push(heap: Array, size: int, source: Array, position: int) -> None:
    """Add `source[position]` to a heap of `size` records."""
    hole = size
    while hole and heap[(hole - 1) // 2]["gain"] < source[position]["gain"]:
        heap[hole] = heap[(hole - 1) // 2]
        hole = (hole - 1) // 2
    heap[hole] = source[position]


@subroutine
def pop_best(heap: Array, size: int, target: Array) -> None:
    """Move the top record to `target[0]`."""
    target[0] = heap[0]
    hole, last = 0, size - 1
    while 2 * hole + 1 < last:
        child = 2 * hole + 1
        child += child + 1 < last and heap[child + 1]["gain"] > heap[child]["gain"]
        if heap[child]["gain"] <= heap[last]["gain"]:
            break
        heap[hole] = heap[child]
        hole = child
    heap[hole] = heap[last]
