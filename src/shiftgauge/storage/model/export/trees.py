"""LightGBM's trees as ONNX's."""

from typing import Any

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import lightgbm_threads
from shiftgauge.core.types import Array
from shiftgauge.methods.predictors import Forest
from shiftgauge.storage.model.export.graph import Tensor

_NODE_FIELDS = ("treeids", "nodeids", "modes", "featureids", "values", "truenodeids", "falsenodeids")
_LEAF_FIELDS = ("treeids", "nodeids", "ids", "weights")


def forest_scores(forest: Forest, X: Tensor) -> Tensor:
    """The scores of boosted trees, as ``Forest`` gives them: for two classes the first is 0."""
    with lightgbm_threads():
        model = forest.booster.dump_model()
    outputs = model["num_tree_per_iteration"]
    first = 1 if outputs == 1 and not forest.number else 0
    nodes: list[tuple[Any, ...]] = []
    leaves: list[tuple[Any, ...]] = []
    for tree, entry in enumerate(model["tree_info"]):
        queue = [entry["tree_structure"]]
        for position, node in enumerate(queue):
            if "leaf_value" in node:
                nodes.append((tree, position, "LEAF", 0, 0.0, 0, 0, 0))
                leaves.append((tree, position, first + tree % outputs, float(node["leaf_value"])))
                continue
            split = "BRANCH_LEQ", node["split_feature"], node["threshold"]
            nodes.append((tree, position, *split, len(queue), len(queue) + 1, int(_missing_goes_left(node))))
            queue += node["left_child"], node["right_child"]
    fields = (*(f"nodes_{name}" for name in _NODE_FIELDS), "nodes_missing_value_tracks_true")
    attributes: dict[str, Any] = dict(zip(fields, zip(*nodes, strict=True), strict=True))
    attributes |= dict(zip((f"target_{name}" for name in _LEAF_FIELDS), zip(*leaves, strict=True), strict=True))
    attributes["nodes_values"] = _rounded_down(np.array(attributes["nodes_values"], float)).tolist()
    return X.astype(np.float32).op(
        "TreeEnsembleRegressor", domain="ai.onnx.ml", n_targets=first + outputs, **attributes
    )


def _missing_goes_left(node: dict[str, Any]) -> bool:
    if node["decision_type"] != "<=" or node["missing_type"] == "Zero":
        raise InputError("Cannot export trees that split on sets of categories, or that take 0 for a missing value.")
    return bool(node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] >= 0)


def _rounded_down(thresholds: Array) -> Array:
    """The thresholds in float32. The nearest may lie above, and a feature equal to that would change sides."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
