"""Solr's `MultipleAdditiveTreesModel`."""

from typing import Any

import numpy as np

from ltr_assets.export.forest import Export, Forest, Node, Split, above, below

_SLACK = np.float32(1e-6)


def write(forest: Forest, name: str) -> Export:
    def written(node: Node) -> dict[str, Any]:
        # Numbers go as text, which Solr parses straight to float32.
        if not isinstance(node, Split):
            return {"value": str(np.float32(node))}
        split = {"feature": forest.names[node.feature], "threshold": str(_less_slack(node.last_left))}
        if not forest.missing_as_zero:
            split["missing"] = "left" if node.missing_left else "right"
        return split | {"left": written(node.left), "right": written(node.right)}

    params: dict[str, Any] = {"trees": [{"weight": "1", "root": written(tree)} for tree in forest.trees]}
    notes = ["PUT it to /solr/YOUR_COLLECTION/schema/model-store."]
    if not forest.missing_as_zero:
        params["isNullSameAsZero"] = False
        notes.append(
            'It needs Solr 9.2 or later, and "defaultValue": "NaN" in the "params" of each feature that can be '
            "missing. "
            "If your table has 0 for those, export with --missing-as-zero, which any Solr reads."
        )
    content = {
        "class": "org.apache.solr.ltr.model.MultipleAdditiveTreesModel",
        "name": name,
        "features": [{"name": feature} for feature in forest.names],
        "params": params,
    }
    return Export(content, forest.names, forest.offset, notes)


def _less_slack(last_left: np.float32) -> np.float32:
    """The greatest threshold that is at most `last_left` after Solr has added its 1e-6, in float32."""
    guess = last_left - _SLACK
    return next(threshold for threshold in (above(guess), guess, below(guess)) if threshold + _SLACK <= last_left)
