"""Hold the planner's arrays, and hand its finished trees over in the library's format."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ensembla.kernels.arrays import aligned_zeros
from ensembla.kernels.histogram.criteria import Newton, Purity
from ensembla.kernels.histogram.export import write_nodes
from ensembla.kernels.histogram.plan import CANDIDATE, GROWN, STATE, Limits, Plan, Search
from ensembla.kernels.histogram.search import MOST_BUCKETS
from ensembla.kernels.histogram.terms import FINISH, LANES, ORDER, TOTALS, Order
from ensembla.kernels.nodes import LEAF, NODE
from ensembla.rules.impurity import gini
from ensembla.tree.histogram.bins import Bins
from ensembla.tree.trees import Trees, join_trees

_LEVEL_SMOOTHING = 10.0
# Parting levels by their means gains 2/π of the noise per level by chance; a split must beat that.
_LEVEL_PENALTY = 0.75
# How much the planner records before trees are converted and its arrays used again.
_RECORDED_NODES = 1 << 12
_RECORDED_SIDES = 1 << 18
# A search of fewer sums than this is over before a second thread could join it.
_SUMS_PER_TASK = 2_000


@dataclass(frozen=True)
class Shape:
    """How far trees may grow, and what they may choose from."""

    max_leaves: int | None
    max_depth: int | None
    columns_per_split: int
    min_gain: float = 0.0
    trends: np.ndarray | None = None
    seed: int = 0


class Planner:
    """Chooses splits from summed histograms. It never sees a row."""

    def __init__(
        self, bins: Bins, rule: Newton | Purity, shape: Shape, n_rows: int, n_threads: int = 1
    ) -> None:
        self.bins, self.rule = bins, rule
        self.n_planes = rule.n_classes if isinstance(rule, Purity) else 2
        self.limits = _limits(shape, n_rows, 1 if isinstance(rule, Purity) else rule.min_rows)
        self.max_nodes = 2 * self.limits.max_leaves - 1
        self._n_threads = n_threads
        self._columns = columns = bins.columns.copy()
        columns["trend"] = 0 if shape.trends is None else shape.trends
        self._most_levels = int((columns["n_bins"] * columns["is_category"]).max())
        sides = np.zeros(columns["n_bins"].max(), np.uint8)
        self.order = Order(np.zeros(1, ORDER), sides, np.zeros(self.max_nodes))
        self.head = self.order.head[0]
        self.head["step"], self.head["tree"] = FINISH, -1
        self._taken: list[Trees] = []
        self._gains: list[np.ndarray] = []

    @cached_property
    def search(self) -> Search:
        """Made on first use, like `plan`, in memory that the table has given back by then."""
        columns, n_threads = self._columns, self._n_threads
        limits, size = self.limits, self.n_planes * self.bins.n_cells
        n_slots = 2 + (limits.max_leaves // 2 if limits.best_first else min(limits.max_depth, 64))
        costs = np.cumsum((columns["n_bins"] + 2 * LANES) * (1 + 2 * columns["is_category"]))
        n_tasks = max(1, min(n_threads, costs[-1] * self.n_planes // _SUMS_PER_TASK))
        centres = costs - np.diff(costs, prepend=0) / 2
        return Search(
            columns,
            np.searchsorted(centres, np.arange(n_tasks + 1) * costs[-1] / n_tasks),
            aligned_zeros(n_slots * size, np.int64).reshape(n_slots, size),
            np.zeros((2, len(columns)), np.bool_),
            np.zeros((n_tasks, 8), CANDIDATE),
            aligned_zeros(n_tasks * self.n_planes * MOST_BUCKETS, np.int64).reshape(n_tasks, -1),
            np.zeros((n_tasks, self._most_levels + 3 * LANES)),
        )

    @cached_property
    def plan(self) -> Plan:
        """The trees grown since the last conversion."""
        n_nodes, n_slots = max(_RECORDED_NODES, self.max_nodes), len(self.search.slots)
        return Plan(
            np.zeros(1, STATE),
            np.zeros(n_nodes, GROWN),
            np.zeros((n_nodes, self.n_planes), np.int64),
            np.zeros(n_nodes, np.int64),
            np.empty(max(_RECORDED_SIDES, self._sides_per_tree), np.uint8),
            np.zeros(n_slots, np.int64),
            np.zeros(n_slots, np.int64),
            np.zeros(1, np.uint64),
            np.zeros(TOTALS + self.n_planes, np.int64),
        )

    @cached_property
    def _state(self) -> Any:
        return self.plan.state[0]

    @cached_property
    def _sides_per_tree(self) -> int:
        return max(1, self.limits.max_leaves * self._most_levels)

    def make_room(self) -> int:
        """Return how many more trees are sure to fit in the planner's arrays; at least one."""
        by_nodes = (len(self.plan.nodes) - int(self._state["base"])) // self.max_nodes
        by_sides = (len(self.plan.tables) - int(self._state["table_end"])) // self._sides_per_tree
        if by_nodes and by_sides:
            return min(by_nodes, by_sides)
        self._convert()
        return self.make_room()

    @property
    def last_tree(self) -> slice:
        """Where the tree just grown lies in `plan.nodes` and `plan.sums`."""
        end = int(self._state["base"])
        return slice(end - int(self.head["n_nodes"]), end)

    @property
    def has_trees(self) -> bool:
        """Whether `take_trees` has any to return."""
        return bool(self._taken or self._state["n_trees"])

    def take_trees(self) -> Trees:
        """Return the trees grown since the last call."""
        self._convert()
        taken, self._taken = self._taken, []
        trees = join_trees(taken)
        del taken
        # Sides waited as bytes, so that a large category's tables never stand twice at full width.
        return replace(trees, level_ranks=trees.level_ranks.astype(np.int32))

    def gains(self) -> np.ndarray:
        """Return what each node gained by its split, for all trees taken so far."""
        return np.concatenate(self._gains)

    def _convert(self) -> None:
        state, bins = self._state, self.bins
        if not state["n_trees"]:
            return
        grown = self.plan.nodes[: state["base"]]
        is_leaf, columns = grown["child"] == 0, np.ascontiguousarray(grown["column"])
        n_ranks = np.where(grown["table"] >= 0, np.diff(bins.level_starts)[columns], 0)
        ends = self.plan.tree_ends[: state["n_trees"]]
        starts = np.zeros((len(ends) + 1, 3), np.int64)
        starts[1:] = np.c_[ends, np.cumsum(is_leaf)[ends - 1], np.cumsum(n_ranks)[ends - 1]]
        nodes, ranks = np.empty(len(grown), NODE), np.empty(starts[-1, -1], np.uint8)
        maps = bins.edges, bins.tops, bins.edge_starts, bins.level_bins, bins.level_starts
        write_nodes(grown, self.plan.tables, *maps, isinstance(self.rule, Purity), nodes, ranks)
        values, leaves = self._describe_leaves(np.flatnonzero(is_leaf))
        self._taken.append(Trees(nodes, starts, values, ranks, leaves))
        self._gains.append(grown["gain"].copy())
        state["base"] = state["n_trees"] = state["table_end"] = 0

    def _describe_leaves(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        grown, leaves = self.plan.nodes, np.zeros(len(positions), LEAF)
        leaves["weight"], leaves["rows"] = grown["weight"][positions], grown["rows"][positions]
        if isinstance(self.rule, Newton):
            return grown["value"][positions, None], leaves
        shares = self.plan.sums[positions] / grown["size"][positions, None]
        leaves["impurity"] = gini(shares)
        return shares, leaves


def _limits(shape: Shape, n_rows: int, min_rows: int) -> Limits:
    depth = min(shape.max_depth or n_rows, n_rows)
    possible = max(2, min(n_rows // min_rows, 2 ** min(depth, 32)))
    leaves = min(shape.max_leaves or possible, possible)
    choices = shape.columns_per_split, float(shape.min_gain), _LEVEL_SMOOTHING, _LEVEL_PENALTY
    return Limits(n_rows, leaves, leaves < possible, depth, *choices, shape.seed)
