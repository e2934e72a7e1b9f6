"""The passes of AdaBoost.R2 over a shard's rows, between its formulas in `rules/adaboost.py`."""

from ensembla.kernels.arrays import Array, at, int64
from ensembla.runtime.compile import kernel


@kernel
def write_misses(members: Array, spans: Array, values: Array, target: Array, misses: Array) -> None:
    """Write how far each row's target is from the value of its leaf in the tree just grown."""
    for part in range(len(spans)):
        for node in range(len(values)):
            value = values[node]
            for position in range(spans[part, node, 0], spans[part, node, 1]):
                row = members[at(position)]
                misses[row] = abs(value - target[row])


@kernel
def sum_losses(losses: Array, weights: Array, scale: float) -> tuple[int, int]:
    """Add up the weighted losses and the weights, as integers: their order then does not matter."""
    lost = total = int64(0)
    for row in range(len(losses)):
        weight = weights[row] * scale
        lost += int64(weight * losses[row])
        total += int64(weight)
    return lost, total
