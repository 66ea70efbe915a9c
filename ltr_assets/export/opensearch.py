"""The `_createmodel` request of the LTR plugin for OpenSearch and Elasticsearch, as `model/xgboost+json`."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from ltr_assets.export.forest import LARGEST, Export, Forest, Node, Split, below, short

MOST_NODES = 100_000  # about 10 MB of JSON


def write(forest: Forest, name: str) -> Export:
    forest = forest.never_negative()
    notes = ["POST it to _ltr/_featureset/YOUR_FEATURE_SET/_createmodel."]
    if not forest.missing_as_zero:
        notes.append(
            "If your table has 0 where a feature did not match, export with --missing-as-zero. Up to OpenSearch 3.1 "
            "the plugin reads a missing value as 0, and needs a model trained and exported that way."
        )
    try:
        made = count(1)
        trees = [_missing_only_right(tree, {}, made) for tree in forest.trees]
    except _TooLarge:
        trees = forest.trees
        notes.append(
            "This model is too large to be written for a plugin that ignores a split's `missing` branch, as "
            "those before OpenSearch 3.8 do. There, a document with a missing feature gets a wrong score."
        )
    definition = json.dumps([_node(tree, forest.names, count(), 0) for tree in trees], separators=(",", ":"))
    content = {"model": {"name": name, "model": {"type": "model/xgboost+json", "definition": definition}}}
    return Export(content, forest.names, forest.offset, notes)


class _TooLarge(Exception):
    pass


def _missing_only_right(node: Node, is_missing: dict[int, bool], made: Iterator[int]) -> Node:
    """Rewrite a tree so that every split sends a missing value right, as the plugin does before OpenSearch 3.8.

    Only a missing value fails `value < LARGEST`, so a further split leads it to a copy of the left branch.
    `is_missing` says which features are known to be missing or present at `node`; those need no copy.
    """
    while isinstance(node, Split) and is_missing.get(node.feature):
        node = node.left if node.missing_left else node.right
    if next(made) > MOST_NODES:
        raise _TooLarge
    if not isinstance(node, Split):
        return node
    present, absent = is_missing | {node.feature: False}, is_missing | {node.feature: True}
    if node.missing_left and node.feature not in is_missing:
        branches = _missing_only_right(node.right, present, made), _missing_only_right(node.left, absent, made)
        right: Node = Split(node.feature, below(LARGEST), False, *branches)
        next(made)
    else:
        right = _missing_only_right(node.right, is_missing, made)
    return replace(node, missing_left=False, left=_missing_only_right(node.left, present, made), right=right)


def _node(node: Node, names: list[str], ids: Iterator[int], depth: int) -> dict[str, Any]:
    own = next(ids)
    if not isinstance(node, Split):
        return {"nodeid": own, "leaf": short(node)}
    yes, no = _node(node.left, names, ids, depth + 1), _node(node.right, names, ids, depth + 1)
    return {
        "nodeid": own,
        "depth": depth,
        "split": names[node.feature],
        "split_condition": short(node.first_right),
        "yes": yes["nodeid"],
        "no": no["nodeid"],
        "missing": (yes if node.missing_left else no)["nodeid"],
        "children": [yes, no],
    }
