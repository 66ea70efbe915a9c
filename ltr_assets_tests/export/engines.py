"""How each engine reads its format and compares a value, after its source. Each gives one score a row."""

import json

import numpy as np

F32 = np.float32


def plugin_scores(content, table, *, missing="always right"):
    """Releases of the plugin differ in a missing value: it goes `always right`, by the `branch`, or as `zero`."""
    assert content["model"]["model"]["type"] == "model/xgboost+json"
    columns = _columns(table.fillna(0) if missing == "zero" else table, F32)

    def score(node):
        if "leaf" in node:
            assert node.keys() == {"nodeid", "leaf"}
            return F32(node["leaf"])
        assert node.keys() == {"nodeid", "depth", "split", "split_condition", "yes", "no", "missing", "children"}
        assert [child["nodeid"] for child in node["children"]] == [node["yes"], node["no"]]
        values = columns[node["split"]]
        left = values < F32(node["split_condition"])
        if missing == "branch":
            left |= np.isnan(values) & (node["missing"] == node["yes"])
        return np.where(left, *map(score, node["children"]))

    return sum(map(score, json.loads(content["model"]["model"]["definition"])))


def solr_scores(content, table):
    null_is_zero = content["params"].get("isNullSameAsZero", True)
    declared = table[[feature["name"] for feature in content["features"]]]
    columns = _columns(declared.fillna(0) if null_is_zero else declared, F32)

    def score(node):
        if "feature" not in node:
            return F32(node["value"])
        values = columns[node["feature"]]
        left = values <= F32(node["threshold"]) + F32(1e-6)
        if null_is_zero:
            assert "missing" not in node, "before 9.2, Solr fails on a key that it has no setter for"
        else:
            left |= np.isnan(values) & {"left": True, "right": False}[node["missing"]]
        return np.where(left, score(node["left"]), score(node["right"]))

    return sum(F32(tree["weight"]) * score(tree["root"]) for tree in content["params"]["trees"])


def vespa_scores(content, table):
    assert content["objective"] == "lambdarank" and content["pandas_categorical"] == []
    columns = _columns(table, np.float64)

    def score(node):
        if "left_child" not in node:
            return node["leaf_value"]
        assert node["decision_type"] == "<="
        values = columns[content["feature_names"][node["split_feature"]]]
        left = ~(values >= node["threshold"]) if node["default_left"] else values < node["threshold"]
        return np.where(left, score(node["left_child"]), score(node["right_child"]))

    return sum(score(tree["tree_structure"]) for tree in content["tree_info"])


def script_score(content):
    return content["rescore"]["query"]["rescore_query"]["script_score"]


def painless_scores(content, table):
    """The script's walk over its parameters. test_real_opensearch.py runs the script itself."""
    params, columns = script_score(content)["script"]["params"], _columns(table, F32)

    def score(node):
        test, number = params["tests"][node], params["numbers"][node]
        if test < 0:
            return number
        values = columns[params["features"][test >> 1]]
        left = np.where(np.isnan(values), test & 1, values <= F32(number))
        return np.where(left, score(node + 1), score(node + params["skips"][node]))

    return sum(map(score, params["roots"]))


ENGINES = {"opensearch": plugin_scores, "solr": solr_scores, "vespa": vespa_scores, "painless": painless_scores}


def _columns(table, kind):
    return {name: table[name].to_numpy(kind) for name in table}
