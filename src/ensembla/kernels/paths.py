"""Follow trees upwards, from leaves to roots."""

from ensembla.kernels.arrays import Array, at
from ensembla.kernels.hints import rolled
from ensembla.runtime.compile import kernel


@kernel
def link_upwards(nodes: Array, parents: Array, depths: Array) -> None:
    """Fill in each node's parent and depth. The roots' are given."""
    for node in range(len(nodes)):
        if nodes[node]["child"]:
            left = node + nodes[node]["child"]
            parents[left] = parents[left + 1] = node
            depths[left] = depths[left + 1] = depths[node] + 1


@kernel
def list_paths(parents: Array, leaves: Array, ends: Array, passed: Array) -> None:
    """Write the nodes from root to leaf i into `passed`, up to place `ends[i]`."""
    for i in range(len(leaves)):
        node, place = leaves[i], ends[i]
        while node >= 0:
            rolled()
            place -= 1
            passed[at(place)], node = node, parents[at(node)]
