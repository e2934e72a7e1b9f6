"""Exact Shapley values of trees (path-dependent TreeSHAP), in one pass over the nodes.

On the path to a leaf, let z be the share of the training weight that passes column j's splits, and
o be 1 if the row passes them all, else 0. With f_j(t) = z + (o − z) t, the leaf gives column i

    value · ∫₀¹ (o_i − z_i) / f_i(t) · Π_j f_j(t) dt.

The integrand is a polynomial, so a Gauss-Legendre rule is exact. Going down, each edge updates the
product at the rule's points. Coming up, it holds the sum of value · product over the leaves below,
and credits its column with that sum times its own change to (o − z) / f. All numbers that differ
between rows are vectors of `LANES` rows.
"""

from typing import NamedTuple

from ensembla.kernels.arrays import Array, float64
from ensembla.kernels.lanes import load, spread, store
from ensembla.kernels.turns import Forest, column_of, turn
from ensembla.runtime.compile import inlined, kernel

LANES = 32


class Path(NamedTuple):
    """Scratch, with one entry per depth for the edge that leads there; depth 0 is the root.

    `passes` (o) and `rights` have a vector per depth, `products` and `gains` one per point as well,
    and `sums` one per output and point. `has_sum` says which outputs some leaf below has added to.
    `latest[column]` is the depth of the column's last edge, and `earlier` that of the one before.
    """

    nodes: Array
    turns_taken: Array
    earlier: Array
    latest: Array
    shares: Array
    passes: Array
    rights: Array
    products: Array
    gains: Array
    sums: Array
    has_sum: Array


@kernel
def measure_nodes(nodes: Array, covers: Array, heights: Array) -> None:
    """Fill in each split's training weight and height; those of the leaves are given."""
    for node in range(len(nodes) - 1, -1, -1):
        if nodes[node]["child"]:
            left = node + nodes[node]["child"]
            covers[node] = covers[left] + covers[left + 1]
            heights[node] = 1 + max(heights[left], heights[left + 1])


@kernel
def add_shapley(
    forest: Forest, covers: Array, rule: Array, cells: Array, path: Path, base: Array, values: Array
) -> None:
    """Add the trees' mean to `base`, and their Shapley values to `values` (columns, outputs, rows).

    `cells` has shape (columns, LANES). `rule` has a line (point, weight) for each point in (0, 1).
    """
    path.shares[0] = 1.0
    store(path.passes, 0, spread(1.0, LANES))
    for tree in range(len(forest.roots)):
        root, first = forest.roots[tree], forest.first_outputs[tree]
        for point in range(len(rule)):
            store(path.products, point * LANES, spread(forest.weights[tree], LANES))
        depth, path.nodes[0], path.turns_taken[0] = 0, root, 0
        while depth >= 0:
            position = path.nodes[depth]
            node = forest.nodes[position]
            if path.turns_taken[depth] == 0:
                for output in range(path.has_sum.shape[1]):
                    path.has_sum[depth, output] = False
                if node["child"]:
                    for row in range(LANES):
                        right = turn(node, forest.ranks, cells[column_of(node), row])
                        path.rights[depth * LANES + row] = float64(right)
                else:
                    reach = forest.weights[tree] * covers[position] / covers[root]
                    _start_sums(forest, node["index"], len(rule), path, depth, reach, base, first)
            if node["child"] and path.turns_taken[depth] < 2:
                child = position + node["child"] + path.turns_taken[depth]
                share = covers[child] / covers[position] if covers[position] > 0 else 0.5
                _go_down(rule, path, depth + 1, column_of(node), share)
                path.turns_taken[depth] += 1
                depth += 1
                path.nodes[depth], path.turns_taken[depth] = child, 0
            else:
                if depth:
                    column = column_of(forest.nodes[path.nodes[depth - 1]])
                    _come_up(len(rule), path, depth, values[column, first:])
                    path.latest[column] = path.earlier[depth]
                depth -= 1


@inlined
def _go_down(rule: Array, path: Path, depth: int, column: int, share: float) -> None:
    earlier = path.earlier[depth] = path.latest[column]
    path.latest[column] = depth
    old = path.shares[earlier]
    new = path.shares[depth] = old * share
    rights = load(path.rights, (depth - 1) * LANES, LANES)
    passed = load(path.passes, earlier * LANES, LANES)
    passes = passed * (rights if path.turns_taken[depth - 1] else 1.0 - rights)
    store(path.passes, depth * LANES, passes)
    leaves, had_left = passed - passes, (1.0 - passed) * share
    for point in range(len(rule)):
        t, weight = rule[point, 0], rule[point, 1]
        over_old, after = 1 / (old + (1 - old) * t), new + (1 - new) * t
        factor = passes * (after * over_old) + leaves * (new * (1 - t) * over_old) + had_left
        place = (depth * len(rule) + point) * LANES
        store(path.products, place, load(path.products, place - len(rule) * LANES, LANES) * factor)
        before = (1 - old) * over_old
        if_passes, if_leaves = (1 - new) / after - before, -1 / (1 - t) - before
        store(path.gains, place, passes * (weight * if_passes) + leaves * (weight * if_leaves))


@inlined
def _start_sums(
    forest: Forest,
    index: int,
    n_points: int,
    path: Path,
    depth: int,
    reach: float,
    base: Array,
    first: int,
) -> None:
    width = path.has_sum.shape[1]
    for output in range(width):
        is_pure = index < forest.n_pure
        value = (
            float64(index == output) if is_pure else forest.values[index - forest.n_pure, output]
        )
        if value != 0:
            base[first + output] += reach * value
            path.has_sum[depth, output] = True
            for point in range(n_points):
                product = load(path.products, (depth * n_points + point) * LANES, LANES)
                place = ((depth * width + output) * n_points + point) * LANES
                store(path.sums, place, product * value)


@inlined
def _come_up(n_points: int, path: Path, depth: int, credits: Array) -> None:
    width = path.has_sum.shape[1]
    for output in range(width):
        if not path.has_sum[depth, output]:
            continue
        credit = load(credits, output * LANES, LANES)
        for point in range(n_points):
            place = ((depth * width + output) * n_points + point) * LANES
            above, total = place - width * n_points * LANES, load(path.sums, place, LANES)
            credit = credit + total * load(path.gains, (depth * n_points + point) * LANES, LANES)
            if path.has_sum[depth - 1, output]:
                total = total + load(path.sums, above, LANES)
            store(path.sums, above, total)
        store(credits, output * LANES, credit)
        path.has_sum[depth - 1, output] = True
