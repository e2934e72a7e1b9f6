"""Minimal cost-complexity pruning (Breiman, Friedman, Olshen and Stone, 1984)."""

import numpy as np

from ensembla.kernels.nodes import LEAF, LEAF_MARK
from ensembla.kernels.summary import collapse_points
from ensembla.tree.structure import LEAF_CHILD, TreeStructure
from ensembla.tree.trees import Trees


def _costs_and_alphas(structure: TreeStructure) -> tuple[np.ndarray, np.ndarray]:
    weights, n_nodes = structure.weighted_n_node_samples, structure.node_count
    costs, alphas = structure.impurity * (weights / weights[0]), np.empty(n_nodes)
    children = np.maximum(structure.children_left - np.arange(n_nodes), 0)
    collapse_points(
        children, costs, alphas, np.empty((n_nodes, 2)), np.empty((n_nodes, 3), np.int64)
    )
    return costs, alphas


def pruning_path(structure: TreeStructure) -> tuple[np.ndarray, np.ndarray]:
    """Return the prices at which the tree shrinks, and its total impurity from each on."""
    costs, alphas = _costs_and_alphas(structure)
    left, is_leaf = structure.children_left, structure.children_left == LEAF_CHILD
    splits = np.flatnonzero(~is_leaf)
    prices, steps = np.unique(alphas[splits], return_inverse=True)
    rises = np.bincount(steps, costs[splits] - costs[left[splits]] - costs[left[splits] + 1])
    return np.append(0.0, np.maximum(prices, 0)), np.cumsum(np.append(costs[is_leaf].sum(), rises))


def prune(tree: Trees, structure: TreeStructure, alpha: float) -> Trees:
    """Keep only the splits that lower the impurity by more than `alpha` for each leaf they add."""
    splits = (_costs_and_alphas(structure)[1] > alpha) & ~tree.is_leaf
    kept = np.append(True, splits[structure.parent[1:]])
    ends = kept & ~splits
    new_places = np.cumsum(kept) - 1

    nodes = tree.nodes[kept]
    children = new_places[structure.children_left] - new_places
    nodes["child"] = np.where(splits, children, 0)[kept]
    for name, value in (
        ("cut", LEAF_MARK),
        ("test", 0),
        ("index", tree.n_pure + np.arange(ends.sum())),
    ):
        nodes[name][ends[kept]] = value
    leaves = np.empty(ends.sum(), LEAF)
    leaves["weight"] = structure.weighted_n_node_samples[ends]
    leaves["impurity"] = structure.impurity[ends]
    leaves["rows"] = structure.n_node_samples[ends]
    starts = np.array([[0, 0, 0], [len(nodes), len(leaves), len(tree.level_ranks)]])
    facts = tree.splits[splits[~tree.is_leaf]] if len(tree.splits) else tree.splits
    values = structure.flat_value[ends]
    return Trees(nodes, starts, values, tree.level_ranks, leaves, tree.n_pure, facts)
