"""Serve a forest in ONNX Runtime, as the single operator that it runs fastest."""

from collections import defaultdict
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper

# Building a larger graph takes minutes and many GB.
_MOST_NODES = 1_000_000


def sessions(forest: Any, thread_counts: list[int]) -> list[onnxruntime.InferenceSession]:
    """Take a forest fitted on numbers alone; return no session if it is too large."""
    if len(forest.trees_.nodes) > _MOST_NODES:
        return []
    graph, started = _graph(forest), []
    for count in thread_counts:
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = count
        started.append(onnxruntime.InferenceSession(graph, settings))
    return started


def _graph(forest: Any) -> bytes:
    lists = defaultdict(list)
    for number, member in enumerate(forest.estimators_):
        tree = member.tree_
        is_leaf, values = tree.children_left < 0, tree.value.reshape(tree.node_count, -1)
        nodes, outputs = np.nonzero(is_leaf[:, None] & (values != 0))
        for name, part in {
            "nodes_treeids": np.full(tree.node_count, number),
            "nodes_nodeids": np.arange(tree.node_count),
            "nodes_featureids": tree.feature.clip(0),
            "nodes_values": tree.threshold,
            "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
            "nodes_truenodeids": tree.children_left.clip(0),
            "nodes_falsenodeids": tree.children_right.clip(0),
            "target_treeids": np.full(len(nodes), number),
            "target_nodeids": nodes,
            "target_ids": outputs,
            "target_weights": values[nodes, outputs] / len(forest.estimators_),
        }.items():
            lists[name] += part.tolist()
    # Class shares are served as targets too, which spares the peer the choice of a label.
    lists["n_targets"] = forest.trees_.width
    node = helper.make_node("TreeEnsembleRegressor", ["X"], ["y"], domain="ai.onnx.ml", **lists)
    graph = helper.make_graph(
        [node],
        "forest",
        [helper.make_tensor_value_info("X", TensorProto.FLOAT, [None, forest.n_features_in_])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
    )
    versions = [helper.make_opsetid("ai.onnx.ml", 3), helper.make_opsetid("", 17)]
    return helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()
