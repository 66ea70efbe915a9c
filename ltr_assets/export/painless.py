"""A rescore clause for OpenSearch or Elasticsearch without plugins.

A script may have 65,535 bytes, which a default model can exceed. So the script is fixed and the trees are its
parameters: the nodes in preorder, a left child straight after its parent.
"""

from importlib.resources import files
from typing import Any

from ltr_assets.export.forest import Export, Forest, Node, Split, short

WINDOW = 100
# Hits past the window keep their own score times this. At 0 they would all tie. A power of two keeps their order
# exactly, and this one is too small to change a rescored hit's score.
QUERY_WEIGHT = 2.0**-64
_LEAF = -1


def write(forest: Forest, name: str) -> Export:
    forest = forest.never_negative()
    roots: list[int] = []
    tests: list[int] = []  # twice the feature's number, plus 1 if a missing value goes left
    numbers: list[float] = []  # a threshold, or a leaf's value
    skips: list[int] = []  # how far on the right child is

    def add(node: Node) -> None:
        place = len(tests)
        tests.append(2 * node.feature + node.missing_left if isinstance(node, Split) else _LEAF)
        numbers.append(short(node.last_left if isinstance(node, Split) else node))
        skips.append(0)
        if isinstance(node, Split):
            add(node.left)
            skips[place] = len(tests) - place
            add(node.right)

    for tree in forest.trees:
        roots.append(len(tests))
        add(tree)
    params: dict[str, Any] = {"model": name, "features": forest.names, "values": {}}
    params |= {"roots": roots, "tests": tests, "numbers": numbers, "skips": skips}
    script = {"lang": "painless", "source": files(__package__).joinpath("trees.painless").read_text(), "params": params}
    query = {
        "rescore_query": {"script_score": {"query": {"match_all": {}}, "script": script}},
        "query_weight": QUERY_WEIGHT,
        "rescore_query_weight": 1,
    }
    notes = ["Add its `rescore` to your search. Each feature is read from params.values, or else from that field."]
    if "_score" in forest.names:
        notes.append("Replace its match_all with the query whose score is the feature _score.")
    return Export({"rescore": {"window_size": WINDOW, "query": query}}, forest.names, forest.offset, notes)
