"""Work out every node's totals from the leaves below it, and prune by them."""

import numpy as np

from ensembla.kernels.arrays import Array
from ensembla.kernels.criteria import x_log_x
from ensembla.kernels.growth import ENTROPY, POISSON
from ensembla.runtime.compile import inlined, kernel


@inlined
def _spread_about(criterion: int, value: float, centre: float) -> float:
    """Return how much impurity rises when a child's value gives way to its parent's."""
    if criterion in (ENTROPY, POISSON):
        return centre * x_log_x(value / centre) if centre > 0 else 0.0
    return (value - centre) * (value - centre)


@kernel
def total_upwards(
    children: Array,
    criterion: int,
    n_outputs: int,
    rows: Array,
    weights: Array,
    values: Array,
    impurities: Array,
) -> None:
    """Fill in the splits' entries; the leaves' are given. `children` is the nodes' child field."""
    unit = (1 / np.log(2.0) if criterion == ENTROPY else 1.0) / n_outputs
    for node in range(len(children) - 1, -1, -1):
        if not children[node]:
            continue
        left = node + children[node]
        rows[node] = rows[left] + rows[left + 1]
        weights[node] = weights[left] + weights[left + 1]
        share = weights[left + 1] / weights[node]
        spread = 0.0
        for output in range(values.shape[1]):
            first, second = values[left, output], values[left + 1, output]
            values[node, output] = centre = first + share * (second - first)
            spread += (1 - share) * _spread_about(criterion, first, centre)
            spread += share * _spread_about(criterion, second, centre)
        within = (1 - share) * impurities[left] + share * impurities[left + 1]
        impurities[node] = within + spread * unit


@kernel
def collapse_points(
    children: Array, costs: Array, alphas: Array, heap: Array, links: Array
) -> None:
    """Find, for each split, the price per leaf at which it becomes cheaper as a leaf.

    `costs` is each node's share of the weight times its impurity. A subtree's least cost is a
    concave, piecewise linear function of the price; its bends are kept in a mergeable max-heap.
    `heap[node]` is (cost saved, leaves added) at a bend; `links[node]` is (left, right, top).
    """
    for node in range(len(children) - 1, -1, -1):
        links[node, 0] = links[node, 1] = links[node, 2] = -1
        alphas[node] = 0.0
        if not children[node]:
            continue
        left = node + children[node]
        top = _merge(alphas, links, links[left, 2], links[left + 1, 2])
        saved, added = costs[node] - costs[left] - costs[left + 1], 1.0
        while top >= 0 and alphas[top] * added >= saved:
            saved, added = saved + heap[top, 0], added + heap[top, 1]
            top = _merge(alphas, links, links[top, 0], links[top, 1])
        heap[node, 0], heap[node, 1], alphas[node] = saved, added, saved / added
        links[node, 0], links[node, 2] = top, node
    # A split also goes when any split above it does.
    for node in range(len(children)):
        if children[node]:
            for child in range(node + children[node], node + children[node] + 2):
                alphas[child] = min(alphas[child], alphas[node])


@inlined
def _merge(alphas: Array, links: Array, first: int, second: int) -> int:
    """Merge two skew heaps, and return the new top."""
    top = parent = -1
    while first >= 0 or second >= 0:
        if first < 0 or (second >= 0 and alphas[second] > alphas[first]):
            first, second = second, first
        if parent < 0:
            top = first
        else:
            links[parent, 0] = first
        if second < 0:
            break
        parent, first = first, links[first, 1]
        links[parent, 1] = links[parent, 0]
    return top
