"""The ways from the roots of trees to their nodes."""

import numpy as np
import scipy.sparse

from ensembla.kernels.paths import link_upwards, list_paths
from ensembla.tree.trees import Trees


def parents_and_depths(trees: Trees) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's parent and depth; a root has -1 and 1."""
    parents, depths = np.full(len(trees.nodes), -1, np.int64), np.ones(len(trees.nodes), np.int64)
    link_upwards(trees.nodes, parents, depths)
    return parents, depths


def paths_to(trees: Trees, leaves: np.ndarray) -> scipy.sparse.csr_matrix:
    """Mark, in a sparse (rows, nodes) matrix, the paths to `leaves` of shape (rows, trees)."""
    parents, depths = parents_and_depths(trees)
    flat = np.array(leaves, np.int64).ravel()
    starts = np.concatenate([[0], depths[flat].cumsum()])
    # SciPy would copy wider indices into these.
    passed = np.empty(starts[-1], np.int32 if max(starts[-1], len(depths)) < 2**31 else np.int64)
    list_paths(parents, flat, starts[1:], passed)
    data = np.ones(len(passed), np.int64), passed, starts[:: len(trees)].astype(passed.dtype)
    return scipy.sparse.csr_matrix(data, (len(leaves), len(depths)))
