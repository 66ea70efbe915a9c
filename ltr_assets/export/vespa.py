"""LightGBM's JSON dump, with the thresholds and missing-value directions that Vespa's reading of it needs."""

import math
import re
from typing import Any

import numpy as np

from ltr_assets.errors import InputError
from ltr_assets.export.forest import Export, Forest, Node, Split

# Vespa pastes a name into a ranking expression, where `price - tax` would be arithmetic.
_RANK_FEATURE = re.compile(r"[A-Za-z_]\w*(\([\w., ]*\))?(\.\w+)*", re.ASCII)


def write(forest: Forest, name: str) -> Export:
    if unfit := [feature for feature in forest.names if not _RANK_FEATURE.fullmatch(feature)]:
        raise InputError(
            f"Vespa cannot read {', '.join(map(repr, unfit))} as the name of a rank feature or function. "
            f"Give its name there, as in --rename '{unfit[0]}=attribute(price)'."
        )
    content = {
        "name": "tree",
        "objective": "lambdarank",
        "feature_names": forest.names,
        "feature_infos": {},
        "pandas_categorical": [],
        "tree_info": [{"tree_index": index, "tree_structure": _node(tree)} for index, tree in enumerate(forest.trees)],
    }
    note = f'Save it as models/{name}.json in the application package, and rank by lightgbm("{name}.json").'
    return Export(content, forest.names, forest.offset, [note])


def _node(node: Node) -> dict[str, Any]:
    if not isinstance(node, Split):
        return {"leaf_value": node}
    return {
        "split_feature": node.feature,
        "threshold": _first_double_right(node),
        "decision_type": "<=",
        "default_left": node.missing_left,
        "missing_type": "NaN",
        "left_child": _node(node.left),
        "right_child": _node(node.right),
    }


def _first_double_right(split: Split) -> float:
    """The least double whose float32 rounding goes right. Vespa compares doubles, and goes left on <."""
    middle = (float(split.last_left) + float(split.first_right)) / 2
    return middle if np.float32(middle) == split.first_right else math.nextafter(middle, math.inf)
