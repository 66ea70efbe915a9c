"""The linear model as LightGBM trees: for each feature, one tree that is a step function of it.

Boosting starts from the linear model's scores, but LightGBM's file has no place for a starting score. Written as trees
in front of the boosted ones, it is part of the file, so plain LightGBM, SHAP values and exports see the whole model.
"""

from dataclasses import dataclass

import numpy as np

from ltr_assets.learners.trees import decision_type, tree_text


@dataclass(frozen=True)
class Steps:
    """A step function of one feature. It is `heights[i]` up to and including `thresholds[i]`.

    `counts` are the training rows on each step. A missing value gets the height of step `missing_step`.
    """

    feature: int
    thresholds: np.ndarray
    heights: np.ndarray
    counts: np.ndarray
    missing_step: int

    def tree(self, weight: float) -> str:
        """A balanced tree that gives `weight` times this function. A child `~n` is leaf n."""
        nodes: list[dict[str, float]] = []
        values = self.heights * weight

        def grow(first: int, last: int) -> int:
            if first == last:
                return ~first
            middle, place = (first + last) // 2, len(nodes)
            count = int(self.counts[first : last + 1].sum())
            node = {
                "split_feature": self.feature,
                "split_gain": 0,
                "threshold": float(self.thresholds[middle]),
                "decision_type": decision_type(missing_left=self.missing_step <= middle),
                "internal_value": float(values[first : last + 1] @ self.counts[first : last + 1]) / count,
                "internal_weight": count,
                "internal_count": count,
            }
            nodes.append(node)
            node["left_child"], node["right_child"] = grow(first, middle), grow(middle + 1, last)
            return place

        grow(0, len(values) - 1)
        splits = {name: [node[name] for node in nodes] for name in nodes[0]}
        leaves = {"leaf_value": values, "leaf_weight": self.counts, "leaf_count": self.counts}
        return tree_text({"num_leaves": len(values), "num_cat": 0, **splits, **leaves, "is_linear": 0, "shrinkage": 1})
