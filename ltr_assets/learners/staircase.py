"""An additive model as LightGBM trees: one tree a feature, a staircase over that feature's range.

LightGBM's file leaves a starting score out. Written as trees in front of the boosted ones, the starting score is
part of the file, so plain LightGBM, SHAP values and exports all see the model that ships.
"""

import re
from dataclasses import dataclass

import numpy as np

from ltr_assets.learners.nodes import decision_type


@dataclass(frozen=True)
class Staircase:
    """`values[i]` holds up to and including `thresholds[i]`; a missing value takes the step `missing_step`."""

    feature: int
    thresholds: np.ndarray
    values: np.ndarray
    counts: np.ndarray
    missing_step: int

    def tree(self) -> str:
        """A balanced tree over the steps. Node `i` tests `thresholds[nodes[i]]`; a child below 0 is a leaf."""
        nodes: list[dict[str, float]] = []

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
                "internal_value": float(self.values[first : last + 1] @ self.counts[first : last + 1]) / count,
                "internal_weight": count,
                "internal_count": count,
            }
            nodes.append(node)
            node["left_child"], node["right_child"] = grow(first, middle), grow(middle + 1, last)
            return place

        grow(0, len(self.values) - 1)
        fields: dict[str, list] = {"num_leaves": [len(self.values)], "num_cat": [0]}
        fields |= {name: [node[name] for node in nodes] for name in nodes[0]}
        fields |= {"leaf_value": self.values.tolist(), "leaf_weight": self.counts.tolist()}
        fields |= {"leaf_count": self.counts.tolist(), "is_linear": [0], "shrinkage": [1]}
        return "".join(f"{name}={' '.join(map(str, values))}\n" for name, values in fields.items()) + "\n\n"


def with_staircases(staircases: list[Staircase], names: list[str], boosted: str | None = None) -> str:
    """The text of a model made of the staircases and then the trees of the model text `boosted`."""
    text = boosted or (
        f"tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\nmax_feature_idx={len(names) - 1}\n"
        f"objective=lambdarank\nfeature_names={' '.join(names)}\nfeature_infos={' '.join(['none'] * len(names))}\n"
        "\nend of trees\n"
    )
    body, _, footer = text.partition("end of trees\n")
    header, *boosted_trees = re.split(r"^Tree=\d+\n", body, flags=re.MULTILINE)
    header = re.sub(r"^tree_sizes=.*\n", "", header, flags=re.MULTILINE).rstrip("\n")
    trees = [f"Tree={number}\n{tree}" for number, tree in enumerate([s.tree() for s in staircases] + boosted_trees)]
    sizes = " ".join(str(len(tree.encode())) for tree in trees)
    return f"{header}\ntree_sizes={sizes}\n\n{''.join(trees)}end of trees\n{footer}"
