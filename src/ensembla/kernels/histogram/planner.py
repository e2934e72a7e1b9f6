"""The side of the grower that holds the tree, reads the shards' answers and writes orders.

After each order a driver calls `read_answers`, then `search_columns` for every task if that
returned True, and then `write_order`.
"""

from typing import Any

import numpy as np

from ensembla.kernels.arrays import Array, at, float64
from ensembla.kernels.histogram.criteria import Newton, Purity, Scope, cell_size, newton_step
from ensembla.kernels.histogram.plan import Limits, Plan, Search
from ensembla.kernels.histogram.search import beats, level_smoothing, unpack
from ensembla.kernels.histogram.splits import split_levels, split_values
from ensembla.kernels.histogram.terms import (
    FINISH,
    FULL_SCALE,
    GRADIENT_SIZE,
    GRADIENTS,
    HESSIAN_SIZE,
    MEASURE,
    ROOT,
    SPLIT,
    SQUARES,
    TOTALS,
    Order,
)
from ensembla.kernels.lanes import lane, load, reinterpret
from ensembla.kernels.random import mix_bits, random_below
from ensembla.runtime.compile import by_first_argument, inlined, subroutine

# Keeps scales finite where every gradient is 0.
_SMALLEST_SIZE = 1e-250


def _scale_gradients(rule: Newton, n_rows: int, state: Any, head: Any, tally: Array) -> None:
    if head["step"] == GRADIENTS:
        largest = reinterpret(load(tally, 0, 2), float64)
        share = FULL_SCALE / n_rows
        head["gradient_scale"] = share / max(lane(largest, GRADIENT_SIZE), _SMALLEST_SIZE)
        head["hessian_scale"] = share / max(lane(largest, HESSIAN_SIZE), _SMALLEST_SIZE)
        head["square_scale"] = 1 / share
    elif head["step"] == MEASURE:
        # Each row's size was cut to a whole number, losing less than 1.
        gradient_factor = FULL_SCALE / (tally[GRADIENT_SIZE] + n_rows)
        hessians = FULL_SCALE / (1 << rule.count_bits)
        head["gradient_scale"] *= gradient_factor
        head["hessian_scale"] *= hessians / (tally[HESSIAN_SIZE] + n_rows)
        squares = tally[SQUARES] / head["square_scale"] * gradient_factor * gradient_factor
        state["noise"], state["row_weight"] = squares / hessians, hessians / n_rows


def _scale_weights(rule: Purity, n_rows: int, state: Any, head: Any, tally: Array) -> None:
    head["gradient_scale"] = head["hessian_scale"] = FULL_SCALE
    purity = 0.0
    for plane in range(rule.n_classes):
        share = tally[TOTALS + plane] / FULL_SCALE
        purity += share * share
    state["row_weight"] = tally[SQUARES]
    state["noise"] = tally[SQUARES] * max(0.0, 1 - purity) / max(1, rule.n_classes - 1)


def _describe_step(rule: Newton, node: Any, sums: Array, head: Any) -> bool:
    scope = Scope(head["hessian_scale"], node["lower"], node["upper"], 0)
    step = newton_step(rule, sums[0], sums[1], scope) * head["hessian_scale"]
    step = min(max(step / head["gradient_scale"], -rule.longest_step), rule.longest_step)
    node["value"], node["rows"] = rule.learning_rate * step, node["size"]
    node["weight"] = (sums[1] >> rule.count_bits) / head["hessian_scale"]
    return node["size"] >= 2 * rule.min_rows and node["weight"] >= 2 * rule.min_hessian


def _describe_vote(rule: Purity, node: Any, sums: Array, head: Any) -> bool:
    voted, size = 0, float64(node["size"])
    # Shares, not sums, so that a near tie falls as it will in the finished tree.
    for plane in range(rule.n_classes):
        voted = plane if sums[plane] / size > sums[voted] / size else voted
    node["value"], node["weight"] = voted, node["size"] / FULL_SCALE
    return sums[voted] < node["size"]


def _middle_step(rule: Newton, left: Array, right: Array, scope: Scope) -> float:
    left_step = newton_step(rule, left[0], left[1], scope)
    return (left_step + newton_step(rule, right[0], right[1], scope)) / 2


def _no_step(rule: Purity, left: Array, right: Array, scope: Scope) -> float:
    return 0.0


def _gradients_first(rule: Newton) -> int:
    return GRADIENTS


def _root_first(rule: Purity) -> int:
    return ROOT


_set_scales = by_first_argument({Newton: _scale_gradients, Purity: _scale_weights})
# Set a node's value and weight, and return whether it may have a split.
_describe = by_first_argument({Newton: _describe_step, Purity: _describe_vote})
_between = by_first_argument({Newton: _middle_step, Purity: _no_step})
_first_step = by_first_argument({Newton: _gradients_first, Purity: _root_first})


@subroutine
def _start_node(
    rule: Any, node: Any, sums: Array, head: Any, depth: int, lower: float, upper: float
) -> bool:
    node["child"], node["slot"], node["table"], node["gain"] = 0, -1, -1, 0.0
    node["depth"], node["lower"], node["upper"] = depth, lower, upper
    node["size"] = cell_size(rule, sums, 0, 1, len(sums))
    return _describe(rule, node, sums, head)


@subroutine
def _draw_columns(tried: Array, wanted: int, stream: Array) -> None:
    for column in range(len(tried)):
        left = len(tried) - column
        tried[column] = wanted == left or (wanted > 0 and random_below(stream, left) < wanted)
        wanted -= tried[column]


@inlined
def _release(plan: Plan, node: Any) -> None:
    state = plan.state[0]
    plan.free_slots[state["n_free"]] = node["slot"]
    state["n_free"] += 1


@inlined
def _take_open_leaf(plan: Plan, field: int) -> int:
    """Remove and return the open leaf of most gain (0), of least gain (1) or of least size (2)."""
    state = plan.state[0]
    chosen, most = 0, -np.inf
    for position in range(state["n_open"]):
        node = plan.nodes[plan.open_leaves[position]]
        merit = (node["gain"], -node["gain"], -float64(node["size"]))[field]
        if merit > most:
            chosen, most = position, merit
    leaf = plan.open_leaves[chosen]
    state["n_open"] -= 1
    plan.open_leaves[chosen] = plan.open_leaves[state["n_open"]]
    return leaf


@inlined
def read_answers(
    rule: Any, limits: Limits, plan: Plan, search: Search, head: Any, tallies: Array
) -> bool:
    """Combine the parts' tallies, and return whether there are histograms to search."""
    state, step = plan.state[0], head["step"]
    if step >= SPLIT:
        return step == SPLIT and head["counted"] >= 0
    for position in range(len(plan.tally)):
        combined = 0
        for part in range(len(tallies)):
            answer = tallies[part, position]
            combined = max(combined, answer) if step == GRADIENTS else combined + answer
        plan.tally[position] = combined
    _set_scales(rule, limits.n_rows, state, head, plan.tally)
    if step != ROOT:
        return False
    root = state["base"]
    for plane in range(plan.sums.shape[1]):
        plan.sums[root, plane] = plan.tally[TOTALS + plane]
    for slot in range(len(plan.free_slots)):
        plan.free_slots[slot] = len(plan.free_slots) - 1 - slot
    plan.stream[0] = mix_bits(at(~limits.seed - (head["tree"] << 32)))
    may_split = _start_node(rule, plan.nodes[root], plan.sums[root], head, 0, -np.inf, np.inf)
    _draw_columns(search.tried[0], limits.columns_per_split * may_split, plan.stream)
    plan.nodes[root]["slot"], head["n_nodes"] = 0, 1
    state["n_free"], state["n_open"] = len(plan.free_slots) - 1, 0
    state["searched"], state["sibling"] = root, -1
    return True


@inlined
def _open_searched_nodes(limits: Limits, plan: Plan, search: Search, head: Any) -> None:
    state = plan.state[0]
    unit = head["hessian_scale"] / head["gradient_scale"]
    for which in range(1 + (state["sibling"] >= 0)):
        position = state["sibling"] if which else state["searched"]
        node, best = plan.nodes[position], search.candidates[0, which]
        for task in range(1, len(search.candidates)):
            if beats(search.candidates[task, which]["cut"], best["cut"]):
                best = search.candidates[task, which]
        gain = unpack(best["cut"])[0]
        if gain > 0 and gain * unit / head["gradient_scale"] >= limits.min_gain:
            node["column"], node["ordering"] = best["column"], best["ordering"]
            node["cut"], node["gain"] = best["cut"], gain
            plan.open_leaves[state["n_open"]] = position
            state["n_open"] += 1
        else:
            _release(plan, node)


@inlined
def _part_node(
    rule: Any, limits: Limits, plan: Plan, search: Search, order: Order, parent: int, left: int
) -> None:
    state, node = plan.state[0], plan.nodes[parent]
    column, cells = search.columns[node["column"]], search.slots[node["slot"]]
    sums, left_sums, sides = plan.sums[parent], plan.sums[left], order.goes_right
    if column["is_category"]:
        smoothing, keys = level_smoothing(limits, state), search.keys[0]
        split_levels(rule, node, column, cells, sums, left_sums, sides, smoothing, keys)
        node["table"] = state["table_end"]
        for level in range(column["n_bins"]):
            plan.tables[at(node["table"] + level)] = sides[level]
        state["table_end"] += column["n_bins"]
    else:
        split_values(rule, node, column, cells, sums, left_sums, sides)
    for plane in range(len(sums)):
        plan.sums[left + 1, plane] = sums[plane] - left_sums[plane]


@inlined
def _order_split(rule: Any, limits: Limits, plan: Plan, search: Search, order: Order) -> None:
    state, head = plan.state[0], order.head[0]
    # Where every leaf will be split anyway, taking the smallest keeps few histograms open.
    parent = _take_open_leaf(plan, 0 if limits.best_first else 2)
    node, left = plan.nodes[parent], state["base"] + head["n_nodes"]
    _part_node(rule, limits, plan, search, order, parent, left)
    node["child"] = left - parent
    head["step"], head["column"], head["counted"] = SPLIT, node["column"], -1
    head["node"], head["left"] = parent - state["base"], head["n_nodes"]
    head["n_nodes"] += 2
    has_room = head["n_nodes"] < 2 * limits.max_leaves - 1 and node["depth"] + 1 < limits.max_depth

    trend = search.columns[node["column"]]["trend"]
    scope = Scope(head["hessian_scale"], node["lower"], node["upper"], trend)
    middle = _between(rule, plan.sums[left], plan.sums[left + 1], scope)
    n_planes = plan.sums.shape[1]
    smaller = 2 * cell_size(rule, plan.sums[left], 0, 1, n_planes) > node["size"]
    for which in range(2):
        side = which ^ smaller
        is_above = trend * (2 * side - 1)
        lower = middle if is_above > 0 else node["lower"]
        upper = middle if is_above < 0 else node["upper"]
        child, sums = plan.nodes[left + side], plan.sums[left + side]
        may_split = _start_node(rule, child, sums, head, node["depth"] + 1, lower, upper)
        if has_room:
            _draw_columns(search.tried[which], limits.columns_per_split * may_split, plan.stream)
            head["counted"] = head["left"] + smaller if may_split else head["counted"]
    if head["counted"] < 0:
        _release(plan, node)
        return
    state["searched"], state["sibling"] = left + smaller, left + 1 - smaller
    state["n_free"] -= 1
    plan.nodes[state["searched"]]["slot"] = plan.free_slots[state["n_free"]]
    plan.nodes[state["sibling"]]["slot"] = node["slot"]


@inlined
def _order_finish(plan: Plan, order: Order) -> None:
    state, head = plan.state[0], order.head[0]
    unit = head["hessian_scale"] / head["gradient_scale"]
    for position in range(head["n_nodes"]):
        node = plan.nodes[state["base"] + position]
        order.values[position] = node["value"]
        node["gain"] = node["gain"] * unit / head["gradient_scale"] if node["child"] else 0.0
    head["step"] = FINISH
    state["base"] += head["n_nodes"]
    plan.tree_ends[state["n_trees"]] = state["base"]
    state["n_trees"] += 1


@inlined
def write_order(rule: Any, limits: Limits, plan: Plan, search: Search, order: Order) -> None:
    """Write the next order. With FINISH, the tree is complete and has been recorded."""
    state, head = plan.state[0], order.head[0]
    if head["step"] == FINISH:
        head["step"], head["tree"], head["counted"] = _first_step(rule), head["tree"] + 1, 0
        return
    if head["step"] < ROOT:
        head["step"] += 1
        return
    if head["counted"] >= 0:
        _open_searched_nodes(limits, plan, search, head)
    # A leaf that ranks below the number of splits left will never be split.
    while state["n_open"] > limits.max_leaves - (head["n_nodes"] + 1) // 2:
        _release(plan, plan.nodes[_take_open_leaf(plan, 1)])
    if state["n_open"]:
        _order_split(rule, limits, plan, search, order)
    else:
        _order_finish(plan, order)
