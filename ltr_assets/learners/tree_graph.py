"""Trees in ONNX Runtime, which scores many rows in half of LightGBM's time, and to the same last bit."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from ltr_assets.index.arrays import offsets_of
from ltr_assets.learners.nodes import Tree
from ltr_assets.threads import map_on_threads

_ROWS_AT_ONCE = 1024
_DOMAIN = "ai.onnx.ml"
_ONE_LEAF = np.zeros(1, int), np.zeros(1, np.float32), np.ones(1, bool), np.array([~0]), np.array([~0])


def score_in_bulk(trees: list[Tree], matrix: np.ndarray) -> np.ndarray:
    """`matrix` is float32. Each block of rows gets one thread, so that a row's trees are summed in their order."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(_graph(trees, matrix.shape[1]), options, ["CPUExecutionProvider"])

    def score(start: int) -> np.ndarray:
        rows = np.ascontiguousarray(matrix[start : start + _ROWS_AT_ONCE], np.float64)
        return session.run(None, {"rows": rows})[0][:, 0]

    return np.concatenate(map_on_threads(score, range(0, len(matrix), _ROWS_AT_ONCE)))


def _graph(trees: list[Tree], width: int) -> bytes:
    trees = [tree if len(tree.feature) else Tree(*_ONE_LEAF, tree.leaves) for tree in trees]
    splits = [len(tree.feature) for tree in trees]
    roots, first_leaves = offsets_of(np.array(splits)), offsets_of(np.array([len(tree.leaves) for tree in trees]))

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees])

    def branch(side: str, name: str) -> dict[str, list[int]]:
        child = joined(side)
        place = np.where(child < 0, first_leaves[:-1].repeat(splits) + ~child, roots[:-1].repeat(splits) + child)
        return {f"nodes_{name}nodeids": place.tolist(), f"nodes_{name}leafs": (child < 0).astype(int).tolist()}

    attributes: dict = {
        "n_targets": 1,
        "tree_roots": roots[:-1].tolist(),
        "nodes_featureids": joined("feature").tolist(),
        "nodes_modes": numpy_helper.from_array(np.zeros(roots[-1], np.uint8)),  # true where value <= split
        "nodes_splits": numpy_helper.from_array(joined("last_left").astype(np.float64)),
        "nodes_missing_value_tracks_true": joined("missing_left").astype(int).tolist(),
        **branch("left", "true"),
        **branch("right", "false"),
        "leaf_targetids": [0] * int(first_leaves[-1]),
        "leaf_weights": numpy_helper.from_array(joined("leaves")),
    }
    graph = helper.make_graph(
        [helper.make_node("TreeEnsemble", ["rows"], ["scores"], domain=_DOMAIN, **attributes)],
        "trees",
        [helper.make_tensor_value_info("rows", TensorProto.DOUBLE, [None, width])],
        [helper.make_tensor_value_info("scores", TensorProto.DOUBLE, [None, 1])],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid(_DOMAIN, 5)], ir_version=10).SerializeToString()
